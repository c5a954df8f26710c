// What `memory[i]` returns when the elements are structs: the user's own struct, with an element proxy for each field.
#pragma once

#include <cubelet/lang/detail/fields.hpp>
#include <cubelet/lang/detail/proxy.hpp>

#include <cstddef>

namespace cubelet::detail {

/// The place of a field, `offset` bytes into the struct at `place`.
Place locate_field(Place place, DType dtype, std::size_t offset);

template <template <template <class> class> class Struct, template <class> class Field>
class StructElement : public Struct<Field> {
  static constexpr auto kFields = std::make_index_sequence<count_fields<Struct<Host>>()>();

 public:
  StructElement(const StructElement&) = default;

  operator Struct<Value>() const { return values(kFields); }

  StructElement& operator=(const StructElement& other) & { return *this = other.values(kFields); }
  StructElement& operator=(const Struct<Value>& other) & {
    fields_of(base()) = fields_of(other);
    return *this;
  }

  void operator=(const StructElement& other) && { store(other.values(kFields), kFields); }
  void operator=(const Struct<Value>& other) && { store(other, kFields); }

  friend void swap(StructElement&& a, StructElement&& b) {
    const Struct<Value> old = a;
    std::move(a) = b;
    std::move(b) = old;
  }

 private:
  friend Internals;
  explicit StructElement(Place place) : StructElement(place, Struct<Host>{}, kFields) {}

  template <std::size_t... Numbers>
  StructElement(Place place, const Struct<Host>& model, std::index_sequence<Numbers...> /*fields*/)
      : Struct<Field>{load_field(place, model, std::get<Numbers>(fields_of(model)))...} {}

  /// The layout is read off a host object, so it is whatever this compiler chose.
  template <class T>
  static Field<T> load_field(Place place, const Struct<Host>& model, const T& field) {
    static_assert(kDTypeOf<T> != DType::None, "each field of a struct in a buffer is a V<number>: flatten it");
    const auto offset = reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&model);
    return Internals::make<Field<T>>(locate_field(place, kDTypeOf<T>, static_cast<std::size_t>(offset)));
  }

  Struct<Field>& base() { return *this; }

  template <std::size_t... Numbers>
  Struct<Value> values(std::index_sequence<Numbers...> /*fields*/) const {
    const auto fields = fields_of(static_cast<const Struct<Field>&>(*this));
    return {std::get<Numbers>(fields)...};
  }

  template <std::size_t... Numbers>
  void store(const Struct<Value>& other, std::index_sequence<Numbers...> /*fields*/) {
    ((std::move(std::get<Numbers>(fields_of(base()))) = {std::get<Numbers>(fields_of(other)), Location{}}), ...);
  }
};

/// The proxy for an element of type `T`, made of `Field`s.
template <class T, template <class> class Field>
struct Proxy {
  using Type = Field<T>;
};
template <template <template <class> class> class Struct, template <class> class Field>
struct Proxy<Struct<Host>, Field> {
  using Type = StructElement<Struct, Field>;
};

}  // namespace cubelet::detail
