// Atomic operations on an element of a buffer or of `Shared` memory, 32 or 64 bits wide.
//
// All but the store return what the element held before. Out of bounds they do nothing, and return 0.
#pragma once

#include <cubelet/lang/memory.hpp>

namespace cubelet {

/// How an atomic operation orders other accesses, and for which units.
struct Ordering {
  MemoryOrder order = MemoryOrder::Relaxed;
  MemoryScope scope = MemoryScope::Device;
};

namespace detail {

/// `op` is an atomic, or Sub for an addition of the negation.
Cell atomic(Op op, Array array, const Source& index, std::initializer_list<Source> operands, Ordering ordering);

template <class T>
Value<T> atomic(Op op, const In<T>& memory, const Source& index, std::initializer_list<Source> operands,
                Ordering ordering) {
  static_assert(!kIsVector<T>, "atomics work on scalars: take the buffer without Vector<>");
  return Internals::adopt<T>(atomic(op, Internals::array(memory), index, operands, ordering));
}

/// Keeps an operand out of deduction, so that the memory alone gives the type.
template <class T>
using AtomicOperand = std::type_identity_t<Expected<T>>;

}  // namespace detail

/// Reads the element.
template <class T>
Value<T> atomic_load(const In<T>& memory, detail::Subscript index, Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicLoad, memory, index, {}, ordering);
}
/// Writes the element.
template <class T>
void atomic_store(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                  Ordering ordering = {}) {
  detail::atomic(detail::Op::AtomicStore, memory, index, {value}, ordering);
}
/// Writes `desired` if the element has the bits of `expected`. It never fails spuriously.
template <class T>
Value<T> atomic_compare_exchange(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> expected,
                                 detail::AtomicOperand<T> desired, Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicCompareExchange, memory, index, {expected, desired}, ordering);
}
/// Replaces the element.
template <class T>
Value<T> atomic_exchange(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                         Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicExchange, memory, index, {value}, ordering);
}
/// Adds to an integer or a float.
template <class T>
Value<T> atomic_add(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                    Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicAdd, memory, index, {value}, ordering);
}
/// Subtracts from an integer or a float.
template <class T>
Value<T> atomic_sub(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                    Ordering ordering = {}) {
  return detail::atomic(detail::Op::Sub, memory, index, {value}, ordering);
}
/// Keeps the smaller, as `min` does.
template <class T>
Value<T> atomic_min(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                    Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicMin, memory, index, {value}, ordering);
}
/// Keeps the larger, as `max` does.
template <class T>
Value<T> atomic_max(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                    Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicMax, memory, index, {value}, ordering);
}
/// Clears the bits that `value` lacks.
template <class T>
Value<T> atomic_and(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                    Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicAnd, memory, index, {value}, ordering);
}
/// Sets the bits of `value`.
template <class T>
Value<T> atomic_or(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                   Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicOr, memory, index, {value}, ordering);
}
/// Flips the bits of `value`.
template <class T>
Value<T> atomic_xor(const Out<T>& memory, detail::Subscript index, detail::AtomicOperand<T> value,
                    Ordering ordering = {}) {
  return detail::atomic(detail::Op::AtomicXor, memory, index, {value}, ordering);
}

}  // namespace cubelet
