// .npy files: those that NumPy wrote, damaged ones, and our own.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"
#include "tensor/support/tensors.hpp"

namespace cubelet::test {
namespace {

std::string numpys(const std::string& name) { return CUBELET_NUMPY_FILES "/" + name + ".npy"; }

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

/// A file of version 1.
std::string with_header(const std::string& text, const std::string& elements = "") {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text + elements;
}

class Npy : public testing::Test {
 protected:
  void SetUp() override { fs::create_directory(folder_); }

  [[nodiscard]] Tensor load_bytes(const std::string& bytes) const {
    fs::remove(path_);
    std::ofstream(path_, std::ios::binary) << bytes;
    return load_npy(device(), path_);
  }
  [[nodiscard]] testing::AssertionResult refuses(const std::string& bytes, ErrorKind kind,
                                                 const std::string& cause) const {
    return throws(kind, {path_, cause}, [&] { (void)load_bytes(bytes); });
  }

  Scratch scratch_;
  const fs::path folder_ = scratch_ / "npy é";
  const std::string path_ = folder_ / "{array}.npy";
};

TEST_F(Npy, ReadsWhatNumpyWrites) {
  for (const auto& [name, dtype] : {std::pair("version_1", DType::F32),
                                    {"version_2", DType::I16},
                                    {"version_3", DType::U8},
                                    {"column_major", DType::F16},
                                    {"big_endian", DType::I32}}) {
    const Tensor x = load_npy(device(), numpys(name));
    EXPECT_EQ(x.dtype(), dtype) << name;
    EXPECT_TRUE(holds(x, {2, 3}, {0, 1, 2, 3, 4, 5})) << name;
  }
  EXPECT_TRUE(load_npy(device(), numpys("column_major")).is_contiguous(Order::ColumnMajor));
  EXPECT_EQ(load_npy(device(), numpys("big_endian_complex")).download<std::complex<float>>(),
            (std::vector<std::complex<float>>{{1, 2}, {0, -3.5}}));
  EXPECT_TRUE(holds(load_npy(device(), numpys("bools")), {3}, {1, 0, 1}));
  EXPECT_TRUE(holds(load_npy(device(), numpys("rank_0")), {}, {2.5}));
  EXPECT_TRUE(holds(load_npy(device(), numpys("empty")), {0, 3}, {}));
}

TEST_F(Npy, WritesWhatNumpyWrites) {
  for (const char* name : {"version_1", "column_major", "bools", "rank_0", "empty"}) {
    save_npy(load_npy(device(), numpys(name)), path_);
    EXPECT_EQ(contents_of(path_), contents_of(numpys(name))) << name;
  }
}

TEST_F(Npy, SavesLazyViewsAndMoreThanOnePiece) {
  save_npy(flip(counting({2, 3}) + 1, 1)[{kAll, Slice{.step = 2}}], path_);
  EXPECT_TRUE(holds(load_npy(device(), path_), {2, 2}, {3, 1, 6, 4}));
  std::vector<std::int32_t> many((1 << 21) + 5);
  std::iota(many.begin(), many.end(), 0);
  save_npy(asarray(device(), many), path_);
  EXPECT_EQ(load_npy(device(), path_).download<std::int32_t>(), many);
}

TEST_F(Npy, ReadsTheHeadersOfOtherWriters) {
  EXPECT_TRUE(holds(load_bytes(with_header("{u\"shape\":(2L ,1L),\t'descr':'b1','fortran_order':False}\r\n",
                                           std::string("\x07\x00 and more", 11))),
                    {2, 1}, {1, 0}));
}

TEST_F(Npy, WhatIsWrongIsNamedBeforeMemoryIsTaken) {
  using enum ErrorKind;
  const std::string whole = contents_of(numpys("version_1"));
  const auto of_shape = [](const std::string& shape) {
    return with_header("{'descr': '<f8', 'fortran_order': False, 'shape': (" + shape + ")}");
  };
  const Stats stats = stats_of([&] {
    EXPECT_TRUE(refuses(contents_of(numpys("objects")), Unsupported, "object array"));
    EXPECT_TRUE(refuses(contents_of(numpys("strings")), Unsupported, "strings of the type 'U2'"));
    EXPECT_TRUE(refuses(contents_of(numpys("structured")), Unsupported, "structured"));
    EXPECT_TRUE(refuses(with_header("{'descr': '<f16'}"), Unsupported, "long doubles"));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_TRUE(refuses(whole.substr(0, size), InvalidArgument, "cut short")) << size;
    }
    EXPECT_TRUE(refuses(of_shape("1000000000,"), InvalidArgument, "take 8000000000 bytes, and it has 0"));
    EXPECT_TRUE(refuses(of_shape("4000000000, 4000000000, 4000000000"), LimitExceeded, "the limit is 274877906944"));
    EXPECT_TRUE(refuses(of_shape("-1,"), InvalidArgument, "an extent"));
    EXPECT_TRUE(refuses(with_header("{'descr': '<f8', 'shape': ()}"), InvalidArgument, "no 'fortran_order'"));
    EXPECT_TRUE(refuses(std::string("\x93NUMPY\x02\x00\xff\xff\xff\xff", 12), LimitExceeded, "its header has"));
    EXPECT_TRUE(refuses(std::string("\x93NUMPY\x04\x00", 8), Unsupported, "version 4.0"));
    EXPECT_TRUE(refuses("PK\x03\x04", InvalidArgument, ".npz"));
    EXPECT_TRUE(refuses("1,2,3\n", InvalidArgument, "no .npy file"));
    EXPECT_TRUE(
        throws(LimitExceeded, {"24 bytes", "limit is 23"}, [] { load_npy(device(), numpys("version_1"), 23); }));
    EXPECT_TRUE(throws(InvalidArgument, {"absent.npy", "No such file"}, [] { load_npy(device(), numpys("absent")); }));
  });
  EXPECT_EQ(stats.peak_used_bytes, 0U);
}

TEST_F(Npy, ASaveThatFailsLeavesTheOldFile) {
  save_npy(counting({3}), path_);
  EXPECT_TRUE(
      throws(ErrorKind::Unsupported, {"no bf16", "astype"}, [&] { save_npy(counting({2}, DType::BF16), path_); }));
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"cannot save"},
                     [&] { save_npy(take(counting({2}), tensor_of({1}, DType::I32, {5})), path_); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"No such file"}, [&] { save_npy(counting({2}), path_ + "x/y"); }));
  EXPECT_TRUE(holds(load_npy(device(), path_), {3}, {0, 1, 2}));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(Npy, AMutatedFileLoadsWithinItsSizeOrIsRefused) {
  if (!is_interpreter()) GTEST_SKIP() << "the reader is the same for every device";
  const std::vector<std::string> seeds{contents_of(numpys("version_1")), contents_of(numpys("version_2")),
                                       contents_of(numpys("big_endian_complex")), contents_of(numpys("empty"))};
  const std::vector<std::string> words{"(", ")", ",", "'", "9999999999", "0", "1,", "-", "True", "{", "L", ">", "c16"};
  std::mt19937 random(1);
  int loaded = 0;
  constexpr int kFiles = 3000;
  for (int turn = 0; turn < kFiles; ++turn) {
    std::string bytes = seeds[random() % seeds.size()];
    for (std::size_t edits = 1 + random() % 3; edits > 0; --edits) {
      const std::string word =
          random() % 3 == 0 ? std::string(1, static_cast<char>(random())) : words[random() % words.size()];
      const std::size_t replaced = random() % 2 == 0 ? word.size() : random() % 3;
      bytes.replace(random() % 80, replaced, word);
    }
    try {
      const Tensor x = load_bytes(bytes);
      ASSERT_LE(x.size() * size_of(x.dtype()), bytes.size()) << turn;
      ++loaded;
    } catch (const Error& error) {
      ASSERT_NE(std::string(error.what()).find(path_), std::string::npos) << error.what();
    }
  }
  EXPECT_GT(loaded, 0);
  EXPECT_LT(loaded, kFiles);
}

}  // namespace
}  // namespace cubelet::test
