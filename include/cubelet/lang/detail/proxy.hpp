// What `memory[i]` returns: a Value that holds a snapshot of the element, and stores only while it is a temporary.
#pragma once

#include <cubelet/lang/value.hpp>

namespace cubelet::detail {

// NOLINTBEGIN(bugprone-unhandled-self-assignment, bugprone-copy-constructor-init)

template <class T>
class Element : public Value<T> {
 public:
  /// A named copy is an ordinary Value, with no place to store to.
  Element(const Element& other, Location where = Location::here()) : Value<T>(other, where) {}

  Element& operator=(const Element& other) & { return *this = Expected<T>(other, Location{}); }
  Element& operator=(Expected<T> other) & {
    assign(Internals::cell(*this), kFormOf<T>, other);
    return *this;
  }

  const Value<T>& operator=(const Element& other) && { return std::move(*this) = Expected<T>(other, Location{}); }
  const Value<T>& operator=(Expected<T> other) && {
    if (place_) store(place_, other);
    return *this = other;
  }

  friend void swap(Element&& a, Element&& b) {
    const Value<T> old = a;
    std::move(a) = b;
    std::move(b) = old;
  }
  friend void swap(Element&& element, Value<T>& value) {
    const Value<T> old = element;
    std::move(element) = value;
    value = old;
  }
  friend void swap(Value<T>& value, Element&& element) { swap(std::move(element), value); }

 private:
  friend Internals;
  explicit Element(Place place) : Value<T>(load(place)), place_(place) {}

  Place place_;
};

template <class T>
class ReadOnlyElement : public Value<T> {
 public:
  ReadOnlyElement(const ReadOnlyElement& other, Location where = Location::here()) : Value<T>(other, where) {}

  ReadOnlyElement& operator=(const ReadOnlyElement& other) & { return *this = Expected<T>(other, Location{}); }
  ReadOnlyElement& operator=(Expected<T> other) & {
    assign(Internals::cell(*this), kFormOf<T>, other);
    return *this;
  }

  template <class U>
  const Value<T>& operator=(const U& /*other*/) && {
    static_assert(
        kNever<U>,
        "this element is read-only: take the buffer as an Out<T> to write to it, and set a lane in a named vector");
    return *this;
  }

 private:
  friend Internals;
  explicit ReadOnlyElement(Place place) : Value<T>(load(place)) {}
};

// NOLINTEND(bugprone-unhandled-self-assignment, bugprone-copy-constructor-init)

}  // namespace cubelet::detail
