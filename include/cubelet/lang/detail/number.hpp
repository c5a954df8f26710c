// A host number of any type, kept exactly until the type that it has to take is known.
#pragma once

#include <cubelet/lang/element.hpp>

#include <cstdint>
#include <type_traits>

namespace cubelet::detail {

template <class T>
concept HostNumber = kDTypeOf<T> != DType::None || std::is_same_v<T, long double> ||
                     (std::is_enum_v<T> && std::is_convertible_v<T, int>);

struct Number {
  DType dtype = DType::I32;   // Its own type on the host.
  std::uint64_t integer = 0;  // For integers, extended by their sign, and for bool.
  double real = 0;
  double imaginary = 0;

  template <HostNumber T>
  static Number of(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return of(+value);
    } else if constexpr (std::is_integral_v<T>) {
      return {kDTypeOf<T>, static_cast<std::uint64_t>(value)};
    } else if constexpr (is_complex(kDTypeOf<T>)) {
      return {kDTypeOf<T>, 0, value.real(), value.imag()};
    } else {
      return {kDTypeOf<T> == DType::None ? DType::F64 : kDTypeOf<T>, 0, static_cast<double>(value)};
    }
  }
};

}  // namespace cubelet::detail
