// Operations across the units of a plane, and barriers.
//
// A plane operation needs control that is the same for the whole plane. Units that a cube's last plane lacks are
// ignored. Vectors are treated lane by lane.
#pragma once

#include <cubelet/lang/convert.hpp>

#include <vector>

namespace cubelet {
namespace detail {

Cell shuffle(Op op, Form form, const Source& value, const Source& unit);
/// The unit `distance` places away if the plane has it, and otherwise the caller.
U32 unit_below(const Source& distance);
U32 unit_above(const Source& distance);
Cell assume_uniform(Form form, const Source& value, Uniformity level);

template <class T>
Value<T> shuffle(Op op, const Value<T>& value, const Source& unit) {
  return Internals::adopt<T>(shuffle(op, kFormOf<T>, source(value, unit.where), unit));
}

}  // namespace detail

/// The sum over the plane.
template <class T>
Value<T> plane_sum(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneSum, where, x);
}
/// The product over the plane.
template <class T>
Value<T> plane_product(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneProduct, where, x);
}
/// The least in the plane, or NaN if there is one.
template <class T>
Value<T> plane_min(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneMin, where, x);
}
/// The greatest in the plane, or NaN if there is one.
template <class T>
Value<T> plane_max(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneMax, where, x);
}
/// The sum over this unit and those before it.
template <class T>
Value<T> plane_inclusive_sum(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneInclusiveSum, where, x);
}
/// The sum over the units before this one.
template <class T>
Value<T> plane_exclusive_sum(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneExclusiveSum, where, x);
}
/// The product over this unit and those before it.
template <class T>
Value<T> plane_inclusive_product(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneInclusiveProduct, where, x);
}
/// The product over the units before this one.
template <class T>
Value<T> plane_exclusive_product(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneExclusiveProduct, where, x);
}
/// Whether the condition holds in every unit.
template <class T>
Value<T> plane_all(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneAll, where, x);
}
/// Whether the condition holds in some unit.
template <class T>
Value<T> plane_any(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::PlaneAny, where, x);
}

/// The units of a plane in which a condition holds.
class Ballot {
 public:
  /// Units `32 * number` and up, a bit for each. It is 0 past the end of the plane.
  [[nodiscard]] U32 word(int number, Location where = Location::here()) const;
  /// Whether it holds in `unit`.
  [[nodiscard]] Bool test(detail::Expected<std::uint32_t> unit) const;
  /// In how many units it holds.
  [[nodiscard]] U32 count(Location where = Location::here()) const;
  /// In how many of the units before `unit` it holds.
  [[nodiscard]] U32 count_before(detail::Expected<std::uint32_t> unit) const;

 private:
  friend Ballot plane_ballot(detail::Expected<bool> condition);
  Ballot() = default;

  std::vector<U32> words_;
};

/// Collects a condition from every unit of the plane.
Ballot plane_ballot(detail::Expected<bool> condition);

/// True in exactly one unit of the plane: its first.
Bool plane_elect(Location where = Location::here());

/// The value of `unit`, which the whole plane must agree on.
template <class T>
Value<T> plane_broadcast(const Value<T>& value, detail::Expected<std::uint32_t> unit) {
  return detail::shuffle(detail::Op::PlaneBroadcast, value, unit);
}
/// The value of `unit`, taken modulo `plane_dim()`. A unit that the plane lacks gives any number.
template <class T>
Value<T> plane_shuffle(const Value<T>& value, detail::Expected<std::uint32_t> unit) {
  return detail::shuffle(detail::Op::PlaneShuffle, value, unit);
}
/// `plane_shuffle(value, unit_pos_in_plane() ^ mask)`.
template <class T>
Value<T> plane_shuffle_xor(const Value<T>& value, detail::Expected<std::uint32_t> mask) {
  return detail::shuffle(detail::Op::PlaneShuffleXor, value, mask);
}
/// The value of the unit `distance` places before this one, or this unit's own if there is none.
template <class T>
Value<T> plane_shuffle_up(const Value<T>& value, detail::Expected<std::uint32_t> distance) {
  return plane_shuffle(value, {detail::unit_below(distance), distance.where});
}
/// The value of the unit `distance` places after this one, or this unit's own if there is none.
template <class T>
Value<T> plane_shuffle_down(const Value<T>& value, detail::Expected<std::uint32_t> distance) {
  return plane_shuffle(value, {detail::unit_above(distance), distance.where});
}

/// Waits for the plane, and makes its writes visible within it.
void sync_plane(Location where = Location::here());
/// Waits for the cube, and makes its writes to `Shared` and to buffers visible within it.
void sync_cube(Location where = Location::here());
/// As `sync_cube`, and also orders the cube's accesses to buffers against the atomics through which it hands work to
/// other cubes or takes it from them.
void sync_storage(Location where = Location::here());

/// Promises that `value` is the same in all units of a `level`, where the tracer cannot see it.
template <class T>
Value<T> assume_uniform(const Value<T>& value, Uniformity level = Uniformity::Cube, Location where = Location::here()) {
  return detail::Internals::adopt<T>(detail::assume_uniform(detail::kFormOf<T>, detail::source(value, where), level));
}

}  // namespace cubelet
