// The settings that are in force, from code, the environment, cubelet.toml and the defaults.
#pragma once

#include <cubelet/runtime/settings.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cubelet::runtime {

/// As `Settings`, with the defaults filled in and `~` expanded. A device keeps the one from when it was opened.
struct Config {
  std::optional<std::string> device;
  std::optional<std::string> cache_dir;  // Nothing if the cache is off, or the user has no home.
  std::uint64_t cache_limit = std::uint64_t{1} << 30U;
  std::vector<std::string> bundles;
  int compile_threads = 1;
  std::uint64_t memory_limit = 0;
  Autotune autotune = Autotune::Quick;
  std::optional<std::string> trace;
  bool debug_info = false;
  std::optional<std::string> dump_dir;
};

/// Throws if a setting is wrong.
Config current_config();

}  // namespace cubelet::runtime
