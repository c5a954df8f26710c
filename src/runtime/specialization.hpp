// One specialisation of a kernel on one device, and the two steps that make it ready: tracing, and building.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <atomic>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/device_log.hpp"

namespace cubelet::runtime {

class Plan;
struct BuildJob;

/// The kernel cache owns it, and so does whatever needs it after its kernel may have gone. Such an owner also keeps the
/// device open.
struct Specialization : std::enable_shared_from_this<Specialization> {
  std::vector<detail::Call::Key> key;
  std::vector<std::shared_ptr<const void>> kept;  // The comptime values that the key points to.

  std::mutex tracing;
  std::atomic<bool> traced{false};  // These are set from then on:
  std::string name;
  std::string hash;                           // Of its IR.
  std::shared_ptr<const LogSites> log_sites;  // Null if it neither prints nor asserts.

  std::mutex building;                 // Threads that want it wait here, and hold up no other launch.
  std::unique_ptr<ir::Kernel> kernel;  // Until it is ready.
  std::atomic<bool> ready{false};
  std::unique_ptr<Program> program;

  std::shared_ptr<BuildJob> job;  // Null until it is asked for in the background. The build queue's lock guards it.
};

using Specializations = std::vector<std::shared_ptr<Specialization>>;

/// Runs the kernel's body and validates the result, unless that has been done.
void trace(detail::DeviceState& device, const detail::Launch& launch, const Plan& plan, Specialization& target);

/// Loads or compiles a traced specialisation on this thread, unless it is ready. If another thread is at it, waits, but
/// not if it is only queued. After a failure, the next call tries again.
void build(detail::DeviceState& device, Specialization& target);

/// The same for several, in parallel. It waits for all, and throws the first failure.
void build_all(detail::DeviceState& device, const Specializations& targets);

/// Sees to it that a traced specialisation is being built in the background. If that has failed, throws the cause.
void request_build(detail::DeviceState& device, Specialization& target);

}  // namespace cubelet::runtime
