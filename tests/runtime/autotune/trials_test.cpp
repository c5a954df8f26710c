// Trials: what they touch, how they time, what they make of failures, and how they compare results.
#include <cmath>
#include <complex>
#include <limits>

#include "fixtures.hpp"
#include "runtime/autotune/compare.hpp"

namespace cubelet::test {
namespace {

using testing::IsSubstring;

const Kernel kCopy("copy 1", [](In<int> x, Out<int> y) { y[absolute_pos()] = x[absolute_pos()]; });

/// Two candidates that do the same.
template <class... Parameters, class Run>
Tuner<Parameters...> twins(Run run) {
  return {"twins", {{"a", run}, {"b", run}}};
}

/// The back end under test as it is, with its own clock and streams.
Device plain_device(Autotune level = Autotune::Quick) {
  return runtime::make_configured_device(open_tested_backend(), {.autotune = level});
}

TEST(Trials, FourCandidatesThatAdd120OnesGive120) {
  const Kernel sum("sum", [](In<int> x, Out<int> total) { atomic_add(total, 0, x[absolute_pos()]); });
  std::vector<Tuner<Ints, Ints>::Candidate> candidates;
  candidates.reserve(4);
  for (const int units : {8, 16, 32, 64}) {
    candidates.push_back({std::to_string(units), [=](const Device& on, const Ints& x, const Ints& total) {
                            on.launch(sum, Grid::cover(x.size(), units), x, total);
                          }});
  }
  const Tuner<Ints, Ints> tuner("sum", candidates);
  for (const Autotune level : {Autotune::Quick, Autotune::Check}) {
    const Device on = plain_device(level);
    const Ints total = on.zeros<int>(1);
    tuner.run(on, {}, on.upload(std::vector(120, 1)), total);
    EXPECT_EQ(total.download()[0], 120);
    EXPECT_EQ(on.stats().tunings, 1U);
    EXPECT_EQ(on.stats().launches, 1U);
    ASSERT_EQ(tuner.results(on, {}).size(), 4U);
    for (const TuningResult& result : tuner.results(on, {})) EXPECT_TRUE(result.seconds) << result.why_skipped;
  }
}

TEST(Trials, TheDevicesOwnClockTellsAThousandfoldApart) {
  const Kernel stir("stir", [](Out<std::uint32_t> y, U32 steps) {
    U32 value = y[0];
    for (U32 step : range(steps)) value = (value ^ value >> 3U) * 747796405U + step;
    y[0] = value;
  });
  const auto stirring = [&](int launches, std::uint32_t steps) {
    return [=](const Device& on, const Buffer<std::uint32_t>& y) {
      for (int launch = 0; launch < launches; ++launch) on.launch(stir, Grid::cover(1, 1), y, steps);
    };
  };
  const Tuner<Buffer<std::uint32_t>> tuner(
      "stir", {{"long", stirring(100, is_interpreter() ? 100 : 20'000)}, {"short", stirring(1, 1)}});
  const Device on = plain_device();
  tuner.run(on, {}, on.zeros<std::uint32_t>(1));
  EXPECT_EQ(order_of(tuner.results(on, {})), (Names{"short", "long"}));
}

TEST(Trials, TheFastestWinsAndLosersDropOutEarly) {
  const Staged staged;
  const IntTuner tuner("add", {adder("slow 90000"), adder("near 1050"), adder("best 1000"), adder("far 3000")});
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 1);
  const auto results = tuner.results(staged.device, {8});
  EXPECT_EQ(order_of(results), (Names{"best 1000", "near 1050", "far 3000", "slow 90000"}));
  EXPECT_NEAR(*results[0].seconds, 1e-3, 1e-9);
  auto& launches = staged.backend.launches;
  EXPECT_EQ(launches["slow 90000"], 2);
  EXPECT_LT(launches["far 3000"], launches["near 1050"]);
  EXPECT_EQ(launches["best 1000"], launches["near 1050"] + 1);

  const Staged full(Autotune::Full);
  run_on_zeros(tuner, full.device);
  EXPECT_GT(full.backend.launches["near 1050"], 2 * launches["near 1050"]);
}

TEST(Trials, ShortWorkIsRepeatedSoThatOverheadFades) {
  const Staged staged;
  staged.backend.overhead = 8e-6;
  const IntTuner tuner("add", {adder("add 3"), adder("add 2")});
  run_on_zeros(tuner, staged.device);
  const auto results = tuner.results(staged.device, {8});
  EXPECT_EQ(results[0].candidate, "add 2");
  EXPECT_NEAR(*results[0].seconds, 2e-6, 0.3e-6);
}

TEST(Trials, RepeatsGoThroughTheDriversGraphs) {
  struct Launches final : runtime::NativeGraph {
    void update(std::size_t /*node*/, const runtime::GraphNode& /*launch*/) override {}
    std::vector<std::function<void()>> calls;
  };
  struct WithGraphs final : StagedBackend {
    std::unique_ptr<runtime::NativeGraph> make_graph(std::span<const runtime::GraphNode> nodes) override {
      auto graph = std::make_unique<Launches>();
      for (const runtime::GraphNode& node : nodes) {
        const runtime::Dispatch& box = node.dispatch;
        graph->calls.emplace_back([this, node, buffers = std::vector(box.buffers.begin(), box.buffers.end()),
                                   scalars = std::vector(box.scalars.begin(), box.scalars.end())] {
          launch(*node.program, {node.dispatch.cubes, buffers, scalars});
        });
      }
      return graph;
    }
    void replay(runtime::NativeGraph& graph) override {
      ++replays;
      for (const auto& call : static_cast<Launches&>(graph).calls) call();
    }
    int replays = 0;
  };
  const Staged staged(Autotune::Quick, {}, std::make_unique<WithGraphs>());
  const IntTuner tuner("add", {adder("add 90"), adder("add 20")});
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 1);
  EXPECT_NEAR(*tuner.results(staged.device, {8})[0].seconds, 20e-6, 1e-9);
  EXPECT_GT(static_cast<WithGraphs&>(staged.backend).replays, 0);
}

TEST(Trials, EachSeesTheCallersInputAndItsOwnWrites) {
  const Kernel step("step 1", [](In<int> x, Out<int> y, I32 expected) {
    assert_(x[absolute_pos()] == expected);
    y[absolute_pos()] = x[absolute_pos()] + 1;
  });
  const auto tuner = twins<Ints>([&](const Device& on, const Ints& all) {
    on.launch(step, Grid::cover(4, 4), all.slice(3, 4), all.slice(3, 4), 5);
    on.launch(step, Grid::cover(2, 2), all.slice(7, 2), all.slice(7, 2), 5);
    on.launch(step, Grid::cover(4, 4), all.slice(5, 4), all.slice(10, 4), 6);
    on.launch(step, Grid::cover(2, 2), all.slice(1, 3), all.slice(14, 2), 5);
  });
  const Staged staged(Autotune::Check);
  const Ints all = staged.device.upload(std::vector(17, 5));
  tuner.run(staged.device, {}, all);
  EXPECT_EQ(all.download(), (std::vector{5, 5, 5, 6, 6, 6, 6, 6, 6, 5, 7, 7, 7, 7, 6, 6, 5}));
  for (const TuningResult& result : tuner.results(staged.device, {})) EXPECT_EQ(result.why_skipped, "");
}

TEST(Trials, CopyOnlyTheSliceThatIsWrittenAndKeepItsAlignment) {
  const Staged staged;
  const Ints large = staged.device.zeros<int>(1 << 18);
  staged.backend.on_launch = [](const std::string& /*name*/, const runtime::Dispatch& dispatch) {
    EXPECT_EQ(dispatch.buffers[0].offset % 256, 12U);
  };
  IntTuner("add", {adder("add 900"), adder("add 800")}).run(staged.device, {}, large.slice(6400 + 3, 8));
  EXPECT_LT(staged.device.stats().peak_used_bytes, large.size_bytes() + 4096);
  EXPECT_EQ(large.slice(6402, 3).download(), (std::vector{0, 1, 1}));
}

TEST(Trials, LeavePinnedMemoryAlone) {
  const auto add = adder("add 1");
  const auto tuner = twins<HostBuffer<int>>([&](const Device& on, const HostBuffer<int>& host) {
    const Ints y = on.empty<int>(host.size());
    y.upload_async(host);
    add.run(on, y);
    y.download_async(host);
  });
  const Device on = plain_device(Autotune::Check);
  const HostBuffer<int> host = on.host_buffer<int>(4);
  std::fill(host.begin(), host.end(), 10);
  tuner.run(on, {}, host.slice(1, 2));
  on.sync();
  EXPECT_EQ(std::vector(host.begin(), host.end()), (std::vector{10, 11, 11, 10}));
  EXPECT_EQ(on.stats().tunings, 1U);
  EXPECT_EQ(on.stats().downloaded_bytes, 8U);
}

TEST(Trials, TakeUnwrittenOutputsUploadsIndirectGridsAndOtherStreams) {
  const auto tuner = twins<Ints, Ints>([](const Device& on, const Ints& x, const Ints& y) {
    on.launch(kCopy, IndirectGrid{on.upload(std::vector<std::uint32_t>{2}), 2}, x, y);
  });
  const Device on = plain_device(Autotune::Check);
  const Ints x = on.empty<int>(4);
  {
    const Stream::Scope other{Stream(on)};
    x.fill(7);
  }
  const Ints y = on.empty<int>(64);
  tuner.run(on, {}, x, y);
  EXPECT_EQ(y.slice(0, 4).download(), std::vector(4, 7));
  for (const TuningResult& result : tuner.results(on, {})) EXPECT_EQ(result.why_skipped, "");
}

TEST(Trials, PrintNothing) {
  const Kernel greet("greet 1", [] { print("hello\n"); });
  const auto tuner = twins<>([&](const Device& on) { on.launch(greet, Grid::cover(1, 1)); });
  const Staged staged;
  testing::internal::CaptureStdout();
  tuner.run(staged.device, {});
  staged.device.sync();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "hello\n");
}

IntTuner::Candidate hungry(const std::string& name, std::size_t count) {
  return {name, [=, add = adder(name)](const Device& on, const Ints& y) {
            const Ints scratch = on.empty<int>(count);
            on.launch(kCopy, Grid::cover(1, 1), y, scratch);
            add.run(on, y);
          }};
}

TEST(Failures, ACandidateThatRunsOutOfMemoryIsSkipped) {
  const Staged staged;
  staged.device.set_memory_limit(16 << 20);
  const IntTuner tuner("add", {hungry("hungry 1", 1 << 24), adder("add 500")});
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 1);
  const auto results = tuner.results(staged.device, {8});
  EXPECT_EQ(order_of(results), (Names{"add 500", "hungry 1"}));
  EXPECT_FALSE(results[1].seconds);
  EXPECT_PRED_FORMAT2(IsSubstring, "no room for 67108864 bytes", results[1].why_skipped);
}

TEST(Failures, TheHeuristicPicksIfTemporariesFitOnlyOneAtATime) {
  const Staged staged;
  staged.device.set_memory_limit(16 << 20);
  const auto in_steps = [](const std::string& name) {
    return IntTuner::Candidate{name, [step = hungry(name, 1 << 20)](const Device& on, const Ints& y) {
                                 for (int turn = 0; turn < 10; ++turn) step.run(on, y);
                               }};
  };
  EXPECT_EQ(run_on_zeros(IntTuner("add", {in_steps("add 900"), in_steps("add 800")}), staged.device), 10);
  EXPECT_EQ(staged.device.stats().tunings, 0);
}

TEST(Failures, CandidatesDoNotHoldTheirScratchAtOnce) {
  const Staged staged;
  staged.device.set_memory_limit(7 << 20);
  const IntTuner tuner("add", {hungry("add 900", 1 << 20), hungry("add 800", 1 << 20), hungry("add 700", 1 << 20)});
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 1);
  EXPECT_EQ(order_of(tuner.results(staged.device, {8})), (Names{"add 700", "add 800", "add 900"}));
}

TEST(Failures, WithNoRoomForACopyTheHeuristicPicksUntilThereIs) {
  const auto first_of = [](const IntTuner::Candidate& add) {
    return IntTuner::Candidate{add.name, [=](const Device& on, const Ints& y) {
                                 y.fill(0);
                                 add.run(on, y.slice(0, 1));
                               }};
  };
  const IntTuner tuner("add", {first_of(adder("add 900", 1)), first_of(adder("add 300", 2))});
  const Staged staged;
  const Ints y = staged.device.zeros<int>(1 << 20);
  staged.device.set_memory_limit(5 << 20);
  for (int call = 0; call < 4; ++call) tuner.run(staged.device, {}, y);
  EXPECT_EQ(y.slice(0, 1).download()[0], 1);
  EXPECT_TRUE(tuner.results(staged.device, {}).empty());
  EXPECT_EQ(staged.device.stats().tunings, 0U);

  staged.device.set_memory_limit(0);
  for (int call = 0; call < 4; ++call) tuner.run(staged.device, {}, y);
  EXPECT_EQ(y.slice(0, 1).download()[0], 2);
}

/// One for each way to fail. The back end reports a fault after each launch of the last.
std::vector<IntTuner::Candidate> failing_candidates(StagedBackend& backend) {
  backend.on_launch = [&backend](const std::string& name, const runtime::Dispatch& /*dispatch*/) {
    if (name == "faulty 1") backend.failing_syncs = 1;
  };
  return {{"waits", [](const Device& on, const Ints& /*y*/) { on.sync(); }},
          adder("broken 1"),
          asserter("asserts 1"),
          {"never", adder("never 1").run, [](const Device& /*on*/, const Ints& /*y*/) { return false; }},
          adder("faulty 1")};
}

TEST(Failures, OfEveryKindAreSkipped) {
  const Staged staged;
  auto candidates = failing_candidates(staged.backend);
  candidates.push_back(adder("works 500", 7));
  const IntTuner tuner("add", candidates);
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 7);
  EXPECT_EQ(order_of(tuner.results(staged.device, {8})),
            (Names{"works 500", "never", "waits", "broken 1", "asserts 1", "faulty 1"}));
  EXPECT_NO_THROW(staged.device.sync());
}

