// The benchmarks' harness: what it measures, what it refuses and what it reports.
#include "support/harness.hpp"

#include <array>
#include <cmath>
#include <fstream>
#include <sstream>

#include "support/errors.hpp"

namespace cubelet::bench {
namespace {

using testing::IsSubstring;

struct Outcome {
  int status;
  std::string json;
};

Outcome run_with_json(const std::function<void(Report&)>& body) {
  const std::string path = std::string(testing::UnitTest::GetInstance()->current_test_info()->name()) + ".json";
  const std::array arguments{"bench", "--json", path.c_str()};
  const int status = run("test", static_cast<int>(arguments.size()), arguments.data(), body);
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  return {status, text.str()};
}

TEST(Harness, SidesTakeTurnsAndTheMedianLeavesOutTheWarmUp) {
  const std::array<double, 4> samples{1000, 9, 1, 3};
  std::string order;
  const auto ours = [&] { return order += 'o', samples.at(order.size() / 2); };
  const auto peer = [&] { return order += 'p', 5.0; };
  const Timing timing = measure_in_turn(ours, peer, {.rounds = 3});
  EXPECT_EQ(order, "opopopop");
  EXPECT_EQ(timing.ours, 3);
  EXPECT_EQ(timing.peer, 5);
}

TEST(Harness, ATargetBoundsTheRatioOrTheLoneFigure) {
  const Timing timing{.ours = 2, .peer = 1};
  EXPECT_EQ(rate("", "", timing, 8, "GB/s").ratio(), 0.5);
  EXPECT_EQ(rate("", "", timing, 8, "GB/s").met(), std::nullopt);
  EXPECT_EQ(rate("", "", timing, 8, "GB/s", at_least(0.8)).met(), false);
  EXPECT_EQ(duration("", "", timing, "ms", at_most(2)).met(), true);
  EXPECT_EQ(duration("", 0.06, "ms", at_most(50)).met(), false);
}

TEST(Harness, AWrongElementIsNamed) {
  const std::array expected{1.0F, 2.0F};
  check_close(std::array{1.0F, 2.001F}, expected, 1e-3, "y");
  const auto with_nan = [&] { check_close(std::array{1.0F, NAN}, expected, 1e-3, "y"); };
  EXPECT_TRUE(test::throws(ErrorKind::Internal, {"y[1] is nan, not 2"}, with_nan));
}

TEST(Harness, AMissedTargetIsReportedAndIsNoFailure) {
  const Outcome outcome = run_with_json(
      [](Report& report) { report.add(check(true, "copy"), duration("a \"copy\"", 2, "s", at_most(1))); });
  EXPECT_EQ(outcome.status, 0);
  EXPECT_PRED_FORMAT2(IsSubstring, R"("work": "a \"copy\"")", outcome.json);
  EXPECT_PRED_FORMAT2(IsSubstring, R"("met": false)", outcome.json);
}

TEST(Harness, AWrongResultFailsAndAnAbsentPeerDoesNot) {
  const Outcome wrong = run_with_json([](Report&) { check(false, "copy"); });
  EXPECT_EQ(wrong.status, 1);
  EXPECT_PRED_FORMAT2(IsSubstring, "wrong result: copy", wrong.json);
  const Outcome absent = run_with_json([](Report&) { skip("no peer"); });
  EXPECT_EQ(absent.status, 0);
  EXPECT_PRED_FORMAT2(IsSubstring, "Skipped: no peer", absent.json);
}

}  // namespace
}  // namespace cubelet::bench
