// Conversions in CUDA C++. A narrow float converts to and from f32 here, and the passes route the rest through that.
#include "codegen/cpp/cuda.hpp"
#include "codegen/cpp/writer.hpp"
#include "ir/types.hpp"

namespace cubelet::codegen::cpp {
namespace {

/// PTX converts 8-bit floats from this capability on, and only in pairs.
constexpr Capability kHasFloat8 = 89;

bool is_narrow_float(DType type) { return is_float(type) && size_of(type) < 4; }

MaybeExpression widen_to_f32(DType from, Capability capability) {
  if (from == DType::F16) return ptx("cvt.f32.f16", DType::F32, from, 1);
  if (from == DType::BF16) return Expression{"__uint_as_float(u32({0}) << 16)"};
  if (capability < kHasFloat8) return std::nullopt;
  return Expression{fmt::format("from_{}({{0}})", name_of(from)),
                    fmt::format(R"(__device__ inline f32 from_{0}({0} a) {{
  f32 result;
  asm("{{ .reg .b32 pair; .reg .f16 low, high; cvt.rn.f16x2.{0}x2 pair, %1; mov.b32 {{low, high}}, pair; "
      "cvt.f32.f16 %0, low; }}" : "=f"(result) : "h"(u16(a)));
  return result;
}})",
                                name_of(from))};
}

MaybeExpression narrow_from_f32(DType to, Capability capability) {
  if (to == DType::F16 || (to == DType::BF16 && capability >= 80)) {
    return ptx(fmt::format("cvt.rn.{}.f32", name_of(to)), to, DType::F32, 1);
  }
  if (capability < kHasFloat8) return std::nullopt;
  Expression pair = ptx(fmt::format("cvt.rn.satfinite.{}x2.f32", name_of(to)), DType::U16, DType::F32, 2);
  pair.pattern = fmt::format(fmt::runtime(pair.pattern), "0.0f", "{0}");
  // The instruction saturates infinities too. In e5m2 they are the codes after the largest finite ones.
  if (to == DType::E5M2) pair.pattern += " + (fabsf({0}) == __uint_as_float(0x7f800000u))";
  return pair;
}

/// The hardware saturates to 32 or 64 bits, and gives 0 for NaN only from f32 to 32 bits.
Expression float_to_integer(DType from, DType to) {
  const std::string_view source = from == DType::F32 ? "float" : "double";
  const std::string_view wide = is_signed_integer(to) ? "ll" : "ull";
  const std::string_view word = is_signed_integer(to) ? "int" : "uint";
  std::string text = fmt::format("__{}2{}_rz({{0}})", source, size_of(to) == 8 ? wide : word);
  if (size_of(to) < 4) {
    text = fmt::format("min({}, {}{})", text, ir::largest_bits(to), is_signed_integer(to) ? "" : "u");
    if (is_signed_integer(to)) text = fmt::format("max({}, -{})", text, ir::sign_bit(to));
  }
  return {from == DType::F64 || size_of(to) == 8 ? "{0} != {0} ? 0 : " + text : text};
}

}  // namespace

MaybeExpression Cuda::cast(DType from, DType to) const {
  if (is_narrow_float(from)) return to == DType::F32 ? widen_to_f32(from, capability_) : std::nullopt;
  if (is_narrow_float(to)) return from == DType::F32 ? narrow_from_f32(to, capability_) : std::nullopt;
  return float_to_integer(from, to);
}

}  // namespace cubelet::codegen::cpp
