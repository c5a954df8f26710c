// Every lowered value is kept extended to 32 bits, so an operation that can carry past its width extends it again.
#include "passes/lower_narrow_types.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "ir/fail.hpp"
#include "ir/types.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::passes {
namespace {

using ir::Space;

constexpr std::uint32_t kWordBytes = 4;
constexpr std::uint32_t kRegisterBits = 32;

bool is_narrow(DType type) { return type != DType::Bool && type != DType::None && size_of(type) < kWordBytes; }

bool is_skewed(const ir::Memory& memory) { return memory.space == Space::Buffer && memory.alignment < kWordBytes; }

DType widened(DType type) { return is_signed_integer(type) ? DType::I32 : DType::U32; }

// The bytes of an access that are sure to lie in one word.
std::uint32_t piece_bytes(const Instruction& instruction) {
  const auto bytes = static_cast<std::uint32_t>(instruction.access.lanes * size_of(instruction.type));
  return std::min<std::uint32_t>({bytes, instruction.access.alignment, kWordBytes});
}

// The memory, index and stride of an access.
using Element = std::array<std::uint32_t, 3>;

Element element_of(const Instruction& access) {
  return {access.access.memory, access.operands[0], access.access.stride};
}

class NarrowLowering {
 public:
  NarrowLowering(const Kernel& kernel, const std::function<bool(DType)>& lacks)
      : source_(kernel),
        lacks_(lacks),
        rewriter_(kernel),
        out_(rewriter_.builder()),
        in_words_(kernel.memories.size()),
        contended_(kernel.memories.size()) {}

  Kernel run() {
    survey_memories();
    for (Id id = 0; id < source_.size(); ++id) rewriter_.bind(id, lower(id, rewriter_.translate(id)));
    return rewriter_.finish();
  }

 private:
  // Where a piece of an access lies.
  struct Word {
    ir::Access access;
    Id index;
    Id shift;  // Of the piece's lowest bit.
  };

  [[nodiscard]] bool lowers(DType type) const { return is_narrow(type) && lacks_(type); }

  // Whether no other unit can be writing the words that a store to part of one touches. A masked store is to a last,
  // partial vector: the rest of its words is the same unit's, unless another buffer starts there.
  [[nodiscard]] bool owns_words(const Instruction& store) const {
    if (source_.memory_of(store).space == Space::Local) return true;
    return last_vectors_.contains(element_of(store)) && store.access.stride % kWordBytes == 0 && !has_skewed_output_;
  }

  void survey_memories() {
    // The first lane of a last vector has no mask, so it is known by the others.
    for (const Instruction& line : source_.body) {
      if (line.op == Op::Store && line.access.guard == ir::Guard::Mask) last_vectors_.insert(element_of(line));
    }
    has_skewed_output_ = std::any_of(source_.memories.begin(), source_.memories.end(),
                                     [](const ir::Memory& memory) { return memory.writable && is_skewed(memory); });
    for (const Instruction& instruction : source_.body) {
      if (!ir::is_access(instruction.op) || !is_narrow(instruction.type)) continue;
      const std::uint32_t memory = instruction.access.memory;
      if (lacks_(instruction.type)) in_words_[memory] = true;
      if (instruction.op == Op::Store && piece_bytes(instruction) < kWordBytes && !owns_words(instruction)) {
        contended_[memory] = true;
      }
    }
    for (std::size_t number = 0; number < in_words_.size(); ++number) {
      if (!in_words_[number]) continue;
      ir::Memory& memory = out_.kernel().memories[number];
      memory.element = DType::U32;
      memory.alignment = std::max(memory.alignment, kWordBytes);
      memory.bytes = (memory.bytes + kWordBytes - 1) / kWordBytes * kWordBytes;
    }
  }

  Id lower(Id old, Instruction instruction) {
    const Op op = instruction.op;
    const DType type = instruction.type;
    if (op == Op::Lane) {
      const auto lanes = lanes_.find(source_[old].operands[0]);
      if (lanes != lanes_.end()) return lanes->second[instruction.immediate];
    } else if (ir::is_access(op) && is_narrow(type) && in_words_[instruction.access.memory]) {
      return op == Op::Load ? (lanes_[old] = load(instruction)).front() : store(instruction);
    } else if (op == Op::Cast || op == Op::Bitcast) {
      const DType from = source_[source_[old].operands[0]].type;
      if (lowers(from) || lowers(type)) return convert(instruction, from);
    }
    return lowers(type) ? compute(std::move(instruction)) : out_.append(std::move(instruction));
  }

