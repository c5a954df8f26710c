// The expansions, by the file that has them. Floats are f32 or f64 unless a comment says otherwise.
#pragma once

#include <optional>
#include <span>

#include "lang/math/floats.hpp"

namespace cubelet::lang {

// integers.cpp: MulHi to ReverseBits, on any width. Operations of one operand ignore `b`.
Scalar soft_integer(Op op, const Scalar& a, const Scalar& b);

// conversions.cpp: any cast from or to a float.
Scalar soft_cast(const Scalar& x, DType to);

// rounding.cpp. The first is for floats of any width.
Scalar soft_copysign(const Scalar& magnitude, const Scalar& sign);
Scalar soft_round(const Scalar& x);
Scalar soft_floor(const Scalar& x);
Scalar soft_ceil(const Scalar& x);
Scalar soft_trunc(const Scalar& x);
Scalar soft_min(const Scalar& a, const Scalar& b);
Scalar soft_max(const Scalar& a, const Scalar& b);
Scalar soft_fmin(const Scalar& a, const Scalar& b);
Scalar soft_fmax(const Scalar& a, const Scalar& b);

// division.cpp
Scalar soft_divide(const Scalar& a, const Scalar& b);
/// For f32: the quotient, unless it is a rare one.
Scalar usual_quotient(const Scalar& a, const Scalar& b);
Bool is_rare_quotient(const Scalar& a, const Scalar& b);
Scalar soft_fmod(const Scalar& a, const Scalar& b);
Scalar soft_remainder(const Scalar& a, const Scalar& b);

// roots.cpp
Scalar soft_sqrt(const Scalar& x);
Scalar soft_rsqrt(const Scalar& x);
Scalar soft_cbrt(const Scalar& x);
Scalar soft_hypot(const Scalar& a, const Scalar& b);

// exponential.cpp
Scalar soft_exp(const Scalar& x);
Scalar soft_exp2(const Scalar& x);
Scalar soft_exp10(const Scalar& x);
Scalar soft_expm1(const Scalar& x);
Scalar soft_pow(const Scalar& x, const Scalar& y);

// logarithm.cpp
Scalar soft_log(const Scalar& x);
Scalar soft_log2(const Scalar& x);
Scalar soft_log10(const Scalar& x);
Scalar soft_log1p(const Scalar& x);

// trigonometric.cpp
Scalar soft_sin(const Scalar& x);
Scalar soft_cos(const Scalar& x);
Scalar soft_tan(const Scalar& x);
/// These two give what the ones above do, unless the angle is huge.
Scalar usual_sin(const Scalar& x);
Scalar usual_cos(const Scalar& x);
Bool is_huge_angle(const Scalar& x);

// inverse_trigonometric.cpp
Scalar soft_asin(const Scalar& x);
Scalar soft_acos(const Scalar& x);
Scalar soft_atan(const Scalar& x);
Scalar soft_atan2(const Scalar& y, const Scalar& x);

// hyperbolic.cpp
Scalar soft_sinh(const Scalar& x);
Scalar soft_cosh(const Scalar& x);
Scalar soft_tanh(const Scalar& x);
Scalar soft_asinh(const Scalar& x);
Scalar soft_acosh(const Scalar& x);
Scalar soft_atanh(const Scalar& x);

// error_function.cpp
Scalar soft_erf(const Scalar& x);
Scalar soft_erfc(const Scalar& x);

// gamma.cpp
Scalar soft_tgamma(const Scalar& x);
Scalar soft_lgamma(const Scalar& x);

// fast.cpp: the cheaper form of `op` under fast math, if it has one.
std::optional<Scalar> approximate(Op op, const Scalar& a, const Scalar& b);

}  // namespace cubelet::lang
