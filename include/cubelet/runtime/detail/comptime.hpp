// Arguments that are compiled into a kernel, and so are part of a specialisation's key.
#pragma once

#include <cubelet/runtime/detail/call.hpp>

#include <bit>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

namespace cubelet::detail {

template <class P>
concept HasStandardHash = requires(const P& value) { std::hash<P>()(value); };

template <class P>
concept HasHashMember = requires(const P& value) { static_cast<std::uint64_t>(value.hash()); };

template <class P>
concept HashableRange = requires(const P& value) { std::hash<typename P::value_type>()(*value.begin()); };

template <class P>
concept Comptime = std::is_empty_v<P> || HostNumber<P> ||
                   ((HasStandardHash<P> || HasHashMember<P> || HashableRange<P>) && std::equality_comparable<P>);

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  constexpr std::uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  return std::rotl((hash ^ word) * kOddMultiplier, 31);
}

template <class P>
std::uint64_t hash_comptime(const P& value) {
  if constexpr (HasHashMember<P>) {
    return static_cast<std::uint64_t>(value.hash());
  } else if constexpr (std::is_floating_point_v<P>) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  } else if constexpr (HasStandardHash<P>) {
    return std::hash<P>()(value);
  } else {
    std::uint64_t hash = 1;
    for (const auto& item : value) hash = mix_hash(hash, hash_comptime<typename P::value_type>(item));
    return hash;
  }
}

template <class P>
inline constexpr ComptimeType kComptimeType{
    [](const void* a, const void* b) -> bool { return *static_cast<const P*>(a) == *static_cast<const P*>(b); },
    [](const void* value) -> std::shared_ptr<const void> {
      return std::make_shared<const P>(*static_cast<const P*>(value));
    }};

/// Text that a parameter only points to is keyed by a copy of its characters: the caller's may change or go.
inline constexpr ComptimeType kTextType{
    [](const void* given, const void* kept) -> bool {
      return *static_cast<const std::string_view*>(given) == *static_cast<const std::string*>(kept);
    },
    [](const void* given) -> std::shared_ptr<const void> {
      return std::make_shared<const std::string>(*static_cast<const std::string_view*>(given));
    }};

/// Throws unless a comptime parameter of `dtype` can hold `number`.
void require_fit(const Number& number, DType dtype);

template <class P>
class ComptimeArgument {
  static constexpr bool kIsText = std::is_same_v<P, std::string_view> || std::is_same_v<P, const char*>;

 public:
  ComptimeArgument(const P& value) {
    // A pointer may be a temporary that an array has just decayed to.
    if constexpr (std::is_pointer_v<P>) {
      made_ = value;
    } else {
      given_ = &value;
    }
  }
  /// From what converts to a `P`, or from the braced list that makes one.
  template <class First, class... Rest>
    requires(sizeof...(Rest) > 0 || !std::is_base_of_v<ComptimeArgument, First>)
  ComptimeArgument(const First& first, const Rest&... rest) {
    if constexpr (sizeof...(Rest) == 0 && std::is_convertible_v<const First&, P>) {
      if constexpr (HostNumber<First> && kDTypeOf<P> != DType::None) require_fit(Number::of(first), kDTypeOf<P>);
      made_.emplace(first);
    } else if constexpr (requires { P{first, rest...}; }) {
      made_.emplace(P{first, rest...});
    } else {
      static_assert(kNever<First>, "wrong launch argument: it does not convert to the type of this comptime parameter");
    }
  }
  ComptimeArgument() : made_(std::in_place) {}

  void bind(Call& call) {
    static_assert(Comptime<P>, "a comptime parameter must be empty, or have operator== and either std::hash or hash()");
    if constexpr (HostNumber<P>) {
      // By its bits: NaN is then equal to itself, and -0 differs from 0.
      const Number number = Number::of(trace());
      call.add_key(number.integer | std::bit_cast<std::uint64_t>(number.real));
      if constexpr (is_complex(kDTypeOf<P>)) call.add_key(std::bit_cast<std::uint64_t>(number.imaginary));
    } else if constexpr (kIsText) {
      if constexpr (std::is_pointer_v<P>) {
        if (trace() == nullptr) return call.add_key(0);
      }
      text_ = trace();
      call.add_key(hash_comptime(text_), &text_, &kTextType);
    } else if constexpr (Comptime<P> && !std::is_empty_v<P>) {
      call.add_key(hash_comptime(trace()), &trace(), &kComptimeType<P>);
    }
  }
  [[nodiscard]] const P& trace() const { return made_ ? *made_ : *given_; }

 private:
  const P* given_ = nullptr;
  std::optional<P> made_;
  std::string_view text_;
};

/// The compiler's name for this function, from which a warning cuts the name of `P`.
template <class P>
constexpr const char* decorated_name() {
  return __PRETTY_FUNCTION__;
}

}  // namespace cubelet::detail
