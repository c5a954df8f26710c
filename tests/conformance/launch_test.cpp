// Launches.
#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include "support/devices.hpp"

namespace cubelet::test {
namespace {

TEST(Launch, EachUnitWritesItsElement) {
  const Kernel twice{"twice", [](In<int> x, Out<int> y) { y[absolute_pos()] = 2 * x[absolute_pos()]; }};
  const auto y = device().empty<int>(3);
  device().launch(twice, Grid::cover(3), device().upload(std::vector{1, 2, 3}), y);
  EXPECT_EQ(y.download(), (std::vector{2, 4, 6}));
}

}  // namespace
}  // namespace cubelet::test
