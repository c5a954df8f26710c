// Hopper's operations, on a device that has them, and as ptxas sees them.
#include <gtest/gtest.h>

#include <cubelet/hopper.hpp>

#include "backends/cuda/offline/offline_cuda.hpp"
#include "matrix/matrices.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using hopper::TensorMap;

struct Tiling {
  int columns;
  int depth;
  int cluster;
  Order b_order;
  bool a_in_registers;

  bool operator==(const Tiling&) const = default;
  [[nodiscard]] std::size_t hash() const { return columns + depth; }
};

/// Each cube makes 128 rows of c, with a producer and two consumers.
const Kernel kMatmul("matmul", [](TensorMap<In<Any>> a, TensorMap<In<Any>> b, TensorMap<Out<float>> c, Tiling tiling) {
  constexpr int kStages = 2;
  const hopper::Cluster cluster(tiling.cluster);
  hopper::Pipeline pipeline(kStages, 2, hopper::Sharing::Cluster);
  const SharedTile<Any> a_tiles(128, tiling.depth, {.dtype = a.dtype(), .count = kStages});
  const SharedTile<Any> b_tiles(tiling.depth, tiling.columns,
                                {.dtype = b.dtype(), .order = tiling.b_order, .count = kStages});
  const SharedTile<float> c_tiles(64, tiling.columns, {.count = 2});
  const I32 row = cast<std::int32_t>(cube_pos()) * 128;

  const auto produce = [&] {
    for (const I32 k : range(0, a.shape(1), tiling.depth)) {
      pipeline.produce([&](hopper::Pipeline::Stage& stage) {
        stage.load(a, a_tiles, {{row, k}});
        stage.load_together(b, b_tiles, tiling.b_order == Order::RowMajor ? hopper::Box{{k, 0}} : hopper::Box{{0, k}});
      });
    }
  };
  const auto consume = [&](const U32& consumer) {
    const RegisterTile<Any> sums(FragmentUse::Accumulator, 16, tiling.columns, kUninitialized,
                                 is_integer(a.dtype()) ? DType::I32 : DType::F32);
    for (const I32 k : range(0, a.shape(1), tiling.depth)) {
      const U32 stage = pipeline.wait();
      const SharedTile<Any> rows = a_tiles[stage].block(consumer, 0, 64, tiling.depth);
      if (tiling.a_in_registers) {
        const RegisterTile<Any> own(FragmentUse::A, 16, tiling.depth, kUninitialized, a.dtype());
        own.load(rows.block(hopper::plane_pos_in_group(), 0, 16, tiling.depth));
        hopper::multiply_async(sums, own, b_tiles[stage], k > 0);
      } else {
        hopper::multiply_async(sums, rows, b_tiles[stage], k > 0);
      }
      hopper::wait_multiplies(tiling.a_in_registers ? 0 : 1);
      if_(k > 0, [&] { pipeline.release(); });
    }
    hopper::wait_multiplies();
    sums.store(c_tiles[consumer].block(hopper::plane_pos_in_group(), 0, 16, tiling.columns));
    hopper::fence_shared();
    hopper::sync_group();
    if_(hopper::unit_pos_in_group() == 0, [&] {
      c.store(c_tiles[consumer], {{row + 64 * cast<std::int32_t>(consumer), 0}});
      hopper::wait_stores();
    });
  };
  hopper::specialize(produce, consume);
});

/// The sizes leave every edge ragged.
template <class T>
void check_matmul(const Device& device, Tiling tiling, bool runs) {
  const HostMatrix a = HostMatrix::random(200, 3 * tiling.depth - 16, 1);
  const HostMatrix b = HostMatrix::random(a.columns, tiling.columns - 16, 2);
  const StridedBuffer<float> c(device.empty<float>(std::size_t{200} * b.columns), {200, b.columns});
  device.launch(kMatmul, Grid{.cubes = 2, .units = 3 * hopper::kGroupUnits}, upload_as<T>(device, a),
                upload_as<T>(device, tiling.b_order == Order::RowMajor ? b : b.transposed()), c, tiling);
  if (!runs) return;
  EXPECT_EQ(c.buffer().download(), (a * b).values) << name_of(kDTypeOf<T>) << ", " << tiling.columns << " columns";
}

