// Turns the instructions of a kernel into steps.
#include "backends/check/program.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/check/window.hpp"

namespace cubelet::check {
namespace {

using ir::Id;
using ir::Op;

bool opens_loop(Op op) { return op == Op::For || op == Op::Loop; }

/// The instructions that can matter. `y[i] = x` loads `y[i]` first, and that load must not count as a read.
std::vector<bool> needed_instructions(const ir::Kernel& kernel) {
  std::vector<std::vector<Id>> sets(kernel.size());
  std::vector<Id> work;
  for (Id id = 0; id < kernel.size(); ++id) {
    if (kernel[id].op == Op::Set) {
      sets[kernel[id].operands[0]].push_back(id);
    } else if (ir::has_effect(kernel[id].op) || kernel[id].op == Op::AssumeUniform) {
      work.push_back(id);
    }
  }
  std::vector<bool> needed(kernel.size());
  while (!work.empty()) {
    const Id id = work.back();
    work.pop_back();
    if (needed[id]) continue;
    needed[id] = true;
    work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
    work.insert(work.end(), sets[id].begin(), sets[id].end());
  }
  return needed;
}

/// The index as the user wrote it, and the size that the guard compares it with. In a slice, both are the slice's own.
std::pair<Id, Id> bounds_of(const ir::Kernel& kernel, const ir::Instruction& access) {
  const ir::Instruction& guard = kernel[access.operands[1]];
  if (guard.op != Op::Lt) return {access.operands[0], ir::kNoId};
  const ir::Instruction& index = kernel[guard.operands[0]];
  const bool widened = index.op == Op::Cast && is_signed_integer(kernel[index.operands[0]].type) &&
                       size_of(kernel[index.operands[0]].type) <= size_of(index.type);
  return {widened ? index.operands[0] : guard.operands[0], guard.operands[1]};
}

/// For each value, the last instruction that needs it: the end of a loop, if each turn does.
std::vector<Id> last_uses(const ir::Kernel& kernel, const std::vector<bool>& needed) {
  const std::vector<Id> partner = ir::partners(kernel);
  std::vector<Id> last(kernel.size());
  std::vector<Id> loops;
  for (Id id = 0; id < kernel.size(); ++id) {
    if (!needed[id]) continue;
    const ir::Instruction& instruction = kernel[id];
    last[id] = opens_loop(instruction.op) ? partner[id] : id;
    if (opens_loop(instruction.op)) loops.push_back(id);
    if (instruction.op == Op::EndLoop) loops.pop_back();
    const auto use = [&](Id value) {
      const auto outermost = std::upper_bound(loops.begin(), loops.end(), value);
      last[value] = std::max(last[value], outermost == loops.end() ? id : partner[*outermost]);
    };
    for (const Id operand : instruction.operands) use(operand);
    if (!ir::is_access(instruction.op)) continue;
    const auto [index, size] = bounds_of(kernel, instruction);
    use(index);
    if (size != ir::kNoId) use(size);
  }
  return last;
}

/// The operation with which an atomic or a plane operation combines two values.
std::optional<Op> combiner(Op op) {
  switch (op) {
    case Op::AtomicAdd:
    case Op::PlaneSum:
    case Op::PlaneInclusiveSum:
    case Op::PlaneExclusiveSum: return Op::Add;
    case Op::PlaneProduct:
    case Op::PlaneInclusiveProduct:
    case Op::PlaneExclusiveProduct: return Op::Mul;
    case Op::AtomicMin:
    case Op::PlaneMin: return Op::Min;
    case Op::AtomicMax:
    case Op::PlaneMax: return Op::Max;
    case Op::AtomicAnd:
    case Op::PlaneAll: return Op::And;
    case Op::AtomicOr:
    case Op::PlaneAny: return Op::Or;
    case Op::AtomicXor: return Op::Xor;
    default: return std::nullopt;
  }
}

Compute compute_of(const Step& step) {
  if (step.family == ir::Family::Hardware) return nullptr;
  if (const std::optional<Op> op = combiner(step.op)) return compute_for(*op, step.type, step.type);
  const bool copies = step.op == Op::Variable || step.op == Op::Get || step.op == Op::Lane;
  if (copies || step.op == Op::AssumeUniform) return compute_for(Op::Bitcast, step.type, step.type);
  if (ir::is_pure(step.op) && step.family != ir::Family::Source) return compute_for(step.op, step.from, step.type);
  return nullptr;
}

class Translator {
 public:
  explicit Translator(Program& program)
      : program_(program), kernel_(program.kernel), step_of_(kernel_.size()), freed_after_(kernel_.size()) {}

