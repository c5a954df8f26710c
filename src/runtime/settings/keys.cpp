// The kinds of setting, and the table that gives each field of Settings its kind.
#include "runtime/settings/keys.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/fail.hpp"
#include "runtime/settings/values.hpp"

namespace cubelet::runtime::settings {
namespace {

struct Unchecked {
  static bool check(const auto& /*value*/, std::string_view /*folder*/) { return true; }
};

struct Name : Unchecked {
  static constexpr std::string_view kExpected = "the name of a device, such as cpu or cuda:1";
  static std::optional<std::string> parse(std::string_view text) { return std::string(text); }
  static std::string show(const std::string& name) { return name; }
};

struct Switch : Unchecked {
  static constexpr std::string_view kExpected = "on or off (or 1, 0, true, false, yes, no)";
  static constexpr auto parse = parse_switch;
  static std::string show(bool on) { return on ? "on" : "off"; }
};

struct Threads {
  static constexpr std::string_view kExpected = "a number from 1 to 1024";
  static constexpr auto parse = parse_count;
  static bool check(int count, std::string_view /*folder*/) { return count >= 1 && count <= 1024; }
  static std::string show(int count) { return std::to_string(count); }
};

struct Limit : Unchecked {
  static constexpr std::string_view kExpected = "a size such as 512MB or 2 GiB, or 0 for no limit";
  static constexpr auto parse = parse_size;
  static constexpr auto show = format_size;
};

struct Size : Limit {
  static constexpr std::string_view kExpected = "a size above 0, such as 512MB or 2 GiB";
  static bool check(std::uint64_t bytes, std::string_view /*folder*/) { return bytes > 0; }
};

struct Level {
  static constexpr std::string_view kExpected = "off, quick, full or check";
  static constexpr auto parse = parse_level;
  static bool check(Autotune level, std::string_view /*folder*/) { return !name_of(level).empty(); }
  static std::string show(Autotune level) { return std::string(name_of(level)); }
};

struct Path {
  static constexpr std::string_view kExpected = "a path, with HOME set if it starts with ~";
  /// Whoever writes "on" does not mean a file of that name.
  static std::optional<std::string> parse(std::string_view text) {
    return parse_switch(text).has_value() ? std::nullopt : std::optional<std::string>(text);
  }
  static bool check(std::string& path, std::string_view folder) {
    if (path.empty()) return true;
    auto absolute = absolute_path(path, folder);
    if (!absolute || path.find('\0') != std::string::npos) return false;
    path = std::move(*absolute);
    return true;
  }
  static std::string show(const std::string& path) { return path; }
};

struct Output : Path {
  static constexpr std::string_view kExpected = "off or a path, with HOME set if it starts with ~";
  static std::optional<std::string> parse(std::string_view text) {
    return parse_switch(text) == false ? std::string() : Path::parse(text);
  }
};

struct Paths {
  using List = std::vector<std::string>;

  static constexpr std::string_view kExpected = "a list of paths, with HOME set if one starts with ~";
  /// Between colons, as in PATH.
  static std::optional<List> parse(std::string_view text) {
    List paths;
    if (const auto on = parse_switch(text)) return *on ? std::nullopt : std::optional(paths);
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find(':', start), text.size());
      paths.emplace_back(trim(text.substr(start, end - start)));
    }
    return paths;
  }
  static bool check(List& paths, std::string_view folder) {
    std::erase(paths, "");
    return std::all_of(paths.begin(), paths.end(), [&](std::string& path) { return Path::check(path, folder); });
  }
  static std::string show(const List& paths) {
    std::string text;
    for (const std::string& path : paths) text += (text.empty() ? "" : ":") + path;
    return text;
  }
};

template <auto Field, class Kind>
constexpr Key key(std::string_view name, const char* variable) {
  const auto parse = [](Settings& settings, const Text& text) {
    if (!text.is_list) {
      settings.*Field = Kind::parse(trim(text.items.front()));
    } else if constexpr (std::is_same_v<Kind, Paths>) {
      settings.*Field = text.items;
    }
    return (settings.*Field).has_value();
  };
  const auto check = [](Settings& settings, std::string_view folder) {
    return !(settings.*Field).has_value() || Kind::check(*(settings.*Field), folder);
  };
  const auto copy = [](const Settings& from, Settings& to) {
    if ((from.*Field).has_value()) to.*Field = from.*Field;
    return (from.*Field).has_value();
  };
  const auto show = [](const Settings& settings) {
    return (settings.*Field).has_value() ? Kind::show(*(settings.*Field)) : std::string();
  };
  return {name, variable, Kind::kExpected, parse, check, copy, show};
}

constexpr std::array kKeys{
    key<&Settings::device, Name>("device", "CUBELET_DEVICE"),
    key<&Settings::cache, Switch>("cache", "CUBELET_CACHE"),
    key<&Settings::cache_dir, Path>("cache_dir", "CUBELET_CACHE_DIR"),
    key<&Settings::cache_limit, Size>("cache_limit", "CUBELET_CACHE_LIMIT"),
    key<&Settings::bundles, Paths>("bundles", "CUBELET_BUNDLES"),
    key<&Settings::compile_threads, Threads>("compile_threads", "CUBELET_COMPILE_THREADS"),
    key<&Settings::memory_limit, Limit>("memory_limit", "CUBELET_MEMORY_LIMIT"),
    key<&Settings::autotune, Level>("autotune", "CUBELET_AUTOTUNE"),
    key<&Settings::trace, Output>("trace", "CUBELET_TRACE"),
    key<&Settings::debug_info, Switch>("debug_info", "CUBELET_DEBUG_INFO"),
    key<&Settings::dump_dir, Output>("dump_dir", "CUBELET_DUMP_DIR"),
};

/// Levenshtein's distance, a row at a time.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == b[at - 1] ? 0 : 1);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

std::string advice_for(std::string_view name) {
  constexpr std::string_view kVariablePrefix = "cubelet_";
  if (name.starts_with(kVariablePrefix)) name.remove_prefix(kVariablePrefix.size());
  const Key& nearest = *std::min_element(kKeys.begin(), kKeys.end(), [&](const Key& a, const Key& b) {
    return edits_between(name, a.name) < edits_between(name, b.name);
  });
  if (2 * edits_between(name, nearest.name) <= std::max(name.size(), nearest.name.size())) {
    return fmt::format("Did you mean '{}'?", nearest.name);
  }
  std::string all;
  for (const Key& key : kKeys) all += fmt::format("{}{}", all.empty() ? "" : ", ", key.name);
  return fmt::format("The settings are {}.", all);
}

}  // namespace

std::span<const Key> keys() { return kKeys; }

const Key& find_key(std::string_view name, std::string_view where) {
  std::string plain = lower_case(trim(name));
  std::replace(plain.begin(), plain.end(), '-', '_');
  for (const Key& key : kKeys) {
    if (key.name == plain) return key;
  }
  fail(ErrorKind::InvalidArgument, "{}: there is no setting '{}'. {}", where, name, advice_for(plain));
}

}  // namespace cubelet::runtime::settings
