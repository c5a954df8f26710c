// The way from the device to the host: a batch copies to a buffer, which is mapped and read once the batch has run.
#pragma once

#include <span>
#include <vector>

#include "backends/webgpu/context.hpp"
#include "backends/webgpu/signal.hpp"

namespace cubelet::webgpu {

struct Readback {
  Owned<WGPUBuffer> buffer;
  std::uint64_t skew = 0;  // The bytes in it before those that are wanted.
  std::span<std::byte> target;
  std::shared_ptr<void> owner;  // Of the target, unless the caller waits.
  Signal mapped;
  bool delivered = false;

  /// The whole words that hold the wanted bytes.
  [[nodiscard]] std::uint64_t bytes() const { return (skew + target.size() + 3) / 4 * 4; }
  /// Asks for the mapping, after the batch was submitted.
  void map(const Context& context);
  /// Copies to the target, if the mapping has succeeded. It needs no lock.
  void deliver();
};

/// Keeps a few buffers for later readbacks. The context's mutex is held for every call.
class ReadbackBuffers {
 public:
  explicit ReadbackBuffers(const Context& context) : context_(context) {}

  [[nodiscard]] Owned<WGPUBuffer> take(std::uint64_t bytes);
  /// `buffer` is mapped.
  void give_back(Owned<WGPUBuffer> buffer);

 private:
  const Context& context_;
  std::vector<Owned<WGPUBuffer>> spares_;  // The oldest first.
  std::uint64_t spare_bytes_ = 0;
};

}  // namespace cubelet::webgpu
