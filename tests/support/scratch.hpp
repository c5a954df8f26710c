// A temporary folder, and the files in it.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

namespace cubelet::test {

namespace fs = std::filesystem;

class Scratch {
 public:
  Scratch() {
    if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  /// The files at any depth that have this extension.
  [[nodiscard]] std::vector<fs::path> files(const std::string& extension) const {
    std::vector<fs::path> found;
    for (const auto& item : fs::recursive_directory_iterator(path_)) {
      if (item.path().extension() == extension) found.push_back(item.path());
    }
    return found;
  }

 private:
  std::string path_ = testing::TempDir() + "cubelet-XXXXXX";
};

inline std::string read_file(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

inline void write_file(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace cubelet::test
