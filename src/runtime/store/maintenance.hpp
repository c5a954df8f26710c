// What the `cubelet cache` command does to a disk cache. Each failure is an Error that names the folder or the file.
#pragma once

#include <cstdint>
#include <string>

namespace cubelet::runtime {

struct CacheInfo {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t code_entries = 0;
  std::uint64_t tuning_entries = 0;
};

/// What is in the cache. A folder that is not there holds nothing.
CacheInfo cache_info(const std::string& folder);

/// Removes the entries and no other file, and gives what it removed.
CacheInfo clear_cache(const std::string& folder);

/// Writes the entries that are whole to a bundle, and gives what it wrote.
CacheInfo export_cache(const std::string& folder, const std::string& bundle_path);

/// Adds a bundle's entries to the cache, evicting others to stay within `limit` bytes, and gives what it added.
CacheInfo import_cache(const std::string& bundle_path, const std::string& folder, std::uint64_t limit);

}  // namespace cubelet::runtime
