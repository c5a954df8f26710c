// Creates instances, listens to the validation layer, and lists adapters.
#include "backends/vulkan/instance.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>

#include "ir/fail.hpp"

namespace cubelet::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

template <class Function>
Function find(VkInstance instance, const char* name) {
  return reinterpret_cast<Function>(system_loader()(instance, name));
}

VkInstance create_instance(Validation validation) {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Cubelet", .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};

  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const VkValidationFeatureEnableEXT synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT checks{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                       .enabledValidationFeatureCount = 1,
                                       .pEnabledValidationFeatures = &synchronisation};
  if (validation == Validation::On) {
    info.pNext = &checks;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
  }
  VkInstance instance = VK_NULL_HANDLE;
  check(find<PFN_vkCreateInstance>(VK_NULL_HANDLE, "vkCreateInstance")(&info, nullptr, &instance),
        validation == Validation::On ? fmt::format("start with {}", kValidationLayer) : "start");
  return instance;
}

// What an adapter has in common with itself under another driver, or nothing if that cannot be told. Old lavapipes have
// no UUID. Two cards may share a name, but two software adapters with one name are the same thing.
std::string identity_of(const VkPhysicalDeviceProperties& properties, const VkPhysicalDeviceIDProperties& ids) {
  std::string uuid(std::begin(ids.deviceUUID), std::end(ids.deviceUUID));
  if (uuid.find_first_not_of('\0') != std::string::npos) return uuid;
  return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? properties.deviceName : "";
}

}  // namespace

std::shared_ptr<Instance> Instance::shared() {
  static const std::shared_ptr<Instance> kInstance = std::make_shared<Instance>(Validation::Off);
  return kInstance;
}

Instance::Instance(Validation validation) : handle_(create_instance(validation)) {
  note_driver_loaded();
  if (validation == Validation::Off) return;
  gpu::precede_exit_handlers();  // The layer registers one for each instance, which forgets every device.
  const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                .pfnUserCallback = on_message,
                                                .pUserData = this};
  check(find<PFN_vkCreateDebugUtilsMessengerEXT>(handle_, "vkCreateDebugUtilsMessengerEXT")(handle_, &info, nullptr,
                                                                                            &messenger_),
        "listen to the validation layer");
}

Instance::~Instance() {
  if (!driver_is_usable()) return;
  if (messenger_ != VK_NULL_HANDLE) {
    find<PFN_vkDestroyDebugUtilsMessengerEXT>(handle_, "vkDestroyDebugUtilsMessengerEXT")(handle_, messenger_, nullptr);
  }
  find<PFN_vkDestroyInstance>(handle_, "vkDestroyInstance")(handle_, nullptr);
}

VkBool32 Instance::on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                              VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* self) {
  const std::string message = fmt::format("Vulkan validation error: {}", data->pMessage);
  std::fprintf(stderr, "%s\n", message.c_str());
  auto& instance = *static_cast<Instance*>(self);
  const std::lock_guard lock(instance.mutex_);
  if (!instance.error_) instance.error_ = message;
  return VK_FALSE;
}

void Instance::throw_validation_error() {
  const std::lock_guard lock(mutex_);
  if (const auto error = std::exchange(error_, std::nullopt)) throw Error(ErrorKind::Device, *error);
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return DeviceKind::DiscreteGpu;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return DeviceKind::IntegratedGpu;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return DeviceKind::Software;
    default: return DeviceKind::VirtualGpu;
  }
}

std::vector<VkQueueFamilyProperties> queue_families(const InstanceApi& api, VkPhysicalDevice adapter) {
  return enumerate<VkQueueFamilyProperties>([&](std::uint32_t* count, VkQueueFamilyProperties* items) {
    api.vkGetPhysicalDeviceQueueFamilyProperties(adapter, count, items);
  });
}

std::optional<std::uint32_t> choose_queue_family(const InstanceApi& api, VkPhysicalDevice adapter) {
  const std::vector<VkQueueFamilyProperties> families = queue_families(api, adapter);
  constexpr std::array<VkQueueFlags, 2> kWanted{VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT, VK_QUEUE_COMPUTE_BIT};
  for (const VkQueueFlags wanted : kWanted) {
    for (std::uint32_t family = 0; family < families.size(); ++family) {
      if ((families[family].queueFlags & wanted) == wanted) return family;
    }
  }
  return std::nullopt;
}

Adapters usable_adapters(const InstanceApi& api, VkInstance instance) {
  const auto all = enumerate<VkPhysicalDevice>([&](std::uint32_t* count, VkPhysicalDevice* items) {
    check(api.vkEnumeratePhysicalDevices(instance, count, items), "list its adapters");
  });
  std::set<std::string> seen;
  Adapters adapters;
  for (VkPhysicalDevice adapter : all) {
    VkPhysicalDeviceIDProperties ids{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &ids};
    api.vkGetPhysicalDeviceProperties(adapter, &properties.properties);
    if (properties.properties.apiVersion < VK_API_VERSION_1_2 || !choose_queue_family(api, adapter)) continue;
    api.vkGetPhysicalDeviceProperties2(adapter, &properties);
    const std::string identity = identity_of(properties.properties, ids);
    if (!identity.empty() && !seen.insert(identity).second) continue;
    adapters.descriptions.push_back({properties.properties.deviceName, kind_of(properties.properties.deviceType)});
    adapters.handles.push_back(adapter);
  }
  return adapters;
}

}  // namespace cubelet::vulkan
