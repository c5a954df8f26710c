// Value<T>, a number in a kernel, and the wrappers that take operands together with their source line.
#pragma once

#include <cubelet/lang/detail/tracing.hpp>

#include <utility>

namespace cubelet {

template <class T>
class Value;

namespace detail {

template <class T>
class Element;
template <class T>
class ReadOnlyElement;

template <class T>
T* find_element(const Value<T>*);
void* find_element(...);

/// `T` for a `Value<T>` or a class derived from it, and `void` for anything else.
template <class U>
using ElementOf = std::remove_pointer_t<decltype(find_element(static_cast<std::remove_cvref_t<U>*>(nullptr)))>;

template <class U>
concept Traced = !std::is_void_v<ElementOf<U>>;

template <class U>
concept Numeric = Traced<U> || HostNumber<U>;

template <class U, class T>
concept StandsFor = HostNumber<U> || (Traced<U> && kConverts<T, ElementOf<U>>);

/// The way past the private parts of the language's classes.
struct Internals {
  template <class T>
  static Cell cell(const Value<T>& value) {
    return value.cell_;
  }
  template <class T>
  static Value<T> adopt(Cell cell) {
    return Value<T>(cell);
  }
  template <class Class, class... Arguments>
  static Class make(const Arguments&... arguments) {
    return Class(arguments...);
  }
  template <class Memory>
  static Array array(const Memory& memory) {
    return memory.array_;
  }
};

template <Numeric U>
Source source(const U& operand, Location where) {
  if constexpr (Traced<U>) {
    return {Internals::cell(operand), {}, where};
  } else {
    return {{}, Number::of(operand), where};
  }
}

template <class Wanted, class Given>
constexpr void reject_mixed_types() {
  if constexpr (kIsVector<Given> && kConverts<Wanted, LaneOf<Given>>) {
    static_assert(kNever<Wanted>, "a vector does not turn into a scalar: take one lane, or reduce it with lane_sum()");
  } else {
    static_assert(kNever<Wanted>, "mixed types: convert one side with cast<T>()");
  }
}

/// An operand of a binary operator on `T`. Operators take no default arguments, so this is what learns their line.
template <class T>
struct Operand : Source {
  template <StandsFor<T> U>
  Operand(const U& operand, Location where = Location::here()) : Source(source(operand, where)) {}
};

/// As Operand, for places with no overloads, where a wrong type can be named.
template <class T>
struct Expected : Source {
  template <Numeric U>
  Expected(const U& operand, Location where = Location::here()) : Source(source(operand, where)) {
    if constexpr (!StandsFor<U, T>) reject_mixed_types<T, ElementOf<U>>();
  }
};

/// Applies `op` to operands of element `T`, with a result of element `Result`.
template <class T, class Result = T>
Value<Result> operate(Op op, std::initializer_list<Source> operands) {
  return Internals::adopt<Result>(apply(op, kFormOf<T>, operands));
}

/// An operand's number now, as a Value.
template <template <class> class Wrapper, class T>
Value<T> snapshot(const Wrapper<T>& operand) {
  return Internals::adopt<T>(copy(kFormOf<T>, operand));
}

}  // namespace detail

/// A number in a kernel. It is assigned, copied and swapped like the number that it stands for, and exists only while
/// a kernel is traced.
template <class T>
class Value {
  static_assert(detail::kIsElement<T>, "Value<T> holds a number, Any, or a Vector of one of them");

  using Op = detail::Op;
  using Operand = detail::Operand<T>;
  using Lane = detail::LaneOf<T>;
  using Truth = Value<detail::ShapedAs<T, bool>>;

 public:
  /// Zero.
  Value() : Value(0, Location{}) {}
  Value(const Value& other, Location where = Location::here())
      : cell_(detail::copy(detail::kFormOf<T>, {other.cell_, {}, where})) {}
  /// From a host number that fits, or from a value that needs no cast.
  template <detail::Numeric U>
    requires(!std::is_same_v<detail::ElementOf<U>, T>)
  Value(const U& other, Location where = Location::here())
      : cell_(detail::copy(detail::kFormOf<T>, detail::Expected<T>(other, where))) {}

  /// Other types come through the constructor above, which learns the line.
  Value& operator=(const Value& other) & {  // NOLINT(bugprone-unhandled-self-assignment): that only reads and writes.
    detail::assign(cell_, detail::kFormOf<T>, {other.cell_, {}, {}});
    return *this;
  }

