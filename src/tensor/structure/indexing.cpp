// Gathers and scatters, as calls of the kernel library. What computes their indices is fused into them.
#include <cubelet/kernels/elementwise.hpp>
#include <cubelet/kernels/indexing.hpp>
#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/elementwise.hpp>
#include <cubelet/tensor/indexing.hpp>
#include <cubelet/tensor/views.hpp>

#include <limits>

#include "tensor/graph/types.hpp"
#include "tensor/operations/axes.hpp"

namespace cubelet {

using namespace lazy;

namespace {

constexpr int kLog = 1;             // The binding through which an index out of range is reported.
constexpr int kScatterScratch = 4;  // With it, those for sums and for the winners among rivals.

void require_indices(std::string_view name, const Tensor& indices) {
  require_type(name, "the tensor of indices", indices.dtype(), is_integer(indices.dtype()), "an integer type");
}

void require_same_rank(std::string_view name, const Tensor& x, const Tensor& indices) {
  if (indices.rank() == x.rank()) return;
  refuse(name, "the indices need as many axes as the shape {}, and have the shape {}", show(x.shape()),
         show(indices.shape()));
}

/// `indexed` is the shape of what is read or written.
void require_places(std::string_view name, const Tensor& x, int axis, const Dims& indexed) {
  if (x.shape()[axis] != 0 || product(indexed) == 0) return;
  refuse(name, "every index is out of range, since its axis has no elements");
}

/// `axis` counts those of `x`.
Tensor gathered(std::string_view name, Tensor x, Tensor indices, int axis, const Dims& shape) {
  require_indices(name, indices);
  require_valid(name, shape);
  require_places(name, x, axis, shape);
  Call::Result result{packed(shape), x.dtype()};
  const auto run = [axis](Call::Inputs in, Call::Outputs out) { kernels::gather(in[0], in[1], out[0], axis); };
  return defer({name,
                operands_of(Operand(std::move(x), Reads::Repeatedly), Operand(std::move(indices), Reads::Repeatedly)),
                {std::move(result)},
                run,
                kLog});
}

enum class Combine : std::uint8_t { Replace, Add };

/// The checked arguments of a scatter.
struct Scattering {
  Scattering(std::string_view name, const Tensor& x, Tensor given_indices, TensorOrNumber given_values, int given_axis,
             Combine combine)
      : indices(std::move(given_indices)), axis(resolve_axis(name, given_axis, x.shape())) {
    require_indices(name, indices);
    require_same_rank(name, x, indices);
    require_type(name, "the tensor", x.dtype(), combine == Combine::Replace || x.dtype() != DType::Bool,
                 "a type of numbers");
    if (const std::optional<Scalar>& number = Access::number(given_values)) {
      values = full(x.device(), {}, *number_as(name, *number, x.dtype(), x.device()).number, x.dtype());
    } else {
      require_castable(name, Access::tensor(given_values).dtype(), x.dtype());
      values = converted(std::move(Access::tensor(given_values)), x.dtype());
    }
    require_same_device(name, x.device(), indices.device());
    require_same_device(name, x.device(), values.device());
    Dims shape = x.shape();
    shape[axis] = indices.shape()[axis];
    require_broadcast(name, "the tensor of indices", indices.shape(), shape);
    require_broadcast(name, "the tensor of values", values.shape(), shape);
    require_places(name, x, axis, shape);
    values = broadcast_to(std::move(values), shape);
  }

