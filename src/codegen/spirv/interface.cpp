// Lays out the block of arguments.
#include "codegen/spirv/interface.hpp"

namespace cubelet::spirv {
namespace {

std::vector<BufferSlot> used_buffers(const ir::Kernel& kernel) {
  std::vector<bool> used(kernel.memories.size());
  std::vector<bool> written(kernel.memories.size());
  for (const ir::Instruction& instruction : kernel.body) {
    if (!ir::is_access(instruction.op)) continue;
    used[instruction.access.memory] = true;
    if (instruction.op != ir::Op::Load && instruction.op != ir::Op::AtomicLoad) {
      written[instruction.access.memory] = true;
    }
  }
  std::vector<BufferSlot> slots;
  for (std::uint32_t memory = 0; memory < kernel.memories.size(); ++memory) {
    if (used[memory] && kernel.memories[memory].space == ir::Space::Buffer) {
      slots.push_back({memory, kernel.memories[memory].binding, written[memory], kernel.memories[memory].alignment, 0});
    }
  }
  return slots;
}

}  // namespace

Interface interface_of(const ir::Kernel& kernel, const Features& features) {
  Interface interface{.buffers = used_buffers(kernel), .by_address = features.device_address};
  for (const ir::Parameter& parameter : ir::used_parameters(kernel)) {
    interface.scalars.push_back({parameter.number, parameter.type, 0});
  }

  // The wider numbers come first, so that there is no padding.
  const std::uint32_t buffer_bytes = interface.by_address ? 8 : 4;
  for (const std::uint32_t bytes : {8U, 4U}) {
    const auto place = [&](std::uint32_t& offset) {
      offset = interface.block_bytes;
      interface.block_bytes += bytes;
    };
    for (BufferSlot& slot : interface.buffers) {
      if (bytes == buffer_bytes) place(slot.offset);
    }
    for (ScalarSlot& slot : interface.scalars) {
      if (bytes == size_of(slot.type)) place(slot.offset);
    }
  }
  interface.block_is_uniform = interface.block_bytes > features.push_constant_bytes;
  return interface;
}

}  // namespace cubelet::spirv
