// The test that a run of cubes is interior: interval arithmetic, in generated scalar code.
//
// An interval holds a number that is congruent to the value modulo its type's range, so sums and products may wrap on
// the way. Only where the value itself matters must the interval fit the type. Bounds are i64, and the test fails if
// one overflows.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "codegen/llvm/arithmetic.hpp"
#include "codegen/llvm/cubes.hpp"
#include "codegen/llvm/interior.hpp"
#include "ir/types.hpp"

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

class InteriorTest {
 public:
  InteriorTest(Function& out, const ir::Kernel& kernel, const Machine& machine)
      : out_(out),
        kernel_(kernel),
        arithmetic_(out, machine, ir::Precision::Exact),
        depends_(find_dependences(kernel)),
        scalars_(out.parameter(kPointer, "scalars")),
        holds_(out.constant(kBool, 1)) {
    for (const char* name : {"first", "last", "y", "z"}) cube_.push_back(out.parameter(type_of(kernel.index), name));
  }

  Value write(const std::vector<Guess>& guesses) {
    std::vector<bool> needed(kernel_.size());
    for (const Guess& guess : guesses) {
      for (const Id operand : kernel_[guess.value].operands) needed[operand] = true;
    }
    for (Id id = kernel_.size(); id-- > 0;) {
      for (const Id operand : kernel_[id].operands) {
        if (needed[id] && (depends_[operand] & kUnbounded) == 0) needed[operand] = true;
      }
    }
    for (Id id = 0; id < kernel_.size(); ++id) {
      if (!needed[id]) continue;
      out_.name_results(fmt::format("v{}", id));
      if (is_fixed(id)) {
        fixed_[id] = evaluate(kernel_[id]);
      } else {
        intervals_[id] = bound(kernel_[id]);
      }
    }
    out_.name_results("holds");
    for (const Guess& guess : guesses) check(kernel_[guess.value], guess.holds);
    return holds_;
  }

 private:
  struct Interval {
    Value low;
    Value high;
    int bits = 63;         // Of the bounds' magnitude, at most.
    bool fits = false;     // Whether it is known to lie within the value's type.
    bool natural = false;  // Whether it is known not to go below zero.
  };

  [[nodiscard]] bool is_fixed(Id id) const { return (depends_[id] & kChangesInRun) == 0; }
  void require(const Value& condition) { holds_ = out_.both(holds_, condition); }
  Value number(std::int64_t bits) { return out_.constant(kInt64, bits); }
  Value least(const Value& a, const Value& b) { return out_.overloaded("smin", {a, b}); }
  Value most(const Value& a, const Value& b) { return out_.overloaded("smax", {a, b}); }

  Interval between(std::int64_t low, std::int64_t high) {
    const std::uint64_t magnitudes = (low < 0 ? ~low : low) | (high < 0 ? ~high : high);
    return {number(low), number(high), static_cast<int>(std::bit_width(magnitudes)) + 1, true, low >= 0};
  }

  /// A value that is the same throughout the run.
  Value evaluate(const ir::Instruction& instruction) {
    const auto immediate = static_cast<std::uint32_t>(instruction.immediate);
    if (instruction.op == Op::Constant) return out_.constant(type_of(instruction.type), instruction.immediate);
    if (instruction.op == Op::Parameter) return load_scalar(out_, scalars_, {immediate, instruction.type});
    if (instruction.op == Op::CubePos) return cube_[1 + immediate];
    std::vector<Value> operands;
    operands.reserve(instruction.operands.size());
    for (const Id operand : instruction.operands) operands.push_back(fixed_.at(operand));
    if ((instruction.op == Op::Div || instruction.op == Op::Rem) && !operands[1].constant) {
      operands[1] = out_.overloaded("umax", {operands[1], out_.constant(operands[1].type, 1)});
    }
    return arithmetic_.evaluate(instruction, kernel_[instruction.operands[0]].type, operands);
  }

