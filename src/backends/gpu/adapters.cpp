// Reads the options in a device's name, and matches them against a list of adapters.
#include "backends/gpu/adapters.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <vector>

#include "ir/fail.hpp"

namespace cubelet::gpu {
namespace {

struct Kind {
  std::string_view word;
  DeviceKind kind;
};

// From the best down.
constexpr std::array<Kind, 4> kKinds{{{"discrete", DeviceKind::DiscreteGpu},
                                      {"integrated", DeviceKind::IntegratedGpu},
                                      {"virtual", DeviceKind::VirtualGpu},
                                      {"software", DeviceKind::Software}}};

std::optional<DeviceKind> parse_kind(std::string_view option) {
  for (const Kind& kind : kKinds) {
    if (kind.word == option) return kind.kind;
  }
  return std::nullopt;
}

std::optional<std::size_t> parse_number(const std::string& option) {
  // One that is too large keeps this value, and so matches nothing.
  std::size_t number = std::numeric_limits<std::size_t>::max();
  const char* end = option.data() + option.size();
  if (option.empty() || std::from_chars(option.data(), end, number).ptr != end) return std::nullopt;
  return number;
}

// The places of the adapters of one kind, or of all, from the best down.
std::vector<std::size_t> ranked(std::span<const Adapter> adapters, std::optional<DeviceKind> only) {
  std::vector<std::size_t> places;
  for (const Kind& kind : kKinds) {
    for (std::size_t place = 0; place < adapters.size(); ++place) {
      if (adapters[place].kind == kind.kind && only.value_or(kind.kind) == kind.kind) places.push_back(place);
    }
  }
  return places;
}

std::string list_options(std::span<const std::string_view> switches) {
  std::string text = "a number";
  for (const Kind& kind : kKinds) text += fmt::format(", {}", kind.word);
  for (const std::string_view word : switches) text += fmt::format(", {}", word);
  return text;
}

}  // namespace

bool has_option(std::span<const std::string> options, std::string_view word) {
  return std::find(options.begin(), options.end(), word) != options.end();
}

bool names_adapter(std::span<const std::string> options) {
  return std::any_of(options.begin(), options.end(),
                     [](const std::string& option) { return parse_kind(option) || parse_number(option); });
}

std::string list_adapters(std::string_view backend, std::span<const Adapter> adapters) {
  std::string text;
  for (const Kind& kind : kKinds) {
    std::size_t number = 0;
    for (const std::size_t place : ranked(adapters, kind.kind)) {
      text +=
          fmt::format("{}{}:{}:{} ({})", text.empty() ? "" : ", ", backend, kind.word, number++, adapters[place].name);
    }
  }
  return text.empty() ? "There are no adapters." : "The adapters are " + text + ".";
}

std::size_t choose_adapter(std::string_view backend, std::span<const Adapter> adapters,
                           std::span<const std::string> options, std::span<const std::string_view> switches) {
  std::string name(backend);
  for (const std::string& option : options) name += ":" + option;

  std::optional<DeviceKind> kind;
  std::optional<std::size_t> number;
  const auto set_once = [&](auto& choice, auto value, std::string_view what) {
    if (choice) {
      fail(ErrorKind::InvalidArgument, "'{}' gives more than one {}. {}", name, what, list_adapters(backend, adapters));
    }
    choice = value;
  };
  for (const std::string& option : options) {
    if (const auto as_kind = parse_kind(option)) {
      set_once(kind, as_kind, "kind");
    } else if (const auto as_number = parse_number(option)) {
      set_once(number, as_number, "number");
    } else if (std::find(switches.begin(), switches.end(), option) == switches.end()) {
      fail(ErrorKind::InvalidArgument, "'{}' has the unknown option '{}'; the options are {}. {}", name, option,
           list_options(switches), list_adapters(backend, adapters));
    }
  }

  const std::vector<std::size_t> places = ranked(adapters, kind);
  if (number.value_or(0) >= places.size()) {
    fail(ErrorKind::Unavailable, "no adapter matches '{}'. {}", name, list_adapters(backend, adapters));
  }
  return places[number.value_or(0)];
}

}  // namespace cubelet::gpu
