// Readers take no lock: an entry is renamed into place, and has checksums. Writers take turns, to keep a count of the
// bytes in the folder, so that it is listed only when it is full. The count is void during a write. A writer that finds
// it so knows that the last one died, and lists the folder to count again and to remove what that one left.
#include "runtime/store/disk_cache.hpp"

#include <algorithm>

#include "runtime/store/bytes.hpp"

namespace cubelet::runtime {
namespace {

using os::PrivateFolder;
using Item = DiskCache::Item;

constexpr const char* kCountFile = "size";
constexpr std::size_t kKeyDigits = 32;
constexpr std::size_t kCompilerDigits = 16;
/// A process that is stopped with the lock, as in a debugger, must not stop the others.
constexpr std::chrono::milliseconds kPatience{100};
/// Eviction frees one part in this many, so that its cost is spread over many entries.
constexpr std::uint64_t kEvictedPart = 5;

std::string_view extension_of(EntryKind kind) { return kind == EntryKind::Code ? ".code" : ".tuning"; }

/// The first compiler to store a key takes the name without a compiler, where a process that has none can find it.
std::string name_of(EntryKind kind, const Digest& key, std::string_view compiler = {}) {
  return fmt::format("{:016x}{:016x}{}{}", key[0], key[1],
                     compiler.empty() ? "" : fmt::format("{:016x}", checksum_of(compiler)), extension_of(kind));
}

/// Nothing for a file that is not an entry.
std::optional<EntryKind> kind_of(std::string_view name) {
  const std::size_t digits = name.find_first_not_of("0123456789abcdef");
  if (digits != kKeyDigits && digits != kKeyDigits + kCompilerDigits) return std::nullopt;
  for (const EntryKind kind : {EntryKind::Code, EntryKind::Tuning}) {
    if (name.substr(digits) == extension_of(kind)) return kind;
  }
  return std::nullopt;
}

bool suits(const Entry& entry, std::string_view compiler) {
  return compiler.empty() || entry.compiler.empty() || entry.compiler == compiler;
}

std::optional<Entry> read_whole(const std::optional<os::File>& file) {
  if (!file) return std::nullopt;
  try {
    const std::uint64_t size = file->size();
    Entry entry = read_entry(*file, 0, size);
    if (encoded_bytes(entry) == size) return entry;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged entry is a miss, and the next put replaces it.
  }
  return std::nullopt;
}

std::vector<Item> entries_among(std::vector<PrivateFolder::Item> files) {
  std::vector<Item> items;
  for (PrivateFolder::Item& file : files) {
    if (const auto kind = kind_of(file.name)) items.push_back({*kind, std::move(file)});
  }
  std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.file.changed > b.file.changed; });
  return items;
}

/// The entries, after removing what dead writers left. The caller has the lock, so there is no live one.
std::vector<Item> sweep(const PrivateFolder& folder) {
  std::vector<PrivateFolder::Item> files = folder.list();
  for (const PrivateFolder::Item& file : files) {
    if (os::NewFile::is_temporary(file.name)) folder.remove(file.name);
  }
  return entries_among(std::move(files));
}

/// Evicts entries unless `incoming` more bytes fit, and gives the bytes that stay.
std::uint64_t make_room(const PrivateFolder& folder, std::uint64_t incoming, std::uint64_t limit) {
  std::vector<Item> items = sweep(folder);
  std::uint64_t bytes = 0;
  for (const Item& item : items) bytes += item.file.bytes;
  if (bytes + incoming <= limit) return bytes;
  for (; !items.empty() && bytes + incoming > limit - limit / kEvictedPart; items.pop_back()) {
    folder.remove(items.back().file.name);
    bytes -= items.back().file.bytes;
  }
  return bytes;
}

/// Gives the bytes of the file that it replaced.
std::uint64_t write_entry(const PrivateFolder& folder, const Entry& entry) {
  std::string name = name_of(entry.kind, entry.key);
  if (const auto first = read_whole(folder.find(name)); first && !suits(*first, entry.compiler)) {
    name = name_of(entry.kind, entry.key, entry.compiler);
  }
  const std::optional<os::File> old = folder.find(name);
  os::NewFile fresh(folder.handle(), name);
  fresh.file().write(0, encode(entry));
  fresh.file().touch();
  fresh.commit();
  return old ? old->size() : 0;
}

