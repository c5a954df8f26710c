// What becomes one kernel, and what is stored.
#include <cmath>
#include <thread>

#include "tensor/support/tensors.hpp"

namespace cubelet::test {
namespace {

TEST(Fusion, AChainIsOneKernelAndStoresOnlyItsResult) {
  const Tensor x = tensor_of(Table({1000}, DType::F32, std::vector<long double>(1000, 2)));
  const Tensor a = sin(x) * exp(-x / 10);
  const Tensor b = a * cos(x / 4) + 0.25 * a * a;
  const Tensor y = tanh(b) + 0.1 * b;
  const Stats stats = stats_of([&] { evaluate(y); });
  EXPECT_EQ(stats.launches, 1);
  EXPECT_EQ(stats.peak_used_bytes, 4096);
  const double first = std::sin(2) * std::exp(-0.2);
  const double second = first * std::cos(0.5) + 0.25 * first * first;
  EXPECT_TRUE(holds(y[-1], {}, {std::tanh(second) + 0.1 * second}, 1e-6));
  EXPECT_EQ(explain(y), "nothing is left to compute\n");
}

TEST(Fusion, SeveralOutputsShareAKernel) {
  const auto both = [](const Tensor& x) {
    const Tensor shared = x * x + counting({3});
    return std::vector{shared + 1, shared > 2};
  };
  const std::vector<Tensor> outputs = both(counting({3}));
  const Stats stats = stats_of([&] { evaluate(outputs); });
  EXPECT_EQ(stats.launches, 1);
  EXPECT_LE(stats.peak_used_bytes, 2 * 256);
  EXPECT_TRUE(holds(outputs[0], {3}, {1, 3, 7}));
  EXPECT_TRUE(holds(outputs[1], {3}, {0, 0, 1}));
}

TEST(Fusion, ProducersAndConsumersJoinReductions) {
  const Tensor x = counting({2, 2, 2});
  const auto error = [&] {
    const Tensor m = mean(x, {1, 2}, {.keepdims = true});
    const Tensor s = sqrt(mean(pow(x - m, 2), {1, 2}, {.keepdims = true}) + 1);
    return mean(pow(clamp((x - m) / s, 0) - x, 2));
  };
  const Tensor y = error();
  EXPECT_EQ(count_steps(y), 3);
  EXPECT_TRUE(explains(y, {"step 2: mean", "before: subtract, pow", "after: add, sqrt", "many times", "step 3: mean"}));
  EXPECT_TRUE(holds(y, {}, {(0 + 1 + 25 / 9.0 + 4 + 16 + 25 + 289 / 9.0 + 36) / 8}, 1e-6));
}

TEST(Fusion, ATwoPassReductionKeepsItsProducerAndF64) {
  if (!is_supported(DType::F64)) GTEST_SKIP() << "the device has no f64";
  constexpr std::int64_t kCount = 1 << 16;
  const Tensor y = sum(arange(device(), 0, kCount, 1, DType::F64) * 0x1p-40 + 1) - kCount;
  EXPECT_EQ(count_steps(y), 1);
  EXPECT_EQ(stats_of([&] { evaluate(y); }).launches, 2);
  EXPECT_TRUE(holds(y, {}, {kCount * (kCount - 1) * 0x1p-41}, 1e-9));
}

TEST(Fusion, AResultWithAHandleIsStoredBesideItsEpilogue) {
  const Tensor totals = sum(counting({2, 3}), 1);
  const Tensor doubled = reshape(totals, {2, 1}) * 2;
  EXPECT_TRUE(explains(doubled, {"after: multiply", "still refers", "asked for"}));
  EXPECT_TRUE(holds(doubled, {2, 1}, {6, 24}));
  EXPECT_EQ(count_steps(totals), 0);
  EXPECT_TRUE(holds(totals, {2}, {3, 12}));
}

TEST(Fusion, WhatSeveralStepsReadIsStoredOnlyIfThatIsCheaper) {
  const Tensor x = counting({64});
  const auto spread = [](const Tensor& y) { return max(y) - min(y); };
  EXPECT_EQ(count_steps(spread(x + 1)), 2);
  EXPECT_EQ(count_steps(spread(x[{kAll, kNewAxis}] - x)), 2);
  EXPECT_TRUE(explains(spread(x + flip(x)), {"step 1: elementwise", "several steps read it", "step 3"}));
  EXPECT_TRUE(explains(spread(sin(cos(exp(x)))), {"step 1: elementwise", "several steps read it", "step 3"}));
}

TEST(Fusion, SplitsAtTheBindingLimit) {
  Tensor total = tensor_of({2}, DType::F32, {1, 1});
  for (long double number = 2; number <= 40; ++number) total = total + tensor_of({2}, DType::F32, {number, number});
  EXPECT_TRUE(explains(total, {"would bind more than"}));
  EXPECT_TRUE(holds(total, {2}, {820, 820}));
}

TEST(Fusion, ALongLoopTakesFewKernelsAndLittleMemory) {
  Tensor x = counting({256}, DType::I32);
  const Tensor b = counting({256}, DType::I32);
  std::uint32_t expected = 255;
  const Stats stats = stats_of([&] {
    for (int step = 0; step < 1000; ++step) {
      x = x * (2 * step + 1) + b;
      expected = expected * (2 * step + 1) + 255;
    }
    evaluate(x);
  });
  EXPECT_LE(stats.compilations, 3);
  EXPECT_LE(stats.launches, 10);
  EXPECT_LE(stats.peak_used_bytes, 3 * 1024);
  EXPECT_TRUE(holds(x[-1], {}, {static_cast<long double>(static_cast<int>(expected))}));
}

TEST(Fusion, ALoopThatWatchesItsStateCompilesNothingNew) {
  Tensor x = counting({8});
  const auto turn = [&](int step) {
    x = x * 1 + step;
    return max(x).item<float>();
  };
  for (int step = 0; step < 2; ++step) turn(step);
  float last = 0;
  const Stats stats = stats_of([&] {
    for (int step = 2; step < 20; ++step) last = turn(step);
  });
  EXPECT_EQ(stats.compilations, 0);
  EXPECT_EQ(last, 7 + 190);
}

TEST(Fusion, NumbersSizesAndOffsetsAreLaunchArguments) {
  const Tensor x = counting({100});
  evaluate(x[Slice{0, 9}] * 0.5 - 3);
  const Stats stats = stats_of([&] {
    for (int turn = 1; turn < 6; ++turn) {
      EXPECT_TRUE(holds((x[Slice{4 * turn, 4 * turn + 9 + turn / 2}] * turn - 1)[0], {}, {4.0L * turn * turn - 1}));
    }
  });
  EXPECT_EQ(stats.compilations, 0);
}

TEST(Fusion, ACachedPlanTakesNewArraysNumbersAndSettings) {
  const Tensor x = counting({4, 64});
  for (int turn = 0; turn < 4; ++turn) {
    const long double first = 64 * turn;
    EXPECT_TRUE(holds(flip(x[{turn, Slice{0, 2}}]) * turn, {2}, {(first + 1) * turn, first * turn}));
    EXPECT_TRUE(holds(x[{0, Slice{turn, turn + 2}}] + 1, {2}, {turn + 1.0L, turn + 2.0L}));
    EXPECT_TRUE(
        holds(var(x[{turn, Slice{0, 2}}], 0, {.correction = turn == 3 ? 1.0 : 0.0}), {}, {turn == 3 ? 0.5 : 0.25}));
  }
  const Tensor square = counting({2, 2});
  for (int turn = 0; turn < 3; ++turn) EXPECT_TRUE(holds(sum(square, 0), {2}, {2, 4}));
  EXPECT_TRUE(holds(sum(square, 1), {2}, {1, 5}));
  EXPECT_TRUE(holds(max(square, 0), {2}, {2, 3}));
}

TEST(Fusion, ACachedPlanNoticesANewOverlap) {
  const Tensor x = counting({512});
  const Tensor y = counting({512});
  for (int turn = 0; turn < 3; ++turn) copy_into(flip(x), y);
  copy_into(flip(x), x);
  EXPECT_TRUE(matches(table_of(x), table_of(y)));
}

TEST(Fusion, AStencilThatDoublesItsViewsIsCut) {
  Tensor x = tensor_of(Table({32, 32}, DType::I32, std::vector<long double>(1024, 1)));
  for (int step = 0; step < 8; ++step) {
    x = x[Slice{1}] + x[Slice{0, -1}];
    x = matrix_transpose(x);
  }
  EXPECT_TRUE(holds(x[{-1, -1}], {}, {256}));
}

TEST(Fusion, CanBeSwitchedOff) {
  const Unfused unfused;
  const Tensor y = sum(counting({4}) * 2) + 1;
  EXPECT_TRUE(explains(y, {"step 1", "fusion is off", "step 2: sum", "step 3"}));
  EXPECT_TRUE(holds(y, {}, {13}));
}

TEST(Fusion, AUsersFunctorJoins) {
  const auto leaky = [](F32 x, F32 slope) { return select(x < 0, x * slope, x); };
  const Tensor y = sum(elementwise(leaky, {counting({4}) - 2, 0.5F}) * 2);
  EXPECT_TRUE(explains(y, {"step 1: sum", "subtract, elementwise, multiply"}));
  EXPECT_TRUE(holds(y, {}, {-1}));

  const Tensor turned = elementwise([](F32 x) { return make_complex(x, x); }, {counting({4})});
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"elementwise", "c64", "f32"}, [&] { evaluate(turned); }));
  const Tensor wrong = elementwise(leaky, {counting({4})});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"1 value(s)"}, [&] { evaluate(wrong); }));
  }
}

TEST(Fusion, ThreadsShareLazyTensors) {
  const Tensor x = counting({64});
  for (int round = 0; round < 10; ++round) {
    const Tensor shared = sum(x * 2);
    std::vector<float> results(4);
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int number = 0; number < 4; ++number) {
      threads.emplace_back([&, number] { results[number] = (shared + number).item<float>(); });
    }
    x += 1;
    threads.clear();
    const float total = 64.0F * 63 + 128.0F * static_cast<float>(round);
    EXPECT_EQ(results, (std::vector{total, total + 1, total + 2, total + 3}));
  }
}

}  // namespace
}  // namespace cubelet::test
