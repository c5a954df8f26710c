// A barrier matters to a buffer that is written, and that may be accessed both before and after it.
#include "codegen/spirv/coherence.hpp"

#include <algorithm>

namespace cubelet::spirv {
namespace {

using ir::Id;
using ir::Op;

// The stretch of the kernel in which a buffer is accessed. One access in a loop stands for the whole loop.
struct Lifetime {
  Id first = ir::kNoId;
  Id last = 0;
  bool written = false;
};

std::vector<Lifetime> buffer_lifetimes(const ir::Kernel& kernel) {
  const std::vector<Id> partner = ir::partners(kernel);
  std::vector<Lifetime> lifetimes(kernel.memories.size());
  Id outermost = 0;  // The start of the outermost loop around an instruction, or else the instruction itself.
  Id end = 0;
  for (Id id = 0; id < kernel.size(); ++id) {
    const ir::Instruction& instruction = kernel[id];
    if (id >= end) {
      outermost = id;
      end = instruction.op == Op::For || instruction.op == Op::Loop ? partner[id] : id;
    }
    if (!ir::is_access(instruction.op) || kernel.memory_of(instruction).space != ir::Space::Buffer) continue;
    Lifetime& lifetime = lifetimes[instruction.access.memory];
    lifetime.first = std::min(lifetime.first, outermost);
    lifetime.last = end;
    lifetime.written |= instruction.op != Op::Load && instruction.op != Op::AtomicLoad;
  }
  return lifetimes;
}

bool is_fence(const ir::Instruction& instruction) {
  return instruction.op == Op::SyncStorage ||
         (ir::family_of(instruction.op) == ir::Family::Atomic && instruction.access.order != MemoryOrder::Relaxed);
}

}  // namespace

Coherence coherence_of(const ir::Kernel& kernel) {
  // With a fence, cubes can order each other, and a barrier can pass that order on to units that made no access.
  const bool fenced = std::any_of(kernel.body.begin(), kernel.body.end(), is_fence);
  std::vector<Id> barriers;
  for (Id id = 0; id < kernel.size(); ++id) {
    if (ir::family_of(kernel[id].op) == ir::Family::Barrier) barriers.push_back(id);
  }

  Coherence coherence{std::vector<bool>(kernel.memories.size()), std::vector<bool>(kernel.size())};
  const std::vector<Lifetime> lifetimes = buffer_lifetimes(kernel);
  for (std::size_t memory = 0; memory < lifetimes.size(); ++memory) {
    const Lifetime& lifetime = lifetimes[memory];
    if (!lifetime.written) continue;
    coherence.memories[memory] = fenced;
    for (const Id barrier : barriers) {
      if (fenced || (lifetime.first < barrier && barrier < lifetime.last)) {
        coherence.memories[memory] = true;
        coherence.barriers[barrier] = true;
      }
    }
  }
  return coherence;
}

}  // namespace cubelet::spirv
