// Loads or compiles a specialisation that has been traced.
#include "runtime/device_state.hpp"
#include "runtime/dump.hpp"
#include "runtime/profile/timeline.hpp"
#include "runtime/specialization.hpp"

namespace cubelet::runtime {

void build(detail::DeviceState& device, Specialization& target) {
  if (target.ready.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(target.building);
  if (target.ready.load(std::memory_order_relaxed)) return;

  CompileOptions options{.passes = device.pass_options, .debug_info = device.config.debug_info};
  add_dumps(*target.kernel, device.properties.backend, options);
  ++device.counters.compilations;
  note_on_host(device.timeline.get(), Activity::Compile, target.name,
               [&] { target.program = device.backend().compile(*target.kernel, options); });
  target.kernel.reset();
  target.ready.store(true, std::memory_order_release);
}

void build_all(detail::DeviceState& device, const Specializations& targets) {
  for (const auto& target : targets) build(device, *target);
}

void request_build(detail::DeviceState& device, Specialization& target) { build(device, target); }

}  // namespace cubelet::runtime
