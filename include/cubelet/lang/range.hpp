// Counted loops on the device: `for (Index i : range(begin, end, step))`.
#pragma once

#include <cubelet/lang/control.hpp>

namespace cubelet {
namespace detail {

/// A loop's bounds, as they were when `range` was called.
struct Bounds {
  Cell begin;
  Cell step;
  Cell count;
  std::uint32_t unroll = 0;
  Location where;
};

struct OpenLoop {
  Cell position;
  std::uint32_t scope = 0;  // 0 once it is closed.
};

Bounds measure_range(Form form, const Source& begin, const Source& end, const Source& step);
OpenLoop open_range(const Bounds& bounds);
void close_range(OpenLoop& loop);

/// The C++ loop over it has one turn, which records the body.
template <class T>
class [[nodiscard]] Range {
 public:
  struct End {};

  class Iterator {
   public:
    explicit Iterator(const Bounds& bounds) : loop_(open_range(bounds)) {}
    Value<T> operator*() const { return Internals::adopt<T>(loop_.position); }
    void operator++() { close_range(loop_); }
    bool operator!=(End /*end*/) const { return loop_.scope != 0; }

   private:
    OpenLoop loop_;
  };

  explicit Range(const Bounds& bounds) : bounds_(bounds) {}

  /// Asks the compiler to unroll this many turns; 1 asks it not to unroll.
  Range unroll(unsigned turns) const {
    Range result = *this;
    result.bounds_.unroll = turns;
    return result;
  }

  Iterator begin() const { return Iterator(bounds_); }
  End end() const { return {}; }

 private:
  Bounds bounds_;
};

}  // namespace detail

/// From `begin` up to `end`, or down to it if `step` is negative, without `end` itself. It never wraps around, and a
/// traced step of 0 gives no turns.
template <class Begin, class End, class T = detail::JoinOrHost<Begin, End>>
detail::Range<T> range(const Begin& begin, const End& end, detail::AnyInteger step = detail::AnyInteger(1, {}),
                       Location where = Location::here()) {
  static_assert(!detail::kIsVector<T>, "a range runs over scalars");
  return detail::Range<T>(
      detail::measure_range(detail::kFormOf<T>, detail::source(begin, where), detail::source(end, where), step));
}

/// From 0 up to `end`.
template <class End, class T = detail::JoinOrHost<End>>
detail::Range<T> range(const End& end, Location where = Location::here()) {
  return range<int, End, T>(0, end, {1, where}, where);
}

}  // namespace cubelet
