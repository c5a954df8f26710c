// Groups memories into arrays, and picks each array's cell from the accesses to it.
#include "codegen/wgsl/storage.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "codegen/wgsl/syntax.hpp"
#include "ir/types.hpp"

namespace cubelet::wgsl {
namespace {

using ir::Op;
using ir::Space;
using Accesses = std::vector<const ir::Instruction*>;

constexpr std::uint32_t kMaxWidth = 4;

bool is_atomic(const ir::Instruction* access) { return ir::family_of(access->op) == ir::Family::Atomic; }

bool writes(Op op) { return op != Op::Load && op != Op::AtomicLoad; }

DType choose_scalar(const Accesses& accesses, bool atomic) {
  const DType first = accesses.front()->type;
  const auto all = [&](auto holds) { return std::all_of(accesses.begin(), accesses.end(), holds); };
  if (all([&](const ir::Instruction* access) { return access->type == first; })) {
    if (!atomic || first == DType::I32) return first;
  }
  const bool wide = all([](const ir::Instruction* access) { return size_of(access->type) == 8; });
  return wide && !atomic ? DType::U64 : DType::U32;
}

std::uint32_t choose_width(const ir::Kernel& kernel, const Accesses& accesses, DType scalar, const Features& features) {
  const std::size_t size = size_of(scalar);
  // A masked store is to a last, partial vector, whose other lanes are the same unit's. Its first lane has no mask.
  std::set<ir::Id> last_vectors;
  for (const ir::Instruction* instruction : accesses) {
    if (instruction->op == Op::Store && instruction->access.guard == ir::Guard::Mask)
      last_vectors.insert(instruction->operands[0]);
  }
  std::size_t widest = size;
  std::size_t limit = kMaxWidth * size;
  for (const ir::Instruction* instruction : accesses) {
    const ir::Access& access = instruction->access;
    const std::size_t bytes = std::min<std::size_t>(access.lanes * size_of(instruction->type), access.alignment);
    widest = std::max(widest, bytes);
    if (writes(instruction->op) && !last_vectors.contains(instruction->operands[0]) && !features.lane_stores) {
      limit = std::min(limit, bytes);
    }
    const ir::Memory& memory = kernel.memory_of(*instruction);
    if (memory.space == Space::Buffer) limit = std::min<std::size_t>(limit, memory.alignment);
  }
  return static_cast<std::uint32_t>(std::max(std::min(widest, limit), size) / size);
}

// Fills in all but the cells.
void group_memories(const ir::Kernel& kernel, const std::vector<bool>& accessed, Storage& storage) {
  std::vector<std::size_t> order(kernel.memories.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const ir::Memory& first = kernel.memories[a];
    const ir::Memory& second = kernel.memories[b];
    return std::tie(first.space, first.offset, a) < std::tie(second.space, second.offset, b);
  });
  for (const std::size_t number : order) {
    if (!accessed[number]) continue;
    const ir::Memory& memory = kernel.memories[number];
    const bool overlaps = memory.space == Space::Shared && !storage.arrays.empty() &&
                          storage.arrays.back().space == Space::Shared && memory.offset < storage.arrays.back().end;
    if (!overlaps) {
      const char* stem = memory.space == Space::Buffer ? "buffer" : memory.space == Space::Shared ? "shared" : "local";
      storage.arrays.push_back({.name = fmt::format("{}{}", stem, number),
                                .space = memory.space,
                                .buffer = memory.binding,
                                .writable = memory.writable,
                                .begin = memory.offset});
    }
    storage.arrays.back().end = std::max(storage.arrays.back().end, memory.offset + memory.bytes);
    storage.array_of[number] = storage.arrays.size() - 1;
  }
}

// A stretch of the kernel, in which a loop counts as one instruction since its turns follow each other.
struct Span {
  ir::Id first = ir::kNoId;
  ir::Id last = 0;

  void include(Span other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
};

}  // namespace

std::string Array::type() const {
  const std::string cell = atomic ? fmt::format("atomic<{}>", type_name(scalar)) : type_name(scalar, width);
  if (space == Space::Buffer) return fmt::format("array<{}>", cell);
  return fmt::format("array<{}, {}>", cell,
                     std::max<std::uint64_t>((end - begin + cell_bytes() - 1) / cell_bytes(), 1));
}

Storage plan_storage(const ir::Kernel& kernel, const Features& features, Variant variant) {
  Storage storage{.array_of = std::vector<std::size_t>(kernel.memories.size())};
  std::vector<bool> accessed(kernel.memories.size());
  bool ordered = false;
  bool fenced = false;
  for (const ir::Instruction& instruction : kernel.body) {
    fenced |= instruction.op == Op::SyncStorage;
    if (!ir::is_access(instruction.op)) continue;
    accessed[instruction.access.memory] = true;
    const MemoryOrder order = instruction.access.order;
    ordered |= order != MemoryOrder::Relaxed;
    storage.releases |= order == MemoryOrder::Release || order == MemoryOrder::AcquireRelease;
  }
  group_memories(kernel, accessed, storage);

  std::vector<Accesses> accesses(storage.arrays.size());
  for (const ir::Instruction& instruction : kernel.body) {
    if (ir::is_access(instruction.op)) accesses[storage.array_of[instruction.access.memory]].push_back(&instruction);
  }
  for (std::size_t place = 0; place < storage.arrays.size(); ++place) {
    Array& array = storage.arrays[place];
    const bool buffer = array.space == Space::Buffer;
    // Only atomic accesses pass the caches that keep one cube's stores from another.
    const bool coherent = array.writable && array.space != Space::Local && (ordered || (fenced && buffer));
    array.atomic =
        coherent || (array.writable && std::any_of(accesses[place].begin(), accesses[place].end(), is_atomic));
    array.writable |= variant.all_writable;
    array.scalar = choose_scalar(accesses[place], array.atomic);
    // Registers gain nothing from vectors.
    const bool scalar = array.atomic || array.space == Space::Local || (buffer && variant.scalar_cells);
    if (!scalar) array.width = choose_width(kernel, accesses[place], array.scalar, features);
    array.begin -= array.begin % array.cell_bytes();
  }
  return storage;
}

std::vector<bool> storage_hazards(const ir::Kernel& kernel) {
  const std::vector<ir::Id> partner = ir::partners(kernel);
  std::vector<Span> accessed(kernel.memories.size());
  std::vector<bool> written(kernel.memories.size());
  Span here;
  for (ir::Id id = 0; id < kernel.size(); ++id) {
    const ir::Instruction& instruction = kernel[id];
    if (id == 0 || id > here.last)
      here = {id, instruction.op == Op::For || instruction.op == Op::Loop ? partner[id] : id};
    if (!ir::is_access(instruction.op) || kernel.memory_of(instruction).space != Space::Buffer) continue;
    accessed[instruction.access.memory].include(here);
    if (writes(instruction.op)) written[instruction.access.memory] = true;
  }
  // Wherever it lies between a buffer's accesses, an instruction has any write to it on one side or the other.
  std::vector<bool> hazards(kernel.size());
  for (std::size_t memory = 0; memory < accessed.size(); ++memory) {
    if (!written[memory]) continue;
    std::fill(hazards.begin() + accessed[memory].first, hazards.begin() + accessed[memory].last, true);
  }
  return hazards;
}

}  // namespace cubelet::wgsl
