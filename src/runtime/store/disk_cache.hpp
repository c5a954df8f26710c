// The cache on disk: a file for each entry, in a folder that many processes use at once.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/store/entry.hpp"

namespace cubelet::runtime {

/// Any thread may call. A damaged entry counts as absent, and a failure of the disk is a std::system_error.
class DiskCache {
 public:
  /// It keeps to a folder of its own within `folder`, and touches the disk only when asked to.
  explicit DiskCache(const std::string& folder);

  /// That folder of its own.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// An entry from this compiler, or from any if `compiler` is empty. It counts as used now.
  [[nodiscard]] std::optional<Entry> find(EntryKind kind, const Digest& key, std::string_view compiler) const;
  /// Stores entries, and evicts others to stay within `limit` bytes. If they are larger than that, it stores none.
  void put(std::span<const Entry> entries, std::uint64_t limit) const;

  struct Item {
    EntryKind kind;
    os::PrivateFolder::Item file;
  };
  /// The entries' files, from the most recently used down.
  [[nodiscard]] std::vector<Item> list() const;
  /// Nothing if it is damaged or has gone.
  [[nodiscard]] std::optional<Entry> read(const Item& item) const;
  /// Removes all entries, and gives them.
  [[nodiscard]] std::vector<Item> clear() const;

 private:
  std::string path_;
};

}  // namespace cubelet::runtime
