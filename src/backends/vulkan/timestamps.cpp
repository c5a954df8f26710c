// Writes and reads a query pool.
#include "backends/vulkan/timestamps.hpp"

namespace cubelet::vulkan {
namespace {

// Enough for two around each command of the longest batch.
constexpr std::uint32_t kQueries = 4096;
// A reset takes the device's time, so only those that are about to be used get one.
constexpr std::uint32_t kQueriesPerReset = 64;

}  // namespace

std::shared_ptr<Instant> Timestamps::write(VkCommandBuffer commands) {
  const DeviceApi& vk = context_.vk;
  if (*pool_ == VK_NULL_HANDLE) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = kQueries};
    pool_ = context_.create(vk.vkCreateQueryPool, vk.vkDestroyQueryPool, info, "create a pool of timestamps");
  }
  const auto query = static_cast<std::uint32_t>(instants_.size());
  instants_.push_back(std::make_shared<Instant>());
  if (query % kQueriesPerReset == 0) vk.vkCmdResetQueryPool(commands, *pool_, query, kQueriesPerReset);
  vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *pool_, query);
  return instants_.back();
}

bool Timestamps::is_full() const { return instants_.size() == kQueries; }

VkResult Timestamps::read() {
  if (instants_.empty()) return VK_SUCCESS;
  std::vector<std::uint64_t> ticks(instants_.size());
  const VkResult result = context_.vk.vkGetQueryPoolResults(
      context_.handles.device, *pool_, 0, static_cast<std::uint32_t>(ticks.size()), std::span(ticks).size_bytes(),
      ticks.data(), sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  for (std::size_t query = 0; query < ticks.size(); ++query) instants_[query]->ticks = ticks[query];
  instants_.clear();
  return result;
}

}  // namespace cubelet::vulkan
