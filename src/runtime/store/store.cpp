// Looks in the disk cache and the bundles, and notes what a device has used.
#include "runtime/store/store.hpp"

#include <map>
#include <mutex>
#include <system_error>

#include "runtime/store/build_id.hpp"
#include "runtime/store/bundle.hpp"
#include "runtime/store/bytes.hpp"
#include "runtime/store/disk_cache.hpp"

namespace cubelet::runtime {
namespace {

using SharedEntry = std::shared_ptr<const Entry>;

/// The most that a device holds in memory only for the sake of `export_bundle`. The rest is read from the disk again.
constexpr std::uint64_t kMaxHeldBytes = std::uint64_t{64} << 20U;

/// The entry for a key, with no value yet.
Entry entry_for(const Store::Key& key) {
  ByteWriter out;
  out.number(key.kind);
  out.text(key.kind == Store::Kind::Code ? build_id() : "");
  out.text(key.identity);
  return {key.kind == Store::Kind::Code ? EntryKind::Code : EntryKind::Tuning, digest_of(out.take()), key.compiler};
}

}  // namespace

class Store::Contents {
 public:
  explicit Contents(const Config& config) : limit_(config.cache_limit) {
    if (config.cache_dir) disk_.emplace(*config.cache_dir);
  }

  std::optional<std::string> find(const Entry& wanted) {
    if (std::optional<Entry> entry = find_on_disk(wanted)) {
      note(*entry);
      return std::move(entry->value);
    }
    return find_in_bundles(wanted);
  }

  std::optional<std::string> find_in_bundles(const Entry& wanted) {
    const std::lock_guard lock(mutex_);
    const auto found = bundled_.find(wanted.key);
    if (found == bundled_.end()) return std::nullopt;
    replace(used_[wanted.key], {found->second, Place::Bundle});
    return found->second->value;
  }

  void put(const Entry& entry) {
    note(entry);
    try {
      if (disk_) disk_->put({&entry, 1}, limit_);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next run compiles it again.
    }
  }

  void add_bundled(std::vector<Entry> entries) {
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries) {
      SharedEntry& slot = bundled_[entry.key];
      slot = std::make_shared<const Entry>(std::move(entry));
    }
  }

  void for_each_used(AddEntry add) {
    std::unique_lock lock(mutex_);
    const std::map<Digest, Used> used = used_;
    lock.unlock();
    for (const auto& [key, use] : used) add(use.place == Place::Disk ? read_again(*use.entry) : *use.entry);
  }

 private:
  enum class Place : std::uint8_t { Disk, Bundle, Memory };

  struct Used {
    SharedEntry entry;  // It lacks the value if that is only on the disk.
    Place place = Place::Disk;

    [[nodiscard]] std::uint64_t held_bytes() const { return place == Place::Memory ? entry->value.size() : 0; }
  };

  [[nodiscard]] std::optional<Entry> find_on_disk(const Entry& wanted) const {
    try {
      return disk_ ? disk_->find(wanted.kind, wanted.key, wanted.compiler) : std::nullopt;
    } catch (const std::system_error&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] Entry read_again(const Entry& wanted) const {
    if (std::optional<Entry> entry = find_on_disk(wanted)) return std::move(*entry);
    fail(ErrorKind::LimitExceeded,
         "the device has used more than {} MiB of code, and the disk cache does not have the rest. To export it, run "
         "with the cache on and a cache_limit that holds it all.",
         kMaxHeldBytes >> 20U);
  }

  void note(const Entry& entry) {
    const std::lock_guard lock(mutex_);
    Used& slot = used_[entry.key];
    if (held_bytes_ - slot.held_bytes() + entry.value.size() <= kMaxHeldBytes) {
      replace(slot, {std::make_shared<const Entry>(entry), Place::Memory});
    } else {
      replace(slot, {std::make_shared<const Entry>(Entry{entry.kind, entry.key, entry.compiler}), Place::Disk});
    }
  }

  void replace(Used& slot, Used use) {
    held_bytes_ = held_bytes_ - slot.held_bytes() + use.held_bytes();
    slot = std::move(use);
  }

  std::optional<DiskCache> disk_;
  std::uint64_t limit_;

  std::mutex mutex_;
  std::map<Digest, SharedEntry> bundled_;
  std::map<Digest, Used> used_;  // In order, so that the same work gives the same bundle.
  std::uint64_t held_bytes_ = 0;
};

Store::Store(const Config& config) : contents_(std::make_unique<Contents>(config)) {
  for (const std::string& path : config.bundles) load_bundle(path);
}

Store::~Store() = default;

std::optional<std::string> Store::find(const Key& key) { return contents_->find(entry_for(key)); }

std::optional<std::string> Store::find_in_bundles(const Key& key) { return contents_->find_in_bundles(entry_for(key)); }

void Store::put(const Key& key, std::string_view value) {
  Entry entry = entry_for(key);
  entry.value = value;
  contents_->put(entry);
}

void Store::load_bundle(const std::string& path) { contents_->add_bundled(read_bundle(path)); }

void Store::export_bundle(const std::string& path) {
  write_bundle(path, [&](AddEntry add) { contents_->for_each_used(add); });
}

}  // namespace cubelet::runtime
