// Choices: keys, levels, falling back, the store, threads, and tuners within tuners and graphs.
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <new>
#include <thread>

#include "fixtures.hpp"
#include "runtime/autotune/stored.hpp"
#include "support/allocations.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

static_assert(size_bucket(0) == 0 && size_bucket(1) == 1 && size_bucket(1024) == 1024 && size_bucket(1025) == 2048);
static_assert(size_bucket(~0ULL) == 1ULL << 63U);

/// The sum says who ran: the first candidate adds 1, the heuristic's pick 2, and the fastest 3.
IntTuner three_ways(int first_amount = 1) {
  return {"add",
          {adder("first 900", first_amount), adder("pick 600", 2), adder("fast 300", 3)},
          [](const Device& /*on*/, const Ints& /*y*/) { return "pick 600"; }};
}

IntTuner::Candidate only_even(IntTuner::Candidate candidate) {
  candidate.applies = [](const Device& /*on*/, const Ints& y) { return y.size() % 2 == 0; };
  return candidate;
}

const auto kNothing = [](const Device& /*on*/) {};

TEST(Choices, AreMadeOnceForEachKeyAndDevice) {
  const IntTuner tuner = three_ways();
  const Staged staged;
  EXPECT_TRUE(tuner.results(staged.device, {8}).empty());
  for (const std::size_t count : {8, 5, 7, 9, 16}) EXPECT_EQ(run_on_zeros(tuner, staged.device, count), 3);
  EXPECT_EQ(staged.device.stats().tunings, 2U);
  const Staged other;
  run_on_zeros(tuner, other.device);
  EXPECT_EQ(other.device.stats().tunings, 1U);
}

TEST(Choices, ManyKeysStayApart) {
  const Tuner<> tuner("idle", {{"a", kNothing}, {"b", kNothing}});
  const Staged staged;
  for (int pass = 0; pass < 2; ++pass) {
    for (int value = 0; value < 20; ++value) {
      tuner.run(staged.device, {value});
      tuner.run(staged.device, {value, false});
      tuner.run(staged.device, {DType::F32, 1ULL << value, true});
    }
  }
  EXPECT_EQ(staged.device.stats().tunings, 60U);
}

TEST(Choices, AKnownOneAllocatesNothing) {
#ifdef CUBELET_SANITIZED
  GTEST_SKIP() << "the sanitizer has its own operator new";
#else
  int runs = 0;
  const auto count = [&](const Device& /*on*/) { ++runs; };
  const Tuner<> tuner("idle", {{"one with a long name of its own", count}, {"b", count}},
                      [](const Device& /*on*/) { return "one with a long name of its own"; });
  for (const Autotune level : {Autotune::Off, Autotune::Quick}) {
    const Staged staged(level);
    tuner.run(staged.device, {1, 2});
    runs = 0;
    const std::size_t before = allocations;
    for (int call = 0; call < 100; ++call) tuner.run(staged.device, {1, 2});
    EXPECT_EQ(allocations, before);
    EXPECT_EQ(runs, 100);
  }
#endif
}

TEST(Choices, WhenOffTheHeuristicPicks) {
  const Staged staged(Autotune::Off);
  EXPECT_EQ(run_on_zeros(three_ways(), staged.device), 2);
  EXPECT_EQ(staged.device.stats().compilations, 1U);
  EXPECT_EQ(staged.device.stats().tunings, 0U);
  const IntTuner tuner("add", {only_even(adder("even 9", 1)), adder("broken", 2), adder("any 1", 3)});
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 8), 1);
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 7), 3);
}

TEST(Choices, MistakesAreNamed) {
  const Staged staged(Autotune::Off);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"tuner 't' has two candidates named 'a'"},
                     [] { const Tuner<> tuner("t", {{"a", kNothing}, {"a", kNothing}}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"has no name"}, [] { const Tuner<> tuner("t", {{"", kNothing}}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'a' of tuner 't' has no function"},
                     [] { const Tuner<> tuner("t", {{"a", {}}}); }));
  const Tuner<> astray("t", {{"a", kNothing}}, [](const Device& /*on*/) { return "z"; });
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"picks 'z'"}, [&] { astray.run(staged.device, {}); }));
  EXPECT_TRUE(throws(ErrorKind::Unsupported, {"has no candidate"}, [&] { Tuner<>("t", {}).run(staged.device, {}); }));
}