/// The bytes in all entries, as the last writer left them.
class Count {
 public:
  explicit Count(const PrivateFolder& folder) : file_(folder.find_or_add(kCountFile)) {}

  /// Nothing if it is void or damaged. It is void from now on.
  [[nodiscard]] std::optional<std::uint64_t> take() const {
    const std::string stored = file_.read(0, kBytes);
    file_.write(0, std::string(kBytes, '\0'));
    if (stored.size() != kBytes) return std::nullopt;
    const auto bytes = ByteReader(stored).number<std::uint64_t>();
    return stored == encoded(bytes) ? std::optional(bytes) : std::nullopt;
  }
  void set(std::uint64_t bytes) const { file_.write(0, encoded(bytes)); }

 private:
  static constexpr std::uint64_t kVersion = 1;
  static constexpr std::size_t kBytes = 3 * sizeof(std::uint64_t);

  static std::string encoded(std::uint64_t bytes) {
    ByteWriter out;
    for (const std::uint64_t word : {bytes, ~bytes, kVersion}) out.number(word);
    return out.take();
  }

  os::File file_;
};

}  // namespace

DiskCache::DiskCache(const std::string& folder)
    : path_(os::absolute_path(fmt::format("{}/entries-{}", folder.empty() ? "." : folder, os::user_id()))) {}

std::optional<Entry> DiskCache::find(EntryKind kind, const Digest& key, std::string_view compiler) const {
  const auto folder = PrivateFolder::open(path_);
  if (!folder) return std::nullopt;
  for (const std::string& name : {name_of(kind, key), name_of(kind, key, compiler)}) {
    const std::optional<os::File> file = folder->find(name);
    std::optional<Entry> entry = read_whole(file);
    if (!entry || entry->kind != kind || entry->key != key || !suits(*entry, compiler)) continue;
    file->touch();
    return entry;
  }
  return std::nullopt;
}

void DiskCache::put(std::span<const Entry> entries, std::uint64_t limit) const {
  std::uint64_t incoming = 0;
  for (const Entry& entry : entries) incoming += encoded_bytes(entry);
  if (incoming > limit) return;

  const PrivateFolder folder = PrivateFolder::create(path_);
  const PrivateFolder::Lock lock(folder, kPatience);
  if (!lock.is_held()) {
    for (const Entry& entry : entries) write_entry(folder, entry);
    folder.remove(kCountFile);  // The next writer counts again.
    return;
  }

  const Count count(folder);
  const std::optional<std::uint64_t> known = count.take();
  std::uint64_t bytes = known && *known <= limit - incoming ? *known : make_room(folder, incoming, limit);
  try {
    for (const Entry& entry : entries)
      bytes = bytes - std::min(bytes, write_entry(folder, entry)) + encoded_bytes(entry);
  } catch (...) {
    count.set(bytes);  // Or else each put to a full disk would list the folder.
    throw;
  }
  count.set(bytes);
}

std::vector<Item> DiskCache::list() const {
  const auto folder = PrivateFolder::open(path_);
  return folder ? entries_among(folder->list()) : std::vector<Item>{};
}

std::optional<Entry> DiskCache::read(const Item& item) const {
  const auto folder = PrivateFolder::open(path_);
  return folder ? read_whole(folder->find(item.file.name)) : std::nullopt;
}

std::vector<Item> DiskCache::clear() const {
  const auto folder = PrivateFolder::open(path_);
  if (!folder) return {};
  const PrivateFolder::Lock lock(*folder, kPatience);
  folder->remove(kCountFile);
  std::vector<Item> items = lock.is_held() ? sweep(*folder) : entries_among(folder->list());
  std::erase_if(items, [&](const Item& item) { return !folder->remove(item.file.name); });
  return items;
}

}  // namespace cubelet::runtime
