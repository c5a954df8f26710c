// Chooses the tiling of a pass, and the length of its parts.
#include "kernels/reduce/plan.hpp"

#include <algorithm>
#include <bit>

#include "kernels/job/hardware.hpp"
#include "kernels/job/numbers.hpp"

namespace cubelet::kernels::detail::reducing {
namespace {

/// A unit adds one number to its state in each turn, so this bounds the rounding error of a pass.
constexpr std::int64_t kMostTurns = 256;

/// The least power of two from `count` up, but no more than `most`, which is one too.
int power_covering(std::int64_t count, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, most))));
}

int power_within(std::int64_t count, int least, int most) {
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, least, most))));
}

/// A line of fewer than `short_line` elements is not worth going along, if the next lines are of other outputs.
Direction direction_of(const Problem& problem, std::int64_t short_line) {
  const auto& [outputs, elements, element_bytes, state_bytes] = problem;
  if (outputs.size == 1 || elements.size == 1) return outputs.size == 1 ? Direction::Along : Direction::Across;
  if (outputs.stride == 0 || elements.stride == 0) return outputs.stride == 0 ? Direction::Along : Direction::Across;
  if (outputs.stride < elements.stride) return Direction::Across;
  const bool has_short_lines = elements.line < std::min(short_line, elements.size);
  return has_short_lines && outputs.stride <= elements.line * elements.stride ? Direction::Across : Direction::Along;
}

/// The turns of a part, so that there are about `wanted_cubes` and none has fewer than `fewest` turns.
std::int64_t turns_for(const Problem& problem, const Tiling& tiling, std::int64_t wanted_cubes, std::int64_t fewest) {
  const std::int64_t turns = divide_up(problem.elements.size, tiling.turn_elements());
  const std::int64_t parts = divide_up(wanted_cubes, divide_up(problem.outputs.size, tiling.cube_outputs()));
  return std::clamp(divide_up(turns, parts), fewest, kMostTurns);
}

/// A GPU wants many bytes on their way for each unit, and many more cubes than it runs at once.
class GpuPlanner {
 public:
  GpuPlanner(const Problem& problem, const DeviceProperties& device)
      : problem_(problem), units_(power_within(device.max_units, 1, kUnits)), processors_(processors_of(device)) {}

  [[nodiscard]] Plan plan() const {
    Plan plan =
        direction_of(problem_, kShortLineBytes / problem_.element_bytes) == Direction::Along ? along() : across();
    const std::int64_t turns = divide_up(problem_.elements.size, plan.tiling.turn_elements());
    const std::int64_t wanted_cubes =
        processors_ * (plan.tiling.direction == Direction::Along ? kCubesAlong : kCubesAcross);
    plan.turns = turns <= kTurnsOfALaunch ? turns : turns_for(problem_, plan.tiling, wanted_cubes, kFewestTurns);
    return plan;
  }

 private:
  static constexpr int kUnits = 256;
  static constexpr int kCoalescedUnits = 32;
  static constexpr int kShortLineBytes = 64;
  static constexpr int kBytesInFlight = 64;  // For each unit.
  static constexpr int kMostLoads = 16;
  static constexpr int kMostStateBytes = 64;  // For each unit. A cube's then fit the least `Shared` memory there is.
  static constexpr int kMostItems = 8;
  static constexpr int kMostRepeats = 4;
  static constexpr std::int64_t kCubesAlong = 64;   // For each processor.
  static constexpr std::int64_t kCubesAcross = 16;  // Fewer, since each leaves the states of many outputs.
  static constexpr int kFewestTurns = 2;
  static constexpr int kTurnsOfALaunch = 8;  // So many take about as long as a second launch.

  [[nodiscard]] int loads(int width) const {
    return power_within(kBytesInFlight / (width * problem_.element_bytes), 2, kMostLoads);
  }
  [[nodiscard]] int most_items(int width) const { return std::min(loads(width), kMostItems); }

  /// Gives a unit as many items as it has use for, and makes up for few with further outputs.
  [[nodiscard]] Tiling filled(Tiling tiling) const {
    const std::int64_t runs = divide_up(problem_.elements.size, tiling.run_elements());
    tiling.items = power_covering(divide_up(runs, tiling.team), most_items(tiling.width));
    const std::int64_t spare_cubes = problem_.outputs.size / tiling.cube_outputs() / processors_ / kMostRepeats;
    const int room = kMostStateBytes / (problem_.state_bytes * tiling.run_outputs());
    const int useful = std::min(loads(tiling.width) / tiling.items, room);
    tiling.repeats = power_within(std::min<std::int64_t>(useful, spare_cubes), 1, kMostRepeats);
    return tiling;
  }

