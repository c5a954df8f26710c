// Numbers with about twice the precision, as the sum of two floats. An exponential turns the absolute error of its
// argument into a relative one, so pow, erfc and the gamma functions work theirs out in these.
#pragma once

#include "lang/math/floats.hpp"

namespace cubelet::lang {

/// `high + low`, where `low` is at most a few ULP of `high`.
struct Pair {
  Scalar high;
  Scalar low;
};

/// The first two parts of a constant, in the type of `like`.
Pair pair_of(const Constants& constant, const Scalar& like);
Pair choose(const Bool& condition, const Pair& a, const Pair& b);

Pair exact_sum(const Scalar& a, const Scalar& b);
/// The same in half the steps, if `large` is 0 or has at least the exponent of `small`.
Pair ordered_sum(const Scalar& large, const Scalar& small);
Pair exact_product(const Scalar& a, const Scalar& b);

Pair negate(const Pair& a);
Pair add(const Pair& a, const Pair& b);
Pair multiply(const Pair& a, const Scalar& b);
Pair multiply(const Pair& a, const Pair& b);

/// The logarithm of a positive finite number, with some 11 more bits than its type has. It is in logarithm.cpp.
Pair log_as_pair(const Scalar& x);
/// The exponential. `low` may be anything where `high` alone overflows or underflows. It is in exponential.cpp.
Scalar exp_of_pair(const Pair& x);

}  // namespace cubelet::lang
