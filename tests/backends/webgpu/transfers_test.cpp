// Uploads, downloads, copies and fills at every alignment, against the same operations on host memory.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "backends/webgpu/open.hpp"

namespace cubelet::webgpu {
namespace {

using Bytes = std::vector<std::uint8_t>;

// An allocation, and what it should hold.
class Mirror {
 public:
  Mirror(runtime::Backend& backend, std::size_t size, int seed)
      : backend_(backend), allocation_(backend.allocate(size)), expected(size) {
    std::iota(expected.begin(), expected.end(), seed);
    backend.queue().upload(expected.data(), range(0, size));
  }

  [[nodiscard]] runtime::Range range(std::size_t offset, std::size_t bytes) const {
    return {allocation_.get(), offset, bytes};
  }
  [[nodiscard]] Bytes download(std::size_t offset, std::size_t size) const {
    Bytes bytes(size);
    backend_.queue().download(range(offset, size), bytes.data());
    return bytes;
  }
  [[nodiscard]] Bytes download() const { return download(0, expected.size()); }

 private:
  runtime::Backend& backend_;
  std::unique_ptr<runtime::Allocation> allocation_;

 public:
  Bytes expected;
};

runtime::Backend& backend() {
  static const std::unique_ptr<runtime::Backend> opened = open({});
  return *opened;
}

constexpr std::array<std::size_t, 6> kOffsets{0, 1, 2, 4, 7, 16};
constexpr std::array<std::size_t, 6> kSizes{1, 2, 4, 25, 64, 70};

TEST(WebGpuTransfers, UploadsAndDownloadsTouchOnlyTheirBytes) {
  Mirror memory(backend(), 99, 0);
  for (const std::size_t offset : kOffsets) {
    for (const std::size_t size : kSizes) {
      Bytes bytes(size);
      std::iota(bytes.begin(), bytes.end(), 100 + offset + size);
      backend().queue().upload(bytes.data(), memory.range(offset, size));
      std::copy(bytes.begin(), bytes.end(), &memory.expected[offset]);
      ASSERT_EQ(memory.download(offset, size), bytes);
      ASSERT_EQ(memory.download(), memory.expected) << size << " bytes at " << offset;
    }
  }
}

TEST(WebGpuTransfers, CopiesBetweenAndWithinAllocations) {
  Mirror source(backend(), 200, 0);
  Mirror other(backend(), 200, 77);
  for (Mirror* target : {&other, &source}) {
    for (const std::size_t from : kOffsets) {
      for (const std::size_t to : {96, 97, 100, 102}) {
        for (const std::size_t size : kSizes) {
          backend().queue().copy(source.range(from, size), target->range(to, size));
          std::copy_n(&source.expected[from], size, &target->expected[to]);
          ASSERT_EQ(target->download(), target->expected) << size << " bytes from " << from << " to " << to;
        }
      }
    }
  }
}

TEST(WebGpuTransfers, FillsRepeatTheirPatternFromTheStartOfTheRange) {
  Mirror memory(backend(), 400, 0);
  for (const Bytes& pattern : {Bytes{9}, Bytes{0}, Bytes{1, 2}, Bytes{3, 4, 5, 6}}) {
    for (const std::size_t first : kOffsets) {
      for (const std::size_t count : kSizes) {
        const runtime::Range range = memory.range(first * pattern.size(), count * pattern.size());
        backend().queue().fill(range, std::as_bytes(std::span(pattern)));
        for (std::size_t at = 0; at < range.bytes; ++at)
          memory.expected[range.offset + at] = pattern[at % pattern.size()];
        ASSERT_EQ(memory.download(), memory.expected) << range.bytes << " bytes at " << range.offset;
      }
    }
  }
}

TEST(WebGpuTransfers, AnUploadDoesNotOvertakeACopyThatReadsItsTarget) {
  const Mirror source(backend(), 64, 0);
  const Mirror target(backend(), 64, 100);
  backend().queue().copy(source.range(0, 64), target.range(0, 64));
  backend().queue().upload(target.expected.data(), source.range(0, 64));
  EXPECT_EQ(target.download(), source.expected);
  EXPECT_EQ(source.download(), target.expected);
}

TEST(WebGpuTransfers, FillsAndCopiesAnAllocationLargerThanABinding) {
  const std::uint64_t limit = backend().properties().max_binding_bytes;
  if (limit > 256 << 20)
    GTEST_SKIP() << "a binding here has " << limit << " bytes, which is too much to fill in a test";
  const auto allocation = backend().allocate(limit + 100);
  backend().queue().fill({allocation.get(), 3, limit + 90}, std::array{std::byte{5}});
  backend().queue().copy({allocation.get(), 1, 4}, {allocation.get(), limit + 95, 4});
  Bytes end(8);
  backend().queue().download({allocation.get(), limit + 91, 8}, end.data());
  EXPECT_EQ(end, (Bytes{5, 5, 0, 0, 0, 0, 5, 5}));
}

}  // namespace
}  // namespace cubelet::webgpu
