// A device's identity, and the checks that every use of it shares.
#include "runtime/device_state.hpp"

#include "ir/fail.hpp"

namespace cubelet::detail {
namespace {

std::uint64_t next_device_id() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

bool has_driver(const DeviceProperties& properties) {
  return properties.backend != "cpu" && properties.backend != "check";
}

}  // namespace

DeviceState::DeviceState(std::unique_ptr<runtime::Backend> backend, passes::Options options)
    : backend_(std::move(backend)),
      has_driver_(has_driver(backend_->properties())),
      id(next_device_id()),
      properties(backend_->properties()),
      pass_options(std::move(options)) {}

std::string DeviceState::describe() const {
  return fmt::format("{} device {} ({})", properties.backend, id, properties.name);
}

void DeviceState::fail_orphaned() const {
  fail(ErrorKind::Device,
       "{} was opened before this process was made by fork(), and its driver does not survive that. Open devices "
       "after the fork, or start the child with exec.",
       describe());
}

runtime::Range DeviceState::range_of(const Region& region, std::string_view role) const {
  if (!region.block) {
    fail(ErrorKind::InvalidArgument, "{} has no memory: it was made by default, or moved from", role);
  }
  if (region.block->device.get() != this) {
    fail(ErrorKind::InvalidArgument, "{} belongs to {}, and is used on {}. Download it, and upload it there.", role,
         region.block->device->describe(), describe());
  }
  return {region.block->allocation.get(), region.offset, region.bytes()};
}

void DeviceState::sync() {
  backend().sync();
  log.drain(backend());
}

}  // namespace cubelet::detail
