// Writes, launches, transfers, captures and streams.
#include <thread>

#include "tensor/support/tensors.hpp"

namespace cubelet::test {
namespace {

TEST(Assignment, IsSeenByViewsAndNotByEarlierExpressions) {
  const Tensor x = counting({2, 3});
  const Tensor row = x[1];
  const Tensor before = (x + 1) * 2;
  const Tensor total = sum(x);
  copy_into(-1, x[{kAll, Slice{.step = 2}}]);
  EXPECT_TRUE(holds(row, {3}, {-1, 4, -1}));
  EXPECT_TRUE(holds(before, {2, 3}, {2, 4, 6, 8, 10, 12}));
  EXPECT_TRUE(holds(total, {}, {15}));
}

TEST(Assignment, IsRightWhenTheSourceOverlaps) {
  const Tensor x = counting({5});
  copy_into(x[Slice{0, -1}], x[Slice{1}]);
  EXPECT_TRUE(holds(x, {5}, {0, 0, 1, 2, 3}));
  x += flip(x) * 10;
  EXPECT_TRUE(holds(x, {5}, {30, 20, 11, 2, 3}));
  const Tensor square = counting({2, 2});
  copy_into(sum(square, 1), square[{kAll, 0}]);
  EXPECT_TRUE(holds(square, {2, 2}, {1, 1, 5, 3}));
}

TEST(Assignment, InPlaceIsOneKernelWithNoMemory) {
  const Tensor x = counting({4});
  const Stats stats = stats_of([&] { x *= x + 1; });
  EXPECT_EQ(stats.launches, 1);
  EXPECT_EQ(stats.peak_used_bytes, 0);
  EXPECT_TRUE(holds(x, {4}, {0, 2, 6, 12}));
}

TEST(Assignment, IntoALazyTensorChangesOnlyThat) {
  const Tensor x = counting({3});
  const Tensor y = x + 1;
  const Tensor z = y + 1;
  copy_into(tensor_of({}, DType::I32, {9}), y[0]);
  EXPECT_TRUE(holds(x, {3}, {0, 1, 2}));
  EXPECT_TRUE(holds(y, {3}, {9, 2, 3}));
  EXPECT_TRUE(holds(z, {3}, {2, 3, 4}));
}

TEST(Assignment, IsTheEpilogueOfACall) {
  const Tensor cache = counting({2, 2});
  const Tensor x = counting({2, 3});
  EXPECT_EQ(stats_of([&] { copy_into(sum(x, 1), cache[{kAll, 0}]); }).peak_used_bytes, 0);
  EXPECT_TRUE(holds(cache, {2, 2}, {3, 1, 12, 3}));
}

TEST(Assignment, ThreadsMayWriteRowsOfOneTensor) {
  constexpr int kTurns = 100;
  const Tensor x = counting({3, 1});
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int row = 0; row < 3; ++row) {
    threads.emplace_back([&, row] {
      for (int turn = 0; turn < kTurns; ++turn) x[row] += 1;
    });
  }
  threads.clear();
  EXPECT_TRUE(holds(x, {3, 1}, {kTurns, kTurns + 1, kTurns + 2}));
}

TEST(Assignment, NamesWhatIsWrong) {
  const Tensor x = counting({3}, DType::I32);
  const ErrorKind wrong = ErrorKind::InvalidArgument;
  EXPECT_TRUE(throws(wrong, {"[2]", "[3]"}, [&] { copy_into(counting({2}), x); }));
  EXPECT_TRUE(throws(wrong, {"several elements in one place"}, [&] { copy_into(1, broadcast_to(x, {2, 3})); }));
  EXPECT_TRUE(throws(wrong, {"made by default"}, [&] { copy_into(Tensor(), x); }));
  EXPECT_TRUE(throws(wrong, {"+=", "f32", "i32"}, [&] { x += 0.5; }));
  EXPECT_TRUE(throws(wrong, {"c64", "real()"}, [&] { copy_into(counting({3}, DType::C64), x); }));
}

TEST(Memory, TensorsOverOneBufferKnowOfEachOther) {
  const Buffer<float> buffer = device().upload(std::array<float, 3>{1, 2, 3});
  const Tensor before = Tensor(buffer) + 1;
  copy_into(7, Tensor(buffer.slice(1, 1)));
  EXPECT_EQ(buffer.download(), (std::vector<float>{1, 7, 3}));
  EXPECT_TRUE(holds(before, {3}, {2, 3, 4}));
}

TEST(Memory, AnArrayOutlivesItsTensor) {
  Tensor x = counting({3}) + 1;
  const Tensor before = x + 1;
  const Array array = x.array();
  x = {};
  array.buffer().as<float>().fill(0);
  EXPECT_TRUE(holds(before, {3}, {2, 3, 4}));
  EXPECT_TRUE(holds(Tensor(array), {3}, {0, 0, 0}));
}

TEST(Memory, KernelsTakeTensors) {
  const Kernel add_to("add_to", [](In<float> x, Out<float> y) { y[absolute_pos()] += x[absolute_pos()]; });
  const Kernel negate("negate", [](Strided<Out<float>> y) { y[absolute_pos()] = -y[absolute_pos()]; });
  const Tensor y = counting({2, 2});
  const Tensor before = y + 1;
  device().launch(add_to, Grid::cover(2), flip(y[0]) + 1, y[1]);
  device().launch(negate, Grid::cover(2), diagonal(y));
  EXPECT_TRUE(holds(y, {2, 2}, {0, 1, 4, -4}));
  EXPECT_TRUE(holds(before, {2, 2}, {1, 2, 3, 4}));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"strides [3]", "Strided"},
                     [&] { device().launch(add_to, Grid::cover(2), y[0], diagonal(y)); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"i32", "f32"},
                     [&] { device().launch(add_to, Grid::cover(2), counting({2}, DType::I32), y); }));
}

