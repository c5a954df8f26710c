// Lays the settings of the file, the environment and code over the defaults, and remembers where each came from.
#pragma once

#include "runtime/config.hpp"
#include "runtime/settings/keys.hpp"

namespace cubelet::runtime::settings {

class InForce {
 public:
  /// Reads them all. Throws if one is wrong, even if another wins over it.
  InForce();

  [[nodiscard]] const Settings& values() const { return values_; }
  /// "default", a file and a line, a variable, or "cubelet::configure".
  [[nodiscard]] const std::string& origin(const Key& key) const;
  [[nodiscard]] Config config() const;

 private:
  void read_file();
  void read_environment();
  void assign(const Key& key, const Text& text, std::string_view folder, std::string origin);
  void take(const Key& key, const Settings& from, std::string origin);

  Settings values_;
  std::vector<std::string> origins_;  // In the order of `keys`.
};

/// The device that code or the environment asks for. It reads no file, and so is quick.
std::optional<std::string> device_override();

}  // namespace cubelet::runtime::settings