TEST(Failures, IfAllFailTheErrorHasEachReason) {
  const Staged staged;
  const IntTuner tuner("add", failing_candidates(staged.backend));
  const Ints y = staged.device.zeros<int>(8);
  EXPECT_TRUE(throws(
      ErrorKind::InvalidArgument,
      {"tuner 'add' with key {8, -1} has no candidate", "'waits': a sync is not possible within a tuner's candidate",
       "'broken 1': no code for broken 1", "'asserts 1': fixtures.hpp:", "y starts with a negative",
       "'never': it does not apply", "'faulty 1': a staged fault"},
      [&] { tuner.run(staged.device, {8, -1}, y); }));
  EXPECT_EQ(y.download(), std::vector(8, 0));
}

TEST(Failures, ARaceOnTheCheckDeviceIsSkipped) {
  if (!is_interpreter()) GTEST_SKIP() << "only the check device finds races";
  const Kernel racy("racy 1", [](Out<int> y) { y[0] += 1; });
  const IntTuner tuner(
      "add",
      {{"racy", [&](const Device& on, const Ints& y) { on.launch(racy, Grid::cover(64, 32), y); }}, adder("add 500")});
  const Staged staged;
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 1);
  EXPECT_PRED_FORMAT2(IsSubstring, "race", tuner.results(staged.device, {8})[1].why_skipped);
}

