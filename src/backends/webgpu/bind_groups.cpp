// Finds or makes the bind group for a launch's buffers.
#include "backends/webgpu/bind_groups.hpp"

#include <algorithm>

namespace cubelet::webgpu {
namespace {

// It bounds the cost of `forget`. A program with more sets of buffers than this makes some groups again.
constexpr std::size_t kMaxGroups = 1024;

}  // namespace

Owned<WGPUBindGroup> create_bind_group(const Context& context, WGPUBindGroupLayout layout,
                                       std::span<const Window> windows) {
  std::vector<WGPUBindGroupEntry> entries;
  for (const Window& window : windows) {
    const auto binding = static_cast<std::uint32_t>(entries.size());
    entries.push_back({.binding = binding, .buffer = window.buffer, .offset = window.offset, .size = window.bytes});
  }
  const WGPUBindGroupDescriptor descriptor{.layout = layout, .entryCount = entries.size(), .entries = entries.data()};
  Owned<WGPUBindGroup> group;
  context.require(ErrorKind::InvalidArgument, "bind a buffer",
                  [&] { group.reset(api().DeviceCreateBindGroup(context.device(), &descriptor)); });
  ++context.counts().bind_groups;
  return group;
}

std::size_t BindGroups::Hash::operator()(const Key& key) const {
  constexpr std::size_t kPrime = 0x100000001B3;
  std::size_t hash = std::hash<void*>()(key.layout);
  for (const Window& window : key.windows) hash = hash * kPrime + std::hash<void*>()(window.buffer) + window.offset;
  return hash;
}

const BindGroups::Group& BindGroups::find(WGPUBindGroupLayout layout, std::span<const Window> windows) {
  wanted_.layout = layout;
  wanted_.windows.assign(windows.begin(), windows.end());
  if (const auto found = groups_.find(wanted_); found != groups_.end()) return found->second;
  if (groups_.size() == kMaxGroups) groups_.clear();
  return groups_.emplace(wanted_, Group{next_id_++, create_bind_group(context_, layout, windows)}).first->second;
}

void BindGroups::forget(WGPUBuffer buffer) {
  std::erase_if(groups_, [&](const auto& entry) {
    const std::vector<Window>& windows = entry.first.windows;
    return std::any_of(windows.begin(), windows.end(), [&](const Window& window) { return window.buffer == buffer; });
  });
}

}  // namespace cubelet::webgpu
