// Infers shapes: rules for each operation, and sweeps until variables and loops have settled.
#include "codegen/llvm/shapes.hpp"

#include <algorithm>
#include <bit>

#include "ir/types.hpp"

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

/// Each sweep carries a change across one more assignment. After so many, all variables are taken to vary, which is
/// always right and keeps the cost linear.
constexpr int kMaxSweeps = 16;
/// No rule needs more known zeros than this, and a variable that is halved in a loop loses just one in each sweep.
constexpr int kMaxZeros = 10;

constexpr Shape kVarying{};
constexpr Shape kUniform{.varying = false};

int bit_width(std::uint64_t number) { return static_cast<int>(std::bit_width(number)); }

Shape join(const Shape& a, const Shape& b) {
  if (a.varying || b.varying || a.stride != b.stride) return kVarying;
  return {false, a.stride, std::min(a.zeros, b.zeros), std::max(a.bits, b.bits)};
}

/// The rules for an integer operation on `a` and `b`, neither of which varies.
class Rules {
 public:
  Rules(Shape a, Shape b, std::optional<std::uint64_t> constant, DType type, int width)
      : a_(a), b_(b), constant_(constant), type_(type), width_(width) {}

  [[nodiscard]] Shape apply(Op op) const {
    const auto a_stride = static_cast<std::uint64_t>(a_.stride);
    const auto b_stride = static_cast<std::uint64_t>(b_.stride);
    const int zeros = std::min(a_.zeros, b_.zeros);
    switch (op) {
      case Op::Add: return affine(a_stride + b_stride, zeros, std::max(a_.bits, b_.bits) + 1);
      case Op::Sub: return affine(a_stride - b_stride, zeros, 64);
      case Op::Neg: return affine(0 - a_stride, a_.zeros, 64);
      case Op::Not: return affine(0 - a_stride, 0, 64);
      case Op::Mul:
        if (!constant_ && !uniform()) return kVarying;
        return affine(a_stride * constant_.value_or(0), a_.zeros + b_.zeros, a_.bits + b_.bits);
      case Op::Shl: return constant_ ? affine(a_stride << shift(), a_.zeros + shift(), a_.bits + shift()) : otherwise();
      case Op::Shr: return shifted_right();
      case Op::Div:
      case Op::Rem: return divided(op);
      case Op::And: return masked();
      case Op::Or:
      case Op::Xor: return stays_in_block(b_) ? affine(a_stride, zeros, std::max(a_.bits, b_.bits)) : otherwise();
      case Op::Lt: return stays_in_block(b_) ? kUniform : otherwise();
      case Op::Le: return Rules(b_, a_, {}, type_, width_).apply(Op::Lt);  // It is the negation of that.
      default: return otherwise();
    }
  }

  [[nodiscard]] Shape cast(DType to) const {
    const bool widens = ir::bits_of(to) > ir::bits_of(type_);
    const bool may_wrap = !is_small() && block() > a_.zeros;
    if (widens && may_wrap) return otherwise();
    return {false, ir::sign_extend(a_.stride, to), a_.zeros, widens && !is_natural() ? 64 : a_.bits};
  }

 private:
  [[nodiscard]] bool uniform() const { return a_.is_uniform() && b_.is_uniform(); }
  [[nodiscard]] Shape otherwise() const { return uniform() ? kUniform : kVarying; }
  [[nodiscard]] int shift() const { return static_cast<int>(*constant_ % ir::bits_of(type_)); }
  [[nodiscard]] bool is_small() const { return a_.bits < static_cast<int>(ir::bits_of(type_)); }
  [[nodiscard]] bool is_natural() const { return is_unsigned_integer(type_) || is_small(); }

  [[nodiscard]] Shape affine(std::uint64_t stride, int zeros, int bits) const {
    return {false, ir::sign_extend(stride, type_), zeros, bits};
  }

  /// How many low bits the offsets of `a`'s lanes take up. If lane 0 has as many zeros, the lanes agree in the rest.
  [[nodiscard]] int block() const {
    if (a_.stride < 0 || a_.stride >= (1 << kMaxZeros)) return 64;
    const int bits = bit_width(a_.stride * (width_ - 1));
    return bits < static_cast<int>(ir::bits_of(type_)) ? bits : 64;
  }

