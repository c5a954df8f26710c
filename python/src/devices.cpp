// Opens each device once, and binds the class.
#include "devices.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "bind.hpp"
#include "runtime/config.hpp"
#include "runtime/open.hpp"

namespace cubelet::python {
namespace {

/// So " CUDA:0" is "cuda".
std::string canonical(std::string_view name) {
  std::vector<std::string> parts = runtime::split_name(name);
  if (parts.size() > 1 && parts.back() == "0") parts.pop_back();
  return fmt::to_string(fmt::join(parts, ":"));
}

class OpenDevices {
 public:
  static OpenDevices& all() {
    static auto* const devices = new OpenDevices;  // Tensors may outlive the statics.
    return *devices;
  }

  Device by_name(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return find_or_open(name);
  }

  Device by_default() {
    const std::lock_guard lock(mutex_);
    if (!default_) {
      const std::optional<std::string> setting = runtime::current_config().device;
      default_ = setting ? find_or_open(*setting) : take_best();
    }
    return *default_;
  }

  std::string name_of(const Device& device) {
    const std::lock_guard lock(mutex_);
    return std::ranges::find(devices_, device, &Map::value_type::second)->first;
  }

 private:
  using Map = std::map<std::string, Device>;

  Device find_or_open(const std::string& name) {
    const std::string key = canonical(name);
    const auto found = devices_.find(key);
    return (found != devices_.end() ? found : devices_.emplace(key, Device::open(name)).first)->second;
  }

  Device take_best() {
    const Device best = Device::best();
    return devices_.emplace(best.properties().backend, best).first->second;
  }

  std::mutex mutex_;
  Map devices_;
  std::optional<Device> default_;
};

}  // namespace

Device Place::device(const Device* otherwise) const {
  if (name) return OpenDevices::all().by_name(*name);
  return otherwise != nullptr ? *otherwise : OpenDevices::all().by_default();
}

NamedDevice named(const Device& device) { return {device, OpenDevices::all().name_of(device)}; }

void bind_devices(nb::module_& module) {
  const auto property = [](auto member) {
    return [member](const NamedDevice& self) { return self.device.properties().*member; };
  };
  nb::class_<NamedDevice>(module, "Device", "Where a tensor has its elements. Equal names give the same device.")
      .def(
          "__init__", [](NamedDevice* self, const Place& name) { new (self) NamedDevice(named(name.device())); },
          "name"_a = nb::none(), kUnlocked,
          "Opens a device such as 'cpu' or 'cuda:1'. By default it is CUBELET_DEVICE, or the best GPU, or the CPU.")
      .def_prop_ro("backend", property(&DeviceProperties::backend), "Such as 'cuda'.")
      .def_prop_ro("hardware", property(&DeviceProperties::name), "What its maker calls it.")
      .def_prop_ro("has_float64", property(&DeviceProperties::has_f64), "Whether it has float64 and complex128.")
      .def_prop_ro("has_int64", property(&DeviceProperties::has_int64), "Whether it has int64 and uint64.")
      .def(
          "__eq__", [](const NamedDevice& a, const NamedDevice& b) { return a.device == b.device; }, nb::is_operator())
      .def("__reduce__",
           [](const NamedDevice& self) { return nb::make_tuple(nb::type<NamedDevice>(), nb::make_tuple(self.name)); })
      .def("__hash__", [](const NamedDevice& self) { return self.device.id(); })
      .def("__str__", [](const NamedDevice& self) { return self.name; })
      .def("__repr__", [](const NamedDevice& self) { return "Device('" + self.name + "')"; });
}

}  // namespace cubelet::python
