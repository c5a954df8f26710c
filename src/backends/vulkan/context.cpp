// Creates devices, and finds the lock of a queue.
#include "backends/vulkan/context.hpp"

#include <map>

#include "ir/fail.hpp"

namespace cubelet::vulkan {
namespace {

constexpr std::string_view kValidate = "validate";

// An entry lasts only while a context has the queue, so a later queue at the same address starts afresh.
std::shared_ptr<std::mutex> mutex_of(VkQueue queue) {
  static std::mutex guard;
  static std::map<VkQueue, std::weak_ptr<std::mutex>> mutexes;
  const std::lock_guard lock(guard);
  std::erase_if(mutexes, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<std::mutex> mutex = mutexes[queue].lock();
  if (!mutex) mutexes[queue] = mutex = std::make_shared<std::mutex>();
  return mutex;
}

}  // namespace

Context::Context(const InstanceApi& api, const Handles& borrowed, FeatureSet features,
                 std::shared_ptr<const void> keeper)
    : owner(std::move(keeper)),
      handles(borrowed),
      instance_api(api),
      capabilities(capabilities_of(api, borrowed.adapter, features)),
      vk(api, borrowed.device),
      timestamp_bits(
          features[kTimestamps] ? queue_families(api, borrowed.adapter)[borrowed.queue_family].timestampValidBits : 0),
      request(features, borrowed.queue_family),
      queue_mutex(mutex_of(borrowed.queue)) {}

std::shared_ptr<Context> open_context(std::span<const std::string> options) {
  refuse_forked_child();
  const std::shared_ptr<Instance> instance =
      gpu::has_option(options, kValidate) ? std::make_shared<Instance>(Validation::On) : Instance::shared();
  const InstanceApi api(system_loader(), instance->handle());
  const Adapters adapters = usable_adapters(api, instance->handle());
  std::vector<std::string_view> switches = feature_switches();
  switches.push_back(kValidate);

  Handles handles{.instance = instance->handle()};
  handles.adapter = adapters.handles[gpu::choose_adapter("vulkan", adapters.descriptions, options, switches)];
  handles.queue_family = *choose_queue_family(api, handles.adapter);
  const FeatureSet features = apply_switches(offered_features(api, handles.adapter), options);
  const DeviceRequest request(features, handles.queue_family);
  check(api.vkCreateDevice(handles.adapter, &request.info(), nullptr, &handles.device), "create a device");

  const DeviceApi vk(api, handles.device);
  std::shared_ptr<const void> owner(handles.device, [instance, destroy = vk.vkDestroyDevice](VkDevice device) {
    if (driver_is_usable()) destroy(device, nullptr);
  });
  vk.vkGetDeviceQueue(handles.device, handles.queue_family, 0, &handles.queue);
  auto context = std::make_shared<Context>(api, handles, features, std::move(owner));
  context->own_instance = instance;
  return context;
}

}  // namespace cubelet::vulkan