  /// Whether the lanes of `a` differ only in low bits that `other` does not have.
  [[nodiscard]] bool stays_in_block(const Shape& other) const {
    return other.is_uniform() && block() <= std::min(a_.zeros, other.zeros);
  }

  [[nodiscard]] Shape shifted_right() const {
    if (!constant_) return otherwise();
    const int zeros = std::max(a_.zeros - shift(), 0);
    const int bits = is_natural() ? std::max(a_.bits - shift(), 0) : 64;
    if (block() > a_.zeros) return kVarying;
    if (block() <= shift()) return affine(0, zeros, bits);
    return std::countr_zero<std::uint64_t>(a_.stride) >= shift() ? affine(a_.stride >> shift(), zeros, bits) : kVarying;
  }

  [[nodiscard]] Shape divided(Op op) const {
    if (!is_natural() || !stays_in_block(b_)) return otherwise();
    if (op == Op::Div) return affine(0, 0, is_unsigned_integer(type_) ? a_.bits : std::max(a_.bits, b_.bits));
    return affine(a_.stride, std::min(a_.zeros, b_.zeros), std::min(a_.bits, b_.bits));
  }

  [[nodiscard]] Shape masked() const {
    const int bits = std::min(a_.bits, b_.bits);
    if (stays_in_block(b_)) return affine(0, std::max(a_.zeros, b_.zeros), bits);
    const bool keeps_lanes = constant_ && block() <= std::min(a_.zeros, std::countr_one(*constant_));
    return keeps_lanes ? affine(a_.stride, a_.zeros, bits) : kVarying;
  }

  Shape a_;
  Shape b_;
  std::optional<std::uint64_t> constant_;  // The bits of `b`.
  DType type_;
  int width_;
};

/// The shape of a pure operation, none of whose operands varies.
Shape infer_pure(const ir::Kernel& kernel, const Shapes& shapes, const ir::Instruction& instruction) {
  const Op op = instruction.op;
  Id a = instruction.operands.front();
  Id b = instruction.operands.back();
  if (op == Op::Select) return join(shapes[instruction.operands[1]], shapes[b]);
  const DType type = kernel[a].type;
  const bool converts = op == Op::Cast || op == Op::Bitcast;
  if (!is_integer(type) || (converts && !is_integer(instruction.type))) {
    return shapes[a].is_uniform() ? kUniform : kVarying;
  }
  if (ir::is_commutative(op) && shapes[a].is_uniform() && !kernel.constant(b)) std::swap(a, b);
  const Rules rules(shapes[a], shapes[b], kernel.constant(b), type, shapes.width());
  return converts ? rules.cast(instruction.type) : rules.apply(op);
}

}  // namespace

Shapes::Shapes(const ir::Kernel& kernel, const Stretches& stretches, int width)
    : kernel_(&kernel),
      stretches_(&stretches),
      width_(width),
      shapes_(kernel.size()),
      assigned_(kernel.size()),
      diverges_(kernel.size()),
      loses_lanes_(kernel.size()) {
  for (int sweeps = 1; sweep(); ++sweeps) {
    if (sweeps != kMaxSweeps) continue;
    for (Id id = 0; id < kernel.size(); ++id) {
      if (kernel[id].op == Op::Variable) shapes_[id] = kVarying;
    }
  }
  find_masked_exits();
}

