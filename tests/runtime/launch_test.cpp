// Launches that are wrong: each is named, and leaves the device usable.
#include "fixtures.hpp"

namespace cubelet::test {
namespace {

class BadLaunch : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(y.download(), std::vector<int>(8));
    EXPECT_TRUE(works(device()));
  }

  Buffer<int> x = device().upload(ramp(8));
  Buffer<int> y = device().zeros<int>(8);
};

TEST_F(BadLaunch, TooManyUnits) {
  const int most = device().properties().max_units;
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"'add'", std::to_string(most + 1), std::to_string(most)},
                     [&] { device().launch(kAdd, {.cubes = 1, .units = most + 1}, x, y, 1); }));
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"4294967296 x 4294967296 x 1"},
                     [&] { device().launch(kAdd, {.cubes = 1, .units = {1LL << 32, 1LL << 32}}, x, y, 1); }));
}

TEST_F(BadLaunch, AGridThatMakesNoSense) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"at least 1 unit"},
                     [&] { device().launch(kAdd, {.cubes = 1, .units = 0}, x, y, 1); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"negative", "-1"},
                     [&] { device().launch(kAdd, {.cubes = -1, .units = 8}, x, y, 1); }));
  EXPECT_TRUE(
      throws(ErrorKind::LimitExceeded, {"2^62"}, [&] { device().launch(kAdd, Grid::cover(SIZE_MAX), x, y, 1); }));
}

TEST_F(BadLaunch, TooMuchSharedMemory) {
  const Kernel greedy{"greedy", [](Out<int> out, std::uint64_t count) {
                        const Shared<int> tile(static_cast<std::int64_t>(count));
                        tile[0] = 1;
                        out[0] = tile[0];
                      }};
  const std::uint64_t most = device().properties().max_shared_bytes;
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"launch_test.cpp:", std::to_string(most + 4), std::to_string(most)},
                     [&] { device().launch(greedy, Grid::cover(1), y, most / 4 + 1); }));
}

TEST_F(BadLaunch, ABufferOfAnotherDevice) {
  const Device other = open_another_device();
  const Buffer<int> foreign = other.upload(ramp(8));
  const std::string ours = "device " + std::to_string(device().id());
  const std::string theirs = "device " + std::to_string(other.id());
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"argument 1", ours, theirs},
                     [&] { device().launch(kAdd, Grid::cover(8), foreign, y, 1); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"source", ours, theirs}, [&] { device().copy(foreign, foreign); }));
}

TEST_F(BadLaunch, ABufferWithNoMemory) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"argument 1", "no memory"},
                     [&] { device().launch(kAdd, Grid::cover(8), Buffer<int>(), y, 1); }));
}

TEST_F(BadLaunch, AnUntypedBufferOfTheWrongType) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"argument 1", "f32", "i32"},
                     [&] { device().launch(kAdd, Grid::cover(8), device().zeros(DType::F32, 8), y, 1); }));
}

TEST_F(BadLaunch, AScalarThatDoesNotFit) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"argument 3", "0.5", "i32"},
                     [&] { device().launch(kAdd, Grid::cover(8), x, y, 0.5); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"2147483648"},
                     [&] { device().launch(kAdd, Grid::cover(8), x, y, 1U << 31U); }));
}

TEST_F(BadLaunch, AComptimeNumberThatDoesNotFit) {
  const Kernel keep{"keep", [](Out<int> out, std::uint8_t value) { out[0] = value; }};
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"0.5", "u8"}, [&] { device().launch(keep, Grid::cover(1), y, 0.5); }));
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"300", "u8"}, [&] { device().launch(keep, Grid::cover(1), y, 300); }));
}

TEST_F(BadLaunch, AWidthThatIsNoPowerOfTwo) {
  const Kernel wide{"wide", [](Out<Vector<int>> out) { out[0] = 1; }};
  for (const int width : {0, 3, -4, 512}) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"width " + std::to_string(width)},
                       [&] { device().launch(wide, Grid::cover(1), y.vectorized(width)); }));
  }
}

TEST_F(BadLaunch, RangesThatOverlapInPart) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"arguments 1 and 2", "0 to 16", "12 to 28"},
                     [&] { device().launch(kAdd, Grid::cover(4), y.slice(0, 4), y.slice(3, 4), 1); }));
}

TEST_F(BadLaunch, AnExceptionFromTheBodyComesOutAsItIs) {
  const Kernel throwing{"throwing", [](Out<int> out) { if_(out[0] == 0, [] { throw std::domain_error("mine"); }); }};
  EXPECT_THROW(device().launch(throwing, Grid::cover(1), y), std::domain_error);
}

}  // namespace
}  // namespace cubelet::test
