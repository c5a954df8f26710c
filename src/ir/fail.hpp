// Throws an Error with a formatted message.
#pragma once

#include <fmt/core.h>

#include <cubelet/ir/error.hpp>

#include <string>

namespace cubelet {

/// "blur.cpp:41": the file without its folders, and the line.
std::string describe(Location where);

template <class... Arguments>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(kind, fmt::vformat(format, fmt::make_format_args(arguments...)));
}

/// As `fail`, with the user's line in front.
template <class... Arguments>
[[noreturn]] void fail_at(Location where, ErrorKind kind, fmt::format_string<Arguments...> format,
                          Arguments&&... arguments) {
  throw Error(kind, describe(where) + ": " + fmt::vformat(format, fmt::make_format_args(arguments...)));
}

}  // namespace cubelet