TEST(Choices, WhereTheWinnerDoesNotApplyTheNextBestRuns) {
  const IntTuner tuner("add", {adder("slow 900", 1), adder("next 600", 2), only_even(adder("best 300", 3))});
  const Staged staged;
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 8), 3);
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 7), 2);
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 6), 3);
  EXPECT_EQ(staged.device.stats().tunings, 1U);
}

TEST(Choices, ALoneCandidateRunsWithoutTrialsAndDecidesNothing) {
  const IntTuner tuner("add", {adder("any 900", 1), only_even(adder("even 300", 2))});
  const Staged staged;
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 7), 1);
  EXPECT_EQ(staged.backend.launches["any 900"], 1);
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 8), 2);
}

TEST(Choices, WhereTheWinnerFailsTheNextBestRunsUnlessOutputsAreHalfWritten) {
  const auto add = adder("add 300", 10);
  const auto broken = adder("broken");
  const auto best = [&](const Device& on, const Ints& y) {
    const Ints scratch = on.zeros<int>(y.size() == 13 ? 1 << 24 : 1);
    if (y.size() == 12) broken.run(on, y);
    add.run(on, y);
    if (y.size() == 11) broken.run(on, y);
  };
  const IntTuner tuner("add", {adder("next 900", 1), {"best", best}});
  const Staged staged;
  staged.device.set_memory_limit(16 << 20);
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 16), 10);
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 13), 1);
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 12), 1);
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"no code for broken"}, [&] { run_on_zeros(tuner, staged.device, 11); }));
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 16), 10);
}

class Stored : public testing::Test {
 protected:
  [[nodiscard]] std::string path(const std::string& name = "cache") const { return scratch_ / name; }

  /// How often a new device has to tune, as in another run of the program.
  [[nodiscard]] std::uint64_t tunings(const IntTuner& tuner, Autotune level = Autotune::Quick) const {
    const Staged staged(level, path());
    EXPECT_EQ(run_on_zeros(tuner, staged.device), 3);
    return staged.device.stats().tunings;
  }

 private:
  Scratch scratch_;
};

TEST_F(Stored, ResultsServeTheNextRunWhichCompilesOnlyTheWinner) {
  EXPECT_EQ(tunings(three_ways()), 1U);
  const Staged staged(Autotune::Quick, path());
  const IntTuner tuner = three_ways();
  EXPECT_EQ(run_on_zeros(tuner, staged.device, 7), 3);
  EXPECT_EQ(staged.device.stats().tunings, 0U);
  EXPECT_EQ(staged.device.stats().compilations, 1U);
  const auto results = tuner.results(staged.device, {8});
  ASSERT_EQ(order_of(results), (Names{"fast 300", "pick 600", "first 900"}));
  EXPECT_NEAR(*results[1].seconds, 600e-6, 1e-9);
}

TEST_F(Stored, ResultsLapseWhenALosersCodeChanges) {
  EXPECT_EQ(tunings(three_ways(1)), 1U);
  EXPECT_EQ(tunings(three_ways(5)), 1U);
  EXPECT_EQ(tunings(three_ways(1)), 0U);
}

TEST_F(Stored, ResultsAreForOneKindOfHardware) {
  struct Renamed final : StagedBackend {
    Renamed() { renamed.name += " Ti"; }
    [[nodiscard]] const DeviceProperties& properties() const override { return renamed; }
    DeviceProperties renamed = inner().properties();
  };
  EXPECT_EQ(tunings(three_ways()), 1U);
  const Staged other(Autotune::Quick, path(), std::make_unique<Renamed>());
  run_on_zeros(three_ways(), other.device);
  EXPECT_EQ(other.device.stats().tunings, 1U);
}

TEST_F(Stored, AQuickResultDoesNotSatisfyFull) {
  EXPECT_EQ(tunings(three_ways(), Autotune::Quick), 1U);
  EXPECT_EQ(tunings(three_ways(), Autotune::Full), 1U);
  EXPECT_EQ(tunings(three_ways(), Autotune::Full), 0U);
}

TEST_F(Stored, AFullResultSatisfiesQuickButNotCheck) {
  const IntTuner tuner("add", {adder("add 900", 3), adder("add 300", 3)});
  EXPECT_EQ(tunings(tuner, Autotune::Full), 1U);
  EXPECT_EQ(tunings(tuner, Autotune::Quick), 0U);
  EXPECT_EQ(tunings(tuner, Autotune::Check), 1U);
}

