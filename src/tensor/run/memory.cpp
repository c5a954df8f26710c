// The ways between tensors and memory: buffers, launches, the host and other devices.
#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/elementwise.hpp>

#include "tensor/run/embedding.hpp"
#include "tensor/run/evaluate.hpp"
#include "tensor/run/policy.hpp"

namespace cubelet {
namespace {

using lazy::Access;
using lazy::refuse;
using lazy::show;

void prepare(const Tensor& x, detail::Intent intent) {
  lazy::Node& node = *Access::node(x);
  intent == detail::Intent::Write ? lazy::prepare_to_write(node) : lazy::evaluate_node(node);
  lazy::require_elements(node);
  lazy::hand_out(node, intent);
}

/// The memory of a contiguous tensor.
Buffer<Any> elements_of(const Tensor& x, detail::Intent intent = detail::Intent::Read) {
  prepare(x, intent);
  return Access::node(x)->buffer.slice(x.size() == 0 ? 0 : Access::window(x).offset, x.size());
}

kernels::Array array_of(const Tensor& x, detail::Intent intent) {
  prepare(x, intent);
  return {Access::node(x)->buffer, x.shape(), x.strides(), Access::window(x).offset};
}

void mark_exposed(const Tensor& x) {
  const std::lock_guard lock(lazy::graph_mutex());
  lazy::expose(Access::node(x));
}

}  // namespace

Tensor::Tensor(const kernels::Array& array) {
  if (array.dtype() == DType::None) refuse("Tensor", "the buffer holds structs, or was made by default");
  lazy::require_valid("Tensor", array.shape());
  *this = lazy::stored(array.buffer(), {array.shape(), array.strides(), array.offset()});
  mark_exposed(*this);
}

Tensor detail::over_packed(const Buffer<Any>& buffer, const std::optional<Dims>& shape, Order order) {
  const auto count = static_cast<std::int64_t>(buffer.size());
  const Dims extents = shape.value_or(Dims{count});
  lazy::require_valid("asarray", extents);
  if (buffer.dtype() == DType::None) lazy::refuse("asarray", "a tensor holds numbers, and these are structs");
  if (lazy::product(extents) != count) {
    lazy::refuse("asarray", "the shape {} has {} elements, and {} are given", show(extents), lazy::product(extents),
                 count);
  }
  return lazy::stored(buffer, lazy::packed(extents, order));
}

void lazy::mark_volatile(const Tensor& x) {
  const std::lock_guard lock(graph_mutex());
  Access::node(x)->is_volatile = true;
}

bool lazy::share_elements(const Tensor& a, const Tensor& b) { return Access::node(a) == Access::node(b); }

kernels::Array Tensor::array() const {
  kernels::Array memory = array_of(*this, detail::Intent::Write);
  mark_exposed(*this);
  return memory;
}

std::shared_ptr<const Buffer<Any>> packed_memory(const Tensor& x, detail::Intent intent) {
  if (intent == detail::Intent::Write && !x.is_contiguous()) {
    refuse("launch",
           "an Out takes a tensor that is packed in row-major order, and this has the shape {} with strides "
           "{}. Make the parameter Strided.",
           show(x.shape()), show(x.strides()));
  }
  return std::make_shared<const Buffer<Any>>(elements_of(to_contiguous(x), intent));
}

std::shared_ptr<const StridedBuffer<Any>> strided_memory(const Tensor& x, detail::Intent intent) {
  return std::make_shared<const kernels::Array>(array_of(x, intent));
}

Buffer<Any> Tensor::packed(std::string_view function, DType wanted) const {
  if (wanted != dtype()) {
    refuse(function, "the tensor is of {}, and {} is asked for. Convert it with astype().", name_of(dtype()),
           name_of(wanted));
  }
  return elements_of(to_contiguous(*this));
}

void Tensor::download_bytes(std::span<std::byte> target) const {
  packed("download_bytes", dtype()).download_bytes(target);
}

Buffer<Any> Tensor::only_element(DType wanted) const {
  if (size() != 1) refuse("item", "it needs one element, and the shape {} has {}", show(shape()), size());
  return wanted == dtype() ? elements_of(*this) : elements_of(astype(*this, wanted));
}

Tensor to_device(Tensor x, const Device& device) {
  if (x.device() == device) return x;
  const Order order = !x.is_contiguous() && x.is_contiguous(Order::ColumnMajor) ? Order::ColumnMajor : Order::RowMajor;
  const Tensor source = to_contiguous(std::move(x), order);
  Tensor target = empty(device, source.shape(), source.dtype(), order);
  device.copy(elements_of(source), elements_of(target));
  return target;
}

}  // namespace cubelet
