// The cost of a launch in a long run, beside the same dispatches recorded by hand on the same device.
#include <cubelet/cubelet.hpp>
#include <cubelet/interop/vulkan.hpp>

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "advance.h"  // The build makes kAdvance from advance.comp.
#include "backends/vulkan/batch.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "support/harness.hpp"

namespace cubelet {
namespace {

constexpr std::uint32_t kUnits = 64;  // As in advance.comp.
constexpr std::uint32_t kStep = 3;

enum class Launches : std::uint8_t {
  Chained,    // All launches take the same numbers, and so each needs a barrier.
  Rising,     // Each takes the numbers after those of the last.
  Scattered,  // The same pieces in a random order, which is the hardest for whoever tracks hazards.
};

const Kernel advance{"advance", [](Out<std::uint32_t> numbers, U32 step) { numbers[absolute_pos()] += step; }};

// Records and submits with Vulkan's own calls, through pointers straight into the driver. The back end's wrappers only
// create the handles. It knows which dispatches depend on each other, as their author would, and so tracks nothing.
class RawPeer {
 public:
  RawPeer(const vulkan::Setup& setup, const vulkan::BufferRange& range, std::span<const std::uint32_t> starts)
      : context_(vulkan::InstanceApi(setup.get_instance_proc_addr, setup.instance),
                 {setup.instance, setup.adapter, setup.device, setup.queue, setup.queue_family},
                 vulkan::enabled_features(setup.create_info), setup.owner),
        pipeline_(
            context_, {.name = "peer"},
            {.words = {std::begin(kAdvance), std::end(kAdvance)}, .interface = {.block_bytes = sizeof(Arguments)}}) {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = range.buffer};
    const VkDeviceAddress address = context_.vk.vkGetBufferDeviceAddress(setup.device, &info) + range.offset;
    arguments_.reserve(starts.size());
    for (const std::uint32_t start : starts)
      arguments_.push_back({address + start * sizeof(std::uint32_t), kUnits, kStep});
    while (batches_.size() < starts.size() / kPerSubmission) batches_.emplace_back(context_);
  }

  void run(Launches order) const {
    const vulkan::DeviceApi& vk = context_.vk;
    VkDevice device = context_.handles.device;
    std::span<const Arguments> rest = arguments_;
    for (const vulkan::Batch& batch : batches_) {
      VkCommandBuffer commands = batch.commands();
      vk.vkResetCommandPool(device, batch.pool(), 0);
      record(commands, rest.first(kPerSubmission), order);
      rest = rest.subspan(kPerSubmission);
      const VkSubmitInfo submit{
          .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
      vulkan::check(vk.vkQueueSubmit(context_.handles.queue, 1, &submit,
                                     &batch == &batches_.back() ? batch.fence() : VK_NULL_HANDLE),
                    "submit");
    }
    // Cubelet polls a GPU before it sleeps, so the time to wake a thread must not count against the peer.
    if (context_.capabilities.properties.kind != DeviceKind::Software) {
      while (vk.vkGetFenceStatus(device, batches_.back().fence()) == VK_NOT_READY) std::this_thread::yield();
    }
    vulkan::check(vk.vkWaitForFences(device, 1, &batches_.back().fence(), VK_TRUE, UINT64_MAX), "wait");
    vk.vkResetFences(device, 1, &batches_.back().fence());
  }

 private:
  static constexpr std::uint32_t kPerSubmission = 512;

  struct Arguments {
    VkDeviceAddress numbers;
    std::uint32_t count;
    std::uint32_t step;
  };

  void record(VkCommandBuffer commands, std::span<const Arguments> dispatches, Launches order) const {
    const vulkan::DeviceApi& vk = context_.vk;
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                  .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    vk.vkBeginCommandBuffer(commands, &begin);
    vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline_.handle);
    for (const Arguments& arguments : dispatches) {
      if (order == Launches::Chained)
        vk.vkCmdPipelineBarrier(commands, kCompute, kCompute, 0, 1, &barrier, 0, nullptr, 0, nullptr);
      vk.vkCmdPushConstants(commands, *pipeline_.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof arguments, &arguments);
      vk.vkCmdDispatch(commands, 1, 1, 1);
    }
    vk.vkEndCommandBuffer(commands);
  }

  vulkan::Context context_;
  vulkan::Pipeline pipeline_;
  std::vector<Arguments> arguments_;
  std::deque<vulkan::Batch> batches_;
};

void compare(bench::Report& report, const Device& device, const std::string& work, Launches order) {
  if (!report.wants(work)) return;
  const std::uint32_t launches = device.properties().kind == DeviceKind::Software ? 1024 : 16384;
  const std::size_t count = order == Launches::Chained ? kUnits : launches * kUnits;
  const auto ours = device.zeros<std::uint32_t>(count);
  const auto theirs = device.zeros<std::uint32_t>(count);
  device.sync();
  std::vector<std::uint32_t> starts(launches);
  for (std::uint32_t launch = 0; launch < launches; ++launch) starts[launch] = launch * kUnits % count;
  if (order == Launches::Scattered) std::shuffle(starts.begin(), starts.end(), std::mt19937(1));
  std::vector<Buffer<std::uint32_t>> slices;
  slices.reserve(launches);
  for (const std::uint32_t start : starts) slices.push_back(ours.slice(start, kUnits));

  const RawPeer peer(vulkan::setup_of(device), vulkan::export_buffer(device, theirs), starts);
  const auto run_ours = [&] {
    for (const auto& slice : slices) device.launch(advance, Grid{.cubes = 1, .units = kUnits}, slice, kStep);
    device.sync();
  };
  run_ours();
  peer.run(order);
  const std::vector<std::uint32_t> expected(count, order == Launches::Chained ? launches * kStep : kStep);
  const bench::Checked checked = bench::check(ours.download() == expected && theirs.download() == expected, work);

  const bench::Timing run = bench::time_in_turn(run_ours, [&] { peer.run(order); });
  report.add(checked, bench::duration(work, "raw Vulkan", {run.ours / launches, run.peer / launches}, "us",
                                      bench::at_most(1.25)));
}

}  // namespace
}  // namespace cubelet

int main(int argc, char** argv) {
  using namespace cubelet;
  return bench::run("vulkan", argc, argv, [](bench::Report& report) {
    const Device device = report.open("vulkan");
    if ((vulkan::import_usage(device) & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) == 0) {
      bench::skip("the peer needs buffer device addresses");
    }
    compare(report, device, "launch, each after the last", Launches::Chained);
    compare(report, device, "launch, independent", Launches::Rising);
    compare(report, device, "launch, independent and scattered", Launches::Scattered);
  });
}
