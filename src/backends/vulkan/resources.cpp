// Hands dropped objects to the queue, and sorts a program's scalars.
#include "backends/vulkan/resources.hpp"

#include "passes/lower_narrow_types.hpp"

namespace cubelet::vulkan {
namespace {

void release_later(Queue& queue, std::shared_ptr<const void> object, std::uint64_t bytes) {
  if (!driver_is_usable()) return;
  const Queue::Lock lock(queue);
  queue.release_later(std::move(object), bytes);
}

}  // namespace

Allocation::~Allocation() {
  // To wait for an application's buffer would free nothing of ours.
  const std::uint64_t bytes = *block_->own_memory != VK_NULL_HANDLE ? block_->bytes : 0;
  release_later(queue_, std::move(block_), bytes);
}

Program::~Program() { release_later(queue_, std::move(pipeline_), 0); }

Arguments::Arguments(const spirv::Interface& interface)
    : block(interface.block_bytes), uses(interface.buffers.size()), descriptors(interface.storage_descriptors()) {
  for (const spirv::ScalarSlot& slot : interface.scalars) {
    if (slot.number >= passes::kFirstSkewParameter) {
      skews.push_back({slot.number - passes::kFirstSkewParameter, slot.offset});
    } else {
      (size_of(slot.type) == sizeof(std::uint64_t) ? scalars64 : scalars32).push_back({slot.number, slot.offset});
    }
  }
}

}  // namespace cubelet::vulkan
