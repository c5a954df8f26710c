// Streams, events and timings as users see them.
#include "runtime/recording.hpp"
#include "runtime/streams/current.hpp"

namespace cubelet {

using detail::DeviceState;
using detail::Internals;
using detail::StreamState;
using runtime::Timestamp;

Event runtime::make_event(DeviceState& device, Lane& lane, Timestamp timestamp) {
  const bool reports = timestamp == Timestamp::No && !device.runs_on_host;
  const DeviceLog::Peek peek = reports ? lane.log.start_peek(device.backend(), lane.queue()) : nullptr;
  return Internals::make<Event>(
      std::make_shared<const detail::EventState>(device.shared_from_this(), device.lanes.mark(lane, timestamp), peek));
}

bool Event::is_done() const {
  if (!state_) return true;
  state_->device->require_usable();
  return state_->marker.fence->is_done();
}

void Event::wait() const {
  if (!state_) return;
  runtime::refuse_if_recording(*state_->device, "a wait for an event");
  state_->marker.fence->wait();
  const runtime::Stamp after = state_->marker.after;
  if (state_->device->runs_on_host) return state_->device->lanes.sync(*after.lane);  // Which has nothing to wait for.
  state_->device->lanes.note_done(after);
  if (after.lane->log.has_news(state_->peek)) state_->device->lanes.drain_log(*after.lane);
}

double Timing::seconds() const {
  start_.wait();
  end_.wait();
  return state_of(end_)->marker.fence->seconds_since(*state_of(start_)->marker.fence);
}

Timing Device::time(detail::Callback<> work) const {
  runtime::refuse_if_recording(*state_, "Device::time");
  runtime::Lane& lane = runtime::current_lane(*state_);
  const Event start = runtime::make_event(*state_, lane, Timestamp::Yes);
  work();
  const Event end = runtime::make_event(*state_, lane, Timestamp::Yes);
  std::ignore = end.is_done();  // A back end that batches work submits it now, so that no idle time is counted.
  return Internals::make<Timing>(start, end);
}

Stream Device::stream() const {
  state_->require_usable();
  if (const auto* stream = StreamState::in_scope(*state_)) return Internals::make<Stream>(*stream);
  runtime::Lane& lane = runtime::current_lane(*state_);
  state_->lanes.hold(lane);
  return Internals::make<Stream>(std::make_shared<StreamState>(state_, lane));
}

Stream::Stream(const Device& device) {
  DeviceState& state = state_of(device);
  state.require_usable();
  runtime::current_lane(state);  // So that the thread's own stream is the device's first, as in a program with one.
  state_ = std::make_shared<StreamState>(state.shared_from_this(), state.lanes.acquire());
}

Device Stream::device() const { return Internals::make<Device>(state_->device); }

Event Stream::record() const {
  runtime::refuse_if_recording(*state_->device, "an event");
  return runtime::make_event(*state_->device, state_->lane);
}

void Stream::wait(const Event& event) const {
  const detail::EventState* other = state_of(event);
  if (other == nullptr) return;
  runtime::refuse_if_recording(*state_->device, "a wait for an event");
  if (other->device != state_->device) return event.wait();
  state_->device->lanes.wait_for(state_->lane, other->marker);
}

void Stream::sync() const {
  runtime::refuse_if_recording(*state_->device, "a sync");
  state_->device->lanes.sync(state_->lane);
}

}  // namespace cubelet
