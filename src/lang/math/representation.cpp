// The functions of cubelet/lang/floats.hpp. They are no operations of the IR, so they expand as a kernel is traced.
#include <cubelet/lang/floats.hpp>

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "lang/math/floats.hpp"
#include "lang/tracer.hpp"

namespace cubelet::lang {
namespace {

using detail::FloatFunction;
using Limits = std::numeric_limits<std::int32_t>;

constexpr std::array<std::string_view, 14> kNames{"isnan", "isinf",     "isfinite", "isnormal", "signbit",
                                                  "ldexp", "frexp",     "frexp",    "modf",     "ilogb",
                                                  "logb",  "nextafter", "fdim",     "lerp"};
static_assert(kNames.size() == static_cast<std::size_t>(FloatFunction::Lerp) + 1);

Bool classify_integer(FloatFunction function, const Scalar& x) {
  if (function == FloatFunction::IsNormal) return x != 0;
  return function == FloatFunction::SignBit ? x < 0 : Bool(function == FloatFunction::IsFinite);
}

// Going by the largest finite code also serves e4m3, which has no infinity.
Bool classify(FloatFunction function, const Scalar& x) {
  if (is_integer(x.dtype())) return classify_integer(function, x);
  const Scalar magnitude = magnitude_bits(x);
  const std::uint64_t largest = ir::largest_bits(x.dtype());
  const std::uint64_t last_number = x.dtype() == DType::E4M3 ? largest : largest + 1;
  switch (function) {
    case FloatFunction::IsNan: return magnitude > last_number;
    case FloatFunction::IsInf: return last_number == largest ? Bool(false) : magnitude == last_number;
    case FloatFunction::IsFinite: return magnitude <= largest;
    case FloatFunction::IsNormal: return (magnitude <= largest) & ((magnitude >> mantissa_bits(x)) != 0);
    default: return has_sign(x);
  }
}

Scalar next_after(const Scalar& from, const Scalar& to) {
  const Scalar step = select((from < to) == (from > 0), bits(from) + 1, bits(from) - 1);
  const Scalar least = (bits(to) & ir::sign_bit(to.dtype())) | 1;
  const Scalar next = bit_cast(select(from == 0, least, step), from.dtype());
  return select(is_nan(from), from, select(is_nan(to) | (from == to), to, next));
}

Scalar times_power_of_two(const Scalar& x, const Scalar& n) {
  const int beyond_range = exponent_bias(x) + mantissa_bits(x) + 2;
  const Decomposed parts = decompose(abs(x));
  const Scalar wanted = cast(clamp(n, -2 * beyond_range, 2 * beyond_range), parts.exponent.dtype());
  const Scalar magnitude = scale(parts.significand, clamp(parts.exponent + wanted, -beyond_range, beyond_range));
  return select(is_ordinary(x), flip_sign(magnitude, x), x);
}

// From ends of one sign the difference cannot overflow, and starting at the nearer end keeps both exact.
Scalar interpolate(const Scalar& a, const Scalar& b, const Scalar& t) {
  const Bool past_middle = t > 0.5;
  const Scalar from_end = mad(select(past_middle, t - 1, t), b - a, select(past_middle, b, a));
  return select(has_sign(a) == has_sign(b), from_end, mad(t, b, (1 - t) * a));
}

Scalar on_wide_floats(FloatFunction function, std::span<const Scalar> operands) {
  const Scalar& x = operands[0];
  const auto exponent = [&] { return cast(decompose(abs(x)).exponent, DType::I32); };
  switch (function) {
    case FloatFunction::Ldexp: return times_power_of_two(x, operands[1]);
    case FloatFunction::FrexpFraction:
      return select(is_ordinary(x), flip_sign(decompose(abs(x), 0.5).significand, x), x);
    case FloatFunction::FrexpExponent: return select(is_ordinary(x), exponent() + 1, 0);
    case FloatFunction::ModfFraction: return copysign(select(is_infinite(x), 0, x - trunc(x)), x);
    case FloatFunction::Ilogb:
      return select(is_ordinary(x), exponent(), select(is_infinite(x), Limits::max(), Limits::min()));
    case FloatFunction::Logb:
      return select(is_ordinary(x), cast(exponent(), x.dtype()), select(x == 0, -kInfinity, abs(x)));
    case FloatFunction::Fdim: return select(x <= operands[1], 0, x - operands[1]);
    default: return interpolate(x, operands[1], operands[2]);
  }
}

Scalar on_scalars(FloatFunction function, std::span<const Scalar> operands) {
  if (function <= FloatFunction::SignBit) return classify(function, operands[0]);
  if (function == FloatFunction::NextAfter) return next_after(operands[0], operands[1]);
  const DType type = operands[0].dtype();
  std::vector<Scalar> wide;
  wide.reserve(operands.size());
  for (const Scalar& operand : operands)
    wide.push_back(size_of(operand.dtype()) < 4 ? cast(operand, DType::F32) : operand);
  const Scalar result = on_wide_floats(function, wide);
  return is_float(result.dtype()) ? cast(result, type) : result;
}

void require_accepts(FloatFunction function, DType dtype, Location where) {
  if (function <= FloatFunction::SignBit ? is_float(dtype) || is_integer(dtype) : ir::accepts(Op::Floor, dtype)) return;
  fail_at(where, ErrorKind::InvalidKernel, "{} does not work on {}. Convert it with cast().",
          kNames[static_cast<std::size_t>(function)], name_of(dtype));
}

}  // namespace
}  // namespace cubelet::lang

namespace cubelet::detail {

Cell apply_float_function(FloatFunction function, Form form, std::initializer_list<Source> operands) {
  const Location where = operands.begin()->where;
  const lang::PinnedLocation pinned(where);
  const lang::PrecisionScope exact(ir::Precision::Exact);
  lang::Cells& cells = lang::Tracer::at(where).cells;

  const std::span all(operands);
  const std::size_t floats = function == FloatFunction::Ldexp ? 1 : all.size();
  const DType dtype = cells.unify(form, all.first(floats)).dtype;
  lang::require_accepts(function, dtype, where);
  const int width = cells.unify({dtype}, all).width;
  std::vector<lang::Parts> parts;
  parts.reserve(all.size());
  for (const Source& operand : all) {
    parts.push_back(cells.read(operand, {parts.size() < floats ? dtype : DType::I32, width}, form));
  }

  lang::Parts result{{dtype, width}, {}};
  for (int lane = 0; lane < result.lanes(); ++lane) {
    std::vector<Value<Any>> scalars;
    scalars.reserve(parts.size());
    for (const lang::Parts& operand : parts) scalars.push_back(Internals::adopt<Any>(cells.define(operand.ids[lane])));
    const lang::Parts value = cells.read(source(lang::on_scalars(function, scalars), {}));
    result.format.dtype = value.format.dtype;
    result.ids.push_back(value.ids[0]);
  }
  return cells.define(std::move(result), form);
}

}  // namespace cubelet::detail
