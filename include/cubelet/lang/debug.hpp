// Printing and assertions on the device. Both reach the host at the next `sync` or `download`.
#pragma once

#include <cubelet/lang/value.hpp>

#include <string_view>

namespace cubelet {
namespace detail {

struct PrintFormat {
  template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view>
  PrintFormat(const Text& text, Location where = Location::here()) : text(text), where(where) {}

  std::string_view text;
  Location where;
};

void print(PrintFormat format, std::initializer_list<Source> arguments);

}  // namespace detail

/// Prints to standard output from every unit that reaches it. The format is `std::format`'s, such as "x = {:.2f}\n",
/// and adds no line break. About 1 MiB of arguments is kept between two syncs; the rest is counted and reported.
template <detail::Numeric... Arguments>
void print(detail::PrintFormat format, const Arguments&... arguments) {
  detail::print(format, {detail::source(arguments, format.where)...});
}

/// If `condition` does not hold, the next `sync` or `download` throws an Error with this line, the message and the
/// first unit that failed. The unit itself goes on.
void assert_(detail::Expected<bool> condition, std::string_view message = {});

}  // namespace cubelet
