// Keeps the offset between a device's clock and the host's.
#include "runtime/profile/device_clock.hpp"

#include <algorithm>

#include "ir/fail.hpp"

namespace cubelet::runtime {
namespace {

std::chrono::nanoseconds between(Fence& earlier, Fence& later) {
  constexpr double kYear = 365.0 * 24 * 60 * 60;
  const double seconds = later.seconds_since(earlier);
  if (!(seconds > -kYear && seconds < kYear)) fail(ErrorKind::Device, "two timestamps are {} seconds apart", seconds);
  return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace

const DeviceClock::Anchor& DeviceClock::latest(const Mark& first) {
  if (!latest_.fence) latest_ = {first.fence, first.asked - zero_};
  return latest_;
}

DeviceClock::Interval DeviceClock::place(const Mark& start, const Mark& end, const Anchor& earlier) {
  const std::chrono::nanoseconds end_time = earlier.time + between(*earlier.fence, *end.fence);
  const std::chrono::nanoseconds start_time = end_time - between(*start.fence, *end.fence);
  zero_ = std::max({zero_, start.asked - start_time, end.asked - end_time});
  zero_ = std::min(zero_, TraceClock::now() - end_time);
  const Anchor anchor{end.fence, end_time};
  if (end_time >= latest_.time) latest_ = anchor;
  return {zero_ + start_time, zero_ + end_time, anchor};
}

}  // namespace cubelet::runtime