TEST(Failures, OfEarlierWorkComeOutAndBlameNobody) {
  const IntTuner inner("inner", {adder("add 300"), adder("add 900")});
  const IntTuner outer("outer",
                       {{"nested", [&](const Device& on, const Ints& y) { inner.run(on, {8}, y); }}, adder("add 600")});
  for (const IntTuner& tuner : {inner, outer}) {
    const Staged staged;
    asserter("earlier").run(staged.device, staged.device.zeros<int>(1));
    EXPECT_TRUE(throws(ErrorKind::KernelFault, {"kernel 'earlier'"}, [&] { run_on_zeros(tuner, staged.device); }));
    EXPECT_EQ(run_on_zeros(tuner, staged.device), 1);
    for (const TuningResult& result : tuner.results(staged.device, {8})) EXPECT_EQ(result.why_skipped, "");
  }
}

TEST(Failures, OneThatDoesNotComeAgainIsNotTheCandidates) {
  const Staged staged;
  staged.backend.on_launch = [&](const std::string& name, const runtime::Dispatch& /*dispatch*/) {
    if (name == "add 300" && staged.backend.launches[name] == 1) staged.backend.failing_syncs = 1;
  };
  const IntTuner tuner("add", {adder("add 300", 3), adder("add 900", 9)});
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"a staged fault"}, [&] { run_on_zeros(tuner, staged.device); }));
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 3);
}

