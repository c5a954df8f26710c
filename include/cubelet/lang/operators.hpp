// Compound assignment for values and elements, and the overloads that exist only to name a mistake.
#pragma once

#include <cubelet/lang/detail/proxy.hpp>

namespace cubelet {
namespace detail {

template <class Target>
using RightOf = Expected<ElementOf<Target>>;

/// Forwarding keeps an element a temporary, so that assigning to it stores.
template <class Target>
decltype(auto) update(Target&& target, Op op, const Source& operand) {
  const auto result = operate<ElementOf<Target>>(op, {source(target, operand.where), operand});
  return std::forward<Target>(target) = result;
}

template <class Target>
Value<ElementOf<Target>> update_after(Target&& target, Op op) {
  Value<ElementOf<Target>> old(target, Location{});
  update(std::forward<Target>(target), op, source(1, {}));
  return old;
}

template <class A, class B>
concept Mixed = !kConverts<A, B> && !kConverts<B, A>;

template <class A, class B, class Result = A>
Value<Result> mixed() {
  reject_mixed_types<A, B>();
  return {};
}

}  // namespace detail

/// The compound assignments, `++` and `--` change a variable, a lane or an element in memory.
template <detail::Traced Target>
decltype(auto) operator+=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Add, b);
}
template <detail::Traced Target>
decltype(auto) operator-=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Sub, b);
}
template <detail::Traced Target>
decltype(auto) operator*=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Mul, b);
}
template <detail::Traced Target>
decltype(auto) operator/=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Div, b);
}
template <detail::Traced Target>
decltype(auto) operator%=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Rem, b);
}
template <detail::Traced Target>
decltype(auto) operator&=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::And, b);
}
template <detail::Traced Target>
decltype(auto) operator|=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Or, b);
}
template <detail::Traced Target>
decltype(auto) operator^=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Xor, b);
}
template <detail::Traced Target>
decltype(auto) operator<<=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Shl, b);
}
template <detail::Traced Target>
decltype(auto) operator>>=(Target&& a, detail::RightOf<Target> b) {
  return detail::update(std::forward<Target>(a), detail::Op::Shr, b);
}

template <detail::Traced Target>
decltype(auto) operator++(Target&& a) {
  return detail::update(std::forward<Target>(a), detail::Op::Add, detail::source(1, {}));
}
template <detail::Traced Target>
auto operator++(Target&& a, int) {
  return detail::update_after(std::forward<Target>(a), detail::Op::Add);
}
template <detail::Traced Target>
decltype(auto) operator--(Target&& a) {
  return detail::update(std::forward<Target>(a), detail::Op::Sub, detail::source(1, {}));
}
template <detail::Traced Target>
auto operator--(Target&& a, int) {
  return detail::update_after(std::forward<Target>(a), detail::Op::Sub);
}

// C++ cannot skip the right side of an overloaded && or ||, so neither would mean what it seems to.
template <detail::Numeric A, detail::Numeric B>
  requires detail::Traced<A> || detail::Traced<B>
Bool operator&&(const A& /*a*/, const B& /*b*/) {
  static_assert(detail::kNever<A>,
                "&& cannot skip its right side on a device: use &, or and_then(a, [&] { return b; })");
  return {};
}
template <detail::Numeric A, detail::Numeric B>
  requires detail::Traced<A> || detail::Traced<B>
Bool operator||(const A& /*a*/, const B& /*b*/) {
  static_assert(detail::kNever<A>,
                "|| cannot skip its right side on a device: use |, or or_else(a, [&] { return b; })");
  return {};
}

/// The rest exist only to say, as they fail to compile, that two types are mixed.
template <class A, detail::Mixed<A> B>
Value<A> operator+(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator-(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator*(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator/(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator%(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator&(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator|(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator^(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator<<(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Value<A> operator>>(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B>();
}
template <class A, detail::Mixed<A> B>
Bool operator==(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B, bool>();
}
template <class A, detail::Mixed<A> B>
Bool operator!=(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B, bool>();
}
template <class A, detail::Mixed<A> B>
Bool operator<(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B, bool>();
}
template <class A, detail::Mixed<A> B>
Bool operator<=(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B, bool>();
}
template <class A, detail::Mixed<A> B>
Bool operator>(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B, bool>();
}
template <class A, detail::Mixed<A> B>
Bool operator>=(const Value<A>&, const Value<B>&) {
  return detail::mixed<A, B, bool>();
}

}  // namespace cubelet