TEST(Transfers, GoThroughPinnedMemoryAndBetweenDevices) {
  const HostBuffer<float> host = device().host_buffer<float>(2);
  std::ranges::fill(host, 3);
  const Tensor x = asarray_async(device(), host) + 1;
  x.download_async(host).wait();
  EXPECT_EQ(host[1], 4);
  EXPECT_EQ(x[0].item<int>(), 4);

  const Device other = open_another_device();
  const Tensor moved = to_device(x, other);
  synchronize({x, moved});
  EXPECT_EQ(moved.device(), other);
  EXPECT_EQ(moved.download<float>(), (std::vector<float>{4, 4}));
  const std::initializer_list<std::string> both = {"two devices", "number " + std::to_string(device().id()),
                                                   "number " + std::to_string(other.id())};
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, both, [&] { x + moved; }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, both, [&] { copy_into(x, moved); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, both, [&] { rms_norm(x, -1, {.weight = moved}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"f32", "i32", "astype"}, [&] { (void)x.download<int>(); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"one element", "[2]"}, [&] { (void)x.item<float>(); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"[3]", "2 are given"}, [&] { asarray(device(), host, Dims{3}); }));
}

TEST(Capture, RecordsWhatIsMadeInItAndRunsWhatWasMadeBefore) {
  const Tensor state = zeros(device(), {2});
  const Tensor earlier = state + 1;
  const Tensor weights = counting({2}) + 1;
  const GraphScalar<float> gain;
  Tensor seen;
  const Graph step = device().capture([&] {
    state += weights * gain;
    seen = state + 1;
  });
  EXPECT_TRUE(holds(weights, {2}, {1, 2}));
  EXPECT_TRUE(holds(earlier, {2}, {1, 1}));
  gain.set(10);
  step.replay();
  const Tensor between = seen + 1;
  gain.set(100);
  EXPECT_EQ(stats_of([&] { step.replay(); }).launches, 2);
  EXPECT_TRUE(holds(seen, {2}, {111, 221}));
  EXPECT_TRUE(holds(between, {2}, {12, 22}));
}

TEST(Capture, AWarmUpLeavesEarlierTensorsRight) {
  const Tensor x = counting({2}) + 1;
  device().warm_up([&] { evaluate(x * x - x); }).wait();
  EXPECT_EQ(stats_of([&] { EXPECT_TRUE(holds(x * x - x, {2}, {0, 2})); }).compilations, 0);
}

TEST(Capture, ATensorWhoseWorkNeverRunsIsRefused) {
  const Tensor x = counting({2});
  Tensor warmed;
  Tensor abandoned;
  device().warm_up([&] { warmed = x + 1; }).wait();
  device().warm_up([&] { evaluate(warmed * 2); }).wait();
  const auto failing = [&] {
    evaluate(abandoned = x + 1);
    throw std::range_error("the user's own");
  };
  EXPECT_THROW((void)device().capture(failing), std::range_error);
  for (const Tensor& y : {warmed, abandoned}) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"has no elements", "warm-up"}, [&] { (void)y.download<float>(); }));
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"has no elements"}, [&] { (void)(y * 2); }));
  }
  EXPECT_TRUE(holds(x + 1, {2}, {1, 2}));
}

TEST(Capture, AWriteInAWarmUpDoesNotStopFusion) {
  const Tensor x = counting({2});
  device().warm_up([&] { x += 1; }).wait();
  const Tensor y = x * x - x;
  EXPECT_TRUE(explains(y, {"step 1", "multiply, subtract"}));
  EXPECT_TRUE(holds(x, {2}, {0, 1}));
}

TEST(Capture, EachReplayDrawsNewRandomNumbers) {
  constexpr std::uint64_t kSeed = 7;
  const RandomGenerator random(device(), kSeed);
  Tensor drawn;
  const Graph graph = device().capture([&] { drawn = random.uniform({4}); });
  for (std::uint64_t replay = 0; replay < 3; ++replay) {
    graph.replay();
    const RandomGenerator twin(device(), kSeed + (replay * 0x9E3779B9 << 32U));
    EXPECT_EQ(drawn.download<float>(), twin.uniform({4}).download<float>()) << replay;
  }
}

TEST(Capture, OutsideOneAGraphScalarIsReadAtOnce) {
  const GraphScalar<int> amount(1);
  const Tensor y = counting({2}) + amount;
  amount.set(2);
  EXPECT_TRUE(holds(y, {2}, {1, 2}));
}

TEST(Streams, WorkGoesToTheStreamThatEvaluates) {
  const Tensor x = counting({2}) + 1;
  const Stream side(device());
  {
    const Stream::Scope scope(side);
    evaluate(x);
  }
  EXPECT_TRUE(holds(x + 1, {2}, {2, 3}));
}

}  // namespace
}  // namespace cubelet::test
