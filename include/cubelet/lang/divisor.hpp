// Fast division by a number that is fixed for a launch.
#pragma once

#include <cubelet/lang/value.hpp>

namespace cubelet {

/// A kernel parameter that the launch gives an unsigned integer. `index / divisor` and `index % divisor` mean what they
/// do for an `Index`, and cost a multiplication and shifts, whose constants the host works out.
class Divisor {
 public:
  /// The number itself.
  [[nodiscard]] Index value() const { return value_; }

  friend Index operator/(detail::Operand<detail::IndexElement> dividend, const Divisor& divisor);
  friend Index operator%(detail::Operand<detail::IndexElement> dividend, const Divisor& divisor);

 private:
  friend detail::Internals;
  /// From the launch's scalars that start at number `first`.
  explicit Divisor(std::uint32_t first);

  Index value_;
  Index multiplier_;
  Index first_shift_;
  Index second_shift_;
};

}  // namespace cubelet
