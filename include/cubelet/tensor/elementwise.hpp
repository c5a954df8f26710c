// Arithmetic, comparison, logic and casts on each element, with the Array API's names but for `clamp`, its `clip`.
//
// Operands are broadcast and promoted to `result_type`. At least one is a tensor, and all tensors are of one device.
#pragma once

#include <cubelet/kernels/functor.hpp>
#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

/// The type that two are promoted to. Beside a float, an integer takes the float's type. Throws for u64 beside a signed
/// integer, since no integer holds both.
DType result_type(DType a, DType b);
/// A copy with each element cast, as the language's `cast` does it. A complex number becomes no real one but a bool.
Tensor astype(Tensor x, DType dtype);

/// Integers wrap. Of bools, the sum is "or" and the product "and".
Tensor add(TensorOrNumber a, TensorOrNumber b);
Tensor subtract(TensorOrNumber a, TensorOrNumber b);
Tensor multiply(TensorOrNumber a, TensorOrNumber b);
/// True division, which takes integers as f32.
Tensor divide(TensorOrNumber a, TensorOrNumber b);
/// The quotient rounded down, and what it leaves, which has the sign of `b`. An integer `b` of 0 gives 0. In a
/// kernel, this remainder is `floor_mod`.
Tensor floor_divide(TensorOrNumber a, TensorOrNumber b);
Tensor remainder(TensorOrNumber a, TensorOrNumber b);
/// The power. Of integers it is an integer, which for a negative exponent is truncated.
Tensor pow(TensorOrNumber a, TensorOrNumber b);
/// `-x`, `+x` and `x * x`.
Tensor negative(Tensor x);
Tensor positive(Tensor x);
Tensor square(Tensor x);
/// The magnitude, and `x` divided by it, or 0.
Tensor abs(Tensor x);
Tensor sign(Tensor x);

/// The larger and the smaller, or NaN if either is.
Tensor maximum(TensorOrNumber a, TensorOrNumber b);
Tensor minimum(TensorOrNumber a, TensorOrNumber b);
/// `minimum(maximum(x, low), high)`. Either bound may be left out.
Tensor clamp(Tensor x, std::optional<TensorOrNumber> low, std::optional<TensorOrNumber> high = {});
/// `a` where the bools of `condition` hold, and `b` elsewhere.
Tensor where(Tensor condition, TensorOrNumber a, TensorOrNumber b);

/// Comparisons give bools. Complex numbers have only the first two.
Tensor equal(TensorOrNumber a, TensorOrNumber b);
Tensor not_equal(TensorOrNumber a, TensorOrNumber b);
Tensor less(TensorOrNumber a, TensorOrNumber b);
Tensor less_equal(TensorOrNumber a, TensorOrNumber b);
Tensor greater(TensorOrNumber a, TensorOrNumber b);
Tensor greater_equal(TensorOrNumber a, TensorOrNumber b);

/// Logic takes whatever is not zero as true.
Tensor logical_and(TensorOrNumber a, TensorOrNumber b);
Tensor logical_or(TensorOrNumber a, TensorOrNumber b);
Tensor logical_xor(TensorOrNumber a, TensorOrNumber b);
Tensor logical_not(Tensor x);

/// On the bits of integers and bools.
Tensor bitwise_and(TensorOrNumber a, TensorOrNumber b);
Tensor bitwise_or(TensorOrNumber a, TensorOrNumber b);
Tensor bitwise_xor(TensorOrNumber a, TensorOrNumber b);
Tensor bitwise_invert(Tensor x);
/// Of integers. A count that is negative, or not below the width, shifts all the bits out.
Tensor bitwise_left_shift(TensorOrNumber a, TensorOrNumber b);
Tensor bitwise_right_shift(TensorOrNumber a, TensorOrNumber b);

/// Your function of one element of each operand, which fuses as any other. It gets each operand in its own type, a
/// number too, and returns one value. That is cast to `dtype`, which by default is the tensors' `result_type`.
Tensor elementwise(const kernels::Functor& functor, std::vector<TensorOrNumber> operands,
                   std::optional<DType> dtype = {});

}  // namespace cubelet
