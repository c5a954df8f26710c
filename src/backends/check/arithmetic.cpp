// Integers are widened to 64 bits, floats to double, and each result is cut or rounded back to its type. A double has
// more than twice the precision of the narrower floats, so the second rounding of + - * / and sqrt changes nothing.
#include "backends/check/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "backends/check/floats.hpp"
#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::check {
namespace {

using ir::Op;
__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

// Each of these reads and writes the words of some types.

struct Unsigned {
  using Number = std::uint64_t;
  using Product = Uint128;
  explicit Unsigned(DType type) : mask(ir::mask_of(type)), bits(ir::bits_of(type)) {}
  [[nodiscard]] static Number read(Word word) { return word; }
  [[nodiscard]] Word write(Word number) const { return number & mask; }
  [[nodiscard]] static Number lowest() { return 0; }
  [[nodiscard]] Number highest() const { return mask; }

  Word mask;
  unsigned bits;
};

struct Signed : Unsigned {
  using Number = std::int64_t;
  using Product = Int128;
  using Unsigned::Unsigned;
  [[nodiscard]] Number read(Word word) const { return static_cast<Number>(word << (64 - bits)) >> (64 - bits); }
  [[nodiscard]] Number lowest() const { return -highest() - 1; }
  [[nodiscard]] Number highest() const { return static_cast<Number>(mask >> 1); }
};

struct Single {
  explicit Single(DType /*type*/) {}
  [[nodiscard]] static double read(Word word) { return std::bit_cast<float>(static_cast<std::uint32_t>(word)); }
  [[nodiscard]] static Word write(double number) { return std::bit_cast<std::uint32_t>(static_cast<float>(number)); }
};

struct AnyFloat {
  [[nodiscard]] double read(Word word) const { return float_value(word, type); }
  [[nodiscard]] Word write(double number) const { return nearest_float(number, type); }

