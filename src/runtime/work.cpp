// The last steps before a queue: the log, the order between streams, the timeline and the counts.
#include "runtime/work.hpp"

#include "ir/fail.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/specialization.hpp"
#include "runtime/streams/current.hpp"

namespace cubelet::runtime {
namespace {

using detail::DeviceState;
using Kind = GraphNode::Kind;

void dispatch(DeviceState& device, Lane& lane, const LaunchWork& launch, std::size_t buffers) {
  const Specialization& specialization = launch.specialization;
  device.lanes.submit(lane, launch.uses, [&] {
    note_on_device(device, lane, Activity::Launch, specialization.name, 0, [&] {
      for_each_box(device.properties, launch, buffers,
                   [&](const Dispatch& box) { lane.queue().launch(*specialization.program, box); });
    });
  });
}

[[gnu::noinline]] void run_in_full(DeviceState& device, LaunchWork& launch) {
  Lane& lane = current_lane(device);
  if (launch.counts != nullptr) {
    device.lanes.claim(lane, {&launch.counts->block->history, false});
    // A GPU can tell only at the next sync, so this does the same.
    if (const auto failure = read_counts(lane.queue(), launch)) lane.log.defer(*failure);
  }
  if (const auto& sites = launch.specialization.log_sites) {
    DeviceLog::Writing log(lane.log, device, lane.queue());
    launch.scalars[detail::kLogSiteScalar] = log.add(sites);
    launch.ranges.back() = log.memory();
    dispatch(device, lane, launch, launch.ranges.size());
  } else {
    dispatch(device, lane, launch, launch.ranges.size() - 1);
  }
}

std::pair<Activity, std::string_view> describe(Kind kind) {
  if (kind == Kind::StartUpload) return {Activity::Upload, "upload"};
  if (kind == Kind::StartDownload) return {Activity::Download, "download"};
  if (kind == Kind::Fill) return {Activity::Fill, "fill"};
  return {Activity::Copy, "copy"};
}

}  // namespace

GraphNode Transfer::node() const {
  return {.kind = kind,
          .source = source.block ? range_of(source) : Range{},
          .target = range_of(target),
          .pattern = std::span(pattern).first(pattern_bytes)};
}

void NodeList::add(const GraphNode& node) {
  Dispatch& dispatch = nodes_.emplace_back(node).dispatch;
  dispatch.buffers = buffers_.emplace_back(dispatch.buffers.begin(), dispatch.buffers.end());
  dispatch.scalars = scalars_.emplace_back(dispatch.scalars.begin(), dispatch.scalars.end());
}

void enqueue(CommandQueue& queue, const GraphNode& node) {
  switch (node.kind) {
    case Kind::Launch: return queue.launch(*node.program, node.dispatch);
    case Kind::Copy: return queue.copy(node.source, node.target);
    case Kind::Fill: return queue.fill(node.target, node.pattern);
    case Kind::StartUpload: return queue.start_upload(node.source, node.target);
    case Kind::StartDownload: return queue.start_download(node.source, node.target);
  }
}

std::optional<Error> read_counts(CommandQueue& queue, LaunchWork& launch) {
  std::array<std::uint32_t, 3> counts{1, 1, 1};
  queue.download(range_of(*launch.counts), counts.data());
  if (counts[2] != 0 && std::uint64_t{counts[0]} * counts[1] > launch.most_cubes / counts[2]) {
    launch.cubes = {};
    return Error(ErrorKind::KernelFault,
                 fmt::format("the indirect grid of kernel '{}' has {} x {} x {} cubes, and its Index allows {}. Is the "
                             "option wide_index missing?",
                             launch.specialization.name, counts[0], counts[1], counts[2], launch.most_cubes));
  }
  std::copy(counts.begin(), counts.end(), launch.cubes.begin());
  std::copy(counts.begin(), counts.end(), launch.scalars.begin() + detail::kCubeCountScalar);
  return std::nullopt;
}

void run(DeviceState& device, LaunchWork& launch) {
  const Specialization& specialization = launch.specialization;
  const auto& [x, y, z] = launch.cubes;
  const auto& most = device.properties.max_cubes;
  if (device.lanes.are_many() || device.timeline || launch.counts != nullptr || specialization.log_sites ||
      x > most[0] || y > most[1] || z > most[2]) {
    run_in_full(device, launch);
  } else {
    // None of those steps applies, and a graphics API records a launch in little more time than they take.
    device.lanes.first().queue().launch(*specialization.program,
                                        {launch.cubes, launch.ranges.first(launch.uses.size()), launch.scalars});
  }
  device.counters.launches.add(1);
}

void run(DeviceState& device, const Transfer& transfer) {
  device.require_usable();
  Lane& lane = current_lane(device);
  const bool has_source = transfer.source.block != nullptr;
  const std::array uses{Use{&transfer.target.block->history, true},
                        Use{has_source ? &transfer.source.block->history : nullptr, false}};
  const std::uint64_t bytes = transfer.target.bytes();
  device.lanes.submit(lane, std::span(uses).first(has_source ? 2 : 1), [&] {
    const auto [activity, name] = describe(transfer.kind);
    note_on_device(device, lane, activity, name, bytes, [&] { enqueue(lane.queue(), transfer.node()); });
  });
  if (transfer.kind == Kind::StartUpload) device.counters.uploaded_bytes += bytes;
  if (transfer.kind == Kind::StartDownload) device.counters.downloaded_bytes += bytes;
}

}  // namespace cubelet::runtime
