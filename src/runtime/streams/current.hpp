// Which stream a thread's work goes to.
#pragma once

#include <cubelet/runtime/stream.hpp>

#include "runtime/device_state.hpp"

namespace cubelet::detail {

/// It holds a lane.
struct StreamState {
  StreamState(std::shared_ptr<DeviceState> owner, runtime::Lane& held) : device(std::move(owner)), lane(held) {}
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState() {
    if (!device->is_orphaned()) device->lanes.release(lane);
  }

  /// The stream of this thread's innermost scope for `device`, or null.
  static const std::shared_ptr<StreamState>* in_scope(const DeviceState& device);

  const std::shared_ptr<DeviceState> device;
  runtime::Lane& lane;
};

struct EventState {
  EventState(std::shared_ptr<DeviceState> owner, runtime::Marker point, runtime::DeviceLog::Peek log)
      : device(std::move(owner)), marker(std::move(point)), peek(std::move(log)) {}
  EventState(const EventState&) = delete;
  EventState& operator=(const EventState&) = delete;
  ~EventState() {
    if (device->is_orphaned()) abandon(std::move(marker.fence));
  }

  std::shared_ptr<DeviceState> device;  // Before the fence, so that it goes last.
  runtime::Marker marker;
  runtime::DeviceLog::Peek peek;
};

}  // namespace cubelet::detail

namespace cubelet::runtime {

Lane& find_current_lane(detail::DeviceState& device);

/// The lane of this thread's current stream.
inline Lane& current_lane(detail::DeviceState& device) {
  return device.lanes.are_many() ? find_current_lane(device) : device.lanes.first();
}

/// An event after the work that `lane` has so far.
Event make_event(detail::DeviceState& device, Lane& lane, Timestamp timestamp = Timestamp::No);

}  // namespace cubelet::runtime
