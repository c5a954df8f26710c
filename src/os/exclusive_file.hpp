// A file that one process writes, and what a trace says of that process.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace cubelet::os {

class ExclusiveFile {
 public:
  /// Makes the file, or empties it. Gives null, and leaves it as it is, if another ExclusiveFile of any process has it.
  /// Throws std::system_error.
  static std::unique_ptr<ExclusiveFile> create(const std::string& path);

  explicit ExclusiveFile(int descriptor) : descriptor_(descriptor) {}
  ExclusiveFile(const ExclusiveFile&) = delete;
  ExclusiveFile& operator=(const ExclusiveFile&) = delete;
  ~ExclusiveFile();

  /// These two throw std::system_error.
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  void resize(std::uint64_t bytes) const;

 private:
  int descriptor_;
};

/// A process or a thread, as the system's own tools show it.
struct Task {
  std::uint32_t id = 0;
  std::string name;
};

/// No task has an id as large as this.
inline constexpr std::uint32_t kTaskIdLimit = std::uint32_t{1} << 22U;

Task this_process();
Task this_thread();

}  // namespace cubelet::os
