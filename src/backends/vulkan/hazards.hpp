// Decides which commands of a batch need a barrier before them.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <span>
#include <vector>

namespace cubelet::vulkan {

/// Bytes of a buffer that a command reads or writes.
struct Use {
  VkBuffer buffer;
  std::uint64_t begin;
  std::uint64_t end;
  bool writes;
};

enum class Stage : std::uint8_t { Compute, Transfer };

enum class Barrier : std::uint8_t {
  None,
  Compute,  // From launches to launches.
  Full,     // From launches and transfers to both.
};

class Hazards {
 public:
  /// Notes a command, and gives the barrier that must come before it.
  Barrier admit(Stage stage, std::span<const Use> uses);

  /// Notes a barrier that orders everything.
  void clear();

 private:
  [[nodiscard]] bool conflicts(const Use& use) const;
  void remember(const Use& use);

  std::vector<Use> open_;  // Since the last barrier.
  bool open_transfers_ = false;
  bool transfers_behind_ = false;  // The last barrier did not hold back transfers.
};

}  // namespace cubelet::vulkan
