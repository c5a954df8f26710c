// Opens a card, and ties its memory, code, streams and graphs to the runtime.
#include "backends/cuda/backend.hpp"

#include <charconv>

#include "backends/cuda/graph.hpp"
#include "backends/cuda/open.hpp"
#include "ir/fail.hpp"

namespace cubelet::cuda {
namespace {

int attribute(const Driver& driver, CUdevice device, CUdevice_attribute which) {
  int value = 0;
  driver.check(driver.device_attribute(&value, which, device), "describe the card");
  return value;
}

Capability capability_of(const Driver& driver, CUdevice device) {
  return 10 * attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

DeviceProperties properties_of(const Driver& driver, CUdevice device) {
  DeviceProperties properties = common_properties(capability_of(driver, device));
  std::array<char, 256> name{};
  driver.check(driver.device_name(name.data(), name.size() - 1, device), "name the card");
  std::size_t memory = 0;
  driver.check(driver.device_memory(&memory, device), "describe the card");
  properties.name = name.data();
  properties.memory_bytes = memory;
  properties.processors = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  properties.max_shared_bytes = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  if (attribute(driver, device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0) properties.kind = DeviceKind::IntegratedGpu;
  return properties;
}

int card_number(std::span<const std::string> options) {
  if (options.empty()) return 0;
  const std::string& text = options[0];
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (options.size() > 1 || error != std::errc() || end != text.data() + text.size() || number < 0) {
    fail(ErrorKind::InvalidArgument, "cuda takes only the number of a card, as in cuda:0");
  }
  return number;
}

Capability require_supported(const Driver& driver, CUdevice device) {
  const Capability capability = capability_of(driver, device);
  if (capability < kOldestCapability) {
    fail(ErrorKind::Unavailable, "card {} is sm_{}, and Cubelet needs sm_{} or later.", device, capability,
         kOldestCapability);
  }
  return capability;
}

}  // namespace

Backend::Backend(std::unique_ptr<Context> context)
    : context_(std::move(context)),
      properties_(properties_of(context_->driver, context_->device())),
      programs_(*context_, properties_, require_supported(context_->driver, context_->device())),
      queue_(*context_) {}

std::unique_ptr<runtime::Allocation> Backend::allocate(std::uint64_t bytes) { return device_memory(*context_, bytes); }

std::unique_ptr<runtime::Allocation> Backend::allocate_host(std::uint64_t bytes) {
  return pinned_memory(*context_, bytes);
}

std::unique_ptr<runtime::CommandQueue> Backend::open_queue() { return std::make_unique<Queue>(*context_); }

std::unique_ptr<runtime::NativeGraph> Backend::make_graph(std::span<const runtime::GraphNode> nodes) {
  return std::make_unique<Graph>(*context_, nodes);
}

std::unique_ptr<runtime::Backend> open(std::span<const std::string> options) {
  const int number = card_number(options);
  const Driver& driver = Driver::get();
  int count = 0;
  driver.check(driver.device_count(&count), "count its cards");
  if (number >= count) fail(ErrorKind::Unavailable, "there is no card {}: CUDA has {}, counted from 0.", number, count);

  CUdevice device = 0;
  driver.check(driver.device(&device, number), "find the card");
  return std::make_unique<Backend>(std::make_unique<Context>(driver, device));
}

}  // namespace cubelet::cuda
