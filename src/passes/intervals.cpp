// How each operation maps intervals. Results are worked out on unbounded numbers, and then wrapped into their type.
#include "passes/intervals.hpp"

#include <algorithm>
#include <bit>

namespace cubelet::passes {
namespace {

using ir::Op;

constexpr Interval kFalse{0, 0};
constexpr Interval kTrue{1, 1};
constexpr Interval kUnbounded{-(Wide{1} << 100U), Wide{1} << 100U};

Interval wrap(Interval exact, DType type) {
  const Interval wrapped{number_of(static_cast<std::uint64_t>(exact.low), type),
                         number_of(static_cast<std::uint64_t>(exact.high), type)};
  return wrapped.high - wrapped.low == exact.high - exact.low ? wrapped : Interval::of(type);
}

Interval span(std::initializer_list<Wide> numbers) { return {std::min(numbers), std::max(numbers)}; }

Wide magnitude(Interval a) { return std::max(-a.low, a.high); }

Interval clamp(Interval a, Interval limits) {
  return {std::clamp(a.low, limits.low, limits.high), std::clamp(a.high, limits.low, limits.high)};
}

Interval multiply(Interval a, Interval b) {
  constexpr Wide kSafeFactor = Wide{1} << 62U;  // Times any 64-bit number, it fits in a Wide with a bit to spare.
  if (std::min(magnitude(a), magnitude(b)) >= kSafeFactor) return kUnbounded;
  return span({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

Interval divide(Interval a, Interval b) {
  if (b.low > 0 || b.high < 0) return span({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
  return b.low == 0 ? span({0, a.low, a.high}) : Interval{-magnitude(a), magnitude(a)};
}

Interval remainder(Interval a, Interval b) {
  const Wide most = std::max<Wide>(magnitude(b) - 1, 0);
  return clamp(span({0, a.low, a.high}), {-most, most});
}

Interval shift(Op op, DType type, Interval a, Interval count) {
  const Interval counts{0, ir::bits_of(type) - 1};
  if (!counts.contains(count)) count = counts;
  if (op == Op::Shl) return multiply(a, {Wide{1} << count.low, Wide{1} << count.high});
  return span({a.low >> count.low, a.low >> count.high, a.high >> count.low, a.high >> count.high});
}

Interval bitwise(Op op, Interval a, Interval b) {
  if (op == Op::And && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
  }
  if (a.low < 0 || b.low < 0) return kUnbounded;
  const Wide ones = (Wide{1} << std::bit_width(static_cast<std::uint64_t>(a.high | b.high))) - 1;
  return {op == Op::Or ? std::max(a.low, b.low) : 0, std::min(ones, a.high + b.high)};
}

Interval arithmetic(Op op, DType type, Interval a, Interval b) {
  switch (op) {
    case Op::Add: return {a.low + b.low, a.high + b.high};
    case Op::Sub: return {a.low - b.high, a.high - b.low};
    case Op::Mul: return multiply(a, b);
    case Op::Div: return divide(a, b);
    case Op::Rem: return remainder(a, b);
    case Op::Neg: return {-a.high, -a.low};
    case Op::Abs: return {std::max<Wide>({0, a.low, -a.high}), magnitude(a)};
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise(op, a, b);
    case Op::Not: return {~a.high, ~a.low};
    case Op::Shl:
    case Op::Shr: return shift(op, type, a, b);
    case Op::MulHi: {
      const Interval product = multiply(a, b);
      if (product == kUnbounded) return product;
      return {product.low >> ir::bits_of(type), product.high >> ir::bits_of(type)};
    }
    case Op::AddSat: return clamp({a.low + b.low, a.high + b.high}, Interval::of(type));
    case Op::SubSat: return clamp({a.low - b.high, a.high - b.low}, Interval::of(type));
    case Op::Popcount:
    case Op::LeadingZeros:
    case Op::TrailingZeros: return {0, ir::bits_of(type)};
    default: return kUnbounded;
  }
}

Interval decide(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

Interval compare(Op op, Interval a, Interval b) {
  const bool same = a.is_single() && a == b;
  const bool apart = a.intersect(b).is_empty();
  switch (op) {
    case Op::Eq: return decide(same, apart);
    case Op::Ne: return decide(apart, same);
    case Op::Lt: return decide(a.high < b.low, a.low >= b.high);
    default: return decide(a.high <= b.low, a.low > b.high);
  }
}

Interval source(const ir::Kernel& kernel, const DeviceProperties& properties, const ir::Instruction& instruction) {
  constexpr Wide kNarrowGridUnits = Wide{1} << 31U;
  const Wide last_unit = std::max<Wide>(kernel.units, 1) - 1;
  switch (instruction.op) {
    case Op::Constant: return span({number_of(instruction.immediate, instruction.type)});
    case Op::UnitPos: return {0, last_unit};
    case Op::CubePos: return kernel.index == DType::U32 ? Interval{0, kNarrowGridUnits - 1} : kUnbounded;
    case Op::PlaneDim: return {properties.min_plane_dim, properties.max_plane_dim};
    case Op::PlanePos: return {0, last_unit / properties.min_plane_dim};
    case Op::UnitPosInPlane: return {0, std::min<Wide>(last_unit, properties.max_plane_dim - 1)};
    default: return kUnbounded;
  }
}

Interval select(Interval condition, Interval a, Interval b) {
  if (condition == kTrue) return a;
  return condition == kFalse ? b : span({a.low, a.high, b.low, b.high});
}

}  // namespace

Interval interval_of(const ir::Kernel& kernel, const DeviceProperties& properties, const ir::Instruction& instruction,
                     const std::array<Interval, 3>& operands) {
  const DType type = instruction.type;
  const bool from_floats = !instruction.operands.empty() && is_float(kernel[instruction.operands[0]].type);
  if (!is_discrete(type) || from_floats) return Interval::of(type);

  const auto& [a, b, c] = operands;
  switch (ir::family_of(instruction.op)) {
    case ir::Family::Source: return wrap(source(kernel, properties, instruction), type);
    case ir::Family::Arithmetic: return wrap(arithmetic(instruction.op, type, a, b), type);
    case ir::Family::Comparison: return compare(instruction.op, a, b);
    default: break;
  }
  switch (instruction.op) {
    case Op::Select: return select(a, b, c);
    case Op::Cast: return type == DType::Bool ? compare(Op::Ne, a, kFalse) : wrap(a, type);
    case Op::Bitcast:
    case Op::AssumeUniform: return wrap(a, type);
    case Op::For: return {0, std::max<Wide>(a.high - 1, 0)};
    default: return Interval::of(type);
  }
}

std::vector<Interval> intervals(const ir::Kernel& kernel, const DeviceProperties& properties) {
  std::vector<Interval> result;
  result.reserve(kernel.size());
  for (const ir::Instruction& instruction : kernel.body) {
    std::array<Interval, 3> operands;
    for (std::size_t place = 0; place < std::min(operands.size(), instruction.operands.size()); ++place) {
      operands[place] = result[instruction.operands[place]];
    }
    result.push_back(interval_of(kernel, properties, instruction, operands));
  }
  return result;
}

}  // namespace cubelet::passes
