// Views, and tensors that are put together from others or picked out of them.
#include "bind.hpp"
#include "tensor/run/embedding.hpp"

namespace cubelet::python {
namespace {

Tensor reshaped(const Tensor& x, const Dims& shape, std::optional<bool> copies) {
  Tensor result = reshape(copies == true ? copy(x) : x, shape);
  if (copies == false && !lazy::share_elements(result, x)) {
    throw nb::value_error("reshape: no strides describe that shape, so it needs a copy");
  }
  return result;
}

Tensor joined(std::vector<Tensor> tensors, std::optional<int> axis) {
  if (!axis) std::ranges::transform(tensors, tensors.begin(), flat);
  return concat(std::move(tensors), axis.value_or(0));
}

nb::typed<nb::tuple, Tensor, nb::ellipsis> unstacked(const Tensor& x, int axis) {
  return nb::tuple(nb::cast(unstack(x, axis)));
}

Tensor repeated(const Tensor& x, std::int64_t repeats, std::optional<int> axis) {
  return repeat(axis ? x : flat(x), repeats, axis.value_or(0));
}

Tensor rolled(const Tensor& x, const Dims& shifts, const Axes& axes) {
  if (axes.list()) return roll(x, shifts, axes);
  if (shifts.size() != 1) throw nb::value_error("roll: several shifts need as many axes");
  return roll(x, shifts[0]);
}

Tensor padded(const Tensor& x, const std::vector<Dims>& widths, const Scalar& value) {
  std::vector<Padding> paddings;
  for (const Dims& width : widths) {
    if (width.size() != 2 && width.size() != 3) {
      throw nb::value_error("pad: each axis takes (before, after) or (before, after, interior)");
    }
    paddings.push_back({width[0], width[1], width.size() == 3 ? width[2] : 0});
  }
  return pad(x, paddings, value);
}

Tensor padded_alike(const Tensor& x, const Dims& width, const Scalar& value) {
  return padded(x, std::vector(x.rank(), width.size() == 1 ? Dims{width[0], width[0]} : width), value);
}

Tensor taken(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  return take(x, indices, axis_or_only("take", x, axis));
}

void bind_views(nb::module_& module) {
  define(module, "reshape", reshaped, "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
         "The same elements in another shape, of which one extent may be -1. It is a view where it can be.");
  define(module, "permute_dims", permute_dims, "x"_a, "axes"_a, "A view whose axis n was axes[n].");
  define(module, "matrix_transpose", matrix_transpose, "x"_a, "A view with the last two axes swapped.");
  define(module, "moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a, "A view with some axes in new places.");
  define(module, "expand_dims", expand_dims, "x"_a, "axis"_a = 0, "A view with more axes of extent 1.");
  define(module, "squeeze", squeeze, "x"_a, "axis"_a = nb::none(), "A view without some axes of extent 1.");
  define(module, "flip", flip, "x"_a, nb::kw_only(), "axis"_a = nb::none(), "A view with some axes turned around.");
  define(module, "broadcast_to", broadcast_to, "x"_a, "shape"_a, "A view that repeats the elements.");
  define(
      module, "diagonal", [](const Tensor& x, std::int64_t offset) { return diagonal(x, offset); }, "x"_a,
      nb::kw_only(), "offset"_a = 0, "A view along a diagonal of the last two axes.");
  module.def("unstack", unstacked, "x"_a, nb::kw_only(), "axis"_a = 0, "A view for each index along an axis.");
  module.def("_broadcast_shapes", broadcast_shapes);
}

void bind_indexing(nb::module_& module) {
  define(module, "take", taken, "x"_a, "indices"_a, nb::kw_only(), "axis"_a = nb::none(),
         "Whole slices along an axis.");
  define(module, "take_along_axis", take_along_axis, "x"_a, "indices"_a, nb::kw_only(), "axis"_a = -1,
         "Single elements along an axis.");
  define(module, "scatter", scatter, "x"_a, "indices"_a, "values"_a, nb::kw_only(), "axis"_a,
         "A copy with values where take_along_axis would read.");
  define(module, "scatter_add", scatter_add, "x"_a, "indices"_a, "values"_a, nb::kw_only(), "axis"_a,
         "A copy with values added where take_along_axis would read.");
  define(module, "dynamic_slice", dynamic_slice, "x"_a, "starts"_a, "shape"_a,
         "A copy of the box at starts, which are clamped so that it fits.");
  define(module, "dynamic_update_slice", dynamic_update_slice, "x"_a, "update"_a, "starts"_a,
         "A copy with update in the box at starts.");
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  bind_views(module);
  bind_indexing(module);
  define(module, "concat", joined, "arrays"_a, nb::kw_only(), "axis"_a.none() = 0,
         "Joins tensors along an axis or, with None, all their elements.");
  define(module, "stack", stack, "arrays"_a, nb::kw_only(), "axis"_a = 0, "Joins tensors along a new axis.");
  define(module, "tile", tile, "x"_a, "repetitions"_a, "Repeats the whole along each axis.");
  define(module, "repeat", repeated, "x"_a, "repeats"_a, nb::kw_only(), "axis"_a = nb::none(), "Repeats each element.");
  define(module, "roll", rolled, "x"_a, "shift"_a, nb::kw_only(), "axis"_a = nb::none(),
         "Moves elements on. Those that leave come in at the start.");
  define(module, "pad", padded_alike, "x"_a, "pad_width"_a, nb::kw_only(), "constant_values"_a = 0,
         "Surrounds the elements along all axes, by one width or by (before, after).");
  define(module, "pad", padded, "x"_a, "pad_width"_a, nb::kw_only(), "constant_values"_a = 0,
         "Surrounds and spaces the elements, by (before, after) or (before, after, interior) for each axis.");
  define(module, "kron", kron, "x1"_a, "x2"_a, "The Kronecker product.");
  define(module, "tril", tril, "x"_a, nb::kw_only(), "k"_a = 0, "A copy with zeros above diagonal k.");
  define(module, "triu", triu, "x"_a, nb::kw_only(), "k"_a = 0, "A copy with zeros below diagonal k.");
  define(module, "embed_diagonal", embed_diagonal, "x"_a, nb::kw_only(), "k"_a = 0,
         "Replaces the last axis by a square of zeros that has it on diagonal k.");
}

}  // namespace cubelet::python
