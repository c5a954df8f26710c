// Reads the settings.
#include "runtime/config.hpp"

#include "os/os.hpp"

namespace cubelet::runtime {

Config current_config() {
  return {.device = os::environment("CUBELET_DEVICE"),
          .cache_dir = os::environment("CUBELET_CACHE_DIR"),
          .compile_threads = os::core_count(),
          .trace = os::environment("CUBELET_TRACE"),
          .dump_dir = os::environment("CUBELET_DUMP_DIR")};
}

}  // namespace cubelet::runtime