  [[nodiscard]] Plan along() const {
    const int width = problem_.elements.widest_run;
    const std::int64_t runs = divide_up(problem_.elements.size, width);
    const int narrow = power_covering(divide_up(runs, most_items(width)), std::min(kCoalescedUnits, units_));
    const int team = power_within(runs / most_items(width), narrow, units_);
    return {filled({.direction = Direction::Along, .units = units_, .team = team, .width = width})};
  }

  [[nodiscard]] Plan across() const {
    const Side& outputs = problem_.outputs;
    const int width = power_within(kMostStateBytes / problem_.state_bytes, 1, outputs.widest_run);
    const std::int64_t columns = outputs.line / width;
    const int fewest_teams = power_covering(columns, std::min(kCoalescedUnits, units_));
    const int team = power_within(problem_.elements.size / most_items(width), 1, units_ / fewest_teams);
    const Tiling tiling = filled({.direction = Direction::Across, .units = units_, .team = team, .width = width});
    // If a cube is about as wide as a line, it should not straddle two, which the next cube would then read again.
    return {.tiling = tiling, .by_lines = tiling.cube_outputs() == power_covering(outputs.line, kUnits * width)};
  }

  const Problem& problem_;
  int units_;
  int processors_;
};

/// A CPU wants each cube to go through long stretches of memory, with a packet's lanes on neighbouring elements.
class CpuPlanner {
 public:
  CpuPlanner(const Problem& problem, const DeviceProperties& device)
      : problem_(problem), device_(device), plane_(device.max_plane_dim) {}

  [[nodiscard]] Plan plan() const {
    const bool fills_a_packet = problem_.elements.size >= plane_ || problem_.outputs.size < plane_;
    return direction_of(problem_, plane_) == Direction::Along && fills_a_packet ? along() : across();
  }

 private:
  static constexpr int kItems = 8;
  static constexpr int kStreams = 8;  // As many as a prefetcher follows with ease.
  static constexpr int kPageBytes = 4096;
  static constexpr int kNarrowestPacket = 4;
  static constexpr std::int64_t kCubesForEachCore = 4;
  static constexpr int kFewestTurns = 32;

  [[nodiscard]] Plan along() const {
    const Side& elements = problem_.elements;
    const bool by_lines = elements.line >= plane_ / 2;
    const int items = power_within((by_lines ? elements.line : elements.size) / plane_, 1, kItems);
    const Tiling tiling{.direction = Direction::Along,
                        .units = plane_,
                        .team = plane_,
                        .items = items,
                        .tail = Tail::ItemByItem,
                        .in_streams = elements.stride == 1 &&
                                      elements.line * problem_.element_bytes >= std::int64_t{items} * kPageBytes};
    // Where the next output's lines follow short ones, a part takes only a few, and the next cube goes on with each.
    const bool is_continued = by_lines && elements.line < elements.size && problem_.outputs.size > 1 &&
                              problem_.outputs.stride < kPageBytes / problem_.element_bytes;
    const std::int64_t turns = kStreams * divide_up(elements.line, tiling.turn_elements());
    return {tiling, is_continued ? std::min(turns, kMostTurns) : kMostTurns, by_lines};
  }

  [[nodiscard]] Plan across() const {
    const Side& outputs = problem_.outputs;
    const bool by_lines = outputs.stride == 1 && outputs.line > 2;
    const std::int64_t columns = by_lines ? outputs.line : outputs.size;
    const int units = std::max(kNarrowestPacket, power_covering(columns, device_.max_units));
    const Tiling tiling{.direction = Direction::Across,
                        .units = units,
                        .items = power_within(problem_.elements.size, 1, kStreams),
                        .packet = columns >= kNarrowestPacket ? power_within(columns, 1, plane_) : 1,
                        .tail = Tail::ItemByItem,
                        .lockstep = units > plane_ && problem_.elements.size > kStreams};
    return {tiling, turns_for(problem_, tiling, kCubesForEachCore * device_.processors, kFewestTurns), by_lines};
  }

  const Problem& problem_;
  const DeviceProperties& device_;
  int plane_;
};

}  // namespace

Plan choose_plan(const Problem& problem, const DeviceProperties& device) {
  return is_cpu(device) ? CpuPlanner(problem, device).plan() : GpuPlanner(problem, device).plan();
}

}  // namespace cubelet::kernels::detail::reducing
