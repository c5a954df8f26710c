// Reads switches, numbers, sizes, levels and paths.
#include "runtime/settings/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "os/user.hpp"

namespace cubelet::runtime::settings {
namespace {

constexpr std::array<std::string_view, 4> kLevels{"off", "quick", "full", "check"};
constexpr std::string_view kPrefixes = "kmgt";

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// As GNU's tools have it: "kb" is 1000 bytes, and "k" and "kib" are 1024.
std::optional<std::uint64_t> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "bytes") return 1;
  const std::size_t power = kPrefixes.find(unit.front());
  unit.remove_prefix(1);
  if (power == std::string_view::npos || !(unit.empty() || unit == "i" || unit == "ib" || unit == "b")) {
    return std::nullopt;
  }
  std::uint64_t bytes = 1;
  for (std::size_t step = 0; step <= power; ++step) bytes *= unit == "b" ? 1000 : 1024;
  return bytes;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// Not std::tolower, for which a Turkish locale has no pair of I and i.
std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "1" || word == "on" || word == "true" || word == "yes") return true;
  if (word == "0" || word == "off" || word == "false" || word == "no") return false;
  return std::nullopt;
}

std::optional<int> parse_count(std::string_view text) { return parse_number<int>(text); }

std::optional<std::uint64_t> parse_size(std::string_view text) {
  std::string lower = lower_case(text);
  if (lower == "none" || parse_switch(lower) == false) return 0;
  std::erase(lower, '_');
  const std::string_view whole = lower;
  const std::string_view digits = whole.substr(0, whole.find_last_of("0123456789") + 1);
  const auto unit = bytes_in(trim(whole.substr(digits.size())));
  if (!unit) return std::nullopt;

  if (const auto count = parse_number<std::uint64_t>(digits)) {
    std::uint64_t bytes = 0;
    return __builtin_mul_overflow(*count, *unit, &bytes) ? std::nullopt : std::optional(bytes);
  }
  const double bytes = parse_number<double>(digits).value_or(-1) * static_cast<double>(*unit);
  // A fraction of a byte is a unit that was forgotten.
  if (!(bytes >= 0 && bytes < 0x1p64) || (*unit == 1 && bytes != std::floor(bytes))) return std::nullopt;
  return static_cast<std::uint64_t>(std::round(bytes));
}

std::optional<Autotune> parse_level(std::string_view text) {
  if (const auto on = parse_switch(text)) return *on ? Autotune::Quick : Autotune::Off;
  const auto* found = std::find(kLevels.begin(), kLevels.end(), lower_case(text));
  if (found == kLevels.end()) return std::nullopt;
  return static_cast<Autotune>(found - kLevels.begin());
}

std::string format_size(std::uint64_t bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto count = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; count >= 1024; ++unit) count /= 1024;
  return fmt::format("{:.4g} {}", count, kUnits[unit]);
}

std::string_view name_of(Autotune level) {
  const auto number = static_cast<std::size_t>(level);
  return number < kLevels.size() ? kLevels[number] : "";
}

std::optional<std::string> absolute_path(std::string_view path, std::string_view folder) {
  if (path.starts_with('/')) return std::string(path);
  std::optional<std::string> start;
  if (path == "~" || path.starts_with("~/")) {
    start = os::home_folder();
    path.remove_prefix(std::min<std::size_t>(2, path.size()));
  } else {
    start = folder.empty() ? os::working_folder() : std::string(folder);
    if (path.starts_with("./")) path.remove_prefix(2);
  }
  if (!start || path.empty()) return start;
  return fmt::format("{}{}{}", *start, start->ends_with('/') ? "" : "/", path);
}

}  // namespace cubelet::runtime::settings