  /// The type of each lane.
  [[nodiscard]] DType dtype() const { return format().dtype; }
  /// The number of lanes: 1 for a scalar.
  [[nodiscard]] int width() const { return format().width; }
  /// Both, as `Shared` and `Local` take them.
  [[nodiscard]] Format format() const { return detail::format_of(cell_); }

  /// One lane of a vector, to read or to assign.
  detail::Element<Lane> lane(int number, Location where = Location::here()) & {
    return detail::Internals::make<detail::Element<Lane>>(detail::locate_lane(cell_, number, where));
  }
  [[nodiscard]] detail::ReadOnlyElement<Lane> lane(int number, Location where = Location::here()) const& {
    return detail::Internals::make<detail::ReadOnlyElement<Lane>>(detail::locate_lane(cell_, number, where));
  }

  explicit operator bool() const {
    static_assert(detail::kNever<T>, "a Value is not known at comptime: use if_(), while_() or select() to test it");
    return false;
  }

  /// Integers wrap. Their `/` and `%` truncate, and by zero give 0. A shift's count is taken modulo the width.
  friend Value operator+(Operand a, Operand b) { return detail::operate<T>(Op::Add, {a, b}); }
  friend Value operator-(Operand a, Operand b) { return detail::operate<T>(Op::Sub, {a, b}); }
  friend Value operator*(Operand a, Operand b) { return detail::operate<T>(Op::Mul, {a, b}); }
  friend Value operator/(Operand a, Operand b) { return detail::operate<T>(Op::Div, {a, b}); }
  friend Value operator%(Operand a, Operand b) { return detail::operate<T>(Op::Rem, {a, b}); }
  friend Value operator&(Operand a, Operand b) { return detail::operate<T>(Op::And, {a, b}); }
  friend Value operator|(Operand a, Operand b) { return detail::operate<T>(Op::Or, {a, b}); }
  friend Value operator^(Operand a, Operand b) { return detail::operate<T>(Op::Xor, {a, b}); }
  friend Value operator<<(Operand a, Operand b) { return detail::operate<T>(Op::Shl, {a, b}); }
  friend Value operator>>(Operand a, Operand b) { return detail::operate<T>(Op::Shr, {a, b}); }

  /// Vectors are compared lane by lane. Only `!=` holds for a NaN.
  friend Truth operator==(Operand a, Operand b) { return compare(Op::Eq, a, b); }
  friend Truth operator!=(Operand a, Operand b) { return compare(Op::Ne, a, b); }
  friend Truth operator<(Operand a, Operand b) { return compare(Op::Lt, a, b); }
  friend Truth operator<=(Operand a, Operand b) { return compare(Op::Le, a, b); }
  friend Truth operator>(Operand a, Operand b) { return compare(Op::Lt, b, a); }
  friend Truth operator>=(Operand a, Operand b) { return compare(Op::Le, b, a); }

  friend Value operator+(Operand a) { return detail::snapshot(a); }
  friend Value operator-(Operand a) { return detail::operate<T>(Op::Neg, {a}); }
  friend Value operator~(Operand a) { return detail::operate<T>(Op::Not, {a}); }

  Truth operator!() const {
    if constexpr (std::is_same_v<Lane, bool>) {
      return detail::operate<T>(Op::Not, {{cell_, {}, {}}});
    } else {
      return compare(Op::Eq, {cell_, {}, {}}, {});
    }
  }

 protected:
  explicit Value(detail::Cell cell) : cell_(cell) {}

 private:
  friend detail::Internals;

  static Truth compare(Op op, const detail::Source& a, const detail::Source& b) {
    return detail::operate<T, detail::ShapedAs<T, bool>>(op, {a, b});
  }

  detail::Cell cell_;
};

/// A `Value` of each element type. Buffers hold the host's types, such as `float`.
using Bool = Value<bool>;
using I8 = Value<std::int8_t>;
using I16 = Value<std::int16_t>;
using I32 = Value<std::int32_t>;
using I64 = Value<std::int64_t>;
using U8 = Value<std::uint8_t>;
using U16 = Value<std::uint16_t>;
using U32 = Value<std::uint32_t>;
using U64 = Value<std::uint64_t>;
using F16 = Value<Float16>;
using BF16 = Value<BFloat16>;
using F32 = Value<float>;
using F64 = Value<double>;
using C64 = Value<std::complex<float>>;
using C128 = Value<std::complex<double>>;

/// A position or size: unsigned, and 32 bits wide until a launch is large enough to need 64.
using Index = Value<detail::IndexElement>;
/// The signed twin of `Index`.
using Offset = Value<detail::OffsetElement>;

}  // namespace cubelet
