// What goes between a tensor's brackets.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace cubelet {

/// `start:stop:step`, as in Python: a negative end counts from the back, and one past an edge stops there.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

namespace detail {
enum class Placeholder : std::uint8_t { NewAxis, Ellipsis };
}
/// Adds an axis of extent 1, as `None` does in NumPy.
inline constexpr detail::Placeholder kNewAxis = detail::Placeholder::NewAxis;
/// Keeps as many whole axes as the other selectors leave, as `...` does.
inline constexpr detail::Placeholder kEllipsis = detail::Placeholder::Ellipsis;
/// Keeps one whole axis, as `:` does.
inline constexpr Slice kAll{};

/// An index, which drops its axis and counts from the end if it is negative; a slice; `kNewAxis`; or `kEllipsis`.
using Selector = std::variant<std::int64_t, Slice, detail::Placeholder>;

}  // namespace cubelet