  void run() {
    const std::vector<bool> needed = needed_instructions(kernel_);
    const std::vector<Id> last = last_uses(kernel_, needed);
    regions_.emplace_back();
    for (Id id = 0; id < kernel_.size(); ++id) {
      if (!needed[id]) continue;
      step_of_[id] = next_step();
      program_.steps.push_back(translate(id, last[id]));
      track_nesting();
      free_.insert(free_.end(), freed_after_[id].begin(), freed_after_[id].end());
    }
    close_region(next_step());
  }

 private:
  struct Region {
    std::uint32_t opener = 0;
    bool is_loop = false;
    std::vector<std::uint32_t> markers;  // Those that skip to its end.
  };

  [[nodiscard]] std::uint32_t next_step() const { return static_cast<std::uint32_t>(program_.steps.size()); }
  Step& step_for(Id id) { return program_.steps[step_of_[id]]; }

  Register allocate(Id last_use) {
    if (free_.empty()) free_.push_back(program_.registers++);
    const Register chosen = free_.back();
    free_.pop_back();
    freed_after_[last_use].push_back(chosen);
    return chosen;
  }

  Step translate(Id id, Id last_use) {
    const ir::Instruction& instruction = kernel_[id];
    Step step{.op = instruction.op, .family = ir::family_of(instruction.op), .type = instruction.type, .id = id};
    step.immediate = instruction.immediate;
    step.used = last_use > id;
    for (std::size_t place = 0; place < instruction.operands.size(); ++place) {
      const Step& source = step_for(instruction.operands[place]);
      if (place == 0) step.from = source.type;
      const bool is_listed = step.family == ir::Family::Hardware || (step.op == Op::Store && place >= 2);
      if (is_listed) step.values.push_back(source.result);
      if (!is_listed || place < 2) {
        step.operands[place] = step.op == Op::Lane ? source.values[step.immediate] : source.result;
      }
    }
    if (step.type != DType::None && step.op != Op::Store && step.op != Op::Set) step.result = allocate(last_use);
    if (step.op == Op::Load) {
      step.values.push_back(step.result);
      while (step.values.size() < instruction.access.lanes) step.values.push_back(allocate(last_use));
    }
    step.compute = compute_of(step);
    if (ir::is_access(step.op)) describe_access(instruction, step);
    if (step.family == ir::Family::Hardware) describe_hardware(instruction);
    program_.acquires |= step.op == Op::SyncStorage;
    return step;
  }

  void describe_access(const ir::Instruction& instruction, Step& step) {
    const auto [index, size] = bounds_of(kernel_, instruction);
    step.index = step_for(index).result;
    step.index_type = kernel_[index].type;
    step.size = size == ir::kNoId ? 0 : step_for(size).result;

    const std::uint32_t memory = instruction.access.memory;
    if (step.op != Op::Store && step.op != Op::AtomicStore) note_use(memory, Touch::Read, size_of(step.type));
    if (step.op != Op::Load && step.op != Op::AtomicLoad) note_use(memory, Touch::Write, size_of(step.type));
    program_.acquires |= instruction.access.order != MemoryOrder::Relaxed;
  }

  void note_use(std::uint32_t memory, Touch touch, std::uint64_t bytes) {
    MemoryUse& use = program_.uses[memory];
    use.cell_shift = std::min<unsigned>(use.cell_shift, std::countr_zero(bytes));
    (writes(touch) ? use.written : use.read) = true;
    program_.reads_what_it_writes |= use.read && use.written && kernel_.memories[memory].space != ir::Space::Local;
  }

