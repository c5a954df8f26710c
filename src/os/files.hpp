// Files that appear whole or not at all, and a folder that only its user can change. Failures are std::system_error.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cubelet::os {

/// `path` as it reads from any working directory.
std::string absolute_path(const std::string& path);

/// The number of the user that this process acts as.
std::uint32_t user_id();

/// An open file or folder.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  /// Opens a regular file for reading.
  static File open(const std::string& path);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const;
  /// It gives fewer bytes only where the file ends.
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t bytes) const;
  /// Past the process's limit on the size of files it throws, where a plain write would raise a signal.
  void write(std::uint64_t offset, std::string_view bytes) const;
  /// Sets the time of its last change to now, if it can.
  void touch() const;

 private:
  int descriptor_;
};

/// A file that is written under a temporary name, and removed unless it is committed.
class NewFile {
 public:
  /// For the user to hand on: it has the usual permissions, and is on the disk before it replaces `path`.
  explicit NewFile(const std::string& path);
  /// For the user alone, in an open folder. A loss of power may leave it cut short.
  NewFile(const File& folder, std::string name);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  [[nodiscard]] const File& file() const { return file_; }
  void commit();

  /// Whether `name` is one that a NewFile has until it is committed.
  static bool is_temporary(std::string_view name);

 private:
  int folder_;
  std::string name_;
  std::string temporary_;  // Empty once committed.
  File file_;
};

/// A folder that this user owns and no other may write. Names are looked up in the folder that was checked, whatever
/// happens to its path.
class PrivateFolder {
 public:
  /// Nothing if it is not there. Throws if it is not private.
  static std::optional<PrivateFolder> open(const std::string& path);
  /// The same, but makes it and its parents if need be.
  static PrivateFolder create(const std::string& path);

  [[nodiscard]] const File& handle() const { return folder_; }

  /// A regular file for reading, or nothing if it is not there or is not private.
  [[nodiscard]] std::optional<File> find(const std::string& name) const;
  /// A file for reading and writing, which is made if need be.
  [[nodiscard]] File find_or_add(const std::string& name) const;
  /// Says whether it removed the file, and throws unless it is gone.
  bool remove(const std::string& name) const;

  struct Item {
    std::string name;
    std::uint64_t bytes;
    std::chrono::nanoseconds changed;
  };
  /// Its regular files.
  [[nodiscard]] std::vector<Item> list() const;

  /// Keeps out other threads and processes that ask for it, until it goes or its process dies.
  class Lock {
   public:
    Lock(const PrivateFolder& folder, std::chrono::milliseconds patience);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

    /// False if another had it for all of `patience`.
    [[nodiscard]] bool is_held() const { return held_; }

   private:
    int descriptor_;
    bool held_ = true;
  };

 private:
  explicit PrivateFolder(File folder) : folder_(std::move(folder)) {}

  File folder_;
};

}  // namespace cubelet::os
