// Finds cubelet.toml, and reads it as text.
#pragma once

#include <optional>
#include <string>

namespace cubelet::runtime::settings {

struct File {
  std::string path;  // Absolute.
  std::string text;  // In UTF-8.
};

/// The file that CUBELET_CONFIG names, or the nearest from the working folder up, or the user's own. Throws if it
/// cannot be read.
std::optional<File> find_file();

}  // namespace cubelet::runtime::settings