  // The lowered value of `type` that has the low bits of an integer.
  Id extend(Id value, DType type) {
    value = out_.cast(value, widened(type));
    if (!is_signed_integer(type)) return out_.with_constant(Op::And, value, ir::mask_of(type));
    const std::uint32_t spare = kRegisterBits - ir::bits_of(type);
    return out_.with_constant(Op::Shr, out_.with_constant(Op::Shl, value, spare), spare);
  }

  // A narrow value, lowered or kept, as the low bits of a u32 whose others are 0. And back, whatever the others are.
  Id to_bits(Id value, DType type) {
    if (!lowers(type)) return out_.cast(out_.bitcast(value, ir::as_unsigned(type)), DType::U32);
    return is_signed_integer(type) ? extend(value, ir::as_unsigned(type)) : value;
  }
  Id from_bits(Id bits, DType type) {
    return lowers(type) ? extend(bits, type) : out_.bitcast(out_.cast(bits, ir::as_unsigned(type)), type);
  }

  [[noreturn]] static void refuse(const Instruction& instruction) {
    fail_at(instruction.where, ErrorKind::Internal, "{}.{} was called native, on a narrow type that the target lacks",
            ir::info(instruction.op).name, name_of(instruction.type));
  }

  Id convert(const Instruction& instruction, DType from) {
    const Id value = instruction.operands[0];
    const DType to = instruction.type;
    if (instruction.op == Op::Bitcast) return from_bits(to_bits(value, from), to);
    if (is_float(from) || (is_float(to) && lowers(to))) refuse(instruction);
    return lowers(to) ? extend(value, to) : out_.cast(value, to);
  }

  Id compute(Instruction instruction) {
    const DType type = instruction.type;
    const Op op = instruction.op;
    instruction.type = widened(type);
    if (op == Op::Constant) {
      return out_.constant(instruction.type, is_signed_integer(type) ? ir::sign_extend(instruction.immediate, type)
                                                                     : instruction.immediate);
    }
    const Family family = ir::family_of(op);
    if (family == Family::Variable || family == Family::Conversion) return out_.append(std::move(instruction));
    if (is_float(type) || op > Op::Shr) refuse(instruction);

    if (op == Op::Shl || op == Op::Shr) {
      instruction.operands[1] = out_.with_constant(Op::And, instruction.operands[1], ir::bits_of(type) - 1);
    }
    const bool stays_in_range = op == Op::Rem || op == Op::Min || op == Op::Max || op == Op::And || op == Op::Or ||
                                op == Op::Xor || op == Op::Shr;
    const Id result = out_.append(std::move(instruction));
    return stays_in_range ? result : extend(result, type);
  }

  // The word that has the byte `first` of an access.
  Word locate(const Instruction& instruction, std::uint32_t first) {
    const ir::Memory& memory = source_.memory_of(instruction);
    const bool skewed = is_skewed(memory);
    Word word{instruction.access, instruction.operands[0], kNoId};
    word.access.lanes = 1;
    word.access.alignment = kWordBytes;
    word.access.scope = memory.space == Space::Buffer ? MemoryScope::Device : MemoryScope::Cube;
    const std::uint32_t offset = instruction.access.offset + first;
    if (!skewed && word.access.stride % kWordBytes == 0) {
      word.access.offset = offset - offset % kWordBytes;
      word.shift = out_.constant(DType::U32, offset % kWordBytes * 8);
      return word;
    }
    Id byte = out_.with_constant(Op::Add, out_.with_constant(Op::Mul, word.index, word.access.stride), offset);
    if (skewed) {
      const Id skew = out_.emit(Op::Parameter, DType::U32, {}, kFirstSkewParameter + memory.binding);
      byte = out_.binary(Op::Add, byte, out_.cast(skew, out_.type_of(byte)));
    }
    word.access.stride = kWordBytes;
    word.access.offset = 0;
    word.index = out_.with_constant(Op::Div, byte, kWordBytes);
    word.shift =
        out_.with_constant(Op::Mul, out_.with_constant(Op::And, out_.cast(byte, DType::U32), kWordBytes - 1), 8);
    return word;
  }

  // An access of whole words stays as wide as it was.
  Word locate_whole(const Instruction& instruction, std::size_t words) {
    Word word = locate(instruction, 0);
    word.access.lanes = static_cast<std::uint16_t>(words);
    word.access.alignment = instruction.access.alignment;
    return word;
  }

