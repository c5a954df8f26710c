// A device's identity, and the checks that every use of it shares.
#include "runtime/device_state.hpp"

#include <cstdio>

#include "ir/fail.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/profile/timeline.hpp"
#include "runtime/store/store.hpp"

namespace cubelet::detail {
namespace {

std::uint64_t next_device_id() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

}  // namespace

DeviceState::DeviceState(std::unique_ptr<runtime::Backend> backend, passes::Options options, runtime::Config settings)
    : backend_(std::move(backend)),
      id(next_device_id()),
      properties(backend_->properties()),
      runs_on_host(properties.backend == "cpu" || properties.backend == "check"),
      pass_options(std::move(options)),
      config(std::move(settings)),
      lanes(*backend_),
      pool(*backend_, lanes, describe(), config.memory_limit),
      kernels(id),
      store(std::make_unique<runtime::Store>(config)),
      timeline(runtime::Timeline::open(config, describe())) {}

// No sync is left to write the last prints or to throw a failed assertion, and neither may go unseen.
DeviceState::~DeviceState() {
  for (runtime::Lane* lane : lanes.all()) {
    try {
      lanes.drain_log(*lane);
    } catch (const Error& error) {
      std::fprintf(stderr, "cubelet: a device was closed before a sync could throw this: %s\n", error.what());
    }
  }
}

std::string DeviceState::describe() const {
  return fmt::format("{} device {} ({})", properties.backend, id, properties.name);
}

void DeviceState::fail_orphaned() const {
  fail(ErrorKind::Device,
       "{} was opened before this process was made by fork(), and its driver does not survive that. Open devices "
       "after the fork, or start the child with exec.",
       describe());
}

void DeviceState::require_own(const Region& region, std::string_view role) const {
  if (!region.block) {
    fail(ErrorKind::InvalidArgument, "{} has no memory: it was made by default, or moved from", role);
  }
  if (region.block->device.get() != this) {
    fail(ErrorKind::InvalidArgument, "{} belongs to {}, and is used on {}. Move it there with Device::copy.", role,
         region.block->device->describe(), describe());
  }
}

}  // namespace cubelet::detail
