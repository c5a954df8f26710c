// Taking complex numbers apart and putting them together. As in <complex>, a real number counts as one too.
#pragma once

#include <cubelet/lang/math.hpp>

namespace cubelet {
namespace detail {

enum class Part : std::uint8_t { Real, Imaginary, Conjugate };

Cell complex_part(Part part, Form form, const Source& value);
Cell make_complex(Form form, const Source& real, const Source& imaginary);

template <class T>
using ComplexOf = ShapedAs<T, std::conditional_t<std::is_same_v<LaneOf<T>, Any>, Any, std::complex<LaneOf<T>>>>;

template <class Result, class T>
Value<Result> complex_part(Part part, const Value<T>& z, Location where) {
  return Internals::adopt<Result>(complex_part(part, kFormOf<T>, source(z, where)));
}

}  // namespace detail

/// The complex number with these parts, which are f32 or f64.
template <class A, class B, class T = detail::Join<A, B>>
Value<detail::ComplexOf<T>> make_complex(const A& real, const B& imaginary, Location where = Location::here()) {
  return detail::Internals::adopt<detail::ComplexOf<T>>(
      detail::make_complex(detail::kFormOf<T>, detail::source(real, where), detail::source(imaginary, where)));
}

/// The real part.
template <class T>
Value<detail::RealOf<T>> real(const Value<T>& z, Location where = Location::here()) {
  return detail::complex_part<detail::RealOf<T>>(detail::Part::Real, z, where);
}
/// The imaginary part.
template <class T>
Value<detail::RealOf<T>> imag(const Value<T>& z, Location where = Location::here()) {
  return detail::complex_part<detail::RealOf<T>>(detail::Part::Imaginary, z, where);
}
/// The number with its imaginary part negated.
template <class T>
Value<T> conj(const Value<T>& z, Location where = Location::here()) {
  return detail::complex_part<T>(detail::Part::Conjugate, z, where);
}
/// The angle, from -pi to pi.
template <class T>
Value<detail::RealOf<T>> arg(const Value<T>& z, Location where = Location::here()) {
  return atan2(imag(z, where), real(z, where), where);
}
/// The square of the magnitude.
template <class T>
Value<detail::RealOf<T>> norm(const Value<T>& z, Location where = Location::here()) {
  return real(z, where) * real(z, where) + imag(z, where) * imag(z, where);
}

}  // namespace cubelet