  Tensor indices;
  Tensor values;
  int axis;
};

void run_scatter(Combine combine, const kernels::Input& values, const kernels::Input& indices, const kernels::Array& y,
                 int axis) {
  if (combine == Combine::Add) return kernels::scatter_add(values, indices, y, axis);
  kernels::scatter(values, indices, y, axis);
}

Tensor scattered(std::string_view name, Tensor x, Tensor indices, TensorOrNumber values, int axis, Combine combine) {
  Scattering checked(name, x, std::move(indices), std::move(values), axis, combine);
  Call::Result result{packed_like(Access::window(x)), x.dtype(), Writes::Array};
  const auto run = [combine, along = checked.axis](Call::Inputs in, Call::Outputs out) {
    kernels::copy(in[0], out[0]);
    run_scatter(combine, in[1], in[2], array_of(out[0]), along);
  };
  return defer({name,
                operands_of(Operand(std::move(x)), Operand(std::move(checked.values)),
                            Operand(std::move(checked.indices), Reads::Repeatedly)),
                {std::move(result)},
                run,
                kScatterScratch});
}

void scatter_in_place(std::string_view name, const Tensor& target, Tensor indices, TensorOrNumber values, int axis,
                      Combine combine) {
  const Scattering checked(name, target, std::move(indices), std::move(values), axis, combine);
  if (distinct_elements(Access::window(target)) < target.size()) {
    refuse(name, "the target, of the shape {} with strides {}, has several elements in one place", show(target.shape()),
           show(target.strides()));
  }
  const kernels::Array from = *strided_memory(checked.values, detail::Intent::Read);
  const kernels::Array at = *strided_memory(checked.indices, detail::Intent::Read);
  run_scatter(combine, from, at, *strided_memory(target, detail::Intent::Write), checked.axis);
}

/// The least and the greatest place of a window that has elements.
std::pair<std::int64_t, std::int64_t> ends_of(const Window& window) {
  std::pair ends(window.offset, window.offset);
  for (std::size_t axis = 0; axis < window.shape.size(); ++axis) {
    (window.strides[axis] < 0 ? ends.first : ends.second) += (window.shape[axis] - 1) * window.strides[axis];
  }
  return ends;
}

void require_box(std::string_view name, const Tensor& x, const Tensor& starts, const Dims& box) {
  require_type(name, "the tensor of starts", starts.dtype(), is_integer(starts.dtype()), "an integer type");
  require_same_device(name, x.device(), starts.device());
  kernels::detail::require_shape(name, "the tensor of starts", starts.shape(), Dims{x.rank()});
  require_valid(name, box);
  if (!std::ranges::equal(box, x.shape(), std::less_equal())) {
    refuse(name, "a box of {} does not fit the shape {}", show(box), show(x.shape()));
  }
}

/// The place in `window` of each element of a box at `starts`.
Tensor places_in_box(const Window& window, const Tensor& starts, const Dims& box) {
  const DType integer = ends_of(window).second < std::numeric_limits<std::int32_t>::max() ? DType::I32 : DType::I64;
  // The box is first put where its places are least, so that none of them is below 0.
  Window least{box, window.strides, 0};
  least.offset = -ends_of(least).first;
  Tensor first = full(starts.device(), {}, window.offset - least.offset, integer);
  for (int axis = 0; axis < std::ssize(box); ++axis) {
    const std::int64_t room = window.shape[axis] - box[axis];
    if (room == 0 || window.strides[axis] == 0) continue;
    Tensor start = starts[axis];
    if (size_of(start.dtype()) < size_of(integer)) start = astype(std::move(start), integer);
    first = std::move(first) + astype(clamp(std::move(start), 0, room), integer) * window.strides[axis];
  }
  return map(identity("places"), integer, operands_of(Operand(least)), starts.device(), packed(box)) + std::move(first);
}

}  // namespace

Tensor take(Tensor x, Tensor indices, int axis) {
  axis = resolve_axis("take", axis, x.shape());
  if (indices.rank() == 0) return squeeze(take(std::move(x), expand_dims(std::move(indices)), axis), axis);
  const int last = axis + indices.rank() - 1;
  const int rank = x.rank() + indices.rank() - 1;
  require_rank("take", rank);
  x = expand_dims(std::move(x), axes_from(axis, last));
  indices = expand_dims(std::move(indices), other_axes(axes_from(axis, last + 1), rank));
  Dims shape = x.shape();
  for (int place = axis; place <= last; ++place) shape[place] = indices.shape()[place];
  return gathered("take", std::move(x), std::move(indices), last, shape);
}

Tensor take_along_axis(Tensor x, Tensor indices, int axis) {
  constexpr std::string_view kName = "take_along_axis";
  axis = resolve_axis(kName, axis, x.shape());
  require_same_rank(kName, x, indices);
  Dims shape = x.shape();
  shape[axis] = indices.shape()[axis];
  broadcast_with(kName, shape, indices.shape());
  return gathered(kName, std::move(x), std::move(indices), axis, shape);
}

Tensor scatter(Tensor x, Tensor indices, TensorOrNumber values, int axis) {
  return scattered("scatter", std::move(x), std::move(indices), std::move(values), axis, Combine::Replace);
}

Tensor scatter_add(Tensor x, Tensor indices, TensorOrNumber values, int axis) {
  return scattered("scatter_add", std::move(x), std::move(indices), std::move(values), axis, Combine::Add);
}

void scatter_into(TensorOrNumber values, Tensor indices, const Tensor& target, int axis) {
  scatter_in_place("scatter_into", target, std::move(indices), std::move(values), axis, Combine::Replace);
}

void scatter_add_into(TensorOrNumber values, Tensor indices, const Tensor& target, int axis) {
  scatter_in_place("scatter_add_into", target, std::move(indices), std::move(values), axis, Combine::Add);
}

// One gather from the memory that `x` spans, so that the time follows the box at any rank.
Tensor dynamic_slice(Tensor x, const Tensor& starts, const Dims& shape) {
  constexpr std::string_view kName = "dynamic_slice";
  require_box(kName, x, starts, shape);
  if (product(shape) == 0) return zeros(x.device(), shape, x.dtype());
  if (shape == x.shape()) return copy(std::move(x));
  Window window = Access::window(x);
  const auto [first, last] = ends_of(window);
  window.offset -= first;
  Access::window(x) = {{last - first + 1}, {1}, first};
  return gathered(kName, std::move(x), places_in_box(window, starts, shape), 0, shape);
}

Tensor dynamic_update_slice(Tensor x, Tensor update, const Tensor& starts) {
  constexpr std::string_view kName = "dynamic_update_slice";
  require_box(kName, x, starts, update.shape());
  if (update.size() == 0) return copy(std::move(x));
  const Dims shape = x.shape();
  Tensor places = reshape(places_in_box(packed(shape), starts, update.shape()), {-1});
  return reshape(scattered(kName, reshape(std::move(x), {-1}), std::move(places), reshape(std::move(update), {-1}), 0,
                           Combine::Replace),
                 shape);
}

}  // namespace cubelet
