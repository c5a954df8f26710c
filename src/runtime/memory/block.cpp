// Takes a block's memory from the pool, and gives it back.
#include "runtime/memory/block.hpp"

#include "runtime/streams/current.hpp"

namespace cubelet {

detail::Block::Block(std::shared_ptr<DeviceState> owner, std::uint64_t bytes) : device(std::move(owner)) {
  device->require_usable();
  span_ = &device->pool.allocate(runtime::current_lane(*device), bytes, history);
  allocation = span_->chunk->allocation.get();
  offset = span_->offset;
  identity = allocation->identity();
  origin = allocation->origin() + offset;
}

detail::Block::Block(std::shared_ptr<DeviceState> owner, std::unique_ptr<runtime::Allocation> memory)
    : device(std::move(owner)),
      allocation(memory.get()),
      identity(memory->identity()),
      origin(memory->origin()),
      own_(std::move(memory)) {}

detail::Block::~Block() {
  if (device->is_orphaned()) {
    abandon(std::move(own_));
  } else if (span_ != nullptr) {
    device->pool.release(*span_, history);
  }
}

detail::Region runtime::allocate_like(detail::DeviceState& device, const detail::Region& model) {
  return {std::make_shared<detail::Block>(device.shared_from_this(), model.bytes()), 0, model.count,
          model.element_bytes, model.dtype};
}

}  // namespace cubelet
