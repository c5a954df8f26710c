// How one pass of a reduction is spread over cubes and units.
//
// A team of units serves each output. Its members go through the elements in turns, and at the end join their states.
// If a team is allowed fewer turns than there are, the elements fall into parts, which another pass joins.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <functional>

#include "kernels/job/structure.hpp"

namespace cubelet::kernels::detail::reducing {

/// What neighbouring units read, and so which way vectors lie.
enum class Direction : std::uint8_t {
  Along,   // Neighbouring elements of one output.
  Across,  // The same element of neighbouring outputs.
};

/// How the elements after the last whole turn are read.
enum class Tail : std::uint8_t {
  OneTurn,     // With a test for each item, which costs a GPU next to nothing.
  ItemByItem,  // In a loop, with a test for the last alone. A CPU pays for each mask.
};

/// The part of a plan that is compiled in. Each number is a power of two.
struct Tiling {
  Direction direction = Direction::Along;
  int units = 1;    // In a cube.
  int team = 1;     // From one unit to the whole cube.
  int width = 1;    // Of the run that a unit reads at once.
  int items = 1;    // The runs that it reads for an output in one turn.
  int repeats = 1;  // How many outputs, or runs of them, it serves.
  /// So many neighbouring outputs are read with no mask: the last of a line move back, and overlap those before them.
  int packet = 1;
  Tail tail = Tail::OneTurn;
  /// Whether each turn ends in a barrier. A CPU would otherwise take each packet through all turns by itself.
  bool lockstep = false;
  /// Whether each item goes through a stretch of its own. A core's prefetcher has more in flight for several streams.
  bool in_streams = false;

  [[nodiscard]] int teams() const { return units / team; }
  /// How many outputs, and how many elements of one output, a run has.
  [[nodiscard]] int run_outputs() const { return direction == Direction::Across ? width : 1; }
  [[nodiscard]] int run_elements() const { return direction == Direction::Along ? width : 1; }
  /// The outputs of a cube, and the elements that each gets in a turn.
  [[nodiscard]] int cube_outputs() const { return teams() * repeats * run_outputs(); }
  [[nodiscard]] int turn_elements() const { return team * items * run_elements(); }

  bool operator==(const Tiling&) const = default;
  [[nodiscard]] std::uint64_t hash() const {
    return hash_of(direction, units, team, width, items, repeats, packet, tail, lockstep, in_streams);
  }
};

struct Plan {
  Tiling tiling;
  std::int64_t turns = 1;  // The most in one part.
  /// Whether neighbouring units keep to one line of the last axis, and do not go by the flat index over all axes.
  bool by_lines = false;
};

/// The outputs of a pass, or the elements of one output, as they lie in the largest input.
struct Side {
  std::int64_t size = 1;
  std::int64_t line = 1;    // The extent of the last axis.
  std::int64_t stride = 0;  // Along that axis.
  int widest_run = 1;
};

struct Problem {
  Side outputs;
  Side elements;
  int element_bytes = 1;  // What is read for one element, over all inputs.
  int state_bytes = 1;    // In registers.
};

/// The heuristic. It depends on nothing but its arguments, so a call rounds the same way on every run.
Plan choose_plan(const Problem& problem, const DeviceProperties& device);

/// Gives each pass a plan whose parts have two elements or more, and whose width is at most the widest run in its
/// direction. A packet needs a width of 1, and is no longer than a line of outputs.
using Planner = std::function<Plan(const Problem&, const DeviceProperties&)>;

}  // namespace cubelet::kernels::detail::reducing
