// The four sources of settings, from the weakest to the strongest.
#include "runtime/settings/sources.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "ir/fail.hpp"
#include "os/os.hpp"
#include "os/user.hpp"
#include "runtime/backend.hpp"
#include "runtime/settings/file.hpp"
#include "runtime/settings/toml.hpp"
#include "runtime/settings/values.hpp"

namespace cubelet::runtime::settings {
namespace {

constexpr const char* kCode = "cubelet::configure";

struct FromCode {
  std::mutex mutex;
  Settings settings;
};

FromCode& from_code() {
  // It is never destroyed, since the destructor of another static object may still open a device.
  static FromCode& given = *std::make_unique<FromCode>().release();
  return given;
}

/// Nsight Systems sets the first of these in the process that it starts, and Nsight Compute the others.
bool runs_under_nsight() {
  return os::environment("NSYS_PROFILING_SESSION_ID") || os::environment("NV_COMPUTE_PROFILER_PERFWORKS_DIR") ||
         os::environment("NV_NSIGHT_INJECTION_PORT_BASE");
}

Settings defaults() {
  const Config plain;
  const auto caches = os::user_cache_folder();
  return {.cache = true,
          .cache_dir = caches ? absolute_path("cubelet", *caches) : std::nullopt,
          .cache_limit = plain.cache_limit,
          .compile_threads = os::core_count(),
          .memory_limit = plain.memory_limit,
          .autotune = plain.autotune,
          .debug_info = runs_under_nsight()};
}

std::size_t number_of(const Key& key) { return static_cast<std::size_t>(&key - keys().data()); }

[[noreturn]] void refuse(const Key& key, std::string_view origin, std::string_view value) {
  fail(ErrorKind::InvalidArgument, "{}: {} cannot be {}. It must be {}.", origin, key.name, value, key.expected);
}

std::optional<std::string> unless_empty(const std::optional<std::string>& text) {
  return text && !text->empty() ? text : std::nullopt;
}

/// Whether that back end has such a device shows only when it is opened.
bool names_a_backend(std::string_view device) {
  const std::string name = lower_case(trim(device.substr(0, device.find_first_of(":,"))));
  const auto all = backends();
  return std::any_of(all.begin(), all.end(), [&](const BackendEntry& entry) { return entry.name == name; });
}

void set_from_code(Settings settings) {
  for (const Key& key : keys()) {
    if (!key.check(settings, {})) refuse(key, kCode, fmt::format("'{}'", key.show(settings)));
  }
  if (const auto device = unless_empty(settings.device); device && !names_a_backend(*device)) {
    refuse(find_key("device", kCode), kCode, fmt::format("'{}'", *device));
  }
  if (settings.cache_dir == "") settings.cache_dir.reset();
  const std::lock_guard lock(from_code().mutex);
  from_code().settings = std::move(settings);
}

}  // namespace

InForce::InForce() : values_(defaults()), origins_(keys().size(), "default") {
  read_file();
  read_environment();
  const std::lock_guard lock(from_code().mutex);
  for (const Key& key : keys()) take(key, from_code().settings, kCode);
}

const std::string& InForce::origin(const Key& key) const { return origins_[number_of(key)]; }

Config InForce::config() const {
  return {.device = unless_empty(values_.device),
          .cache_dir = *values_.cache ? values_.cache_dir : std::nullopt,
          .cache_limit = *values_.cache_limit,
          .bundles = values_.bundles.value_or(std::vector<std::string>()),
          .compile_threads = *values_.compile_threads,
          .memory_limit = *values_.memory_limit,
          .autotune = *values_.autotune,
          .trace = unless_empty(values_.trace),
          .debug_info = *values_.debug_info,
          .dump_dir = unless_empty(values_.dump_dir)};
}

void InForce::read_file() {
  const std::optional<File> file = find_file();
  if (!file) return;
  const std::string folder = file->path.substr(0, file->path.rfind('/') + 1);
  std::vector<std::uint32_t> lines(keys().size());
  for (const Assignment& assignment : parse_toml(file->text, file->path)) {
    std::string where = fmt::format("{}:{}", file->path, assignment.line);
    const Key& key = find_key(assignment.name, where);
    if (const std::uint32_t earlier = std::exchange(lines[number_of(key)], assignment.line); earlier != 0) {
      fail(ErrorKind::InvalidArgument, "{}: {} is set already, on line {}", where, key.name, earlier);
    }
    assign(key, assignment.text, folder, std::move(where));
  }
}

void InForce::read_environment() {
  for (const Key& key : keys()) {
    if (const auto value = os::environment(key.variable)) assign(key, {.items = {*value}}, {}, key.variable);
  }
}

void InForce::assign(const Key& key, const Text& text, std::string_view folder, std::string origin) {
  if (!text.is_list && trim(text.items.front()).empty()) return;
  Settings one;
  if (!key.parse(one, text) || !key.check(one, folder)) {
    refuse(key, origin, text.is_list ? "this list" : fmt::format("'{}'", text.items.front()));
  }
  take(key, one, std::move(origin));
}

void InForce::take(const Key& key, const Settings& from, std::string origin) {
  if (key.copy(from, values_)) origins_[number_of(key)] = std::move(origin);
}

std::optional<std::string> device_override() {
  const std::lock_guard lock(from_code().mutex);
  const std::optional<std::string>& given = from_code().settings.device;
  return given ? given : os::environment(find_key("device", kCode).variable);
}

}  // namespace cubelet::runtime::settings

namespace cubelet {

void configure(const Settings& settings) { runtime::settings::set_from_code(settings); }

runtime::Config runtime::current_config() { return settings::InForce().config(); }

}  // namespace cubelet
