// Gives launches and transfers to the current stream.
#pragma once

#include <cubelet/lang/detail/parameters.hpp>

#include <algorithm>

#include "runtime/memory/block.hpp"
#include "runtime/profile/timeline.hpp"

namespace cubelet::runtime {

/// A launch whose specialisation is ready. It owns nothing.
struct LaunchWork {
  const Specialization& specialization;
  std::array<std::uint64_t, 3> cubes;
  std::span<Range> ranges;  // With room for the log after the buffers.
  std::span<const Use> uses;
  std::span<std::uint64_t> scalars;
  /// Of an indirect grid that the host reads, and the most cubes that the launch's Index allows.
  const detail::Region* counts = nullptr;
  std::uint64_t most_cubes = 0;
};

/// Room for the ranges and uses of any launch. It is not initialised, since a launch needs little of it.
struct BufferStorage {
  BufferStorage() {}

  void set(std::size_t number, const detail::Region& region, bool writable) {
    ranges[number] = range_of(region);
    uses[number] = {&region.block->history, writable};
  }

  union {
    std::array<Range, detail::Call::kMaxBuffers + 1> ranges;
  };
  std::array<Use, detail::Call::kMaxBuffers> uses;
};

/// A copy, a fill, or the start of an upload or download.
struct Transfer {
  GraphNode::Kind kind;
  detail::Region source = {};
  detail::Region target = {};
  std::array<std::byte, 4> pattern = {};
  std::size_t pattern_bytes = 0;

  /// It points into this.
  [[nodiscard]] GraphNode node() const;
};

/// Nodes that own their launches' arguments.
class NodeList {
 public:
  void add(const GraphNode& node);
  [[nodiscard]] std::span<const GraphNode> all() const { return nodes_; }

 private:
  std::vector<GraphNode> nodes_;
  std::vector<std::vector<Range>> buffers_;  // The inner vectors' elements stay where they are.
  std::vector<std::vector<std::uint64_t>> scalars_;
};

void enqueue(CommandQueue& queue, const GraphNode& node);

/// Sets the cubes of a launch that has `counts`. If there are too many, it sets none and gives the failure.
std::optional<Error> read_counts(CommandQueue& queue, LaunchWork& launch);

void run(detail::DeviceState& device, LaunchWork& launch);
void run(detail::DeviceState& device, const Transfer& transfer);

/// Calls `visit` with as many boxes of the grid as the device's limits need, which is nearly always one. The scalars
/// say each time where it starts.
template <class Visit>
void for_each_box(const DeviceProperties& properties, const LaunchWork& launch, std::size_t buffers, Visit visit) {
  const auto first = launch.scalars.subspan<detail::kFirstCubeScalar, 3>();
  const auto& most = properties.max_cubes;
  const auto& cubes = launch.cubes;
  if (cubes[0] == 0 || cubes[1] == 0) return;
  Dispatch box{.buffers = launch.ranges.first(buffers), .scalars = launch.scalars};
  for (first[2] = 0; first[2] < cubes[2]; first[2] += box.cubes[2]) {
    for (first[1] = 0; first[1] < cubes[1]; first[1] += box.cubes[1]) {
      for (first[0] = 0; first[0] < cubes[0]; first[0] += box.cubes[0]) {
        for (std::size_t axis = 0; axis < 3; ++axis) box.cubes[axis] = std::min(cubes[axis] - first[axis], most[axis]);
        visit(box);
      }
    }
  }
  std::fill(first.begin(), first.end(), 0);  // A recorded launch uses them again.
}

/// Calls `enqueue`, and puts its work on the device's timeline if there is one.
template <class Enqueue>
void note_on_device(detail::DeviceState& device, Lane& lane, Activity activity, std::string_view name,
                    std::uint64_t bytes, const Enqueue& enqueue) {
  device.timeline ? device.timeline->on_device(lane.queue(), lane.number, activity, name, bytes, enqueue) : enqueue();
}

}  // namespace cubelet::runtime
