// Views change a tensor's window, and nothing else.
#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/views.hpp>

#include "tensor/operations/axes.hpp"

namespace cubelet {

using namespace lazy;

namespace {

void add_axis(Window& window, std::int64_t extent, std::int64_t stride) {
  window.shape.push_back(extent);
  window.strides.push_back(stride);
}

Tensor with_window(std::string_view function, Tensor& x, Window window) {
  require_valid(function, window.shape);
  return Access::make(Access::take_node(x), std::move(window));
}

/// A view with these of the tensor's axes.
Tensor with_axes(std::string_view function, Tensor& x, const std::vector<int>& axes) {
  Window window{.offset = Access::window(x).offset};
  for (const int axis : axes) add_axis(window, x.shape()[axis], x.strides()[axis]);
  return with_window(function, x, std::move(window));
}

/// The shape with its -1 replaced.
Dims completed_shape(const Dims& given, const Tensor& x) {
  Dims shape = given;
  auto* const open = std::ranges::find(shape, -1);
  if (std::ranges::count(shape, -1) > 1) refuse("reshape", "the shape {} may have only one extent of -1", show(given));
  if (open != shape.end()) *open = 1;
  require_valid("reshape", shape);
  const bool is_ambiguous = open != shape.end() && product(shape) == 0;
  if (open != shape.end() && !is_ambiguous) *open = x.size() / product(shape);
  if (is_ambiguous || product(shape) != x.size()) {
    refuse("reshape", "the {} elements of the shape {} do not make the shape {}", x.size(), show(x.shape()),
           show(given));
  }
  return shape;
}

/// Adds the axis that a slice leaves of one.
void add_sliced(Window& window, const Slice& slice, std::int64_t extent, std::int64_t stride) {
  if (slice.step == 0) refuse("slice", "a step cannot be 0");
  const bool forwards = slice.step > 0;
  const std::int64_t before = forwards ? 0 : -1;
  const auto place = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, before, extent + before) : otherwise;
  };
  const std::int64_t start = place(slice.start, forwards ? 0 : extent - 1);
  const std::int64_t distance = place(slice.stop, forwards ? extent : -1) - start;
  const bool is_empty = forwards ? distance <= 0 : distance >= 0;
  const std::int64_t count = is_empty ? 0 : (distance + (forwards ? -1 : 1)) / slice.step + 1;
  if (!is_empty) window.offset += start * stride;
  add_axis(window, count, count > 1 ? stride * slice.step : stride);
}

/// How many axes the selectors leave to an ellipsis, or to the end.
int count_unselected(std::span<const Selector> selectors, const Tensor& x) {
  int left = x.rank();
  int ellipses = 0;
  for (const Selector& selector : selectors) {
    const detail::Placeholder* placeholder = std::get_if<detail::Placeholder>(&selector);
    if (placeholder == nullptr) --left;
    if (placeholder != nullptr && *placeholder == kEllipsis) ++ellipses;
  }
  if (left < 0) refuse("slice", "{} axes are selected, and the shape is {}", x.rank() - left, show(x.shape()));
  if (ellipses > 1) refuse("slice", "there may be one ellipsis, and there are {}", ellipses);
  return left;
}

}  // namespace

Tensor reshape(Tensor x, const Dims& shape, Order order) {
  Window wanted = packed(completed_shape(shape, x), order);
  if (x.size() == 0) return with_window("reshape", x, std::move(wanted));
  if (x.is_contiguous(order)) {
    wanted.offset = Access::window(x).offset;
    return with_window("reshape", x, std::move(wanted));
  }
  if (std::optional<Window> seen = compose(wanted, packed(x.shape(), order), Access::window(x))) {
    return with_window("reshape", x, std::move(*seen));
  }
  Tensor copied = copy(std::move(x), order);
  return with_window("reshape", copied, std::move(wanted));
}

Tensor slice(Tensor x, std::span<const Selector> selectors) {
  const int unselected = count_unselected(selectors, x);
  Window window{.offset = Access::window(x).offset};
  int axis = 0;
  const auto keep_until = [&](int end) {
    for (; axis < end; ++axis) add_axis(window, x.shape()[axis], x.strides()[axis]);
  };
  for (const Selector& selector : selectors) {
    if (const detail::Placeholder* placeholder = std::get_if<detail::Placeholder>(&selector)) {
      *placeholder == kNewAxis ? add_axis(window, 1, 0) : keep_until(axis + unselected);
      continue;
    }
    const std::int64_t extent = x.shape()[axis];
    if (const std::int64_t* index = std::get_if<std::int64_t>(&selector)) {
      if (*index < -extent || *index >= extent) {
        refuse("slice", "there is no index {} along axis {} of the shape {}", *index, axis, show(x.shape()));
      }
      window.offset += (*index < 0 ? *index + extent : *index) * x.strides()[axis];
    } else {
      add_sliced(window, std::get<Slice>(selector), extent, x.strides()[axis]);
    }
    ++axis;
  }
  keep_until(x.rank());
  return with_window("slice", x, std::move(window));
}

