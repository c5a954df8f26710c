// New tensors: of one value, of a progression, from the host, and as copies.
#pragma once

#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

/// The type of indices and counts: i64, or i32 on a device that lacks it.
DType default_integer(const Device& device);

/// Elements that are undefined until written.
Tensor empty(const Device& device, const Dims& shape, DType dtype = DType::F32, Order order = Order::RowMajor);
/// One value throughout, which takes no memory unless the tensor is evaluated or written.
Tensor zeros(const Device& device, const Dims& shape, DType dtype = DType::F32, Order order = Order::RowMajor);
Tensor ones(const Device& device, const Dims& shape, DType dtype = DType::F32, Order order = Order::RowMajor);
/// With no type, it has the default of the value's kind: bool, `default_integer`, f32 or c64.
Tensor full(const Device& device, const Dims& shape, const Scalar& value, std::optional<DType> dtype = {},
            Order order = Order::RowMajor);

/// The same four with the device, the shape, the order of axes in memory and by default the type of `x`.
Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor full_like(const Tensor& x, const Scalar& value, std::optional<DType> dtype = {});

/// `start + i * step`, up to `stop`, which is left out. By default it is of integers if all three are, and else f32.
Tensor arange(const Device& device, const Scalar& start, const Scalar& stop, const Scalar& step = 1,
              std::optional<DType> dtype = {});
/// From 0 up to `stop`.
Tensor arange(const Device& device, const Scalar& stop);

/// Whether the last number of `linspace` is `stop`, or one step short of it.
enum class Endpoint : std::uint8_t { Included, Excluded };
/// `count` evenly spaced numbers of a real or complex float type, by default f32 or c64.
Tensor linspace(const Device& device, const Scalar& start, const Scalar& stop, std::int64_t count,
                std::optional<DType> dtype = {}, Endpoint endpoint = Endpoint::Included);

/// Ones on a diagonal, which is above the main one if `diagonal` is positive, and zeros elsewhere.
Tensor eye(const Device& device, std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t diagonal = 0,
           DType dtype = DType::F32);

namespace detail {
Tensor over_packed(const Buffer<Any>& buffer, const std::optional<Dims>& shape, Order order);
}

/// A copy of a vector, array or span of the host, by default with one axis. It does not wait for the device, and
/// `elements` may be changed as soon as it returns.
template <class Elements>
Tensor asarray(const Device& device, const Elements& elements, const std::optional<Dims>& shape = {},
               Order order = Order::RowMajor) {
  return detail::over_packed(device.upload(elements), shape, order);
}
/// The same for numbers in braces: `asarray(device, {1.0F, 2.0F})`.
template <class T>
Tensor asarray(const Device& device, std::initializer_list<T> elements, const std::optional<Dims>& shape = {},
               Order order = Order::RowMajor) {
  return asarray(device, std::span(elements), shape, order);
}
/// The same from pinned memory, with no staging. Leave `elements` as they are until the stream has got past the copy.
template <class T>
Tensor asarray_async(const Device& device, const HostBuffer<T>& elements, const std::optional<Dims>& shape = {},
                     Order order = Order::RowMajor) {
  const Buffer<T> buffer = device.empty<T>(elements.size());
  buffer.upload_async(elements);
  return detail::over_packed(buffer, shape, order);
}

/// A tensor with elements of its own, packed in that order.
Tensor copy(Tensor x, Order order = Order::RowMajor);
/// `x` itself if it is packed in that order, and otherwise such a copy.
Tensor to_contiguous(Tensor x, Order order = Order::RowMajor);
/// `x` itself if it is on `device`, and otherwise a copy there.
Tensor to_device(Tensor x, const Device& device);

/// Gives the elements of `target`, which may be any view, those of `source`, broadcast and cast. The two may overlap.
/// Tensors that were made of `target` before, and are no views of it, keep their values.
void copy_into(TensorOrNumber source, const Tensor& target);

}  // namespace cubelet