  // Each piece of a load, in the low bits of a u32.
  std::vector<Id> load_pieces(const Instruction& instruction) {
    const std::uint32_t piece = piece_bytes(instruction);
    const Id guard = instruction.operands[1];
    std::vector<Id> pieces(instruction.access.lanes * size_of(instruction.type) / piece);
    if (piece == kWordBytes) {
      const Word word = locate_whole(instruction, pieces.size());
      const Id wide = out_.access(Op::Load, DType::U32, word.access, {word.index, guard});
      for (std::size_t place = 0; place < pieces.size(); ++place) {
        pieces[place] = pieces.size() == 1 ? wide : out_.emit(Op::Lane, DType::U32, {wide}, place);
      }
      return pieces;
    }
    const bool contended = contended_[instruction.access.memory];
    for (std::uint32_t place = 0; place < pieces.size(); ++place) {
      const Word word = locate(instruction, place * piece);
      const Id bits = out_.access(contended ? Op::AtomicLoad : Op::Load, DType::U32, word.access, {word.index, guard});
      pieces[place] = out_.binary(Op::Shr, bits, word.shift);
    }
    return pieces;
  }

  std::vector<Id> load(const Instruction& instruction) {
    const std::uint32_t piece = piece_bytes(instruction);
    const std::vector<Id> pieces = load_pieces(instruction);
    std::vector<Id> lanes(instruction.access.lanes);
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const std::size_t byte = lane * size_of(instruction.type);
      lanes[lane] = from_bits(out_.with_constant(Op::Shr, pieces[byte / piece], byte % piece * 8), instruction.type);
    }
    return lanes;
  }

  Id store(const Instruction& instruction) {
    const std::uint32_t piece = piece_bytes(instruction);
    std::vector<Id> pieces;
    for (std::size_t lane = 0; lane < instruction.access.lanes; ++lane) {
      const std::size_t byte = lane * size_of(instruction.type) % piece;
      const Id bits = to_bits(instruction.operands[2 + lane], instruction.type);
      if (byte == 0) {
        pieces.push_back(bits);
      } else {
        pieces.back() = out_.binary(Op::Or, pieces.back(), out_.with_constant(Op::Shl, bits, byte * 8));
      }
    }
    if (piece == kWordBytes) {
      const Word word = locate_whole(instruction, pieces.size());
      pieces.insert(pieces.begin(), {word.index, instruction.operands[1]});
      return out_.access(Op::Store, DType::U32, word.access, std::move(pieces));
    }
    for (std::uint32_t place = 0; place < pieces.size(); ++place) {
      store_piece(instruction, locate(instruction, place * piece), pieces[place]);
    }
    return kNoId;
  }

  void store_piece(const Instruction& instruction, const Word& word, Id piece) {
    const Id guard = instruction.operands[1];
    const Id ones = out_.constant(DType::U32, (1U << piece_bytes(instruction) * 8) - 1);
    const Id others = out_.unary(Op::Not, out_.binary(Op::Shl, ones, word.shift));
    const Id bits = out_.binary(Op::Shl, piece, word.shift);
    if (!contended_[instruction.access.memory]) {
      const Id before = out_.access(Op::Load, DType::U32, word.access, {word.index, guard});
      const Id after = out_.binary(Op::Or, out_.binary(Op::And, before, others), bits);
      out_.access(Op::Store, DType::U32, word.access, {word.index, guard, after});
      return;
    }
    // Neither has to wait for a result, as a compare-and-swap would. A bit that stays set is never cleared on the way.
    out_.access(Op::AtomicAnd, DType::U32, word.access, {word.index, guard, out_.binary(Op::Or, others, bits)});
    out_.access(Op::AtomicOr, DType::U32, word.access, {word.index, guard, bits});
  }

  const Kernel& source_;
  const std::function<bool(DType)>& lacks_;
  Rewriter rewriter_;
  ir::Builder& out_;
  std::vector<bool> in_words_;   // For each memory: whether its narrow accesses are lowered.
  std::vector<bool> contended_;  // Whether two units may write parts of one of its words.
  std::set<Element> last_vectors_;
  bool has_skewed_output_ = false;
  std::unordered_map<Id, std::vector<Id>> lanes_;  // Of each lowered load, by its old id.
};

}  // namespace

Kernel lower_narrow_types(const Kernel& kernel, const std::function<bool(DType)>& lacks) {
  return NarrowLowering(kernel, lacks).run();
}

}  // namespace cubelet::passes
