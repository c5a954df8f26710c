// Tensor: an array on a device, whose operations are put off until their values are needed.
#pragma once

#include <cubelet/kernels/array.hpp>
#include <cubelet/runtime/device.hpp>
#include <cubelet/tensor/dims.hpp>
#include <cubelet/tensor/selection.hpp>

#include <memory>
#include <optional>

namespace cubelet {

class TensorOrNumber;

namespace lazy {

struct Access;
struct Node;

/// Where the elements of an array lie among others.
struct Window {
  Dims shape;
  Dims strides;
  std::int64_t offset = 0;

  bool operator==(const Window&) const = default;
};

}  // namespace lazy

/// A cheap handle to an array of up to `kMaxRank` axes, which any thread may use. Copies and views share the elements,
/// as in NumPy. Functions take tensors by value, and so can tell a temporary, which is never stored.
class Tensor {
 public:
  /// No tensor. It can only be assigned to.
  Tensor() = default;
  /// Over the elements of an array or a buffer, with no copy. It keeps them alive.
  explicit Tensor(const kernels::Array& array);

  /// Assignment changes the handle. To change the elements, use `copy_into`.
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;

  /// The type of its elements, and the device that has them.
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Device& device() const;
  /// The extent of each axis, and the distance in elements between neighbours along it.
  [[nodiscard]] const Dims& shape() const { return window_.shape; }
  [[nodiscard]] const Dims& strides() const { return window_.strides; }
  /// The extent of one axis. A negative `axis` counts from the end, as in every function of tensors.
  [[nodiscard]] std::int64_t shape(int axis) const;
  /// The number of axes, and of elements.
  [[nodiscard]] int rank() const { return static_cast<int>(window_.shape.size()); }
  [[nodiscard]] std::int64_t size() const;
  /// Whether its elements are packed in that order.
  [[nodiscard]] bool is_contiguous(Order order = Order::RowMajor) const;

  /// A view, as NumPy's basic indexing gives: `x[1]`, `x[{kAll, Slice{2, 8, 3}, kNewAxis}]`.
  Tensor operator[](const Selector& selector) const&;
  Tensor operator[](const Selector& selector) &&;
  Tensor operator[](std::initializer_list<Selector> selectors) const&;
  Tensor operator[](std::initializer_list<Selector> selectors) &&;

  /// Computes it, and gives its memory, which may be read and written and outlives the tensor. Lazy tensors that read
  /// it are computed first, so ask again before each write.
  [[nodiscard]] kernels::Array array() const;

  /// Waits for its elements, and copies them to the host in row-major order. `T` is its type.
  template <class T>
  [[nodiscard]] std::vector<T> download() const {
    return packed("download", kDTypeOf<T>).template as<T>().download();
  }
  /// The same as bytes, for any type. `target` has room for exactly the elements.
  void download_bytes(std::span<std::byte> target) const;
  /// Queues that copy, with no wait. `target` has the elements once the event is done.
  template <class T>
  Event download_async(const HostBuffer<T>& target) const {
    return packed("download_async", kDTypeOf<T>).template as<T>().download_async(target);
  }
  /// Waits for its one element, and gives it cast to `T`.
  template <class T>
  [[nodiscard]] T item() const {
    return only_element(kDTypeOf<T>).template as<T>().download()[0];
  }

  /// The operators are the functions of elementwise.hpp. So `/` is true division, and `%` has the divisor's sign.
  friend Tensor operator+(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator-(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator*(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator/(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator%(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator&(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator|(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator^(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator<<(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator>>(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator==(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator!=(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator<(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator<=(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator>(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator>=(TensorOrNumber a, TensorOrNumber b);
  friend Tensor operator+(Tensor x);
  friend Tensor operator-(Tensor x);
  friend Tensor operator~(Tensor x);
  friend Tensor operator!(Tensor x);

  /// These change the elements, as `copy_into` does. They throw if the result has another type or shape.
  const Tensor& operator+=(TensorOrNumber other) const;
  const Tensor& operator-=(TensorOrNumber other) const;
  const Tensor& operator*=(TensorOrNumber other) const;
  const Tensor& operator/=(TensorOrNumber other) const;
  const Tensor& operator%=(TensorOrNumber other) const;
  const Tensor& operator&=(TensorOrNumber other) const;
  const Tensor& operator|=(TensorOrNumber other) const;
  const Tensor& operator^=(TensorOrNumber other) const;
  const Tensor& operator<<=(TensorOrNumber other) const;
  const Tensor& operator>>=(TensorOrNumber other) const;

 private:
  friend lazy::Access;
  // With these a tensor is a launch argument: for `In` and `Out`, and for `Strided`.
  friend std::shared_ptr<const Buffer<Any>> packed_memory(const Tensor& x, detail::Intent intent);
  friend std::shared_ptr<const StridedBuffer<Any>> strided_memory(const Tensor& x, detail::Intent intent);

  [[nodiscard]] Buffer<Any> packed(std::string_view function, DType wanted) const;
  [[nodiscard]] Buffer<Any> only_element(DType wanted) const;

  std::shared_ptr<lazy::Node> node_;
  lazy::Window window_;
};

/// An operand of an elementwise function. A number takes the type of the tensors beside it, unless it is of a higher
/// kind, and is a launch argument. A `GraphScalar` follows its changes in a captured graph.
class TensorOrNumber {
 public:
  TensorOrNumber(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <class T>
    requires(!std::is_enum_v<T> && detail::HostNumber<T>)
  TensorOrNumber(const T& number) : number_(number) {}
  template <class T>
  TensorOrNumber(const GraphScalar<T>& number) : number_(number) {}
  TensorOrNumber(const Scalar& number) : number_(number) {}

 private:
  friend lazy::Access;

  Tensor tensor_;
  std::optional<Scalar> number_;
};

}  // namespace cubelet
