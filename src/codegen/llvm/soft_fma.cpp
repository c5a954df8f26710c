// Fused multiply-add by way of f64 for f32, and by way of 128-bit integers for f64.
#include "codegen/llvm/soft_fma.hpp"

#include <array>

namespace cubelet::codegen::llvm {
namespace {

constexpr Type kDouble{Type::Kind::Float, 64};
constexpr Type kWide{Type::Kind::Integer, 128};
constexpr int kMantissaBits = 52;
constexpr int kLeastExponent = -1074;  // Of the last bit of a subnormal.
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;
constexpr std::uint64_t kInfinity = std::uint64_t{0x7FF} << kMantissaBits;

/// The product is exact in f64. An inexact sum is moved to its odd neighbour, so that the second rounding sees no tie.
Value fma_of_floats(Function& out, const Value& a, const Value& b, const Value& c) {
  const Type wide = a.type.floats(64);
  const Type bits = a.type.integers(64);
  const Value left = out.convert("fpext", a, wide);
  const Value product = out.binary("fmul", left, out.convert("fpext", b, wide));
  const Value addend = out.convert("fpext", c, wide);
  const Value sum = out.binary("fadd", product, addend);
  const Value added = out.binary("fsub", sum, product);
  const Value lost_of_product = out.binary("fsub", product, out.binary("fsub", sum, added));
  const Value error = out.binary("fadd", lost_of_product, out.binary("fsub", addend, added));

  const Value sum_bits = out.convert("bitcast", sum, bits);
  const Value overshoots = out.binary("lshr", out.binary("xor", sum_bits, out.convert("bitcast", error, bits)), 63);
  const Value odd = out.binary("or", out.binary("sub", sum_bits, overshoots), 1);
  const Value rounded = out.select(out.compare("one", error, 0), odd, sum_bits);
  return out.convert("fptrunc", out.convert("bitcast", rounded, wide), a.type);
}

/// Writes the function for f64 scalars.
class DoubleFma {
 public:
  explicit DoubleFma(Function& out) : out_(out) {}

  Value operator()(const Value& a, const Value& b, const Value& c) {
    const Number x = unpack(a);
    const Number y = unpack(b);
    const Value mantissa = out_.binary("mul", x.mantissa, y.mantissa);
    const Value exponent = out_.binary("add", x.exponent, y.exponent);
    const Number product = normalize({out_.binary("xor", x.sign, y.sign), exponent, mantissa});
    const Number sum = add(product, normalize(unpack(c)));

    // With a factor of zero, or one that is not finite, the product is exact. Otherwise it must not overflow into c.
    const Value is_exact = out_.either(is_special(a), is_special(b));
    const Value exact = out_.binary("fadd", out_.binary("fmul", a, b), c);
    const Value rounded = out_.select(out_.compare("eq", sum.mantissa, 0), out_.real(kDouble, 0), pack(normalize(sum)));
    const Value unless_zero = out_.select(out_.compare("oeq", c, 0), out_.binary("fmul", a, b), c);
    return out_.select(is_exact, exact, out_.select(is_special(c), unless_zero, rounded));
  }

 private:
  /// mantissa * 2^exponent
  struct Number {
    Value sign;
    Value exponent;
    Value mantissa;
  };

  /// Where a normalised mantissa has its leading one: above it are a bit for a carry and one that stays clear.
  static constexpr int kTop = 125;

  Value is_special(const Value& x) {
    const Value magnitude = out_.binary("and", out_.convert("bitcast", x, kInt64), ~kSignBit);
    return out_.compare("uge", out_.binary("sub", magnitude, 1), kInfinity - 1);
  }

  Number unpack(const Value& x) {
    const Value bits = out_.convert("bitcast", x, kInt64);
    const Value magnitude = out_.binary("and", bits, ~kSignBit);
    const Value scale =
        out_.overloaded("usub.sat", {out_.binary("lshr", magnitude, kMantissaBits), out_.constant(kInt64, 1)});
    const Value mantissa = out_.binary("sub", magnitude, out_.binary("shl", scale, kMantissaBits));
    return {out_.binary("and", bits, kSignBit), out_.binary("add", scale, kLeastExponent),
            out_.convert("zext", mantissa, kWide)};
  }

