// `cubelet settings`: what a program that started here would find.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "runtime/settings/sources.hpp"

namespace cubelet::cli {

void show_settings(Format format) {
  using runtime::settings::Key;
  const runtime::settings::InForce settings;
  const auto keys = runtime::settings::keys();

  if (format == Format::Json) {
    std::vector<JsonField> fields;
    for (const Key& key : keys) {
      fields.push_back({fmt::format("/settings/{}/value", key.name), key.show(settings.values())});
      fields.push_back({fmt::format("/settings/{}/origin", key.name), settings.origin(key)});
    }
    return print_json(fields);
  }
  std::size_t width = 0;
  for (const Key& key : keys) width = std::max(width, key.show(settings.values()).size());
  for (const Key& key : keys) {
    const std::string value = key.show(settings.values());
    fmt::print("{:<17}{:<{}}  {}\n", key.name, value.empty() ? "-" : value, width, settings.origin(key));
  }
}

}  // namespace cubelet::cli
