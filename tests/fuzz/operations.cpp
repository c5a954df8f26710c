// The operations, each wrapped where it must be so that its result is certain.
#include "operations.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::fuzz {
namespace {

template <class T>
Value<T> tamed(const Value<T>& x) {
  return clamp(trunc(x * 2) * 0.5, -7, 7);
}

/// The same number, in a way that keeps a product from contracting with a later sum.
template <class T>
Value<T> opaque(const Value<T>& x, const Operands<T>& operands) {
  const DType bits = ir::as_unsigned(x.dtype());
  return bit_cast(bit_cast(x, bits) ^ Value<T>(cast(operands.scalars.zero, bits)), x.dtype());
}

/// A float whose bits are certain.
template <class T>
Value<T> definite(const Value<T>& x, Floats floats) {
  return floats == Floats::Tame ? select(x == 0, 1, x) : select(x != x, 1, x);
}

template <class T>
Value<T> flushed(const Value<T>& x) {
  const DType dtype = x.dtype();
  if (is_complex(dtype)) return make_complex(flushed(real(x)), flushed(imag(x)));
  if (least_kept(dtype) == 0) return x;
  const Value<T> bits = bit_cast(x, ir::as_unsigned(dtype));
  const Value<T> sign = bits & ir::sign_bit(dtype);
  return bit_cast(select((bits ^ sign) < least_kept(dtype), sign, bits), dtype);
}

/// Whether the plane has this unit.
Bool present(const U32& unit) { return plane_pos() * plane_dim() + unit % plane_dim() < cube_dim(); }

U32 u32(const Value<Any>& x) { return cast<std::uint32_t>(x); }

template <class Function>
constexpr Tracers on_scalars(Function /*function*/) {
  return {[](const Operands<Any>& x) { return Value<Any>(Function{}(x)); }, nullptr};
}

template <class Function>
constexpr Tracers on_lanes(Function function) {
  return {on_scalars(function).first, [](const Operands<Vector<Any>>& x) { return Value<Vector<Any>>(Function{}(x)); }};
}

// A row would otherwise be mostly the punctuation of a lambda.
#define LANES(expression) on_lanes([](const auto& x) { return expression; })
#define SCALAR(expression) on_scalars([]([[maybe_unused]] const Operands<Any>& x) { return expression; })

using enum Needs;
using enum Uniformity;
constexpr Types kU32 = types(DType::U32);
constexpr Types kIndices = types(DType::U32, DType::U64);
constexpr Types kParts = types(DType::F32, DType::F64);
constexpr Types kBits = kBool | kIntegers;
constexpr Types kNumbers = kIntegers | kFloats;
constexpr Types kAllFloats = kFloats | kBytesOfFloat;

constexpr Operation kOperations[] = {
    {"unit_pos()", kU32, "", SCALAR(unit_pos()), Nothing, 0, Varying},
    {"unit_pos_y()", kU32, "", SCALAR(unit_pos_y()), Nothing, 0, Varying},
    {"absolute_pos()", kIndices, "", SCALAR(cast(absolute_pos(), x.result)), Nothing, 0, Varying},
    {"absolute_pos_x()", kIndices, "", SCALAR(cast(absolute_pos_x(), x.result)), Nothing, 0, Varying},
    {"cube_pos()", kIndices, "", SCALAR(cast(cube_pos(), x.result)), Nothing, 0, Cube},
    {"cube_pos_z()", kIndices, "", SCALAR(cast(cube_pos_z(), x.result)), Nothing, 0, Cube},
    {"cube_count()", kIndices, "", SCALAR(cast(cube_count(), x.result))},
    {"plane_dim()", kU32, "", SCALAR(plane_dim()), Planes},
    {"plane_pos()", kU32, "", SCALAR(plane_pos()), Planes, 0, Plane},
    {"unit_pos_in_plane()", kU32, "", SCALAR(unit_pos_in_plane()), Planes, 0, Varying},
    {"natural", kU32, "", SCALAR(x.scalars.natural)},
    {"whole", types(DType::I16), "", SCALAR(x.scalars.whole)},
    {"({0} / divisor)", kU32, "t", SCALAR(cast(u32(x[0]) / x.scalars.divisor, x.result))},
    {"({0} % divisor)", kU32, "t", SCALAR(cast(u32(x[0]) % x.scalars.divisor, x.result))},

    {"({0} + {1})", kIntegers, "tt", LANES(x[0] + x[1])},
    {"({0} - {1})", kIntegers, "tt", LANES(x[0] - x[1])},
    {"({0} * {1})", kIntegers, "tt", LANES(x[0] * x[1])},
    {"({0} / {1})", kIntegers, "tt", LANES(x[0] / x[1])},
    {"({0} % {1})", kIntegers, "tt", LANES(x[0] % x[1])},
    {"({0} << {1})", kIntegers, "tt", LANES(x[0] << x[1])},
    {"({0} >> {1})", kIntegers, "tt", LANES(x[0] >> x[1])},
    {"({0} & {1})", kBits, "tt", LANES(x[0] & x[1])},
    {"({0} | {1})", kBits, "tt", LANES(x[0] | x[1])},
    {"({0} ^ {1})", kBits, "tt", LANES(x[0] ^ x[1])},
    {"~{0}", kBits, "t", LANES(~x[0])},
    {"(-{0})", kNumbers | kComplex, "t", LANES(-x[0])},
    {"abs({0})", kNumbers, "t", LANES(abs(x[0]))},
    {"min({0}, {1})", kNumbers, "tt", LANES(min(x[0], x[1]))},
    {"max({0}, {1})", kNumbers, "tt", LANES(max(x[0], x[1]))},
    {"floor_div({0}, {1})", kSigned, "tt", LANES(floor_div(x[0], x[1]))},
    {"floor_mod({0}, {1})", kSigned, "tt", LANES(floor_mod(x[0], x[1]))},
    {"mul_hi({0}, {1})", kIntegers, "tt", LANES(mul_hi(x[0], x[1]))},
    {"saturating_add({0}, {1})", kIntegers, "tt", LANES(saturating_add(x[0], x[1]))},
    {"saturating_sub({0}, {1})", kIntegers, "tt", LANES(saturating_sub(x[0], x[1]))},
    {"popcount({0})", kIntegers, "t", LANES(popcount(x[0]))},
    {"leading_zeros({0})", kIntegers, "t", LANES(leading_zeros(x[0]))},
    {"trailing_zeros({0})", kIntegers, "t", LANES(trailing_zeros(x[0]))},
    {"reverse_bits({0})", kIntegers, "t", LANES(reverse_bits(x[0]))},

    {"({0} == {1})", kBool, "oo", LANES(x[0] == x[1]), Nothing, kNumbers | kBool},
    {"({0} != {1})", kBool, "oo", LANES(x[0] != x[1]), Nothing, kNumbers | kBool},
    {"({0} < {1})", kBool, "oo", LANES(x[0] < x[1]), Nothing, kNumbers},
    {"({0} <= {1})", kBool, "oo", LANES(x[0] <= x[1]), Nothing, kNumbers},
    {"({0} > {1})", kBool, "oo", LANES(x[0] > x[1]), Nothing, kNumbers},
    {"({0} >= {1})", kBool, "oo", LANES(x[0] >= x[1]), Nothing, kNumbers},
    {"select({0}, {1}, {2})", kEveryType, "btt", LANES(select(x[0], x[1], x[2]))},

    {"cast({0}, {type})", kBits, "o", LANES(cast(x[0], x.result)), Nothing, kBits},
    {"cast({0}, {type})", kBits | kAllFloats, "o", LANES(cast(x[0], x.result)), Nothing, kAllFloats},
    {"cast({0}, {type})", kAllFloats, "o", LANES(cast(x[0], x.result)), Wild, kBits},
    {"cast({0}, {type})", kComplex, "o", LANES(cast(x[0], x.result)), Nothing, kComplex | kParts},
    {"cast({0} % 8, {type})", kAllFloats, "o", LANES(cast(x[0] % 8, x.result)), Tame, kIntegers},
    {"bit_cast({0}, {type})", kIntegers, "z", LANES(bit_cast(x[0], x.result)), Nothing, kIntegers},
    {"bit_cast({0}, {type})", kAllFloats, "z", LANES(bit_cast(x[0], x.result)), Wild, kIntegers},
    {"bit_cast(definite({0}), {type})", kIntegers & ~types(DType::I8, DType::U8), "z",
     LANES(bit_cast(definite(x[0], x.floats), x.result)), Nothing, kFloats},

    {"floor({0})", kFloats, "t", LANES(floor(x[0]))},
    {"ceil({0})", kFloats, "t", LANES(ceil(x[0]))},
    {"trunc({0})", kFloats, "t", LANES(trunc(x[0]))},
    {"round({0})", kFloats, "t", LANES(round(x[0]))},
    {"(fmin({0}, {1}) + 0)", kFloats, "tt", LANES(fmin(x[0], x[1]) + 0)},
    {"(fmax({0}, {1}) + 0)", kFloats, "tt", LANES(fmax(x[0], x[1]) + 0)},
    {"copysign({0}, definite({1}))", kFloats, "tt", LANES(copysign(x[0], definite(x[1], x.floats)))},
    {"tame({0} + {1})", kFloats, "tt", LANES(tamed(x[0] + x[1])), Tame},
    {"tame({0} - {1})", kFloats, "tt", LANES(tamed(x[0] - x[1])), Tame},
    {"tame({0} * {1})", kFloats, "tt", LANES(tamed(x[0] * x[1])), Tame},
    {"tame({0} * {1} - {2})", kFloats, "ttt", LANES(tamed(x[0] * x[1] - x[2])), Tame},
    {"tame(fma({0}, {1}, {2}))", kFloats, "ttt", LANES(tamed(fma(x[0], x[1], x[2]))), Tame},
    {"tame(imag({0} * {1}))", kParts, "cc", LANES(tamed(imag(x[0] * x[1]))), Tame},
    {"({0} + {1})", kFloats | kComplex, "tt", LANES(x[0] + x[1]), Wild},
    {"({0} - {1})", kFloats | kComplex, "tt", LANES(x[0] - x[1]), Wild},
    {"opaque({0} * {1})", kFloats, "tt", LANES(opaque(x[0] * x[1], x)), Wild},
    {"fma({0}, {1}, {2})", kFloats & ~types(DType::F64), "ttt", LANES(fma(x[0], x[1], x[2])), Wild},
    {"fma({0}, {1}, {2})", types(DType::F64), "ttt", LANES(fma(x[0], x[1], x[2])), Subnormals},
    {"fmod({0}, {1})", kFloats, "tt", SCALAR(fmod(x[0], x[1])), Wild},
    {"({0} / {1})", kFloats, "tt", LANES(x[0] / x[1]), Wild},
    {"sqrt({0})", kFloats, "t", LANES(sqrt(x[0])), Wild},

    {"make_complex({0}, {1})", kComplex, "rr", LANES(make_complex(x[0], x[1]))},
    {"conj({0})", kComplex, "t", LANES(conj(x[0]))},
    {"real({0})", kParts, "c", LANES(real(x[0]))},

    {"plane_sum({0})", kIntegers, "t", LANES(plane_sum(x[0])), Planes, 0, Plane},
    {"plane_product({0} | 1)", kIntegers, "t", SCALAR(plane_product(x[0] | 1)), Planes, 0, Plane},
    {"plane_min({0})", kNumbers, "t", SCALAR(plane_min(x[0])), Planes, 0, Plane},
    {"plane_max({0})", kNumbers, "t", SCALAR(plane_max(x[0])), Planes, 0, Plane},
    {"tame(plane_sum({0}))", kParts, "t", SCALAR(tamed(plane_sum(x[0]))), TamePlanes, 0, Plane},
    {"plane_all({0})", kBool, "t", SCALAR(plane_all(x[0])), Planes, 0, Plane},
    {"plane_any({0})", kBool, "t", SCALAR(plane_any(x[0])), Planes, 0, Plane},
    {"plane_ballot({0}).word(0)", kU32, "b", SCALAR(plane_ballot(cast<bool>(x[0])).word(0)), Planes, 0, Plane},
    {"plane_ballot({0}).count_before({1})", kU32, "bu", SCALAR(plane_ballot(cast<bool>(x[0])).count_before(u32(x[1]))),
     Planes, 0, Varying},
    {"plane_inclusive_sum({0})", kIntegers, "t", SCALAR(plane_inclusive_sum(x[0])), Planes, 0, Varying},
    {"plane_exclusive_sum({0})", kIntegers, "t", SCALAR(plane_exclusive_sum(x[0])), Planes, 0, Varying},
    {"plane_inclusive_product({0})", kIntegers, "t", SCALAR(plane_inclusive_product(x[0])), Planes, 0, Varying},
    {"plane_exclusive_product({0})", kIntegers, "t", SCALAR(plane_exclusive_product(x[0])), Planes, 0, Varying},
    {"tame(plane_exclusive_sum({0}))", kParts, "t", SCALAR(tamed(plane_exclusive_sum(x[0]))), TamePlanes, 0, Varying},
    {"plane_broadcast({0}, present({1}) ? {1} : 0)", kEveryType, "tp",
     SCALAR(plane_broadcast(x[0], select(present(u32(x[1])), u32(x[1]), 0))), Planes, 0, Plane},
    {"(present({1}) ? plane_shuffle({0}, {1}) : {0})", kEveryType, "tu",
     SCALAR(select(present(u32(x[1])), plane_shuffle(x[0], u32(x[1])), x[0])), Planes, 0, Varying},
    {"(present ? plane_shuffle_xor({0}, {1}) : {0})", kEveryType, "tu",
     SCALAR(select(present(u32(x[1]) ^ unit_pos_in_plane()), plane_shuffle_xor(x[0], u32(x[1])), x[0])), Planes, 0,
     Varying},
    {"plane_shuffle_up({0}, {1})", kNumbers, "tu", SCALAR(plane_shuffle_up(x[0], u32(x[1]))), Planes, 0, Varying},
    {"plane_shuffle_down({0}, {1})", kNumbers, "tu", SCALAR(plane_shuffle_down(x[0], u32(x[1]))), Planes, 0, Varying},
};

#undef LANES
#undef SCALAR

}  // namespace

