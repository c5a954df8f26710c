// Conversions between traced types, selection, and the rule by which a function's operands find their common type.
#pragma once

#include <cubelet/lang/operators.hpp>

namespace cubelet {
namespace detail {

template <class... Elements>
struct JoinElements;
template <class T>
struct JoinElements<T> {
  using Type = T;
};
template <class A, class B, class... Rest>
struct JoinElements<A, B, Rest...> {
  static constexpr bool kFirstWins = std::is_void_v<B> || kConverts<A, B>;
  static_assert(kFirstWins || std::is_void_v<A> || kConverts<B, A>, "mixed types: convert one side with cast<T>()");
  using Type = typename JoinElements<std::conditional_t<kFirstWins, A, B>, Rest...>::Type;
};

/// The element that all of the operands can stand for. At least one is traced; host numbers follow the others.
template <Numeric... Operands>
  requires(Traced<Operands> || ...)
using Join = typename JoinElements<ElementOf<Operands>...>::Type;

template <class... Operands>
using Joined = Value<Join<Operands...>>;

template <class... Operands>
auto join_or_host() {
  if constexpr ((Traced<Operands> || ...)) {
    return std::type_identity<Join<Operands...>>();
  } else {
    return std::type_identity<std::common_type_t<Operands...>>();
  }
}

/// As Join, but host numbers alone keep their C++ type.
template <Numeric... Operands>
using JoinOrHost = typename decltype(join_or_host<Operands...>())::type;

template <class... Operands>
Joined<Operands...> call(Op op, Location where, const Operands&... operands) {
  return operate<Join<Operands...>>(op, {source(operands, where)...});
}

/// The element for `cast<To>` of a `From`, where `To` is an element or a Value such as `Index`.
template <class To, class From>
using CastTo = ShapedAs<ElementOf<From>, std::conditional_t<Traced<To>, ElementOf<To>, To>>;

template <class T>
struct RealPart {
  using Type = T;
};
template <class T>
struct RealPart<std::complex<T>> {
  using Type = T;
};
template <class T>
using RealOf = ShapedAs<T, typename RealPart<LaneOf<T>>::Type>;

template <class To>
Value<To> convert(Op op, const Source& source, DType dtype = DType::None) {
  Form form = kFormOf<To>;
  if (dtype != DType::None) form.dtype = dtype;
  return Internals::adopt<To>(convert(op, form, source));
}

}  // namespace detail

/// Converts each lane. Integers wrap; floats round to the nearest, and to an integer they truncate and saturate.
template <class To, detail::Numeric From>
Value<detail::CastTo<To, From>> cast(const From& value, Location where = Location::here()) {
  return detail::convert<detail::CastTo<To, From>>(detail::Op::Cast, detail::source(value, where));
}

/// The same, to a type that is chosen at comptime. Given a host number, it makes a constant of that type.
template <detail::Numeric From>
Value<detail::CastTo<Any, From>> cast(const From& value, DType dtype, Location where = Location::here()) {
  return detail::convert<detail::CastTo<Any, From>>(detail::Op::Cast, detail::source(value, where), dtype);
}

/// Reads the bits of each lane as another type of the same size.
template <class To, detail::Traced From>
Value<detail::CastTo<To, From>> bit_cast(const From& value, Location where = Location::here()) {
  return detail::convert<detail::CastTo<To, From>>(detail::Op::Bitcast, detail::source(value, where));
}

/// The same, to a type that is chosen at comptime.
template <detail::Traced From>
Value<detail::CastTo<Any, From>> bit_cast(const From& value, DType dtype, Location where = Location::here()) {
  return detail::convert<detail::CastTo<Any, From>>(detail::Op::Bitcast, detail::source(value, where), dtype);
}

/// `a` where the condition holds, and `b` elsewhere. Both are computed. A vector of conditions selects lane by lane.
template <detail::Numeric Condition, class A, class B,
          class T = detail::ShapedAs<detail::ElementOf<Condition>, detail::JoinOrHost<A, B>>>
Value<T> select(const Condition& condition, const A& a, const B& b, Location where = Location::here()) {
  static_assert(
      detail::StandsFor<Condition, Vector<bool>> || std::is_same_v<detail::LaneOf<detail::ElementOf<Condition>>, Any>,
      "a condition is a Bool: compare it with something");
  return detail::Internals::adopt<T>(detail::select(detail::kFormOf<T>, detail::source(condition, where),
                                                    detail::source(a, where), detail::source(b, where)));
}

}  // namespace cubelet
