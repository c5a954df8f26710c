// A launch from start to end: plan it, find or compile its specialisation, and dispatch it.
#include <cstdio>

#include "ir/fail.hpp"
#include "ir/verify.hpp"
#include "runtime/device_state.hpp"
#include "runtime/dump.hpp"
#include "runtime/kernel_state.hpp"
#include "runtime/plan.hpp"

namespace cubelet {
namespace {

using runtime::Plan;
using runtime::Specialization;

/// "int" from "const char* decorated_name() [with P = int]".
std::string_view undecorate(std::string_view name) {
  constexpr std::string_view kBefore = "P = ";
  const std::size_t start = name.find(kBefore);
  if (start == std::string_view::npos) return name;
  return name.substr(start + kBefore.size(), name.rfind(']') - start - kBefore.size());
}

void warn_of_many_specializations(detail::DeviceState& device, const detail::Launch& launch) {
  constexpr std::size_t kMany = 32;
  if (launch.kernel.warned) return;
  const auto variety = device.kernels.variety(launch.kernel.id, kMany);
  if (!variety || launch.kernel.warned.exchange(true)) return;
  const std::string cause = variety->parameter == 0
                                ? "the size of its cubes"
                                : fmt::format("parameter {} ({})", variety->parameter,
                                              undecorate(launch.parameter_types[variety->parameter - 1]));
  fmt::print(stderr,
             "cubelet: kernel '{}' has {} specialisations, each compiled by itself, and {} has had {} values. A "
             "parameter that is a Value is passed at each launch, and not compiled in.\n",
             launch.kernel.name, variety->specializations, cause, variety->values);
}

void compile(detail::DeviceState& device, const detail::Launch& launch, const Plan& plan, Specialization& target) {
  const std::lock_guard lock(target.compiling);
  if (target.ready.load(std::memory_order_relaxed)) return;
  launch.kernel.add_device(device.shared_from_this());
  warn_of_many_specializations(device, launch);

  lang::Trace trace = [&] {
    const std::lock_guard one_at_a_time(launch.kernel.tracing);
    return lang::trace(plan.signature(), launch.trace);
  }();
  runtime::CompileOptions options{.passes = device.pass_options};
  runtime::add_dumps(trace.kernel, device.properties.backend, options);
  ir::verify(trace.kernel);
  passes::validate(trace.kernel, device.properties);

  ++device.compilations;
  target.program = device.backend().compile(trace.kernel, options);
  if (!trace.log_sites.empty()) {
    target.log_sites =
        std::make_shared<const runtime::LogSites>(runtime::LogSites{launch.kernel.name, std::move(trace.log_sites)});
  }
  target.ready.store(true, std::memory_order_release);
}

/// Runs the grid in as many boxes as the device's limits need, which is nearly always one.
void dispatch(runtime::Backend& backend, const DeviceProperties& properties, const runtime::Program& program,
              Plan& plan, const runtime::Range* log) {
  const auto scalars = plan.call.scalars.all();
  const auto first = scalars.subspan(detail::kFirstCubeScalar, 3);
  const auto& most = properties.max_cubes;
  runtime::Dispatch box{.buffers = plan.ranges(log), .scalars = scalars};
  for (first[2] = 0; first[2] < plan.cubes[2]; first[2] += box.cubes[2]) {
    for (first[1] = 0; first[1] < plan.cubes[1]; first[1] += box.cubes[1]) {
      for (first[0] = 0; first[0] < plan.cubes[0]; first[0] += box.cubes[0]) {
        for (std::size_t axis = 0; axis < 3; ++axis)
          box.cubes[axis] = std::min(plan.cubes[axis] - first[axis], most[axis]);
        backend.launch(program, box);
      }
    }
  }
}

}  // namespace

void Device::run(const detail::Launch& launch) const {
  detail::DeviceState& device = *state_;
  runtime::Backend& backend = device.backend();
  Plan plan(device, launch);
  if (plan.cubes[0] == 0 || plan.cubes[1] == 0 || plan.cubes[2] == 0) return;

  Specialization& found = device.kernels.find_or_add(launch.kernel.id, plan.call.keys.all());
  if (!found.ready.load(std::memory_order_acquire)) compile(device, launch, plan, found);

  if (found.log_sites) {
    device.log.record(backend, found.log_sites, [&](runtime::Range log, std::uint32_t first_site) {
      plan.call.scalars.all()[detail::kLogSiteScalar] = first_site;
      dispatch(backend, device.properties, *found.program, plan, &log);
    });
  } else {
    dispatch(backend, device.properties, *found.program, plan, nullptr);
  }
  device.launches.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace cubelet
