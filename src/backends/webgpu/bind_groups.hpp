// A cache of bind groups, which cost more to make than a dispatch does to record.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "backends/webgpu/context.hpp"

namespace cubelet::webgpu {

/// The bytes of a buffer that one binding covers.
struct Window {
  WGPUBuffer buffer;
  std::uint64_t offset;
  std::uint64_t bytes;

  bool operator==(const Window&) const = default;
};

Owned<WGPUBindGroup> create_bind_group(const Context& context, WGPUBindGroupLayout layout,
                                       std::span<const Window> windows);

class BindGroups {
 public:
  struct Group {
    std::uint64_t id;  // From a counter.
    Owned<WGPUBindGroup> handle;
  };

  explicit BindGroups(const Context& context) : context_(context) {}

  /// The result is valid until the next call.
  const Group& find(WGPUBindGroupLayout layout, std::span<const Window> windows);

  /// Drops the groups that hold `buffer`, so that its memory can go and its address be used again.
  void forget(WGPUBuffer buffer);

 private:
  struct Key {
    WGPUBindGroupLayout layout;
    std::vector<Window> windows;

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  const Context& context_;
  std::unordered_map<Key, Group, Hash> groups_;
  Key wanted_{};  // Kept for its capacity.
  std::uint64_t next_id_ = 1;
};

}  // namespace cubelet::webgpu
