// Finds a back end from a device's name, or picks the best one.
#include <cctype>
#include <mutex>

#include "ir/fail.hpp"
#include "runtime/device_access.hpp"
#include "runtime/device_state.hpp"
#include "runtime/settings/sources.hpp"

namespace cubelet {
namespace {

using runtime::BackendEntry;

/// The parts of a name between colons or commas, in lower case and without spaces.
std::vector<std::string> split_name(std::string_view name) {
  std::vector<std::string> parts(1);
  for (const unsigned char c : name) {
    if (c == ':' || c == ',') {
      if (!parts.back().empty()) parts.emplace_back();
    } else if (std::isspace(c) == 0) {
      parts.back() += static_cast<char>(std::tolower(c));
    }
  }
  if (parts.size() > 1 && parts.back().empty()) parts.pop_back();
  return parts;
}

/// Each back end with its first device, or with the word that it has none. It opens them all, so it is for errors.
std::string list_devices() {
  std::string list;
  for (const BackendEntry& entry : runtime::backends()) {
    std::string state = "unavailable";
    try {
      state = entry.open({})->properties().name;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): opening it by its name tells why.
    }
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", entry.name, state);
  }
  return list;
}

/// The first real GPU, or else the CPU.
std::unique_ptr<runtime::Backend> open_fastest(const runtime::Config& config) {
  for (const BackendEntry& entry : runtime::backends()) {
    if (!entry.may_be_gpu) continue;
    try {
      auto backend = entry.open({});
      const DeviceKind kind = backend->properties().kind;
      if (kind == DeviceKind::Software || kind == DeviceKind::Cpu) continue;
      // With no compiler, a device can run only what a bundle brings.
      const auto toolchain = config.bundles.empty() ? backend->toolchain() : std::nullopt;
      if (!toolchain || !toolchain->compiler.empty()) return backend;
    } catch (const Error& error) {
      // A setting that is wrong must not quietly move the work to another device.
      if (error.kind() == ErrorKind::InvalidArgument) throw;
    }
  }
  return runtime::open_backend("cpu");
}

std::unique_ptr<runtime::Backend> open_requested(const std::string& name, const std::string& origin) {
  try {
    return runtime::open_backend(name);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", origin, error.what());
  }
}

Device open_best() {
  const runtime::settings::InForce settings;
  runtime::Config config = settings.config();
  auto backend = config.device
                     ? open_requested(*config.device, settings.origin(runtime::settings::find_key("device", {})))
                     : open_fastest(config);
  return runtime::make_configured_device(std::move(backend), std::move(config));
}

}  // namespace

std::unique_ptr<runtime::Backend> runtime::open_backend(std::string_view name) {
  const std::vector<std::string> parts = split_name(name);
  for (const BackendEntry& entry : backends()) {
    if (entry.name != parts[0]) continue;
    try {
      return entry.open(std::span(parts).subspan(1));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unavailable)
        fail(error.kind(), "the device '{}' cannot be opened: {}", name, error.what());
      fail(error.kind(), "the device '{}' cannot be opened: {}\nThe devices are: {}.", name, error.what(),
           list_devices());
    }
  }
  fail(ErrorKind::InvalidArgument, "there is no device named '{}'. The devices are: {}.", name, list_devices());
}

Device Device::open(std::string_view name) {
  runtime::Config config = runtime::current_config();  // First, since a driver is slow to start.
  return runtime::make_configured_device(runtime::open_backend(name), std::move(config));
}

Device Device::best() {
  struct Choice {
    std::mutex mutex;
    std::optional<std::string> requested;
    std::weak_ptr<detail::DeviceState> device;
  };
  // It is never destroyed, since the destructor of another static object may still ask.
  static Choice& last = *std::make_unique<Choice>().release();

  const std::optional<std::string> requested = runtime::settings::device_override();
  const std::lock_guard lock(last.mutex);
  if (auto state = last.device.lock(); state && last.requested == requested && !state->is_orphaned()) {
    return Device(std::move(state));
  }
  Device device = open_best();
  last.requested = requested;
  last.device = device.state_;
  return device;
}

}  // namespace cubelet