  /// Shifts right, and sets the last bit if any that is shifted out was set.
  Value shift_right(const Value& mantissa, const Value& count) {
    const Value places = out_.convert("zext", out_.overloaded("umin", {count, out_.constant(kInt64, 127)}), kWide);
    const Value kept = out_.binary("lshr", mantissa, places);
    const Value inexact = out_.compare("ne", out_.binary("shl", kept, places), mantissa);
    return out_.binary("or", kept, out_.convert("zext", inexact, kWide));
  }

  Number normalize(const Number& x) {
    const Value zeros = out_.overloaded("ctlz", {out_.binary("or", x.mantissa, 1), out_.constant(kBool, 0)});
    const Value at_the_top = out_.binary("shl", x.mantissa, zeros);
    const Value moved = out_.binary("sub", out_.convert("trunc", zeros, kInt64), 127 - kTop);
    return {x.sign, out_.binary("sub", x.exponent, moved), shift_right(at_the_top, out_.constant(kInt64, 127 - kTop))};
  }

  Number add(const Number& x, const Number& y) {
    const Value exponent = out_.overloaded("smax", {x.exponent, y.exponent});
    const Value left = shift_right(x.mantissa, out_.binary("sub", exponent, x.exponent));
    const Value right = shift_right(y.mantissa, out_.binary("sub", exponent, y.exponent));
    const Value difference = out_.overloaded("abs", {out_.binary("sub", left, right), out_.constant(kBool, 0)});
    const Value sum = out_.binary("add", left, right);
    const Value sign = out_.select(out_.compare("ugt", left, right), x.sign, y.sign);
    return {sign, exponent, out_.select(out_.compare("eq", x.sign, y.sign), sum, difference)};
  }

  Value pack(const Number& x) {
    const Value of_last_bit = out_.binary("add", x.exponent, kTop - kMantissaBits);
    const Value exponent = out_.overloaded("smax", {of_last_bit, out_.constant(kInt64, kLeastExponent)});
    // Two more bits decide the rounding: the half, and whether anything is below it.
    const Value count = out_.binary("sub", out_.binary("sub", exponent, x.exponent), 2);
    const Value guarded = out_.convert("trunc", shift_right(x.mantissa, count), kInt64);
    const Value is_odd = out_.binary("and", out_.binary("lshr", guarded, 2), 1);
    const Value mantissa = out_.binary("lshr", out_.binary("add", out_.binary("add", guarded, 1), is_odd), 2);
    // The leading one, and a carry out of the rounding, add to the exponent's field.
    const Value field = out_.binary("shl", out_.binary("sub", exponent, kLeastExponent), kMantissaBits);
    const Value magnitude =
        out_.overloaded("umin", {out_.binary("add", field, mantissa), out_.constant(kInt64, kInfinity)});
    return out_.convert("bitcast", out_.binary("or", x.sign, magnitude), kDouble);
  }

  Function& out_;
};

}  // namespace

Value soft_fma(Function& out, const Value& a, const Value& b, const Value& c) {
  if (a.type.bits == 32) return fma_of_floats(out, a, b, c);
  if (out.module().is_new("soft_fma")) {
    Function helper(out.module());
    const std::array parameters{helper.parameter(kDouble, "a"), helper.parameter(kDouble, "b"),
                                helper.parameter(kDouble, "c")};
    helper.statement("ret " + DoubleFma(helper)(parameters[0], parameters[1], parameters[2]).text());
    helper.finish("internal double @soft_fma");
  }
  if (a.type.lanes == 0) return out.call(kDouble, "soft_fma", std::array{a, b, c});
  Value result = Function::poison(a.type);
  for (int lane = 0; lane < a.type.lanes; ++lane) {
    const std::array operands{out.extract(a, lane), out.extract(b, lane), out.extract(c, lane)};
    result = out.insert(result, out.call(kDouble, "soft_fma", operands), out.constant(kInt32, lane));
  }
  return result;
}

}  // namespace cubelet::codegen::llvm
