// Tests one device against the check device.
#pragma once

#include <memory>
#include <optional>

#include "run.hpp"
#include "runtime/backend.hpp"

namespace cubelet::fuzz {

class Tester {
 public:
  /// Calls `open` twice: for the device with its optimising passes, and without.
  explicit Tester(const std::function<std::unique_ptr<runtime::Backend>()>& open);

  [[nodiscard]] const DeviceProperties& properties() const { return optimized_.properties(); }

  /// The seed's program for this device.
  [[nodiscard]] Program program_for(std::uint64_t seed) const;

  /// If the device gets the seed's program wrong, says how, with the program shrunk in at most so many attempts.
  [[nodiscard]] std::optional<std::string> test(std::uint64_t seed, int shrink_attempts) const;

 private:
  Device optimized_;
  Device plain_;
  Device reference_;
};

}  // namespace cubelet::fuzz
