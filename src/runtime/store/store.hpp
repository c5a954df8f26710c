// What a device keeps between runs: in the disk cache, and in bundles.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/config.hpp"

namespace cubelet::runtime {

/// Any thread may call. No failure of the disk comes out of `find` or `put`.
class Store {
 public:
  enum class Kind : std::uint8_t { Code = 1, Tuning = 2 };

  struct Key {
    Kind kind;
    /// All that the entry depends on, but for the compiler and Cubelet's version. Any bytes will do.
    std::string identity;
    /// As `Toolchain::compiler`. A bundle's entry is taken whatever this says.
    std::string compiler = {};
  };

  explicit Store(const Config& config);

  std::optional<std::string> find(const Key& key);
  void put(const Key& key, std::string_view value);
};

}  // namespace cubelet::runtime
