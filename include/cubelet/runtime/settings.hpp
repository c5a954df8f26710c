// Settings from code. They win over the environment, and that over cubelet.toml.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cubelet {

/// How hard autotune tries.
enum class Autotune : std::uint8_t {
  Off,    ///< The heuristic picks, and nothing is timed.
  Quick,  ///< A few trials, in which losers drop out early.
  Full,   ///< More trials, for a closer call.
  Check,  ///< As Quick, and every candidate must give the same results.
};

/// A field that is not set is left to the environment, cubelet.toml and the default.
struct Settings {
  std::optional<std::string> device = {};                ///< What `Device::best` opens.
  std::optional<bool> cache = {};                        ///< Whether code and tuning results are kept on disk.
  std::optional<std::string> cache_dir = {};             ///< Where.
  std::optional<std::uint64_t> cache_limit = {};         ///< In how many bytes at most.
  std::optional<std::vector<std::string>> bundles = {};  ///< Files that every device takes code and results from.
  std::optional<int> compile_threads = {};               ///< How many kernels compile at once in the background.
  std::optional<std::uint64_t> memory_limit = {};        ///< The most bytes that a device's pool reserves; 0 is none.
  std::optional<Autotune> autotune = {};                 ///< How hard tuners try.
  std::optional<std::string> trace = {};                 ///< A file that gets a trace for Perfetto.
  std::optional<bool> debug_info = {};                   ///< Whether profilers see each kernel's source lines.
  std::optional<std::string> dump_dir = {};              ///< A folder that gets each kernel's IR and generated source.
};

/// Replaces the settings that code has given, for the devices that are opened from now on. Throws if one is wrong.
void configure(const Settings& settings);

}  // namespace cubelet
