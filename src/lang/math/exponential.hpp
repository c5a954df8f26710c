// The steps of the exponential function, for the functions that are built on it.
#pragma once

#include "lang/math/floats.hpp"

namespace cubelet::lang {

/// An argument as `doublings * log(2) + rest`, with an integer that makes the rest as small as it can be.
struct Doublings {
  Scalar doublings;
  Scalar rest;
};

/// For an `x` no further out than where exp overflows and underflows.
Doublings count_doublings(const Scalar& x);
/// expm1 of such a rest.
Scalar expm1_of_rest(const Scalar& rest);
/// expm1 where 2^doublings is a normal number.
Scalar expm1_of(const Doublings& x);

/// Whether a float is an odd integer.
Bool is_odd(const Scalar& x);

}  // namespace cubelet::lang