  DType type;
};

/// Applies a function of the numbers in one or two operands, which may also ask for their format.
template <class From, class To, class Function>
Compute lift(Function /*function*/) {
  return [](const Batch& given) {
    const Batch batch = given;  // A copy that the stores cannot alias.
    const From from{batch.from};
    const To to{batch.to};
    for (std::size_t lane = 0; lane < batch.count; ++lane) {
      const auto a = from.read(batch.a[lane]);
      if constexpr (std::is_invocable_v<Function, decltype(a)>) {
        batch.result[lane] = to.write(Function{}(a));
      } else if constexpr (std::is_invocable_v<Function, decltype(a), decltype(a)>) {
        batch.result[lane] = to.write(Function{}(a, from.read(batch.b[lane])));
      } else {
        batch.result[lane] = to.write(Function{}(a, from.read(batch.b[lane]), from));
      }
    }
  };
}

template <class Format>
Compute comparison(Op op) {
  switch (op) {
    case Op::Eq: return lift<Format, Unsigned>([](auto a, auto b) { return a == b; });
    case Op::Ne: return lift<Format, Unsigned>([](auto a, auto b) { return a != b; });
    case Op::Lt: return lift<Format, Unsigned>([](auto a, auto b) { return a < b; });
    default: return lift<Format, Unsigned>([](auto a, auto b) { return a <= b; });
  }
}

Word reversed(Word word, unsigned bits) {
  Word result = 0;
  for (unsigned bit = 0; bit < bits; ++bit) result = result << 1 | (word >> bit & 1);
  return result;
}

/// The operations that do not care about signs, or null.
Compute bit_operation(Op op) {
  const auto on = [](auto function) { return lift<Unsigned, Unsigned>(function); };
  switch (op) {
    case Op::Add: return on([](Word a, Word b) { return a + b; });
    case Op::Sub: return on([](Word a, Word b) { return a - b; });
    case Op::Mul: return on([](Word a, Word b) { return a * b; });
    case Op::Neg: return on([](Word a) { return 0 - a; });
    case Op::And: return on([](Word a, Word b) { return a & b; });
    case Op::Or: return on([](Word a, Word b) { return a | b; });
    case Op::Xor: return on([](Word a, Word b) { return a ^ b; });
    case Op::Not: return on([](Word a) { return ~a; });
    case Op::Shl: return on([](Word a, Word b, Unsigned type) { return a << (b & (type.bits - 1)); });
    case Op::Popcount: return on([](Word a) { return std::popcount(a); });
    case Op::LeadingZeros: return on([](Word a, Word, Unsigned type) { return type.bits - std::bit_width(a); });
    case Op::TrailingZeros: return on([](Word a, Word, Unsigned type) { return std::countr_zero(a | ~type.mask); });
    case Op::ReverseBits: return on([](Word a, Word, Unsigned type) { return reversed(a, type.bits); });
    default: return nullptr;
  }
}

template <class Format>
Word saturated(Int128 number, Format type) {
  return static_cast<Word>(std::clamp<Int128>(number, type.lowest(), type.highest()));
}

template <class Format>
Compute integer_operation(Op op) {
  using N = typename Format::Number;
  using Product = typename Format::Product;
  const auto on = [](auto function) { return lift<Format, Unsigned>(function); };
  switch (op) {
    case Op::Div: return on([](N a, N b) { return b == 0 ? 0 : static_cast<Word>(Product{a} / b); });
    case Op::Rem: return on([](N a, N b) { return b == 0 ? 0 : static_cast<Word>(Product{a} % b); });
    case Op::Abs: return on([](N a) { return a > 0 ? static_cast<Word>(a) : 0 - static_cast<Word>(a); });
    case Op::Min: return on([](N a, N b) { return std::min(a, b); });
    case Op::Max: return on([](N a, N b) { return std::max(a, b); });
    case Op::Shr: return on([](N a, N b, Format type) { return a >> (b & (type.bits - 1)); });
    case Op::MulHi: return on([](N a, N b, Format type) { return static_cast<Word>(Product{a} * b >> type.bits); });
    case Op::AddSat: return on([](N a, N b, Format type) { return saturated(Int128{a} + b, type); });
    case Op::SubSat: return on([](N a, N b, Format type) { return saturated(Int128{a} - b, type); });
    default: return bit_operation(op);
  }
}

double least(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

double least_number(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return least(a, b);
}

/// `a * b + c` for floats narrower than double. The product is exact, and the sum is rounded to odd, which keeps all
/// that the last rounding needs to know.
double narrow_fma(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double from_c = sum - product;
  const double error = (product - (sum - from_c)) + (c - from_c);
  if (!std::isfinite(sum) || error == 0 || std::bit_cast<Word>(sum) % 2 == 1) return sum;
  return std::nextafter(sum, error > 0 ? HUGE_VAL : -HUGE_VAL);
}

template <class Format>
void fused_multiply_add(const Batch& batch) {
  const Format format{batch.from};
  for (std::size_t lane = 0; lane < batch.count; ++lane) {
    const double a = format.read(batch.a[lane]);
    const double b = format.read(batch.b[lane]);
    const double c = format.read(batch.c[lane]);
    batch.result[lane] = format.write(batch.from == DType::F64 ? std::fma(a, b, c) : narrow_fma(a, b, c));
  }
}

/// The operations that have one right result, or null.
template <class Format>
Compute exact_float_operation(Op op) {
  const auto on = [](auto function) { return lift<Format, Format>(function); };
  const auto on_bits = [](auto function) { return lift<Unsigned, Unsigned>(function); };
  switch (op) {
    case Op::Add: return on([](double a, double b) { return a + b; });
    case Op::Sub: return on([](double a, double b) { return a - b; });
    case Op::Mul: return on([](double a, double b) { return a * b; });
    case Op::Div: return on([](double a, double b) { return a / b; });
    case Op::Rem: return on([](double a, double b) { return std::fmod(a, b); });
    case Op::Remainder: return on([](double a, double b) { return std::remainder(a, b); });
    case Op::Min: return on([](double a, double b) { return least(a, b); });
    case Op::Max: return on([](double a, double b) { return -least(-a, -b); });
    case Op::FMin: return on([](double a, double b) { return least_number(a, b); });
    case Op::FMax: return on([](double a, double b) { return -least_number(-a, -b); });
    case Op::Floor: return on([](double a) { return std::floor(a); });
    case Op::Ceil: return on([](double a) { return std::ceil(a); });
    case Op::Trunc: return on([](double a) { return std::trunc(a); });
    case Op::Round: return on([](double a) { return std::nearbyint(a); });
    case Op::Sqrt: return on([](double a) { return std::sqrt(a); });
    case Op::Fma: return fused_multiply_add<Format>;
    case Op::Neg: return on_bits([](Word a, Word, Unsigned type) { return a ^ ~(type.mask >> 1); });
    case Op::Abs: return on_bits([](Word a, Word, Unsigned type) { return a & type.mask >> 1; });
    case Op::Copysign: return on_bits([](Word a, Word b, Unsigned type) { return b ^ ((a ^ b) & type.mask >> 1); });
    default: return nullptr;
  }
}

// std::lgamma writes to a global, and devices on several threads would race for it.
double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

long double log_gamma(long double x) {
  int sign = 0;
  return ::lgammal_r(x, &sign);
}

/// The host's math library, at the precision of `Real`.
template <class Real>
Compute math_function(Op op) {
  const auto on = [](auto function) { return lift<AnyFloat, AnyFloat>(function); };
  switch (op) {
    case Op::Rsqrt: return on([](Real x) { return 1 / std::sqrt(x); });
    case Op::Cbrt: return on([](Real x) { return std::cbrt(x); });
    case Op::Exp: return on([](Real x) { return std::exp(x); });
    case Op::Exp2: return on([](Real x) { return std::exp2(x); });
    case Op::Exp10: return on([](Real x) { return std::pow(Real{10}, x); });
    case Op::Expm1: return on([](Real x) { return std::expm1(x); });
    case Op::Log: return on([](Real x) { return std::log(x); });
    case Op::Log2: return on([](Real x) { return std::log2(x); });
    case Op::Log10: return on([](Real x) { return std::log10(x); });
    case Op::Log1p: return on([](Real x) { return std::log1p(x); });
    case Op::Sin: return on([](Real x) { return std::sin(x); });
    case Op::Cos: return on([](Real x) { return std::cos(x); });
    case Op::Tan: return on([](Real x) { return std::tan(x); });
    case Op::Asin: return on([](Real x) { return std::asin(x); });
    case Op::Acos: return on([](Real x) { return std::acos(x); });
    case Op::Atan: return on([](Real x) { return std::atan(x); });
    case Op::Atan2: return on([](Real y, Real x) { return std::atan2(y, x); });
    case Op::Sinh: return on([](Real x) { return std::sinh(x); });
    case Op::Cosh: return on([](Real x) { return std::cosh(x); });
    case Op::Tanh: return on([](Real x) { return std::tanh(x); });
    case Op::Asinh: return on([](Real x) { return std::asinh(x); });
    case Op::Acosh: return on([](Real x) { return std::acosh(x); });
    case Op::Atanh: return on([](Real x) { return std::atanh(x); });
    case Op::Pow: return on([](Real x, Real y) { return std::pow(x, y); });
    case Op::Hypot: return on([](Real x, Real y) { return std::hypot(x, y); });
    case Op::Erf: return on([](Real x) { return std::erf(x); });
    case Op::Erfc: return on([](Real x) { return std::erfc(x); });
    case Op::Tgamma: return on([](Real x) { return std::tgamma(x); });
    case Op::Lgamma: return on([](Real x) { return log_gamma(x); });
    default: fail(ErrorKind::Internal, "the check device cannot compute {}", ir::info(op).name);
  }
}

template <class Format, class Real>
Compute float_operation(Op op) {
  if (ir::family_of(op) == ir::Family::Comparison) return comparison<Format>(op);
  const Compute exact = exact_float_operation<Format>(op);
  return exact != nullptr ? exact : math_function<Real>(op);
}

/// Writes floats as integers: truncated and saturated, with 0 for NaN.
template <class Format>
struct Truncated {
  explicit Truncated(DType type) : format(type) {}
  [[nodiscard]] Word write(double number) const {
    constexpr double kPastAnyInteger = 0x1p65;
    if (std::isnan(number)) return 0;
    return format.write(saturated(static_cast<Int128>(std::clamp(number, -kPastAnyInteger, kPastAnyInteger)), format));
  }

  Format format;
};

/// Writes integers as floats.
struct Rounded {
  [[nodiscard]] Word write(Int128 number) const {
    const Word magnitude = nearest_float_to_integer(static_cast<Word>(number < 0 ? -number : number), type);
    return number < 0 ? magnitude | ir::sign_bit(type) : magnitude;
  }

  DType type;
};

template <class From>
Compute cast_from(DType to) {
  const auto same = [](auto a) { return a; };
  if (to == DType::Bool) return lift<From, Unsigned>([](auto a) { return a != 0; });
  if constexpr (std::is_same_v<From, AnyFloat>) {
    if (is_float(to)) return lift<From, AnyFloat>(same);
    return is_signed_integer(to) ? lift<From, Truncated<Signed>>(same) : lift<From, Truncated<Unsigned>>(same);
  } else {
    return is_float(to) ? lift<From, Rounded>(same) : lift<From, Unsigned>(same);
  }
}

void choose(const Batch& given) {
  const Batch batch = given;
  for (std::size_t lane = 0; lane < batch.count; ++lane) {
    const Word chosen = 0 - batch.a[lane];
    batch.result[lane] = (batch.b[lane] & chosen) | (batch.c[lane] & ~chosen);
  }
}

void copy(const Batch& batch) { std::copy_n(batch.a, batch.count, batch.result); }

}  // namespace

Compute compute_for(Op op, DType from, DType to) {
  if (op == Op::Select) return choose;
  if (op == Op::Bitcast || (op == Op::Abs && is_unsigned_integer(from))) return copy;
  if (op == Op::Cast) {
    if (is_float(from)) return cast_from<AnyFloat>(to);
    return is_signed_integer(from) ? cast_from<Signed>(to) : cast_from<Unsigned>(to);
  }
  if (from == DType::F32) return float_operation<Single, double>(op);
  if (from == DType::F64) return float_operation<AnyFloat, long double>(op);
  if (is_float(from)) return float_operation<AnyFloat, double>(op);
  if (ir::family_of(op) == ir::Family::Comparison) {
    return is_signed_integer(from) ? comparison<Signed>(op) : comparison<Unsigned>(op);
  }
  return is_signed_integer(from) ? integer_operation<Signed>(op) : integer_operation<Unsigned>(op);
}

}  // namespace cubelet::check
