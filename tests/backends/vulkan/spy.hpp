// A device whose calls to Vulkan are counted, and can be made to fail. It is adopted with a loader that wraps them.
#pragma once

#include <cubelet/cubelet.hpp>
#include <cubelet/interop/vulkan.hpp>

#include <functional>
#include <optional>
#include <string>

namespace cubelet::test {

/// The device with these options, such as "no-f16", under the validation layer if that is installed.
Device open_validated(const std::string& options = "");

/// What Cubelet is told in place of the driver's answers.
struct Disguise {
  std::function<void(VkPhysicalDeviceProperties&)> properties = {};
  std::optional<std::uint32_t> timestamp_bits = {};
  std::function<std::uint64_t()> next_timestamp = {};
};

/// One may live at a time.
class Spy {
 public:
  explicit Spy(const std::string& options = "", Disguise changes = {});
  Spy(const Spy&) = delete;
  Spy& operator=(const Spy&) = delete;
  /// Fails the test if the validation layer has objected to anything.
  ~Spy();

  [[nodiscard]] const Device& device() const { return device_; }

  /// The calls of a function, such as "vkQueueSubmit", since the last `reset`.
  static int calls(const std::string& function);
  /// Waits for the device, and forgets the calls so far.
  void reset() const;
  /// Makes the next `times` calls of a function give `result`, without reaching the driver.
  static void fail(const std::string& function, VkResult result, int times = 1);

 private:
  Device owner_;
  Device device_;
};

/// y[i] = x[i] + addend
extern const Kernel<void(In<std::uint32_t>, Out<std::uint32_t>, U32)> kAdd;

}  // namespace cubelet::test
