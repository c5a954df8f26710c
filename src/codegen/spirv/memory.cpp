// Guarded accesses, cut into the pieces that their memory allows, and the ordering among them.
#include "codegen/spirv/memory.hpp"

#include "ir/types.hpp"

namespace cubelet::spirv {
namespace {

using ir::Instruction;
using ir::Op;

constexpr Word kRelaxed = spv::MemorySemanticsMaskNone;
constexpr Word kOnShared = spv::MemorySemanticsWorkgroupMemoryMask;
constexpr Word kOnBuffers = spv::MemorySemanticsUniformMemoryMask;

// The semantics of a barrier or a fence for some kinds of memory.
Word ordering(Emitter& out, Word memories) {
  constexpr Word kPublishes = Word{spv::MemorySemanticsMakeAvailableMask} | spv::MemorySemanticsMakeVisibleMask;
  return out.u32(memories | spv::MemorySemanticsAcquireReleaseMask |
                 (out.has(spv::CapabilityVulkanMemoryModel) ? kPublishes : 0));
}

// The same little-endian bytes as unsigned integers of another size.
Words regroup(Emitter& out, const Words& values, DType from, DType to) {
  const Word from_bits = ir::bits_of(from);
  const Word to_bits = ir::bits_of(to);
  Words result;
  Word position = 0;
  for (const Word value : values) {
    if (from_bits >= to_bits) {
      for (Word shift = 0; shift < from_bits; shift += to_bits) {
        const Word part = shift == 0 ? value : out.apply(spv::OpShiftRightLogical, from, {value, out.u32(shift)});
        result.push_back(out.resize(part, from, to));
      }
    } else if (position == 0) {
      result.push_back(out.resize(value, from, to));
    } else {
      const Word part = out.apply(spv::OpShiftLeftLogical, to, {out.resize(value, from, to), out.u32(position)});
      result.back() = out.apply(spv::OpBitwiseOr, to, {result.back(), part});
    }
    position = (position + from_bits) % to_bits;
  }
  return result;
}

spv::Op atomic_opcode(const Emitter& out, const Instruction& access) {
  const bool sign = is_signed_integer(access.type);
  switch (access.op) {
    case Op::AtomicLoad: return spv::OpAtomicLoad;
    case Op::AtomicStore: return spv::OpAtomicStore;
    case Op::AtomicExchange: return spv::OpAtomicExchange;
    case Op::AtomicCompareExchange: return spv::OpAtomicCompareExchange;
    case Op::AtomicAdd: return is_float(access.type) ? spv::OpAtomicFAddEXT : spv::OpAtomicIAdd;
    case Op::AtomicMin: return sign ? spv::OpAtomicSMin : spv::OpAtomicUMin;
    case Op::AtomicMax: return sign ? spv::OpAtomicSMax : spv::OpAtomicUMax;
    case Op::AtomicAnd: return spv::OpAtomicAnd;
    case Op::AtomicOr: return spv::OpAtomicOr;
    case Op::AtomicXor: return spv::OpAtomicXor;
    default: out.unexpected(access);
  }
}

// The type that an atomic works on. A float that is only moved goes as an integer, which needs no extension.
DType atomic_type(const Instruction& access) {
  return access.op == Op::AtomicAdd && is_float(access.type) ? access.type : ir::as_unsigned(access.type);
}

}  // namespace

MemoryEmitter::MemoryEmitter(Emitter& out)
    : out_(out), coherence_(coherence_of(out.kernel())), addressing_(out, coherence_.memories) {}

void MemoryEmitter::emit(ir::Id id) {
  const Instruction& instruction = out_.kernel()[id];
  if (ir::family_of(instruction.op) == ir::Family::Barrier) return barrier(id);
  switch (instruction.op) {
    case Op::Declare: return;
    case Op::Lane: return out_.define(id, wide_loads_.at(instruction.operands[0]).lanes[instruction.immediate]);
    case Op::Store: return store(instruction);
    case Op::Load: return load(id);
    default: {
      const DType type = atomic_type(instruction);
      const Words old = guarded(instruction, out_.type_of(type), [&] { return atomic(instruction); });
      if (!old.empty()) out_.define(id, out_.bitcast(old[0], type, instruction.type));
    }
  }
}

// Runs `body` where the access's guard holds. Its results are zero elsewhere.
Words MemoryEmitter::guarded(const Instruction& access, Word result_type, const std::function<Words()>& body) {
  if (out_.kernel().constant(access.operands[1]) == 1U) return body();
  const Word before = out_.current_block();
  const Word after = out_.fresh();
  out_.branch_if(out_.operand(access, 1), after, after);
  Words results = body();
  const Word inside = out_.current_block();
  out_.fall_into(after);
  for (Word& result : results) {
    result =
        out_.emit(spv::OpPhi, result_type, {result, inside, out_.constant(spv::OpConstantNull, result_type), before});
  }
  return results;
}

void MemoryEmitter::load(ir::Id id) {
  const Instruction& access = out_.kernel()[id];
  const Piece piece = addressing_.piece_for(access);
  const Word piece_type = out_.vector_of(piece.scalar, piece.count);
  const Words pieces = guarded(access, piece_type, [&] {
    Words loaded;
    for (std::uint32_t skip = 0; skip < size_of(access.type) * access.access.lanes; skip += piece.bytes()) {
      Words operands = addressing_.memory_operands(access, piece, Direction::Load);
      operands.insert(operands.begin(), addressing_.pointer(access, piece, skip));
      loaded.push_back(out_.emit(spv::OpLoad, piece_type, operands));
    }
    return loaded;
  });

  Words scalars;
  for (const Word value : pieces) {
    for (Word part = 0; part < piece.count; ++part) {
      scalars.push_back(piece.count == 1 ? value : out_.apply(spv::OpCompositeExtract, piece.scalar, {value, part}));
    }
  }
  const DType bits = ir::as_unsigned(access.type);
  Words lanes = regroup(out_, scalars, piece.scalar, bits);
  for (Word& lane : lanes) lane = out_.bitcast(lane, bits, access.type);
  out_.define(id, lanes[0]);
  if (lanes.size() > 1) wide_loads_[id] = {piece, pieces, std::move(lanes)};
}

// What a load gave, if the store has just its lanes. A copy of narrow lanes then never takes their words apart.
const Words* MemoryEmitter::copied_pieces(const Instruction& store, Piece piece) const {
  const Instruction& first = out_.kernel()[store.operands[2]];
  if (first.op != Op::Lane) return nullptr;
  for (std::size_t number = 0; number < store.access.lanes; ++number) {
    const Instruction& lane = out_.kernel()[store.operands[2 + number]];
    if (lane.op != Op::Lane || lane.operands != first.operands || lane.immediate != number) return nullptr;
  }
  const Loaded& loaded = wide_loads_.at(first.operands[0]);
  const bool is_same = loaded.lanes.size() == store.access.lanes && loaded.piece == piece;
  return is_same ? &loaded.pieces : nullptr;
}

Words MemoryEmitter::pieces_to_store(const Instruction& store, Piece piece) {
  if (const Words* copied = copied_pieces(store, piece)) return *copied;
  const DType bits = ir::as_unsigned(store.type);
  Words lanes;
  for (std::size_t lane = 0; lane < store.access.lanes; ++lane) {
    lanes.push_back(out_.bitcast(out_.operand(store, 2 + lane), store.type, bits));
  }
  Words scalars = regroup(out_, lanes, bits, piece.scalar);
  if (piece.count == 1) return scalars;
  Words pieces;
  for (auto first = scalars.begin(); first != scalars.end(); first += piece.count) {
    pieces.push_back(out_.emit(spv::OpCompositeConstruct, out_.vector_of(piece.scalar, piece.count),
                               Words(first, first + piece.count)));
  }
  return pieces;
}

void MemoryEmitter::store(const Instruction& access) {
  const Piece piece = addressing_.piece_for(access);
  const Words pieces = pieces_to_store(access, piece);
  guarded(access, 0, [&] {
    for (std::uint32_t number = 0; number < pieces.size(); ++number) {
      Words operands = addressing_.memory_operands(access, piece, Direction::Store);
      operands.insert(operands.begin(), {addressing_.pointer(access, piece, number * piece.bytes()), pieces[number]});
      out_.statement(spv::OpStore, operands);
    }
    return Words{};
  });
}

// An order is a fence beside a relaxed atomic, which is the form that GLSL's memory model has always had.
Words MemoryEmitter::atomic(const Instruction& access) {
  const DType type = atomic_type(access);
  if (is_float(type)) {
    out_.require("SPV_EXT_shader_atomic_float_add");
    out_.require(type == DType::F32 ? spv::CapabilityAtomicFloat32AddEXT : spv::CapabilityAtomicFloat64AddEXT);
  } else if (type == DType::U64) {
    out_.require(spv::CapabilityInt64Atomics);
  }
  const Word scope = out_.u32(access.access.scope == MemoryScope::Cube ? spv::ScopeWorkgroup : spv::ScopeDevice);
  const auto fence_if = [&](MemoryOrder order) {
    if (access.access.order != order && access.access.order != MemoryOrder::AcquireRelease) return;
    if (out_.features().fences_wait_for_cube) return;
    out_.statement(spv::OpMemoryBarrier, {scope, ordering(out_, kOnShared | kOnBuffers)});
  };

  const bool shared = out_.kernel().memory_of(access).space == ir::Space::Shared;
  Words operands{addressing_.pointer(access, {type}, 0), shared ? out_.u32(spv::ScopeWorkgroup) : scope,
                 out_.u32(kRelaxed)};
  if (access.op == Op::AtomicCompareExchange) {
    operands.insert(operands.end(), {out_.u32(kRelaxed), out_.operand(access, 3)});
  }
  if (access.op != Op::AtomicLoad) operands.push_back(out_.bitcast(out_.operand(access, 2), access.type, type));

  fence_if(MemoryOrder::Release);
  Words old;
  if (access.op == Op::AtomicStore) {
    out_.statement(spv::OpAtomicStore, operands);
  } else {
    old.push_back(out_.apply(atomic_opcode(out_, access), type, operands));
  }
  fence_if(MemoryOrder::Acquire);
  return old;
}

void MemoryEmitter::barrier(ir::Id id) {
  const Op op = out_.kernel()[id].op;
  const Word scope = out_.u32(op == Op::SyncPlane ? spv::ScopeSubgroup : spv::ScopeWorkgroup);
  const Word ordered = coherence_.barriers[id] || op == Op::SyncStorage ? kOnShared | kOnBuffers : kOnShared;
  if (op == Op::SyncPlane) out_.require(spv::CapabilityGroupNonUniform);
  if (op == Op::SyncPlane && out_.features().plane_barriers_wait_for_cube) {
    out_.statement(spv::OpMemoryBarrier, {scope, ordering(out_, ordered)});
    return;
  }
  out_.statement(spv::OpControlBarrier,
                 {scope, op == Op::SyncStorage ? out_.u32(spv::ScopeDevice) : scope, ordering(out_, ordered)});
}

}  // namespace cubelet::spirv
