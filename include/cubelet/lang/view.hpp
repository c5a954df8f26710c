// Arrays with coordinates: a view of any array through a layout, and the strided tensor parameter.
#pragma once

#include <cubelet/lang/layout.hpp>

namespace cubelet {

/// An `In`, `Out`, `Shared` or `Local` seen through a layout. Like them it is a handle, and an element is out of bounds
/// if any coordinate is.
template <class Memory>
class View {
  using Element = decltype(std::declval<const Memory&>()[0]);

 public:
  /// `layout` turns coordinates into an index of `memory`.
  View(Memory memory, Layout layout) : memory_(memory), layout_(std::move(layout)) {}
  /// As a `Shared` is an `Out` and an `Out` an `In`, so are their views.
  template <std::derived_from<Memory> Other>
  View(const View<Other>& other) : View(other.memory(), other.layout()) {}

  /// The element at these coordinates, which are integers of any type.
  template <detail::Numeric... Rest>
  Element operator()(detail::Subscript first, const Rest&... rest) const {
    return (*this)(
        Coordinates{detail::to_coordinate(first), detail::to_coordinate(detail::Subscript(rest, first.where))...},
        first.where);
  }
  /// The same, for code that serves every rank.
  Element operator()(const Coordinates& at = {}, Location where = Location::here()) const {
    return detail::Internals::make<Element>(detail::locate(detail::Internals::array(memory_), layout_, at, where));
  }
  /// Element `index`, counting in row-major order of the shape.
  Element operator[](detail::Subscript index) const {
    return detail::Internals::make<Element>(detail::locate_flat(detail::Internals::array(memory_), layout_, index));
  }

  /// The array underneath.
  [[nodiscard]] const Memory& memory() const { return memory_; }
  /// How coordinates reach it.
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// These three are the layout's.
  [[nodiscard]] int rank() const { return layout_.rank(); }
  [[nodiscard]] Index shape(int axis, Location where = Location::here()) const { return layout_.shape(axis, where); }
  [[nodiscard]] Index size(Location where = Location::here()) const { return layout_.size(where); }

 private:
  Memory memory_;
  Layout layout_;
};

namespace detail {

/// How a launch passed a StridedBuffer's geometry.
struct StridedScalars {
  std::uint32_t first = 0;  // The offset, then a Divisor and a stride for each axis.
  int rank = 0;
  bool contiguous = false;  // Whether the last stride is known to be 1.
};

Layout strided_parameter(StridedScalars scalars);
Offset stride_of(StridedScalars scalars, int axis, Location where);
/// The array less a last vector that is not whole, which spares each access the test for it.
Array whole_vectors(Array array);

}  // namespace detail

/// A kernel parameter, `Strided<In<T>>` or `Strided<Out<T>>`, that takes a `StridedBuffer<T>`. Its rank is compiled in;
/// its shape and strides are passed at each launch, and a flat index is taken apart with no division.
template <class Memory>
class Strided : public View<Memory> {
 public:
  /// The distance in `memory()` between neighbours along an axis.
  [[nodiscard]] Offset stride(int axis, Location where = Location::here()) const {
    return detail::stride_of(scalars_, axis, where);
  }

 private:
  friend detail::Internals;
  Strided(const Memory& memory, detail::StridedScalars scalars)
      : View<Memory>(detail::Internals::make<Memory>(detail::whole_vectors(detail::Internals::array(memory))),
                     detail::strided_parameter(scalars)),
        scalars_(scalars) {}

  detail::StridedScalars scalars_;
};

}  // namespace cubelet
