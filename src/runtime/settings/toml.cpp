// The one file that sees toml++.
#include "runtime/settings/toml.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "runtime/settings/values.hpp"

// Malformed text trips some of the parser's assertions just before it is refused, so they must neither abort nor, as
// they do under NDEBUG, become assumptions.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
// Another namespace keeps this copy apart from any other version in the program.
#define toml cubelet_toml
#include <toml++/toml.h>

namespace cubelet::runtime::settings {
namespace {

/// Puts quotes around the value on a line such as `cache = On`, and says whether it was such a line.
bool quote_value(std::string& text, std::uint32_t number) {
  std::size_t start = 0;
  for (; number > 1; --number) start = std::min(text.find('\n', start), text.size() - 1) + 1;
  std::string_view line = std::string_view(text).substr(start, text.find('\n', start) - start);
  line = line.substr(0, line.find_first_of("#\r"));
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string_view value = trim(line.substr(equals + 1));
  const bool has_typographic_quote = value.starts_with("\xE2\x80");
  if (value.find_first_of("\"'[{") != std::string_view::npos || has_typographic_quote) return false;
  text.replace(static_cast<std::size_t>(value.data() - text.data()), value.size(), fmt::format("'{}'", value));
  return true;
}

/// Only a line that the parser refuses is changed, so valid TOML keeps its meaning.
toml::table parse_forgivingly(std::string& text, std::string_view path) {
  while (true) {
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const std::uint32_t line = error.source().begin.line;
      if (!quote_value(text, line)) fail(ErrorKind::InvalidArgument, "{}:{}: {}", path, line, error.description());
    }
  }
}

std::optional<std::string> text_of(const toml::node& node) {
  if (const auto* string = node.as_string()) return string->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* boolean = node.as_boolean()) return boolean->get() ? "true" : "false";
  return std::nullopt;
}

Assignment to_assignment(const toml::key& key, const toml::node& value, std::string_view path) {
  Assignment assignment{.name = std::string(key.str()), .line = key.source().begin.line};
  const auto add = [&](const toml::node& node) {
    auto item = text_of(node);
    if (!item) {
      fail(ErrorKind::InvalidArgument, "{}:{}: '{}' has {}. Each setting is one line, such as cache_dir = \"kernels\".",
           path, assignment.line, assignment.name, node.is_table() ? "a table" : "a date, a time or a list of lists");
    }
    assignment.text.items.push_back(std::move(*item));
  };
  if (const auto* list = value.as_array()) {
    assignment.text.is_list = true;
    for (const toml::node& node : *list) add(node);
  } else {
    add(value);
  }
  return assignment;
}

}  // namespace

std::vector<Assignment> parse_toml(std::string text, std::string_view path) {
  const toml::table table = parse_forgivingly(text, path);
  std::vector<Assignment> assignments;
  assignments.reserve(table.size());
  for (const auto& [key, value] : table) assignments.push_back(to_assignment(key, value, path));
  std::sort(assignments.begin(), assignments.end(),
            [](const Assignment& a, const Assignment& b) { return a.line < b.line; });
  return assignments;
}

}  // namespace cubelet::runtime::settings
