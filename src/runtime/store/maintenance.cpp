// Counts, clears, exports and imports a disk cache.
#include "runtime/store/maintenance.hpp"

#include <set>
#include <system_error>

#include "ir/fail.hpp"
#include "runtime/store/bundle.hpp"
#include "runtime/store/disk_cache.hpp"

namespace cubelet::runtime {
namespace {

void count(CacheInfo& info, EntryKind kind, std::uint64_t bytes) {
  ++info.entries;
  ++(kind == EntryKind::Code ? info.code_entries : info.tuning_entries);
  info.bytes += bytes;
}

CacheInfo info_of(const std::vector<DiskCache::Item>& items) {
  CacheInfo info;
  for (const DiskCache::Item& item : items) count(info, item.kind, item.file.bytes);
  return info;
}

/// `done` completes "the cache cannot be".
template <class Action>
auto or_fail(const DiskCache& cache, std::string_view done, const Action& action) {
  try {
    return action();
  } catch (const std::system_error& error) {
    fail(ErrorKind::InvalidArgument, "the cache in '{}' cannot be {}: {}", cache.path(), done, error.what());
  }
}

}  // namespace

CacheInfo cache_info(const std::string& folder) {
  const DiskCache cache(folder);
  return info_of(or_fail(cache, "read", [&] { return cache.list(); }));
}

CacheInfo clear_cache(const std::string& folder) {
  const DiskCache cache(folder);
  return info_of(or_fail(cache, "cleared", [&] { return cache.clear(); }));
}

CacheInfo export_cache(const std::string& folder, const std::string& bundle_path) {
  const DiskCache cache(folder);
  const std::vector<DiskCache::Item> items = or_fail(cache, "read", [&] { return cache.list(); });
  CacheInfo info;
  write_bundle(bundle_path, [&](AddEntry add) {
    std::set<Digest> written;  // Of the code from several compilers, that which was used last.
    for (const DiskCache::Item& item : items) {
      const std::optional<Entry> entry = or_fail(cache, "read", [&] { return cache.read(item); });
      if (!entry || !written.insert(entry->key).second) continue;
      add(*entry);
      count(info, entry->kind, encoded_bytes(*entry));
    }
  });
  return info;
}

CacheInfo import_cache(const std::string& bundle_path, const std::string& folder, std::uint64_t limit) {
  std::vector<Entry> entries = read_bundle(bundle_path);
  std::erase_if(entries,
                [](const Entry& entry) { return entry.kind != EntryKind::Code && entry.kind != EntryKind::Tuning; });
  CacheInfo info;
  for (Entry& entry : entries) {
    entry.compiler.clear();  // As in the bundle, it is taken whatever the compiler here is.
    count(info, entry.kind, encoded_bytes(entry));
  }
  if (info.bytes > limit) {
    fail(ErrorKind::LimitExceeded,
         "the bundle '{}' has {} bytes of entries, and the cache may have {}. Raise cache_limit.", bundle_path,
         info.bytes, limit);
  }
  const DiskCache cache(folder);
  or_fail(cache, "written", [&] { cache.put(entries, limit); });
  return info;
}

}  // namespace cubelet::runtime
