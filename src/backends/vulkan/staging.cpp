// Cuts staging memory from blocks of two sizes.
#include "backends/vulkan/staging.hpp"

#include <algorithm>

namespace cubelet::vulkan {
namespace {

constexpr std::uint64_t kSmallBlockBytes = std::uint64_t{1} << 20;
constexpr std::uint64_t kCacheLine = 64;

}  // namespace

Staged Staging::take(std::uint64_t bytes, Batch& batch) {
  bytes = round_up(bytes, std::max(kCacheLine, context_.capabilities.limits.minUniformBufferOffsetAlignment));
  if (blocks_.empty() || used_ + bytes > blocks_[current_]->bytes) {
    auto free = std::find_if(blocks_.begin(), blocks_.end(),
                             [&](const auto& block) { return block.use_count() == 1 && block->bytes >= bytes; });
    if (free == blocks_.end()) {
      free = blocks_.insert(free, host_block(context_, bytes <= kSmallBlockBytes / 4 ? kSmallBlockBytes : kMaxBytes));
    }
    current_ = free - blocks_.begin();
    used_ = 0;
  }
  batch.hold(blocks_[current_], bytes);
  return {blocks_[current_], std::exchange(used_, used_ + bytes)};
}

}  // namespace cubelet::vulkan