TEST(Failures, ALostDeviceEndsTheTuning) {
  const Staged staged;
  staged.backend.on_launch = [&](const std::string& name, const runtime::Dispatch& /*dispatch*/) {
    if (name == "fatal 1") staged.backend.failing_syncs = 1000;
  };
  const IntTuner tuner("add", {adder("add 300"), adder("fatal 1")});
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"has been failing since tuner 'add'", "tried 'fatal 1': a staged fault"},
                     [&] { run_on_zeros(tuner, staged.device); }));
  EXPECT_TRUE(tuner.results(staged.device, {8}).empty());
}

TEST(Failures, ACandidateCannotKeepWhatItAllocates) {
  const Staged staged;
  Ints kept;
  const auto tuner = twins<>([&](const Device& on) { kept = on.zeros<int>(4); });
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"Allocate outputs before the call"}, [&] { tuner.run(staged.device, {}); }));
}

TEST(Check, NamesTheTwoThatDifferAndWhere) {
  const auto add = adder("add 1");
  const IntTuner tuner("add", {add, hungry("with scratch 1", 100), {"short", [&](const Device& on, const Ints& y) {
                                                                      add.run(on, y.slice(0, 6));
                                                                    }}});
  const Staged staged(Autotune::Check);
  const Ints y = staged.device.upload(std::vector(8, -5));
  for (int call = 0; call < 2; ++call) {
    EXPECT_TRUE(throws(ErrorKind::KernelFault,
                       {"candidates 'add 1' and 'short' of tuner 'add'",
                        "2 of the 8 i32 that kernel 'add 1' writes: first in element 6, with -4 and -5"},
                       [&] { tuner.run(staged.device, {}, y); }));
  }
  EXPECT_EQ(y.download(), std::vector(8, -5));
}