Shape Shapes::infer(const ir::Instruction& instruction) const {
  const auto& operands = instruction.operands;
  const auto all = [&](auto holds) {
    return std::all_of(operands.begin(), operands.end(), [&](Id operand) { return holds(shapes_[operand]); });
  };
  switch (instruction.op) {
    case Op::Constant: return {false, 0, std::countr_zero(instruction.immediate), bit_width(instruction.immediate)};
    case Op::UnitPos:
      if (kernel_->units == 1) return {false, 0, kMaxZeros, 0};
      return {false, 1, std::countr_zero<unsigned>(width_), bit_width((kernel_->units - 1) | (width_ - 1))};
    case Op::Get:
    case Op::Lane: return shapes_[operands[0]];
    case Op::Load: {
      const bool common = kernel_->memory_of(instruction).space != ir::Space::Local || kernel_->units == 1;
      return common && all([](const Shape& shape) { return shape.is_uniform(); }) ? kUniform : kVarying;
    }
    case Op::Parameter:
    case Op::CubePos:
    case Op::For:  // The lanes that are still in a loop are all on the same turn.
    case Op::PlaneSum:
    case Op::PlaneProduct:
    case Op::PlaneMin:
    case Op::PlaneMax:
    case Op::PlaneAll:
    case Op::PlaneAny:
    case Op::PlaneBallot:
    case Op::PlaneBroadcast: return kUniform;
    default: break;
  }
  const bool regular = ir::is_pure(instruction.op) && all([](const Shape& shape) { return !shape.varying; });
  return regular ? infer_pure(*kernel_, *this, instruction) : kVarying;
}

bool Shapes::assign(Id variable, Shape shape) {
  shape.bits = static_cast<int>(ir::bits_of((*kernel_)[variable].type));
  const Shape before = shapes_[variable];
  shapes_[variable] = assigned_[variable] ? join(before, shape) : shape;
  const bool changed = assigned_[variable] && before != shapes_[variable];
  assigned_[variable] = true;
  return changed;
}

bool Shapes::sweep() {
  bool changed = false;
  std::vector<Id> divergent{0};  // For each open region, one past the innermost divergent marker around it.
  for (Id id = 0; id < kernel_->size(); ++id) {
    const ir::Instruction& instruction = (*kernel_)[id];
    const Op op = instruction.op;
    const Id first = instruction.operands.empty() ? ir::kNoId : instruction.operands[0];
    if (op == Op::Variable) {
      assign(id, shapes_[first]);
    } else if (op == Op::Set) {
      diverges_[id] = divergent.back() > first;
      changed |= assign(first, diverges_[id] ? kVarying : shapes_[instruction.operands[1]]);
    } else if (op == Op::EndIf || op == Op::EndLoop) {
      divergent.pop_back();
    } else if ((op == Op::BreakIf || op == Op::ContinueIf) && stretches_->reach(id) != Reach::Cube) {
      const Id loop = stretches_->partner(id);
      if (!diverges_[loop] && (!shapes_[first].is_uniform() || divergent.back() > loop)) {
        diverges_[loop] = true;
        changed = true;
      }
    } else if (instruction.type != DType::None) {
      Shape& shape = shapes_[id] = infer(instruction);
      shape.zeros = std::min(shape.zeros, kMaxZeros);
      shape.bits = std::min(shape.bits, static_cast<int>(ir::bits_of(instruction.type)));
    }
    if (op == Op::If || op == Op::For || op == Op::Loop) {
      if (op != Op::Loop && !stretches_->is_collective(id) && !shapes_[first].is_uniform()) diverges_[id] = true;
      divergent.push_back(diverges_[id] ? id + 1 : divergent.back());
    }
  }
  return changed;
}

void Shapes::find_masked_exits() {
  std::vector<Id> regions;  // Those of the current stretch.
  for (Id id = 0; id < kernel_->size(); ++id) {
    const Op op = (*kernel_)[id].op;
    if (stretches_->is_collective(id)) continue;
    if (op == Op::If || op == Op::For || op == Op::Loop) regions.push_back(id);
    if (op == Op::EndIf || op == Op::EndLoop) regions.pop_back();
    if (!is_exit(op)) continue;

    auto crossed = regions.begin();
    if (stretches_->reach(id) == Reach::Loop) {
      crossed = std::find(regions.begin(), regions.end(), stretches_->partner(id)) + 1;
      diverges_[id] = diverges_[stretches_->partner(id)];
    } else {
      diverges_[id] = !shapes_[(*kernel_)[id].operands[0]].is_uniform() ||
                      std::any_of(regions.begin(), regions.end(), [&](Id region) { return diverges(region); });
    }
    for (; diverges_[id] && crossed != regions.end(); ++crossed) loses_lanes_[*crossed] = true;
  }
}

}  // namespace cubelet::codegen::llvm
