// The table of settings, from which their keys, variables, checks and messages all come.
#pragma once

#include <cubelet/runtime/settings.hpp>

#include <span>
#include <string_view>

namespace cubelet::runtime::settings {

/// What a variable or a line of the file says.
struct Text {
  std::vector<std::string> items;  // One, unless it is a list.
  bool is_list = false;
};

struct Key {
  std::string_view name;
  const char* variable;
  /// Ends the sentence "It must be ...".
  std::string_view expected;

  /// Sets the field from text, and says whether it could.
  bool (*parse)(Settings& settings, const Text& text);
  /// Says whether the field is allowed, and makes its paths absolute as `absolute_path` does.
  bool (*check)(Settings& settings, std::string_view folder);
  /// Copies the field if `from` has it, and says whether it did.
  bool (*copy)(const Settings& from, Settings& to);
  /// The field as a person would write it; empty if it is not set.
  std::string (*show)(const Settings& settings);
};

std::span<const Key> keys();

/// The key of that name in any letter case, with hyphens or underscores. Otherwise throws an Error that starts with
/// `where`, and suggests the nearest.
const Key& find_key(std::string_view name, std::string_view where);

}  // namespace cubelet::runtime::settings
