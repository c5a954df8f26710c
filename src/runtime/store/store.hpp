// What a device keeps between runs: in the disk cache, and in bundles.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/config.hpp"

namespace cubelet::runtime {

/// Any thread may call. No failure of the disk comes out of `find` or `put`.
class Store {
 public:
  /// Code is valid only for the build of Cubelet that made it. Tuning results outlive it.
  enum class Kind : std::uint8_t { Code = 1, Tuning = 2 };

  struct Key {
    Kind kind;
    /// All that the entry depends on, but for the compiler and Cubelet's version. Any bytes will do.
    std::string identity;
    /// As `Toolchain::compiler`. A bundle's entry is taken whatever this says.
    std::string compiler = {};
  };

  /// Throws if one of the bundles cannot be read.
  explicit Store(const Config& config);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Looks in the disk cache, which has what replaced a bundle's entry that was of no use, and then in the bundles.
  std::optional<std::string> find(const Key& key);
  std::optional<std::string> find_in_bundles(const Key& key);
  void put(const Key& key, std::string_view value);

  /// Throws if the file is no bundle, or is damaged. Its entries win over those of earlier bundles.
  void load_bundle(const std::string& path);
  /// Writes the last value of each key that was found or put.
  void export_bundle(const std::string& path);

 private:
  class Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace cubelet::runtime
