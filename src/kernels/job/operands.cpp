// Makes and checks arrays, positions, inputs and outputs.
#include <cubelet/kernels/operands.hpp>

#include <algorithm>
#include <cstdlib>

#include "kernels/job/checks.hpp"
#include "kernels/job/numbers.hpp"

namespace cubelet::kernels {
namespace {

using detail::refuse;
using detail::show;

constexpr long double kMostElements = 0x1p62L;

/// Throws unless a `StridedBuffer` could have this shape.
Shape checked_shape(std::string_view function, Shape shape) {
  if (shape.size() > kMaxRank) {
    detail::fail(ErrorKind::LimitExceeded, function, "a shape has at most {} axes, and this has {}", kMaxRank,
                 shape.size());
  }
  long double size = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) refuse(function, "the shape {} has a negative extent", show(shape));
    size *= std::max<std::int64_t>(extent, 1);
  }
  if (size > kMostElements) {
    detail::fail(ErrorKind::LimitExceeded, function, "the shape {} has more than 2^62 elements", show(shape));
  }
  return shape;
}

void require_numbers(std::string_view function, DType dtype) {
  if (dtype == DType::None) refuse(function, "an array has no element type: it holds structs, or was made by default");
}

Shape broadcast_shape(const std::vector<Operand>& operands) {
  Shape shape;
  for (const Operand& operand : operands) {
    const detail::Extents own = operand.shape();
    Shape joined = shape;
    if (own.size() > joined.size()) joined.insert(joined.begin(), own.size() - joined.size(), 1);
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
      std::int64_t& extent = joined[joined.size() - own.size() + axis];
      if (extent == 1) extent = own[axis];
      if (own[axis] != 1 && own[axis] != extent) {
        refuse("Input", "the shapes {} and {} do not broadcast", show(shape), show(own));
      }
    }
    shape = std::move(joined);
  }
  return checked_shape("Input", std::move(shape));
}

/// Finds a stride of 0, two equal strides, and more elements than there is room for.
void require_distinct_elements(const Array& array) {
  if (array.size() == 0) return;
  std::int64_t room = 1;
  bool repeats = false;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] == 1) continue;
    const std::int64_t stride = std::abs(array.strides()[axis]);
    room += (array.shape()[axis] - 1) * stride;
    repeats |= stride == 0;
    for (int other = 0; other < axis; ++other) {
      repeats |= array.shape()[other] > 1 && std::abs(array.strides()[other]) == stride;
    }
  }
  if (repeats || array.size() > room) {
    refuse("Output", "the shape {} with strides {} has several elements in one place, so it cannot be written",
           show(array.shape()), show(array.strides()));
  }
}

}  // namespace

void detail::fail_arity(std::size_t given) {
  refuse("Functor", "it is given {} value(s), and does not take that many. An output's functor gets the result first.",
         given);
}

bool Functor::operator==(const Functor& other) const {
  if (!body_ || !other.body_) return body_ == other.body_;
  return body_->type() == other.body_->type() && body_->equals(*other.body_);
}

Array Array::permuted(const std::vector<int>& axes) const {
  if (std::ssize(axes) != rank()) {
    refuse("permute", "the axes {} are not one for each of the shape {}", show(axes), show(shape()));
  }
  Shape extents;
  std::vector<std::int64_t> steps;
  for (const int axis : detail::resolve_axes("permute", axes, shape())) {
    extents.push_back(shape()[axis]);
    steps.push_back(strides()[axis]);
  }
  return {buffer(), extents, steps, offset()};
}

Positions::Positions(Shape shape, DType dtype)
    : Positions(shape, detail::row_major_strides(checked_shape("Positions", shape)), 0, dtype) {}

Positions::Positions(Shape shape, std::vector<std::int64_t> steps, std::int64_t first, DType dtype)
    : shape_(checked_shape("Positions", std::move(shape))), steps_(std::move(steps)), first_(first), dtype_(dtype) {
  if (!is_integer(dtype)) refuse("Positions", "they are integers, and cannot be of {}", name_of(dtype));
  if (steps_.size() != shape_.size()) {
    refuse("Positions", "the shape {} needs {} steps, and has {}", show(shape_), shape_.size(), show(steps_));
  }
  if (detail::product(shape_) == 0) return;
  long double least = first;
  long double greatest = first;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    (steps_[axis] < 0 ? least : greatest) += static_cast<long double>(shape_[axis] - 1) * steps_[axis];
  }
  const std::size_t bits = std::min<std::size_t>(8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0), 62);
  if (least < 0 || greatest >= static_cast<long double>(std::uint64_t{1} << bits)) {
    refuse("Positions", "they run from {:.0f} to {:.0f}, and those of {} must be from 0 to 2^{} - 1", least, greatest,
           name_of(dtype), bits);
  }
}

std::span<const std::int64_t> Operand::shape() const {
  if (array() != nullptr) return array()->shape();
  return positions() != nullptr ? positions()->shape() : detail::Extents();
}

DType Operand::dtype() const {
  return std::visit([](const auto& what) { return what.dtype(); }, what_);
}

Input::Input(Functor functor, std::vector<Operand> operands, std::optional<DType> dtype)
    : functor_(std::move(functor)), operands_(std::move(operands)), shape_(broadcast_shape(operands_)) {
  if (operands_.empty()) refuse("Input", "it needs at least one operand");
  if (!functor_ && operands_.size() > 1) refuse("Input", "its {} operands need a functor", operands_.size());
  for (const Operand& operand : operands_) require_numbers("Input", operand.dtype());
  dtype_ = dtype.value_or(operands_.front().dtype());
  if (dtype_ == DType::None) refuse("Input", "its type cannot be none");
}

Output::Output(std::vector<Array> arrays, Functor functor, std::vector<Operand> operands)
    : arrays_(std::move(arrays)), functor_(std::move(functor)), operands_(std::move(operands)) {
  if (arrays_.empty()) refuse("Output", "it needs at least one array");
  for (const Array& array : arrays_) {
    require_numbers("Output", array.dtype());
    detail::require_shape("Output", "a further array", array.shape(), shape());
    require_distinct_elements(array);
  }
  for (const Operand& operand : operands_) {
    require_numbers("Output", operand.dtype());
    detail::require_broadcast("Output", "an operand", operand.shape(), shape());
  }
}

}  // namespace cubelet::kernels
