// A launch from start to end: plan it, find or build its specialisation, and run or record it.
#include "runtime/kernel_state.hpp"
#include "runtime/plan.hpp"
#include "runtime/recording.hpp"

namespace cubelet {
namespace {

using runtime::Plan;
using runtime::Specialization;

runtime::RecordedLaunch record(Plan& plan, Specialization& specialization) {
  const runtime::LaunchWork work = plan.work(specialization);
  runtime::RecordedLaunch launch{.specialization = specialization.shared_from_this(),
                                 .cubes = work.cubes,
                                 .scalars = {work.scalars.begin(), work.scalars.end()},
                                 .counts = work.counts != nullptr ? *work.counts : detail::Region{},
                                 .most_cubes = work.most_cubes};
  for (const auto& buffer : plan.call.buffers.all()) launch.bindings.push_back({*buffer.region, buffer.writable});
  for (const auto& scalar : plan.call.changing.all()) launch.changing.emplace_back(scalar, plan.index_bits());
  return launch;
}

}  // namespace

bool Device::run(const detail::Launch& launch) const {
  detail::DeviceState& device = *state_;
  device.require_usable();
  Plan plan(device, launch);
  if (plan.cubes[0] == 0 || plan.cubes[1] == 0 || plan.cubes[2] == 0) return true;

  Specialization& found = device.kernels.find_or_add(launch.kernel.id, plan.call.keys.all());
  if (runtime::Recording* recording = runtime::Recording::of(device)) {
    runtime::trace(device, launch, plan, found);
    recording->add(record(plan, found));
    return true;
  }
  if (!found.ready.load(std::memory_order_acquire)) {
    runtime::trace(device, launch, plan, found);
    if (launch.if_not_ready == detail::IfNotReady::Skip) {
      runtime::request_build(device, found);
      return false;
    }
    runtime::build(device, found);
    ++device.counters.cold_launches;
  }
  runtime::LaunchWork work = plan.work(found);
  runtime::run(device, work);
  return true;
}

}  // namespace cubelet