TEST_F(Stored, AWinByAnothersLackOfMemoryDoesNotLast) {
  const auto add = adder("add 300", 3);
  const auto hungry = [&](const Device& on, const Ints& y) {
    on.empty<int>(1 << 21).slice(0, 1).fill(0);
    add.run(on, y);
  };
  const IntTuner tuner("add", {adder("add 900", 1), {"hungry", hungry}});
  const Staged tight(Autotune::Quick, path());
  tight.device.set_memory_limit(4 << 20);
  EXPECT_EQ(run_on_zeros(tuner, tight.device), 1);
  EXPECT_EQ(tunings(tuner), 1U);
}

TEST_F(Stored, ResultsThatWereFoundGoIntoBundles) {
  EXPECT_EQ(tunings(three_ways()), 1U);
  const Staged maker(Autotune::Quick, path());
  run_on_zeros(three_ways(), maker.device);
  maker.device.export_bundle(path("bundle"));
  const Staged user;
  user.device.load_bundle(path("bundle"));
  EXPECT_EQ(run_on_zeros(three_ways(), user.device), 3);
  EXPECT_EQ(user.device.stats().tunings, 0U);
}

TEST_F(Stored, ATraceShowsTheTuningAndNoneOfItsLaunches) {
  run_on_zeros(three_ways(), runtime::make_configured_device(open_tested_backend(), {.trace = path("trace.json")}));
  std::string trace;
  std::getline(std::ifstream(path("trace.json")), trace, '\0');
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "tune add", trace);
  EXPECT_NE(trace.find("\"launch\""), std::string::npos);
  EXPECT_EQ(trace.find("\"launch\""), trace.rfind("\"launch\""));
}

/// Captures a call on zeros, replays it, and gives the first element.
int replay_on_zeros(const IntTuner& tuner, const Device& on) {
  const Ints y = on.zeros<int>(8);
  on.capture([&] { tuner.run(on, {8}, y); }).replay();
  return y.download()[0];
}

TEST_F(Stored, AGraphTakesTheHeuristicUntilThereIsAResult) {
  const IntTuner tuner = three_ways();
  const Staged staged(Autotune::Quick, path());
  const Ints y = staged.device.zeros<int>(8);
  staged.device.warm_up([&] { tuner.run(staged.device, {8}, y); }).wait();
  EXPECT_EQ(replay_on_zeros(tuner, staged.device), 2);
  EXPECT_EQ(staged.device.stats().compilations, 1U);
  EXPECT_TRUE(tuner.results(staged.device, {8}).empty());
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 3);
  EXPECT_EQ(replay_on_zeros(tuner, staged.device), 3);

  const Staged next(Autotune::Quick, path());
  EXPECT_EQ(replay_on_zeros(tuner, next.device), 3);
  EXPECT_EQ(next.device.stats().tunings, 0U);
}

TEST(Graphs, GetNothingOfACandidateThatFailsHalfway) {
  const auto add = adder("add 1", 10);
  const auto halfway = [&](const Device& on, const Ints& y) {
    add.run(on, y);
    on.sync();
  };
  const Staged staged;
  EXPECT_EQ(replay_on_zeros({"add", {{"halfway", halfway}, adder("whole 1", 1)}}, staged.device), 1);
}

/// The inner tuner's fast candidate insists on the 3 that the outer one has put into its scratch.
IntTuner nested() {
  const Kernel insist("insist 200", [](Out<int> y) { assert_(y[absolute_pos()] == 3); });
  const auto fast = [=](const Device& on, const Ints& y) { on.launch(insist, Grid::cover(y.size(), 1), y); };
  const IntTuner inner("inner", {adder("inner 5000", 100), {"fast", fast}});
  const auto outer = [inner, add = adder("prepare 100", 3)](const Device& on, const Ints& y) {
    const Ints scratch = on.zeros<int>(y.size());
    add.run(on, y);
    on.copy(y, scratch);
    inner.run(on, {}, scratch);
    on.copy(scratch, y);
  };
  return {"outer", {adder("flat 2000", 1), {"nested", outer}}};
}

TEST_F(Stored, AnInnerTunerIsTunedFirstOnItsRealInputs) {
  EXPECT_EQ(tunings(nested()), 2U);
  EXPECT_EQ(tunings(nested()), 0U);
  const Staged staged(Autotune::Quick, path());
  EXPECT_EQ(replay_on_zeros(nested(), staged.device), 3);
}

TEST(Nesting, AnInnerDisagreementIsNotSwallowed) {
  const IntTuner inner = three_ways();
  const IntTuner outer("outer",
                       {adder("flat 1"), {"nested", [&](const Device& on, const Ints& y) { inner.run(on, {}, y); }}});
  const Staged staged(Autotune::Check);
  EXPECT_TRUE(
      throws(ErrorKind::KernelFault, {"'first 900' and 'pick 600'"}, [&] { run_on_zeros(outer, staged.device); }));
}