std::span<const Operation> operations() { return kOperations; }

std::uint64_t row_of(std::string_view text) {
  const auto* row = std::find_if(std::begin(kOperations), std::end(kOperations),
                                 [&](const Operation& operation) { return operation.text == text; });
  if (row == std::end(kOperations)) fail(ErrorKind::Internal, "there is no operation '{}'", text);
  return row - std::begin(kOperations);
}

Value<Any> tame(const Value<Any>& x) { return tamed(x); }

std::uint64_t least_kept(DType dtype) {
  // A device may flush a result that would have rounded up to the least normal float, so that binade goes too.
  const bool may_flush = dtype == DType::BF16 || dtype == DType::F32 || dtype == DType::F64;
  return may_flush ? std::uint64_t{2} << ir::format_of(dtype).mantissa_bits : 0;
}

Value<Any> flush(const Value<Any>& x) { return flushed(x); }
Value<Vector<Any>> flush(const Value<Vector<Any>>& x) { return flushed(x); }

U32 digest(const Value<Any>& x, Floats floats) {
  const DType dtype = x.dtype();
  if (is_complex(dtype)) return digest(real(x), floats) * 3 + digest(imag(x), floats);
  if (is_float(dtype) && size_of(dtype) == 1) return digest(cast(x, DType::F32), floats);
  if (is_float(dtype)) return digest(bit_cast(definite(x, floats), ir::as_unsigned(dtype)), floats);
  return size_of(dtype) == 8 ? u32(x) + 3 * u32(x >> 32) : u32(x);
}

}  // namespace cubelet::fuzz
