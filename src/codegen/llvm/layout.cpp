// Lays out scratch memory.
#include "codegen/llvm/layout.hpp"

#include <algorithm>
#include "ir/rounding.hpp"

namespace cubelet::codegen::llvm {
namespace {

/// The most that a kernel's Local memories take of the stack, which may be a user's thread's.
constexpr std::uint64_t kMaxStackBytes = 16 << 10;

}  // namespace

Layout::Layout(const ir::Kernel& kernel, const Stretches& stretches, const Shapes& shapes)
    : slots(kernel.size()), locals(kernel.memories.size()) {
  for (ir::Id id = 0; id < kernel.size(); ++id) {
    const ir::Instruction& instruction = kernel[id];
    if (stretches.passage(id) == Passage::Kept) {
      const int size = type_of(kernel, shapes, id).bytes();
      slots[id] = round_up(frame_bytes, std::min(size, kCacheLine));
      frame_bytes = slots[id] + size;
    }
    if (!ir::is_access(instruction.op)) continue;
    std::size_t& size = locals[instruction.access.memory].scalar_bytes;
    if (size != 0 && size != size_of(instruction.type)) locals[instruction.access.memory].interleaved = false;
    size = size_of(instruction.type);
  }

  const std::uint64_t packets = (kernel.units + shapes.width() - 1) / shapes.width();
  frame_bytes = round_up(frame_bytes, kCacheLine);
  frames_offset = round_up(kernel.shared_bytes, kCacheLine);
  bytes = locals_offset = frames_offset + packets * frame_bytes;
  std::uint64_t stack_bytes = 0;
  for (std::uint32_t memory = 0; memory < kernel.memories.size(); ++memory) {
    LocalPlace& place = locals[memory];
    if (kernel.memories[memory].space != ir::Space::Local || place.scalar_bytes == 0) continue;
    place.unit_bytes = round_up(kernel.memories[memory].bytes, place.interleaved ? place.scalar_bytes : 16);
    const std::uint64_t size = round_up(place.unit_bytes * shapes.width(), kCacheLine);
    const bool lasts = stretches.outlives_stretch(memory) && packets > 1;
    place.on_stack = !lasts && stack_bytes + size <= kMaxStackBytes;
    if (place.on_stack) {
      stack_bytes += size;
    } else {
      place.offset = bytes - locals_offset;
      place.per_packet = lasts ? size : 0;
      bytes += lasts ? size * packets : size;
    }
  }
}

}  // namespace cubelet::codegen::llvm
