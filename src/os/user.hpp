// The user's folders, and the small text files that they write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace cubelet::os {

/// Each of these is an absolute path, or nothing if there is no such folder.
std::optional<std::string> working_folder();
std::optional<std::string> home_folder();
std::optional<std::string> user_cache_folder();
std::optional<std::string> user_config_folder();

struct UserFile {
  enum class State : std::uint8_t { Read, Absent, Foreign, Failed };

  State state = State::Absent;
  std::string bytes;
  std::string reason;  // Of any state but Read.
};

enum class Writers : std::uint8_t {
  Any,
  Trusted,  // A file or a link that is neither this user's nor root's is Foreign, and so is one that all may write.
};

/// Reads a file of at most `limit` bytes.
UserFile read_user_file(const std::string& path, Writers writers, std::size_t limit);

/// The UTF-8 of text that starts with UTF-16's byte order mark, or nothing if it is malformed.
std::optional<std::string> decode_utf16(std::string bytes);

}  // namespace cubelet::os
