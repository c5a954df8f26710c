// The JSON that the subcommands print. It keeps nlohmann-json, which is slow to compile, in one file.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace cubelet::cli {

using JsonValue = std::variant<std::nullptr_t, bool, int, std::uint64_t, double, std::string>;

/// A value and its place, as a JSON Pointer such as "/devices/0/name".
struct JsonField {
  std::string pointer;
  JsonValue value;
};

/// Prints one object: the format's version, and then the fields. The arrays at `lists` are there even if empty.
void print_json(const std::vector<JsonField>& fields, const std::vector<std::string>& lists = {});

}  // namespace cubelet::cli
