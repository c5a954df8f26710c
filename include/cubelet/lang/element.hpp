// The element types of the language, and the rules for which may stand for which.
#pragma once

#include <cubelet/ir/dtype.hpp>

#include <complex>
#include <cstdint>
#include <type_traits>

namespace cubelet {

/// An element type that is chosen at launch, and checked at comptime.
struct Any;

/// An element of several lanes of `T`, whose width is chosen at launch.
template <class T>
struct Vector;

/// Makes a struct's fields plain numbers: a buffer of `Particle<Host>` gives a kernel `Particle<Value>`s.
template <class T>
using Host = T;

/// The widest vector.
inline constexpr int kMaxVectorWidth = 256;

/// What a launch chooses about an element: the type behind `Any` and the width of a `Vector`.
struct Format {
  DType dtype = DType::None;  ///< `None` leaves it open.
  int width = 0;              ///< 0 leaves it open.

  bool operator==(const Format&) const = default;
};

namespace detail {

struct IndexElement;
struct OffsetElement;

template <class T>
inline constexpr bool kIsIndex = std::is_same_v<T, IndexElement> || std::is_same_v<T, OffsetElement>;

template <class T>
constexpr DType find_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<T>) {
    const int size_class = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T)) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::I8 : DType::U8) + size_class);
  }
  if (std::is_same_v<T, Float8E4M3>) return DType::E4M3;
  if (std::is_same_v<T, Float8E5M2>) return DType::E5M2;
  if (std::is_same_v<T, Float16>) return DType::F16;
  if (std::is_same_v<T, BFloat16>) return DType::BF16;
  if (std::is_same_v<T, float>) return DType::F32;
  if (std::is_same_v<T, double>) return DType::F64;
  if (std::is_same_v<T, std::complex<float>>) return DType::C64;
  return std::is_same_v<T, std::complex<double>> ? DType::C128 : DType::None;
}

}  // namespace detail

/// The `DType` of a host type, or `DType::None` if it is no number.
template <class T>
inline constexpr DType kDTypeOf = detail::find_dtype<T>();

namespace detail {

template <class T>
struct LaneOfElement {
  using Type = T;
};
template <class T>
struct LaneOfElement<Vector<T>> {
  using Type = T;
};

/// `T` for both `T` and `Vector<T>`.
template <class T>
using LaneOf = typename LaneOfElement<T>::Type;

template <class T>
inline constexpr bool kIsVector = !std::is_same_v<T, LaneOf<T>>;

/// `T`, as a vector if `Model` is one.
template <class Model, class T>
using ShapedAs = std::conditional_t<kIsVector<Model>, Vector<LaneOf<T>>, T>;

template <class T>
inline constexpr bool kIsElement =
    kDTypeOf<LaneOf<T>> != DType::None || std::is_same_v<LaneOf<T>, Any> || kIsIndex<LaneOf<T>>;

template <class T>
inline constexpr bool kIsStruct = false;
template <template <template <class> class> class Struct>
inline constexpr bool kIsStruct<Struct<Host>> = true;

/// Whether a traced `From` may stand for a `To` with no cast.
template <class To, class From, class ToLane = LaneOf<To>, class FromLane = LaneOf<From>>
inline constexpr bool kConverts =
    (kIsVector<To> || !kIsVector<From>) &&
    (std::is_same_v<ToLane, FromLane> || (kDTypeOf<ToLane> != DType::None && kDTypeOf<ToLane> == kDTypeOf<FromLane>) ||
     (std::is_same_v<ToLane, Any> && !kIsIndex<FromLane>) ||
     (std::is_same_v<ToLane, IndexElement> && kDTypeOf<FromLane> == DType::U32));

/// What the C++ type of a value tells the tracer.
struct Form {
  DType dtype = DType::None;  // None for Any. Index and Offset are U32 and I32, and widen with the launch.
  bool index = false;
  bool vector = false;
};

template <class T>
inline constexpr Form kFormOf{
    kIsIndex<LaneOf<T>> ? (std::is_same_v<LaneOf<T>, IndexElement> ? DType::U32 : DType::I32) : kDTypeOf<LaneOf<T>>,
    kIsIndex<LaneOf<T>>, kIsVector<T>};

/// False, but only once a template is instantiated, so that a static_assert can name a mistake.
template <class...>
inline constexpr bool kNever = false;

}  // namespace detail
}  // namespace cubelet
