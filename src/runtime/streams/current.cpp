// A thread's scopes, and its own stream on each device.
#include "runtime/streams/current.hpp"

namespace cubelet {
namespace {

thread_local Stream::Scope* innermost_scope = nullptr;
thread_local bool thread_is_ending = false;

/// A thread does not keep a device open, and gives its lanes back when it ends.
class OwnLanes {
 public:
  OwnLanes() = default;
  OwnLanes(const OwnLanes&) = delete;
  OwnLanes& operator=(const OwnLanes&) = delete;
  ~OwnLanes() {
    thread_is_ending = true;
    for (const Entry& entry : entries_) {
      const auto device = entry.device.lock();
      if (device && !device->is_orphaned()) device->lanes.release(*entry.lane);
    }
  }

  runtime::Lane& on(detail::DeviceState& device) {
    for (const Entry& entry : entries_) {
      if (entry.id == device.id) return *entry.lane;
    }
    std::erase_if(entries_, [](const Entry& entry) { return entry.device.expired(); });
    return *entries_.emplace_back(Entry{device.id, device.weak_from_this(), &device.lanes.acquire()}).lane;
  }

 private:
  struct Entry {
    std::uint64_t id;
    std::weak_ptr<detail::DeviceState> device;
    runtime::Lane* lane;
  };

  std::vector<Entry> entries_;
};

}  // namespace

Stream::Scope::Scope(const Stream& stream) : stream_(stream.state_), outer_(std::exchange(innermost_scope, this)) {}

// Scopes that are not on the stack may end in any order.
Stream::Scope::~Scope() {
  Scope** link = &innermost_scope;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

const std::shared_ptr<detail::StreamState>* detail::StreamState::in_scope(const DeviceState& device) {
  for (const Stream::Scope* scope = innermost_scope; scope != nullptr; scope = scope->outer_) {
    if (scope->stream_->device.get() == &device) return &scope->stream_;
  }
  return nullptr;
}

runtime::Lane& runtime::find_current_lane(detail::DeviceState& device) {
  if (const auto* stream = detail::StreamState::in_scope(device)) return (*stream)->lane;
  if (thread_is_ending) return device.lanes.first();  // As in the destructor of a static object.
  thread_local OwnLanes own;
  return own.on(device);
}

}  // namespace cubelet