void check_matmuls(const Device& device, bool runs) {
  check_matmul<BFloat16>(device, {128, 64, 2, Order::RowMajor, false}, runs);
  check_matmul<Float16>(device, {96, 32, 2, Order::ColumnMajor, true}, runs);
  check_matmul<Float16>(device, {48, 16, 1, Order::RowMajor, false}, runs);
  check_matmul<float>(device, {32, 64, 1, Order::ColumnMajor, false}, runs);
  check_matmul<Float8E4M3>(device, {32, 128, 2, Order::ColumnMajor, false}, runs);
  check_matmul<std::int8_t>(device, {64, 64, 1, Order::ColumnMajor, true}, runs);
}

class Hopper : public testing::Test {
  void SetUp() override {
    if (!device().properties().has_hopper) GTEST_SKIP() << "the device is no Hopper";
    if (device().properties().max_shared_bytes < 200'000) GTEST_SKIP() << "the device has less Shared than a Hopper";
  }
};

TEST_F(Hopper, APipelineFeedsProductsOfEveryType) { check_matmuls(device(), true); }

TEST_F(Hopper, AProductReadsTilesOfEitherOrderWithEverySwizzle) {
  const Kernel product("product", [](In<float> a, In<float> b, Out<float> c, int size, Order order) {
    const auto staged = [&](const In<float>& source, int rows, int columns) {
      const SharedTile<Float16> tile(rows, columns, {.order = order});
      for (const U32 place : range(unit_pos(), rows * columns, cube_dim())) {
        tile(place / columns, place % columns) = cast<Float16>(source[place]);
      }
      return tile;
    };
    const SharedTile<Float16> left = staged(a, 64, size);
    const SharedTile<Float16> right = staged(b, size, size);
    hopper::fence_shared();
    sync_cube();
    const RegisterTile<float> sums(FragmentUse::Accumulator, 16, size);
    hopper::multiply_async(sums, left, right);
    hopper::wait_multiplies();
    sums.store(c, plane_pos() * 16 * size, size);
  });
  for (const int size : {48, 96, 128}) {  // Several panels, with lines of 32, 64 and 128 bytes.
    for (const Order order : {Order::RowMajor, Order::ColumnMajor}) {
      const HostMatrix a = HostMatrix::random(64, size, 6);
      const HostMatrix b = HostMatrix::random(size, size, 7);
      const Buffer<float> c = device().empty<float>(a.values.size());
      device().launch(product, Grid{.cubes = 1, .units = hopper::kGroupUnits}, device().upload(a.values),
                      device().upload(b.values), c, size, order);
      EXPECT_EQ(c.download(), (a * b).values) << size;
    }
  }
}

TEST_F(Hopper, ABoxTakesSeveralAxesWithSteps) {
  const Kernel gather("gather", [](TensorMap<In<float>> image, Out<float> y) {
    const SharedTile<float> tile(8, 8);
    const hopper::Barrier arrived(1);
    if_(unit_pos() == 0, [&] {
      arrived.arrive(8 * 8 * sizeof(float));
      image.load(tile, {.first = {-1, 1, 0}, .extents = {2, 4}, .steps = {2, 2}}, arrived);
    });
    arrived.wait(0);
    y[unit_pos()] = tile(unit_pos() / 8, unit_pos() % 8);
  });
  const HostMatrix image = HostMatrix::random(3 * 6, 8, 5, -100);
  std::vector<float> expected(64);
  for (int place = 0; place < 3 * 8; ++place) expected[32 + place] = image(6 + 1 + 2 * (place / 8), place % 8);
  const Buffer<float> y = device().empty<float>(64);
  device().launch(gather, Grid{.cubes = 1, .units = 64}, StridedBuffer(device().upload(image.values), {3, 6, 8}), y);
  EXPECT_EQ(y.download(), expected);
}

TEST_F(Hopper, ANamedBarrierHandsOverBetweenGroups) {
  const Kernel hand_over("hand_over", [](Out<std::uint32_t> y) {
    const Shared<std::uint32_t> box(hopper::kGroupUnits);
    const hopper::NamedBarrier ready(2 * hopper::kGroupUnits);
    const U32 unit = hopper::unit_pos_in_group();
    if_(hopper::group_pos() == 1, [&] {
      box[unit] = unit;
      ready.arrive();
    }).else_([&] {
      ready.sync();
      if_(unit == 3, [&] { y[0] = box[127 - unit]; });
    });
  });
  const Buffer<std::uint32_t> y = device().empty<std::uint32_t>(1);
  device().launch(hand_over, Grid{.cubes = 1, .units = 256}, y);
  EXPECT_EQ(y.download()[0], 124U);
}

TEST_F(Hopper, WrongLaunchesAreNamed) {
  const Kernel pairs("pairs", [](TensorMap<In<float>> /*x*/) { hopper::Cluster(2).sync(); });
  const Buffer<float> x = device().empty<float>(64);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"multiples of 16 bytes", "[3, 7]", "can_map"},
                     [&] { device().launch(pairs, Grid{.cubes = 2, .units = 32}, StridedBuffer(x, {3, 7})); }));
  const Kernel stores("stores", [](TensorMap<Out<float>> /*x*/) {});
  const StridedBuffer ragged(x, {3, 7}, {8, 1});
  EXPECT_TRUE(hopper::can_map(ragged));
  EXPECT_FALSE(hopper::can_map(ragged, hopper::MapUse::Store));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"a last axis of a multiple of 16 bytes", "[3, 7]"},
                     [&] { device().launch(stores, Grid{.cubes = 1, .units = 32}, ragged); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'pairs'", "clusters of 2", "has 3"}, [&] {
    device().launch(pairs, Grid{.cubes = 3, .units = 32}, StridedBuffer(x, {8, 8}));
    device().sync();
  }));
}

