// Making vectors, and reducing across their lanes. The reductions take scalars too, so generic code need not ask.
#pragma once

#include <cubelet/lang/convert.hpp>

#include <initializer_list>

namespace cubelet {
namespace detail {

Cell splat(Form form, const Source& scalar, int width);
Cell reduce_lanes(Op op, Form form, const Source& vector);

template <class T>
Value<LaneOf<T>> reduce_lanes(Op op, const Value<T>& vector, Location where) {
  return Internals::adopt<LaneOf<T>>(reduce_lanes(op, kFormOf<T>, source(vector, where)));
}

}  // namespace detail

/// A vector of `width` lanes that all hold `scalar`.
template <detail::Numeric U, class T = Vector<detail::JoinOrHost<U>>>
Value<T> splat(const U& scalar, int width, Location where = Location::here()) {
  return detail::Internals::adopt<T>(detail::splat(detail::kFormOf<T>, detail::source(scalar, where), width));
}

/// A vector with these lanes, whose number is a power of two.
template <detail::Numeric First, detail::Numeric... Rest, class T = detail::JoinOrHost<First, Rest...>>
Value<Vector<T>> make_vector(const First& first, const Rest&... rest) {
  Value<Vector<T>> result = splat(Value<T>(first, Location{}), 1 + sizeof...(Rest), Location{});
  [[maybe_unused]] int lane = 0;
  ((result.lane(++lane, Location{}) = detail::Expected<T>(rest, Location{})), ...);
  return result;
}

/// The sum of the lanes, added in pairs.
template <class T>
Value<detail::LaneOf<T>> lane_sum(const Value<T>& vector, Location where = Location::here()) {
  return detail::reduce_lanes(detail::Op::Add, vector, where);
}
/// The product of the lanes.
template <class T>
Value<detail::LaneOf<T>> lane_product(const Value<T>& vector, Location where = Location::here()) {
  return detail::reduce_lanes(detail::Op::Mul, vector, where);
}
/// The least lane, or NaN if there is one.
template <class T>
Value<detail::LaneOf<T>> lane_min(const Value<T>& vector, Location where = Location::here()) {
  return detail::reduce_lanes(detail::Op::Min, vector, where);
}
/// The greatest lane, or NaN if there is one.
template <class T>
Value<detail::LaneOf<T>> lane_max(const Value<T>& vector, Location where = Location::here()) {
  return detail::reduce_lanes(detail::Op::Max, vector, where);
}
/// Whether every lane is true.
inline Bool lane_all(const Value<Vector<bool>>& vector, Location where = Location::here()) {
  return detail::reduce_lanes(detail::Op::And, vector, where);
}
/// Whether some lane is true.
inline Bool lane_any(const Value<Vector<bool>>& vector, Location where = Location::here()) {
  return detail::reduce_lanes(detail::Op::Or, vector, where);
}

/// The sum of the lanes' products. Complex lanes are not conjugated.
template <class A, class B>
Value<detail::LaneOf<detail::Join<A, B>>> dot(const A& a, const B& b, Location where = Location::here()) {
  return lane_sum(detail::call(detail::Op::Mul, where, a, b), where);
}

}  // namespace cubelet
