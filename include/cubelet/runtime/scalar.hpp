// A host number whose type is known only at run time.
#pragma once

#include <cubelet/runtime/detail/call.hpp>
#include <cubelet/runtime/graph.hpp>

namespace cubelet {

/// A number of any element type, as `Buffer<Any>` is a buffer of any. It is a launch argument wherever a number is, and
/// gives a `Value<Any>` its own type.
class Scalar {
 public:
  /// It keeps the type of `value`.
  template <detail::HostNumber T>
  Scalar(const T& value) : number_(detail::Number::of(value)) {}
  /// It follows the `GraphScalar` as that changes.
  template <class T>
  Scalar(const GraphScalar<T>& changing) : number_(detail::Number::of(T{})), source_(changing.state_) {}

  /// The type of the number that it was made of.
  [[nodiscard]] DType dtype() const { return number_.dtype; }

 private:
  friend detail::Number number_of(const Scalar& scalar) {
    return scalar.source_ ? detail::value_of(*scalar.source_) : scalar.number_;
  }
  friend detail::ScalarState* source_of(const Scalar& scalar) { return scalar.source_.get(); }

  detail::Number number_;
  std::shared_ptr<detail::ScalarState> source_;
};

}  // namespace cubelet