TEST(Check, TakesTheUsersTolerance) {
  using Floats = Buffer<float>;
  const auto filling = [](float value) {
    return [=](const Device& /*on*/, const Floats& y, double /*allowed*/) { y.fill(value); };
  };
  const Tuner<Floats, double> tuner(
      "fill", {{"exact", filling(1)}, {"rough", filling(1.25F)}}, {},
      [](const Device& /*on*/, const Floats& /*y*/, double allowed) { return Tolerance{.absolute = allowed}; });
  const Staged staged(Autotune::Check);
  const Floats y = staged.device.empty<float>(3);
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"f32 that a fill writes", "with 1 and 1.25"},
                     [&] { tuner.run(staged.device, {}, y, 0.2); }));
  EXPECT_NO_THROW(tuner.run(staged.device, {}, y, 0.3));
}

/// The first values that differ, or nothing.
template <class T>
std::string difference(DType dtype, const std::vector<T>& a, const std::vector<T>& b) {
  const auto found = autotune::compare(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)), dtype, sizeof(T), {});
  return found ? found->values : "";
}

TEST(Check, ComparesByType) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(difference<float>(DType::F32, {kNan, kInfinity, 0, 1}, {-kNan, kInfinity, -0.0F, 1.00001F}), "");
  EXPECT_EQ(difference<float>(DType::F32, {kNan}, {1}), "nan and 1");
  EXPECT_EQ(difference<float>(DType::F32, {kInfinity}, {3e38F}), "inf and 3e+38");
  EXPECT_EQ(difference<float>(DType::F32, {100, 1e-5F, -90}, {100, -1e-5F, -90}), "");
  EXPECT_EQ(difference<float>(DType::F32, {1e-9F, 1e-9F}, {1e-9F, 2e-9F}), "1e-09 and 2e-09");
  EXPECT_EQ(difference<double>(DType::F64, {1}, {1.000001}), "1 and 1.000001");
  EXPECT_EQ(difference<BFloat16>(DType::BF16, {1.0, 2.0}, {1.0078125, 2.5}), "2 and 2.5");
  EXPECT_EQ(difference<std::complex<float>>(DType::C64, {{1, 0}, {1, 2}}, {{1, 1e-6F}, {1, -2}}), "(1, 2) and (1, -2)");
  EXPECT_EQ(difference<std::int8_t>(DType::I8, {-1}, {1}), "-1 and 1");
  EXPECT_EQ(difference<std::uint64_t>(DType::U64, {1ULL << 60U}, {(1ULL << 60U) + 1}),
            "1152921504606846976 and 1152921504606846977");
  EXPECT_EQ(difference<std::uint16_t>(DType::None, {0x0102}, {0x01FF}), "0201 and ff01");
}

}  // namespace
}  // namespace cubelet::test
