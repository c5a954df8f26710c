// Follows the process through fork and exit.
#include "backends/gpu/driver.hpp"

#include <atomic>
#include <cstdlib>
#include <limits>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::gpu {
namespace {

constexpr std::uint32_t kNotLoaded = std::numeric_limits<std::uint32_t>::max();
std::atomic<std::uint32_t> loaded_in_generation{kNotLoaded};
std::atomic<bool> exiting{false};

bool is_forked_child() { return loaded_in_generation != kNotLoaded && loaded_in_generation != os::fork_generation(); }

}  // namespace

void note_driver_loaded() {
  std::uint32_t generation = kNotLoaded;
  if (loaded_in_generation.compare_exchange_strong(generation, os::fork_generation())) precede_exit_handlers();
}

void precede_exit_handlers() {
  std::atexit([] { exiting = true; });  // Handlers run in reverse order.
}

void refuse_forked_child() {
  if (is_forked_child()) {
    fail(ErrorKind::Device,
         "Vulkan or WebGPU was opened before this process was made by fork, which no driver survives");
  }
}

void refuse_late_in_exit() {
  if (exiting) fail(ErrorKind::Device, "the process is exiting, and the graphics driver may be gone. Sync earlier.");
}

bool driver_is_usable() { return !exiting && !is_forked_child(); }

}  // namespace cubelet::gpu
