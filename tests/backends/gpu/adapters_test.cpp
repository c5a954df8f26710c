// Choosing an adapter by kind and number.
#include "backends/gpu/adapters.hpp"

#include <array>
#include <vector>

#include "support/errors.hpp"

namespace cubelet::gpu {
namespace {

using Options = std::vector<std::string>;
using test::throws;

constexpr const char* kList =
    "The adapters are api:discrete:0 (first card), api:discrete:1 (second card), api:integrated:0 (chipset), "
    "api:software:0 (imitation).";

std::string choose(const Options& options) {
  const std::vector<Adapter> adapters{{"imitation", DeviceKind::Software},
                                      {"chipset", DeviceKind::IntegratedGpu},
                                      {"first card", DeviceKind::DiscreteGpu},
                                      {"second card", DeviceKind::DiscreteGpu}};
  constexpr std::array<std::string_view, 1> kSwitches{"no-f16"};
  return adapters[choose_adapter("api", adapters, options, kSwitches)].name;
}

TEST(Adapters, ANumberAloneCountsFromTheBest) {
  EXPECT_EQ(choose({}), "first card");
  EXPECT_EQ(choose({"1"}), "second card");
  EXPECT_EQ(choose({"2"}), "chipset");
  EXPECT_EQ(choose({"3"}), "imitation");
}

TEST(Adapters, ANumberCountsWithinAKind) {
  EXPECT_EQ(choose({"software"}), "imitation");
  EXPECT_EQ(choose({"integrated", "0"}), "chipset");
  EXPECT_EQ(choose({"no-f16", "1", "discrete"}), "second card");
}

TEST(Adapters, NoMatchListsThem) {
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"'api:virtual'", kList}, [] { choose({"virtual"}); }));
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"'api:discrete:2'", kList}, [] { choose({"discrete", "2"}); }));
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {kList}, [] { choose({"99999999999999999999999"}); }));
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"There are no adapters"}, [] { choose_adapter("api", {}, {}, {}); }));
}

TEST(Adapters, MalformedOptionsListThem) {
  for (const char* option : {"fast", "-1", "1x", ""}) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"unknown option", "no-f16", kList}, [&] { choose({option}); }));
  }
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"more than one number"}, [] { choose({"0", "1"}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"more than one kind"}, [] { choose({"discrete", "software"}); }));
}

TEST(Adapters, SwitchesNameNoAdapter) {
  EXPECT_FALSE(names_adapter(Options{"no-f16"}));
  EXPECT_TRUE(names_adapter(Options{"no-f16", "0"}));
  EXPECT_TRUE(names_adapter(Options{"software"}));
  EXPECT_TRUE(has_option(Options{"0", "no-f16"}, "no-f16"));
  EXPECT_FALSE(has_option(Options{"0"}, "no-f16"));
}

}  // namespace
}  // namespace cubelet::gpu
