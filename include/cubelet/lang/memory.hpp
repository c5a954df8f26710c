// Arrays in a kernel: buffer parameters, and the memory of a cube and of a unit.
//
// Each class is a handle, like `std::span`: a copy names the same elements. Out of bounds, a read gives 0 and a write
// does nothing.
#pragma once

#include <cubelet/lang/control.hpp>
#include <cubelet/lang/detail/structs.hpp>

#include <cstddef>
#include <cstdint>

namespace cubelet {
namespace detail {

using Subscript = AnyInteger;

/// What the C++ type of an element tells the tracer.
struct ElementLayout {
  Form form;
  std::uint32_t struct_bytes = 0;  // 0 for a number.
  std::uint32_t struct_alignment = 0;
};

template <class T>
constexpr ElementLayout layout_of() {
  if constexpr (kIsStruct<T>) {
    return {{}, sizeof(T), alignof(T)};
  } else {
    return {kFormOf<T>};
  }
}

enum class Storage : std::uint8_t { Shared, Local, UninitializedLocal };

Array declare(Storage storage, ElementLayout layout, std::int64_t count, Format format, Location where);
Array slice(Array array, const Source& begin, const Source& count);
Array as_lanes(Array array, Location where);
Array as_vectors(Array array, int width, Location where);
Cell count_of(Array array, Location where);
Format format_of(Array array);
Place locate(Array array, const Source& index);

}  // namespace detail

/// An array that the kernel only reads. `T` is a number, `Any`, a `Vector` of either, or a struct over `Host`.
template <class T>
class In {
  static_assert(!detail::Traced<T> && !detail::kIsIndex<detail::LaneOf<T>>,
                "an array holds plain numbers such as float or std::uint32_t, not Values such as F32 or Index");
  static_assert(detail::kIsElement<T> || detail::kIsStruct<T> || detail::Traced<T>,
                "an array holds numbers, Any, Vector<T>, or a struct template given Host, such as Particle<Host>");

 public:
  /// A snapshot of an element. Any integer is an index.
  typename detail::Proxy<T, detail::ReadOnlyElement>::Type operator[](detail::Subscript index) const {
    return element<detail::ReadOnlyElement>(index);
  }

  /// The number of elements. Vectors are counted whole, so the last one may be partly out of bounds.
  [[nodiscard]] Index size(Location where = Location::here()) const {
    return detail::Internals::adopt<detail::IndexElement>(detail::count_of(array_, where));
  }

  /// The `count` elements from `begin` on, or as many of them as there are. It has bounds of its own.
  [[nodiscard]] In slice(detail::Subscript begin, detail::Subscript count) const {
    return In(detail::slice(array_, begin, count));
  }

  /// The same numbers one by one, whatever vectors they are in.
  [[nodiscard]] auto lanes(Location where = Location::here()) const {
    return detail::Internals::make<In<detail::LaneOf<T>>>(detail::as_lanes(array_, where));
  }
  /// The same numbers as vectors of `width` lanes, of which only whole ones are in bounds. A slice's cannot be widened.
  /// A buffer's accesses are as wide as those of the width that the launch gave it, at most.
  [[nodiscard]] auto vectors(int width, Location where = Location::here()) const {
    return detail::Internals::make<In<Vector<detail::LaneOf<T>>>>(detail::as_vectors(array_, width, where));
  }

  /// The type of each lane.
  [[nodiscard]] DType dtype() const { return format().dtype; }
  /// The lanes in an element: 1 for a scalar.
  [[nodiscard]] int width() const { return format().width; }
  /// Both, as `Shared` and `Local` take them.
  [[nodiscard]] Format format() const { return detail::format_of(array_); }

 protected:
  explicit In(detail::Array array) : array_(array) {}

  template <template <class> class Field>
  [[nodiscard]] auto element(const detail::Source& index) const {
    return detail::Internals::make<typename detail::Proxy<T, Field>::Type>(detail::locate(array_, index));
  }

 private:
  friend detail::Internals;
  detail::Array array_;
};

/// An array that the kernel reads and writes.
template <class T>
class Out : public In<T> {
 public:
  /// An element: `y[i] = v` stores, and `auto old = y[i]` keeps a snapshot that is no longer tied to the array.
  typename detail::Proxy<T, detail::Element>::Type operator[](detail::Subscript index) const {
    return this->template element<detail::Element>(index);
  }

  /// The `count` elements from `begin` on, or as many of them as there are. It has bounds of its own.
  [[nodiscard]] Out slice(detail::Subscript begin, detail::Subscript count) const {
    return Out(detail::slice(detail::Internals::array(*this), begin, count));
  }

  /// These two are as those of `In`.
  [[nodiscard]] auto lanes(Location where = Location::here()) const {
    return detail::Internals::make<Out<detail::LaneOf<T>>>(detail::Internals::array(In<T>::lanes(where)));
  }
  [[nodiscard]] auto vectors(int width, Location where = Location::here()) const {
    return detail::Internals::make<Out<Vector<detail::LaneOf<T>>>>(
        detail::Internals::array(In<T>::vectors(width, where)));
  }

 protected:
  explicit Out(detail::Array array) : In<T>(array) {}

 private:
  friend detail::Internals;
};

/// An array that the units of a cube share. It is undefined until written.
template <class T>
class Shared : public Out<T> {
 public:
  /// `format` gives the type behind `Any` and the width of a `Vector`, if the kernel's buffers do not agree on them.
  explicit Shared(std::int64_t count, Format format = {}, Location where = Location::here())
      : Out<T>(detail::declare(detail::Storage::Shared, detail::layout_of<T>(), count, format, where)) {}
};

/// Asks that a `Local` or a `RegisterTile` not be filled with zeros.
struct Uninitialized {};
inline constexpr Uninitialized kUninitialized;

/// An array of each unit's own. It is zero each time its declaration is reached.
template <class T>
class Local : public Out<T> {
 public:
  /// `format` is as for `Shared`.
  explicit Local(std::int64_t count, Format format = {}, Location where = Location::here())
      : Out<T>(detail::declare(detail::Storage::Local, detail::layout_of<T>(), count, format, where)) {}
  /// Undefined until written.
  Local(std::int64_t count, Uninitialized /*tag*/, Format format = {}, Location where = Location::here())
      : Out<T>(detail::declare(detail::Storage::UninitializedLocal, detail::layout_of<T>(), count, format, where)) {}
};

}  // namespace cubelet
