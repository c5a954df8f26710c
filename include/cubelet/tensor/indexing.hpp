// Reading and writing at indices that are themselves in a tensor, of any integer type.
//
// A negative index counts from the end. One that is out of range makes the next `synchronize` or download throw,
// and leaves the result undefined.
#pragma once

#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

/// Whole slices: the axes of `indices` take the place of `axis`. With axis 0 it looks up embeddings.
Tensor take(Tensor x, Tensor indices, int axis = 0);
/// Single elements: `y[i, j, k] = x[i, indices[i, j, k], k]`, for axis 1 of three. The other axes are broadcast.
Tensor take_along_axis(Tensor x, Tensor indices, int axis = -1);

/// A copy of `x` with `y[i, indices[i, j, k], k] = values[i, j, k]`, for axis 1 of three. `indices` has as many axes as
/// `x`, and an extent of 1 along the others writes whole slices. Of values with one place, any one is kept.
Tensor scatter(Tensor x, Tensor indices, TensorOrNumber values, int axis);
/// The same, but each value is added. Floats are added in any order.
Tensor scatter_add(Tensor x, Tensor indices, TensorOrNumber values, int axis);
/// These two change the elements of `target`, which may be any view, in a time that follows the number of values.
void scatter_into(TensorOrNumber values, Tensor indices, const Tensor& target, int axis);
void scatter_add_into(TensorOrNumber values, Tensor indices, const Tensor& target, int axis);

/// A copy of the box of `shape` at `starts`, which has an integer for each axis. As in StableHLO, each is clamped so
/// that the box is within `x`.
Tensor dynamic_slice(Tensor x, const Tensor& starts, const Dims& shape);
/// A copy of `x` with `update` in such a box.
Tensor dynamic_update_slice(Tensor x, Tensor update, const Tensor& starts);

}  // namespace cubelet