TEST(Nesting, ATunerMayCallItselfWithTheSameKey) {
  const auto whole = adder("whole 300");
  const IntTuner* self = nullptr;
  const auto halves = [&](const Device& on, const Ints& y) {
    for (const std::size_t begin : {std::size_t{0}, y.size() / 2}) self->run(on, {8}, y.slice(begin, y.size() / 2));
  };
  const IntTuner tuner("add", {whole, only_even({"halves", halves})});
  self = &tuner;
  const Staged staged;
  EXPECT_EQ(run_on_zeros(tuner, staged.device), 1);
  EXPECT_NEAR(*tuner.results(staged.device, {8})[1].seconds, 600e-6, 1e-9);
}

TEST(StoredFormat, IsAsDocumentedAndRefusesNonsense) {
  using namespace std::string_literals;
  const std::string bytes = "\1\0\0\0"s + "\2\0\0\0\0\0\0\0"s +           // The version, and two standings.
                            "\1\0\0\0\1"s + "\0\0\0\0\0\0\xE0\x3F"s +     // Candidate 1 took 0.5 s.
                            "\0\0\0\0\0"s + "\2\0\0\0\0\0\0\0"s + "no"s;  // Candidate 0 was skipped.
  EXPECT_EQ(autotune::encode({{1, 0.5}, {0, {}, "no"}}), bytes);
  EXPECT_EQ(autotune::encode(*autotune::decode(bytes, 2)), bytes);
  EXPECT_FALSE(autotune::decode(bytes, 3));
  EXPECT_FALSE(autotune::decode(bytes + "x", 2));
  for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(autotune::decode(bytes.substr(0, size), 2));
  // Another version, a huge list, a candidate twice, one that is not there, a negative time, a huge text.
  for (const auto& [at, byte] : {std::pair{0, 2}, {11, 0x7F}, {12, 0}, {12, 2}, {24, 0xBF}, {37, 0x7F}}) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(byte);
    EXPECT_FALSE(autotune::decode(damaged, 2)) << at;
  }
}

TEST(Threads, ThatWantOneKeyTuneItOnce) {
  const IntTuner tuner("add", {asserter("asserts 1"), adder("add 900", 1), adder("add 300", 3)});
  const Device on = runtime::make_configured_device(open_tested_backend(), {});
  const Staged staged;
  for (const Device& each : {on, staged.device}) {
    std::vector<std::jthread> threads;
    threads.reserve(16);
    for (int thread = 0; thread < 16; ++thread) {
      threads.emplace_back([&, count = std::size_t{4} << thread % 2] {
        const int sum = run_on_zeros(tuner, each, count);
        EXPECT_EQ(sum, tuner.results(each, {count})[0].candidate == "add 300" ? 3 : 1);
      });
    }
    threads.clear();
    EXPECT_EQ(each.stats().tunings, 2U);
  }
}

TEST(Threads, OneThatTunesHoldsUpNoOtherKey) {
  std::latch started(1);
  std::latch released(1);
  std::atomic<bool> is_first{true};
  const auto stall = [&](const Device& /*on*/) {
    if (!is_first.exchange(false)) return;
    started.count_down();
    released.wait();
  };
  const Tuner<> tuner("idle", {{"a", stall}, {"b", kNothing}});
  const Staged staged;
  const std::jthread stalled([&] { tuner.run(staged.device, {1}); });
  started.wait();
  tuner.run(staged.device, {2});
  EXPECT_EQ(staged.device.stats().tunings, 1U);
  released.count_down();
}

TEST(Threads, TwoThatNeedEachOthersKeyDoNotDeadlock) {
  std::latch both_tuning(2);
  std::atomic<int> arrivals{0};
  const Tuner<int>* self = nullptr;
  const auto cross = [&](const Device& on, int key) {
    if (arrivals++ < 2) both_tuning.arrive_and_wait();
    self->run(on, {1 - key}, 1 - key);
  };
  const Tuner<int> tuner("cross", {{"plain", [](const Device& /*on*/, int /*key*/) {}}, {"cross", cross}});
  self = &tuner;
  const Staged staged;
  {
    const std::jthread other([&] { tuner.run(staged.device, {0}, 0); });
    tuner.run(staged.device, {1}, 1);
  }
  EXPECT_EQ(staged.device.stats().tunings, 2U);
}

}  // namespace
}  // namespace cubelet::test