  Interval interval(Id id) {
    if (const auto known = intervals_.find(id); known != intervals_.end()) return known->second;
    const DType type = kernel_[id].type;
    if (const auto bits = kernel_.constant(id)) {
      const std::int64_t value = ir::sign_extend(*bits, type);
      Interval point = between(value, value);
      point.fits = value >= 0 || is_signed_integer(type);
      return point;
    }
    const Value value = out_.convert(is_signed_integer(type) ? "sext" : "zext", fixed_.at(id), kInt64);
    const bool narrow = size_of(type) < 8;
    return intervals_[id] = {value, value, std::min<int>(ir::bits_of(type), 63), narrow || is_signed_integer(type),
                             narrow && is_unsigned_integer(type)};
  }

  /// An interval that holds the value itself.
  Interval exact(Id id) {
    const DType type = kernel_[id].type;
    Interval x = interval(id);
    if (x.fits) return x;
    if (type == DType::U64 && !x.natural) require(out_.compare("sge", x.low, 0));
    if (size_of(type) < 8) {
      const Interval all =
          between(is_signed_integer(type) ? ir::sign_extend(ir::sign_bit(type), type) : 0, ir::largest_bits(type));
      Value inside = out_.compare("sle", x.high, all.high);
      if (!x.natural) inside = out_.both(inside, out_.compare("sge", x.low, all.low));
      x = {out_.select(inside, x.low, all.low), out_.select(inside, x.high, all.high), all.bits, true,
           x.natural && all.natural};
    }
    x.fits = true;
    x.natural = x.natural || is_unsigned_integer(type);
    return intervals_[id] = x;
  }

  Interval natural(Id id) {
    Interval x = exact(id);
    if (!x.natural) require(out_.compare("sge", x.low, 0));
    x.natural = true;
    return x;
  }

  /// "add", "sub" or "mul", with a result of up to `bits`.
  Value checked(std::string_view operation, const Value& a, const Value& b, int bits) {
    if (bits < 63) return out_.binary(operation, a, b);
    const std::string callee = fmt::format("llvm.s{}.with.overflow.i64", operation);
    out_.module().require(fmt::format("declare {{ i64, i1 }} @{}(i64, i64)", callee));
    const Value pair =
        out_.instruction(kVoid, fmt::format("call {{ i64, i1 }} @{}({}, {})", callee, a.text(), b.text()));
    require(out_.negate(out_.instruction(kBool, fmt::format("extractvalue {{ i64, i1 }} {}, 1", pair.name))));
    return out_.instruction(kInt64, fmt::format("extractvalue {{ i64, i1 }} {}, 0", pair.name));
  }

  Interval sum(const Interval& a, const Interval& b) {
    const int bits = std::min(std::max(a.bits, b.bits) + 1, 63);
    return {checked("add", a.low, b.low, bits), checked("add", a.high, b.high, bits), bits, false,
            a.natural && b.natural};
  }

  Interval difference(const Interval& a, const Interval& b) {
    const int bits = std::min(std::max(a.bits, b.bits) + 1, 63);
    return {checked("sub", a.low, b.high, bits), checked("sub", a.high, b.low, bits), bits};
  }

  Interval product(const Interval& a, const Interval& b) {
    const int bits = std::min(a.bits + b.bits, 63);
    const Value lows = checked("mul", a.low, b.low, bits);
    const Value highs = checked("mul", a.high, b.high, bits);
    if (a.natural && b.natural) return {lows, highs, bits, false, true};
    const Value one = checked("mul", a.low, b.high, bits);
    const Value other = checked("mul", a.high, b.low, bits);
    return {least(least(lows, highs), least(one, other)), most(most(lows, highs), most(one, other)), bits};
  }

  Interval divide(Op op, const Interval& a, const Interval& b) {
    const Value smallest = most(b.low, number(1));
    const Value largest = most(b.high, number(1));
    const Value low = out_.binary("udiv", a.low, largest);
    const Value high = out_.binary("udiv", a.high, smallest);
    if (op == Op::Div) return {low, high, a.bits, true, true};
    const Value one_period = out_.both(out_.compare("eq", low, high), out_.compare("eq", smallest, largest));
    const Value whole = out_.binary("mul", low, largest);
    return {out_.select(one_period, out_.binary("sub", a.low, whole), number(0)),
            out_.select(one_period, out_.binary("sub", a.high, whole), out_.binary("sub", largest, 1)), b.bits, true,
            true};
  }

