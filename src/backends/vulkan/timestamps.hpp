// The timestamps of one batch. They are copied out when it has run, so its queries are free however long fences live.
#pragma once

#include <memory>
#include <vector>

#include "backends/vulkan/context.hpp"

namespace cubelet::vulkan {

/// A reading of the device's clock.
struct Instant {
  std::uint64_t ticks = 0;  // Once its batch has been taken back.
  bool asked_for = false;   // Its fence has been polled or waited for.
};

class Timestamps {
 public:
  explicit Timestamps(const Context& context) : context_(context) {}

  /// Records a timestamp that is taken once all earlier commands on the queue are complete.
  std::shared_ptr<Instant> write(VkCommandBuffer commands);
  [[nodiscard]] bool is_full() const;
  /// Fills in the instants and forgets them, once the commands have run.
  [[nodiscard]] VkResult read();

 private:
  const Context& context_;
  Owned<VkQueryPool> pool_;                         // Made on first use.
  std::vector<std::shared_ptr<Instant>> instants_;  // By query.
};

}  // namespace cubelet::vulkan