TEST(NoHopper, ItsOperationsAreRefusedByName) {
  if (device().properties().has_hopper) GTEST_SKIP() << "the device is a Hopper";
  const Kernel pairs("pairs", [] { hopper::Cluster(2); });
  EXPECT_TRUE(throws(ErrorKind::Unsupported, {"hopper_test.cpp", "a Cluster", "has_hopper"},
                     [&] { device().launch(pairs, one_plane()); }));
}

const Kernel kOwnPtx("own_ptx", [](Out<std::uint32_t> y, U32 word) {
  ptx("// \"quoted\" \\ text?\n");
  y[unit_pos()] =
      ptx<std::uint32_t>("prmt.b32 %0, %1, %2, 0x0123;", word, 0U) + ptx<std::uint32_t>("mov.u32 %0, %%laneid;");
});

TEST(InlinePtx, RunsOnCudaAndIsRefusedElsewhere) {
  const Buffer<std::uint32_t> y = device().empty<std::uint32_t>(2);
  const auto launch = [&] { device().launch(kOwnPtx, Grid{.cubes = 1, .units = 2}, y, 0x11223344); };
  if (device().properties().backend != "cuda") {
    EXPECT_TRUE(throws(ErrorKind::Unsupported, {"hopper_test.cpp", "only on cuda"}, launch));
    return;
  }
  launch();
  EXPECT_EQ(y.download(), (std::vector<std::uint32_t>{0x44332211, 0x44332212}));
}

#ifdef CUBELET_HAS_OFFLINE_CUDA
TEST(OfflineHopper, PtxasNeitherSpillsNorSerialises) {
  if (!OfflineCuda::is_available()) GTEST_SKIP() << "there is no NVRTC";
  const OfflineCuda h100;
  check_matmuls(h100.device(), false);
  h100.device().launch(kOwnPtx, Grid{.cubes = 1, .units = 2}, h100.device().empty<std::uint32_t>(2), 1);
  EXPECT_TRUE(h100.is_clean());
  for (const char* instruction :
       {"wgmma.mma_async", "multicast", "setmaxnreg.inc", "ldmatrix", "elect.sync", "prmt.b32"}) {
    EXPECT_TRUE(h100.uses(instruction)) << instruction;
  }
}
#endif

}  // namespace
}  // namespace cubelet::test