  Interval bound(const ir::Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::UnitPos) return between(0, kernel_.units - 1);
    if (op == Op::CubePos) {
      return {out_.convert("zext", cube_[0], kInt64), out_.convert("zext", cube_[1], kInt64),
              static_cast<int>(ir::bits_of(kernel_.index)) - 1, true, true};
    }
    const Id a = instruction.operands[op == Op::Select ? 1 : 0];
    const Id b = instruction.operands.back();
    const std::int64_t right = ir::sign_extend(kernel_.constant(b).value_or(0), kernel_[b].type);
    switch (op) {
      case Op::Add: return sum(interval(a), interval(b));
      case Op::Sub: return difference(interval(a), interval(b));
      case Op::Neg: return difference(between(0, 0), interval(a));
      case Op::Mul: return product(interval(a), interval(b));
      case Op::Shl: return product(interval(a), between(std::int64_t{1} << right, std::int64_t{1} << right));
      case Op::Div:
      case Op::Rem: return divide(op, natural(a), natural(b));
      case Op::And: return right >= 0 ? between(0, right) : with_both_ends("and", exact(a), right);
      case Op::Shr: return with_both_ends("ashr", exact(a), right);
      case Op::Cast:
      case Op::Bitcast: {
        Interval same = size_of(instruction.type) > size_of(kernel_[a].type) ? exact(a) : interval(a);
        same.fits = false;
        return same;
      }
      default: return bound_choice(op, exact(a), exact(b));
    }
  }

  /// For an operation with a constant that keeps the order of numbers.
  Interval with_both_ends(std::string_view operation, Interval x, std::int64_t constant) {
    x.low = out_.binary(operation, x.low, constant);
    x.high = out_.binary(operation, x.high, constant);
    return x;
  }

  Interval bound_choice(Op op, const Interval& a, const Interval& b) {
    const int bits = std::max(a.bits, b.bits);
    const bool natural = a.natural && b.natural;
    switch (op) {
      case Op::Min: return {least(a.low, b.low), least(a.high, b.high), bits, true, natural};
      case Op::Max: return {most(a.low, b.low), most(a.high, b.high), bits, true, a.natural || b.natural};
      case Op::Select: return {least(a.low, b.low), most(a.high, b.high), bits, true, natural};
      case Op::For: return {number(0), most(out_.binary("sub", a.high, 1), number(0)), bits, true, true};
      default: {  // SubSat
        const Interval x = difference(a, b);
        return {most(x.low, number(0)), most(x.high, number(0)), bits, true, true};
      }
    }
  }

  void check(const ir::Instruction& instruction, bool holds) {
    const Interval a = exact(instruction.operands[0]);
    const Interval b = exact(instruction.operands[1]);
    const auto below = [&](const Interval& x, const Interval& y) { return out_.compare("slt", x.high, y.low); };
    const auto at_most = [&](const Interval& x, const Interval& y) { return out_.compare("sle", x.high, y.low); };
    switch (instruction.op) {
      case Op::Lt: return require(holds ? below(a, b) : at_most(b, a));
      case Op::Le: return require(holds ? at_most(a, b) : below(b, a));
      case Op::Min: return require(holds ? at_most(a, b) : at_most(b, a));
      case Op::Max:
      case Op::SubSat: return require(holds ? at_most(b, a) : at_most(a, b));
      default: return require(out_.either(below(a, b), below(b, a)));  // Eq and Ne are guessed to find a difference.
    }
  }

  Function& out_;
  const ir::Kernel& kernel_;
  Arithmetic arithmetic_;
  std::vector<std::uint8_t> depends_;
  Value scalars_;
  std::vector<Value> cube_;
  Value holds_;
  std::unordered_map<Id, Value> fixed_;
  std::unordered_map<Id, Interval> intervals_;
};

}  // namespace

void define_interior_test(Module& module, const ir::Kernel& kernel, const std::vector<Guess>& guesses,
                          const Machine& machine, const std::string& name) {
  Function out(module);
  out.statement("ret " + InteriorTest(out, kernel, machine).write(guesses).text());
  out.finish("internal i1 @" + name, "alwaysinline");
}

}  // namespace cubelet::codegen::llvm
