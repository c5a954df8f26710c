// `cubelet cache`: the disk cache's upkeep.
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "ir/fail.hpp"
#include "runtime/settings/sources.hpp"
#include "runtime/settings/values.hpp"
#include "runtime/store/maintenance.hpp"

namespace cubelet::cli {
namespace {

using runtime::settings::format_size;

std::string absolute(const std::string& path) { return runtime::settings::absolute_path(path).value_or(path); }

/// A cache that is turned off can still be looked after.
Settings settings_with(const std::string& folder) {
  Settings settings = runtime::settings::InForce().values();
  if (!folder.empty()) settings.cache_dir = absolute(folder);
  if (!settings.cache_dir) {
    fail(ErrorKind::InvalidArgument, "there is no cache, since HOME is not set. Give --dir or CUBELET_CACHE_DIR.");
  }
  return settings;
}

std::string count_entries(std::uint64_t count) { return fmt::format("{} {}", count, count == 1 ? "entry" : "entries"); }

}  // namespace

void show_cache(const std::string& folder, Format format) {
  const Settings settings = settings_with(folder);
  const runtime::CacheInfo info = runtime::cache_info(*settings.cache_dir);
  if (format == Format::Json) {
    return print_json({{"/folder", *settings.cache_dir},
                       {"/enabled", *settings.cache},
                       {"/entries", info.entries},
                       {"/code_entries", info.code_entries},
                       {"/tuning_entries", info.tuning_entries},
                       {"/bytes", info.bytes},
                       {"/limit_bytes", *settings.cache_limit}});
  }
  fmt::print("folder   {}{}\n", *settings.cache_dir, *settings.cache ? "" : " (the cache is turned off)");
  fmt::print("entries  {} ({} of code, {} of tuning)\n", info.entries, info.code_entries, info.tuning_entries);
  fmt::print("size     {} of at most {}\n", format_size(info.bytes), format_size(*settings.cache_limit));
}

void clear_cache(const std::string& folder) {
  const std::string path = *settings_with(folder).cache_dir;
  const runtime::CacheInfo removed = runtime::clear_cache(path);
  fmt::print("Removed {} ({}) from {}\n", count_entries(removed.entries), format_size(removed.bytes), path);
}

void export_cache(const std::string& folder, const std::string& bundle) {
  const std::string path = *settings_with(folder).cache_dir;
  const runtime::CacheInfo written = runtime::export_cache(path, absolute(bundle));
  fmt::print("Wrote {} to {}\n", count_entries(written.entries), bundle);
}

void import_cache(const std::string& folder, const std::string& bundle) {
  const Settings settings = settings_with(folder);
  const runtime::CacheInfo added = runtime::import_cache(absolute(bundle), *settings.cache_dir, *settings.cache_limit);
  fmt::print("Added {} to {}\n", count_entries(added.entries), *settings.cache_dir);
}

}  // namespace cubelet::cli