Tensor Tensor::operator[](const Selector& selector) const& { return slice(*this, {&selector, 1}); }
Tensor Tensor::operator[](const Selector& selector) && { return slice(std::move(*this), {&selector, 1}); }
Tensor Tensor::operator[](std::initializer_list<Selector> selectors) const& { return slice(*this, selectors); }
Tensor Tensor::operator[](std::initializer_list<Selector> selectors) && { return slice(std::move(*this), selectors); }

Tensor permute_dims(Tensor x, const std::vector<int>& axes) {
  if (std::ssize(axes) != x.rank()) {
    refuse("permute_dims", "the axes {} are not one for each of the shape {}", show(axes), show(x.shape()));
  }
  return with_axes("permute_dims", x, resolve_axes("permute_dims", axes, x.shape()));
}

Tensor matrix_transpose(Tensor x) {
  if (x.rank() < 2) refuse("matrix_transpose", "it needs two axes, and the shape is {}", show(x.shape()));
  return moveaxis(std::move(x), -1, -2);
}

Tensor moveaxis(Tensor x, const Axes& source, const Axes& destination) {
  const std::vector<int> from = list_axes("moveaxis", source, x.shape());
  const std::vector<int> to = list_axes("moveaxis", destination, x.shape());
  if (from.size() != to.size()) refuse("moveaxis", "the axes {} cannot go to the places {}", show(from), show(to));
  std::vector<int> axes(x.rank(), -1);
  for (std::size_t number = 0; number < from.size(); ++number) axes[to[number]] = from[number];
  for (const int axis : other_axes(from, x.rank())) *std::ranges::find(axes, -1) = axis;
  return with_axes("moveaxis", x, axes);
}

Tensor expand_dims(Tensor x, const Axes& axes) {
  if (!axes.list()) refuse("expand_dims", "it needs the places of the new axes");
  const int rank = x.rank() + static_cast<int>(axes.list()->size());
  require_rank("expand_dims", rank);
  std::vector<Selector> selectors(rank, kAll);
  for (const int given : *axes.list()) {
    const int axis = given < 0 ? given + rank : given;
    if (axis < 0 || axis >= rank || std::holds_alternative<detail::Placeholder>(selectors[axis])) {
      refuse("expand_dims", "{} are not places for new axes in the shape {}", show(*axes.list()), show(x.shape()));
    }
    selectors[axis] = kNewAxis;
  }
  return slice(std::move(x), selectors);
}

Tensor squeeze(Tensor x, const Axes& axes) {
  std::vector<int> dropped = list_axes("squeeze", axes, x.shape());
  const auto is_longer = [&](int axis) { return x.shape()[axis] != 1; };
  if (axes.list() && std::ranges::any_of(dropped, is_longer)) {
    refuse("squeeze", "the axes {} of the shape {} must have an extent of 1", show(dropped), show(x.shape()));
  }
  std::erase_if(dropped, is_longer);
  return with_axes("squeeze", x, other_axes(dropped, x.rank()));
}

Tensor flip(Tensor x, const Axes& axes) {
  std::vector<Selector> selectors(x.rank(), kAll);
  for (const int axis : list_axes("flip", axes, x.shape())) selectors[axis] = Slice{.step = -1};
  return slice(std::move(x), selectors);
}

Tensor diagonal(Tensor x, std::int64_t offset, int row_axis, int column_axis) {
  const std::vector<int> both = resolve_axes("diagonal", std::array{row_axis, column_axis}, x.shape());
  const std::int64_t rows = x.shape()[both[0]];
  const std::int64_t columns = x.shape()[both[1]];
  const std::int64_t top = -std::clamp<std::int64_t>(offset, -rows, 0);
  const std::int64_t left = std::clamp<std::int64_t>(offset, 0, columns);
  Window window{.offset = Access::window(x).offset + top * x.strides()[both[0]] + left * x.strides()[both[1]]};
  for (const int axis : other_axes(both, x.rank())) add_axis(window, x.shape()[axis], x.strides()[axis]);
  add_axis(window, std::min(rows - top, columns - left), x.strides()[both[0]] + x.strides()[both[1]]);
  return with_window("diagonal", x, std::move(window));
}

Tensor broadcast_to(Tensor x, const Dims& shape) {
  require_broadcast("broadcast_to", "the tensor", x.shape(), shape);
  Window window = Access::window(x);
  stretch(window, shape);
  return with_window("broadcast_to", x, std::move(window));
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  require_valid("broadcast_shapes", a);
  Dims shape = a;
  broadcast_with("broadcast_shapes", shape, b);
  return shape;
}

}  // namespace cubelet
