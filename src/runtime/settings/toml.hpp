// The syntax of cubelet.toml: TOML without tables, where a value may also go without its quotes.
#pragma once

#include "runtime/settings/keys.hpp"

namespace cubelet::runtime::settings {

struct Assignment {
  std::string name;
  Text text;
  std::uint32_t line = 0;
};

/// In the order of their lines. Throws an Error with `path` and the line if the text is malformed.
std::vector<Assignment> parse_toml(std::string text, std::string_view path);

}  // namespace cubelet::runtime::settings
