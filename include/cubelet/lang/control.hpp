// Control flow on the device. A plain `if`, `for` or `while` runs at comptime.
#pragma once

#include <cubelet/lang/convert.hpp>
#include <cubelet/lang/detail/callback.hpp>

#include <initializer_list>
#include <set>

namespace cubelet {
namespace detail {

/// What `if_` returns, so that an else can follow at once.
class Branch {
 public:
  /// Runs `body` if no earlier branch ran and `condition`, which is evaluated only then, holds.
  Branch else_if(Callback<Bool> condition, Callback<> body, Location where = Location::here()) &&;
  /// Runs `body` if no earlier branch ran.
  void else_(Callback<> body, Location where = Location::here()) &&;

 private:
  friend Internals;
  Branch(Cell taken, std::uint32_t scope) : taken_(taken), scope_(scope) {}

  Cell taken_;
  std::uint32_t scope_;  // Of the branch that an Else can be joined to, or 0.
};

/// A case of a switch: a host integer.
struct Label : Source {
  template <HostNumber U>
  Label(const U& label, Location where = Location::here()) : Source(source(label, where)) {}
};

/// What `switch_` returns.
class Switch {
 public:
  /// Runs `body` if the value is `label`. Nothing falls through.
  Switch&& case_(Label label, Callback<> body) && { return std::move(*this).case_({label}, body); }
  /// Runs `body` if the value is one of `labels`.
  Switch&& case_(std::initializer_list<Label> labels, Callback<> body) &&;
  /// Runs `body` if no case did.
  void default_(Callback<> body, Location where = Location::here()) &&;

 private:
  friend Internals;
  explicit Switch(const Source& value);

  Cell value_;
  Bool matched_;
  std::set<std::uint64_t> labels_;
};

/// An integer of any type, traced or not.
struct AnyInteger : Source {
  template <Numeric U>
  AnyInteger(const U& operand, Location where = Location::here()) : Source(source(operand, where)) {
    using T = std::conditional_t<Traced<U>, ElementOf<U>, U>;
    static_assert(is_integer(kDTypeOf<T>) || kIsIndex<T> || std::is_same_v<T, Any> || std::is_enum_v<T>,
                  "a scalar integer is needed here: convert with cast<T>()");
  }
};

}  // namespace detail

/// Runs `body` in the units where `condition` holds.
detail::Branch if_(detail::Expected<bool> condition, detail::Callback<> body);

/// Chooses among cases by an integer: `switch_(x).case_(1, f).case_({2, 3}, g).default_(h)`.
[[nodiscard]] detail::Switch switch_(detail::AnyInteger value);

/// Repeats `body` for as long as `condition` returns true.
void while_(detail::Callback<Bool> condition, detail::Callback<> body, Location where = Location::here());

/// Leaves the innermost device loop.
void break_if(detail::Expected<bool> condition);
/// Goes to the next turn of the innermost device loop.
void continue_if(detail::Expected<bool> condition);
/// Ends the kernel for this unit, even from within a function that it calls.
void return_if(detail::Expected<bool> condition);

/// `first && second()`, where `second` runs only if `first` holds.
Bool and_then(detail::Expected<bool> first, detail::Callback<Bool> second);
/// `first || second()`, where `second` runs only if `first` does not hold.
Bool or_else(detail::Expected<bool> first, detail::Callback<Bool> second);

}  // namespace cubelet
