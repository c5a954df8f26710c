// Loads or compiles a specialisation that has been traced.
#include "runtime/build.hpp"

#include "os/threads.hpp"
#include "runtime/device_state.hpp"
#include "runtime/dump.hpp"
#include "runtime/profile/timeline.hpp"
#include "runtime/store/bytes.hpp"
#include "runtime/store/store.hpp"

namespace cubelet::runtime {
namespace {

using detail::DeviceState;

Store::Key key_of(const DeviceState& device, const Specialization& target, const Toolchain& toolchain) {
  ByteWriter identity;
  identity.text(target.hash);
  identity.number(device.pass_options.optimize);
  identity.text(device.properties.backend);
  identity.text(toolchain.target);
  return {Store::Kind::Code, identity.take(), toolchain.compiler};
}

/// Whether there was stored code, and the back end took it.
bool load(DeviceState& device, Specialization& target, const Toolchain& toolchain) {
  const auto takes = [&](const std::string& code) {
    try {
      note_on_host(device.timeline.get(), Activity::Load, target.name,
                   [&] { target.program = device.backend().load(*target.kernel, code); });
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const Store::Key key = key_of(device, target, toolchain);
  const std::optional<std::string> code = device.store->find(key);
  if (!code) return false;
  if (!takes(*code)) {
    const std::optional<std::string> bundled = device.store->find_in_bundles(key);
    if (!bundled || bundled == code || !takes(*bundled)) return false;
  }
  ++device.counters.disk_hits;
  if (toolchain.loading_compiles) ++device.counters.compilations;
  return true;
}

void compile(DeviceState& device, Specialization& target, const std::optional<Toolchain>& toolchain,
             CompileOptions& options) {
  // Code is stored only once the back end has made a program of it.
  std::optional<std::string> code;
  if (toolchain) options.keep = [&](std::string kept) { code = std::move(kept); };
  ++device.counters.compilations;
  note_on_host(device.timeline.get(), Activity::Compile, target.name,
               [&] { target.program = device.backend().compile(*target.kernel, options); });
  if (code) device.store->put(key_of(device, target, *toolchain), *code);
}

}  // namespace

void load_or_compile(DeviceState& device, Specialization& target) {
  const std::lock_guard lock(target.building);
  if (target.ready.load(std::memory_order_relaxed)) return;
  const os::DefaultFloatModes modes;  // Code is shared, so it must not depend on how this thread rounds.

  CompileOptions options{.passes = device.pass_options, .debug_info = device.config.debug_info};
  add_dumps(device.config.dump_dir, *target.kernel, device.properties.backend, options);
  const std::optional<Toolchain> toolchain = options.debug_info ? std::nullopt : device.backend().toolchain();
  const bool watched = options.dump || options.passes.observe;
  device.pool.with_room([&] {
    if (!toolchain || watched || !load(device, target, *toolchain)) compile(device, target, toolchain, options);
  });
  target.kernel.reset();
  target.ready.store(true, std::memory_order_release);
}

}  // namespace cubelet::runtime