  void describe_hardware(const ir::Instruction& instruction) {
    const Op op = instruction.op;
    const auto note = [&](std::uint32_t memory) {
      const ir::Memory& declared = kernel_.memories[memory];
      const bool is_tile = declared.space == ir::Space::Shared;
      const std::uint64_t moved = op == Op::CopyAsync ? instruction.immediate : Chunk::kBytes;
      note_use(memory, writes_to(op, declared.space) ? Touch::Write : Touch::Read,
               is_tile ? moved : size_of(declared.element));
      program_.uses[memory].is_tile = is_tile;
    };
    switch (op) {
      case Op::BulkLoad:
      case Op::BulkStore:
        note(memory_of(kernel_, kernel_.hardware.maps[instruction.immediate]));
        note(kernel_[instruction.operands[0]].access.memory);
        break;
      case Op::CopyAsync:
      case Op::LoadMatrices:
      case Op::StoreMatrices:
      case Op::MultiplyMatrices:
      case Op::GroupMultiply:
        for (std::size_t place = 0; place < ir::address_operands(op); ++place) {
          note(kernel_[instruction.operands[place]].access.memory);
        }
        break;
      default: break;
    }
    program_.copies |= op >= Op::CopyAsync && op <= Op::WaitCopies;
    program_.signals |= op >= Op::GroupFence;
  }

  /// Returns the step that opened it.
  std::uint32_t close_region(std::uint32_t end) {
    const Region region = std::move(regions_.back());
    regions_.pop_back();
    for (const std::uint32_t marker : region.markers) program_.steps[marker].region_end = end;
    if (region.is_loop) {
      std::vector<Register>& carried = program_.steps[region.opener].values;
      std::sort(carried.begin(), carried.end());
      carried.erase(std::unique(carried.begin(), carried.end()), carried.end());
    }
    return region.opener;
  }

  void track_nesting() {
    const std::uint32_t at = next_step() - 1;
    Step& step = program_.steps[at];
    if (step.op == Op::Set) {
      const std::uint32_t variable = step_of_[kernel_[step.id].operands[0]];
      for (const Region& region : regions_) {
        if (region.is_loop && region.opener > variable)
          program_.steps[region.opener].values.push_back(step.operands[0]);
      }
    }
    if (step.family != ir::Family::Control) return;
    if (step.op == Op::Else || step.op == Op::EndIf || step.op == Op::EndLoop) step.loop = close_region(at);
    if (step.op == Op::If || step.op == Op::Else || opens_loop(step.op)) regions_.push_back({at, opens_loop(step.op)});
    regions_.back().markers.push_back(at);
    for (std::uint32_t depth = 1; depth < regions_.size(); ++depth) {
      if (regions_[depth].is_loop) step.loop_depth = depth - 1;
    }
  }

  Program& program_;
  const ir::Kernel& kernel_;
  std::vector<std::uint32_t> step_of_;
  std::vector<std::vector<Register>> freed_after_;
  std::vector<Register> free_;
  std::vector<Region> regions_;  // The first is the kernel's top level.
};

}  // namespace

std::uint32_t memory_of(const ir::Kernel& kernel, const ir::TensorMap& map) {
  const auto is_it = [&](const ir::Memory& it) { return it.space == ir::Space::Buffer && it.binding == map.binding; };
  return static_cast<std::uint32_t>(std::ranges::find_if(kernel.memories, is_it) - kernel.memories.begin());
}

bool writes_to(Op op, ir::Space space) {
  switch (op) {
    case Op::CopyAsync:
    case Op::BulkLoad:
    case Op::StoreMatrices: return space == ir::Space::Shared;
    case Op::BulkStore: return space == ir::Space::Buffer;
    default: return false;
  }
}

Program::Program(ir::Kernel traced) : kernel(std::move(traced)), uses(kernel.memories.size()) {
  Translator(*this).run();
}

}  // namespace cubelet::check
