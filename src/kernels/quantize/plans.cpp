// Lists the plans for a product with quantised weights.
#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/job/hardware.hpp"
#include "kernels/job/numbers.hpp"
#include "kernels/job/shaping.hpp"
#include "kernels/quantize/task.hpp"

namespace cubelet::kernels::detail::quantizing {
namespace {

/// A cube of `Method::Fragments`, whatever the width of the codes.
struct Arrangement {
  int columns;
  int part_columns;
  int crews;
  int words;  // That a crew takes of each line in a step.
  int stages;
};

// With few rows, narrow cubes spread the weights evenly over the multiprocessors, and each of those has some 60 KB in
// flight. With more, a cube must be wide, or it would load far more activations than weights.
constexpr std::array<Arrangement, 8> kForFewRows{{{32, 32, 4, 16, 4},
                                                  {16, 16, 8, 16, 4},
                                                  {64, 32, 4, 16, 4},
                                                  {32, 32, 8, 16, 3},
                                                  {32, 32, 4, 16, 6},
                                                  {32, 32, 4, 32, 3},
                                                  {16, 16, 4, 16, 6},
                                                  {128, 32, 4, 16, 4}}};
constexpr std::array<Arrangement, 7> kForMoreRows{{{64, 32, 4, 16, 3},
                                                   {128, 32, 2, 16, 5},
                                                   {64, 32, 2, 16, 5},
                                                   {32, 32, 4, 16, 3},
                                                   {32, 16, 2, 16, 4},
                                                   {128, 32, 2, 16, 3},
                                                   {16, 16, 4, 16, 4}}};

std::vector<Tiling> tilings_in_fragments(const DeviceProperties& device, const Problem& problem) {
  constexpr int kMostRows = 32;
  const auto takes_activations = [&](const MatrixShape& shape) { return shape.input == problem.dtype; };
  const int in_word = problem.coding.in_word();
  if (device.matrix_units != MatrixUnits::Mma || size_of(problem.dtype) != 2 ||
      std::ranges::none_of(device.matrix_shapes, takes_activations) || problem.block % (kWordsInChunk * in_word) != 0) {
    return {};
  }
  const int rows = covering_power(problem.rows, 1, kMostRows);
  std::vector<Tiling> tilings;
  for (const Arrangement& it : rows <= kFragmentRows ? std::span<const Arrangement>(kForFewRows) : kForMoreRows) {
    const Tiling tiling{.rows = rows,
                        .columns = it.columns,
                        .depth = it.crews * it.words * in_word,
                        .part_rows = std::max(rows, kFragmentRows),
                        .part_columns = it.part_columns,
                        .units = it.columns / it.part_columns * it.crews * device.max_plane_dim,
                        .stages = it.stages};
    const bool has_loads_for_all = rows * tiling.depth >= tiling.units;
    if (has_loads_for_all && tiling.units <= device.max_units &&
        shared_bytes_in_fragments(device, tiling, problem) <= device.max_shared_bytes)
      tilings.push_back(tiling);
  }
  // Those that leave many multiprocessors idle go last, the fewer the sooner.
  const auto busy = [&](const Tiling& tiling) {
    const std::int64_t cubes = divide_up(problem.rows, rows) * divide_up(problem.columns, tiling.columns);
    return std::min<std::int64_t>(cubes, processors_of(device) * 3 / 4);
  };
  for (auto first = tilings.begin(); first != tilings.end(); ++first) {
    const auto best = std::ranges::max_element(first, tilings.end(), {}, busy);
    std::rotate(first, best, best + 1);
  }
  return tilings;
}

constexpr int kMostRowsInLanes = 4;  // Of one block.

/// The `variant` is how many elements of each line a unit takes in a step. They are in one block.
std::vector<Tiling> tilings_in_lanes(const DeviceProperties& device, const Problem& problem) {
  const int rows = covering_power(problem.rows, 1, kMostRowsInLanes);
  const int in_element = problem.coding.in_element();
  std::vector<Tiling> tilings;
  const auto add = [&](int units, int team, int lines, std::int64_t elements) {
    const auto count = static_cast<int>(elements);
    tilings.push_back({rows, units / team * lines, team * count * in_element, rows, lines, units, 1, 1, count});
  };
  if (is_cpu(device)) {
    constexpr int kMostCodes = 8;  // Enough to hide the cost of their scale.
    const int team = device.max_plane_dim;
    const std::int64_t together = std::gcd(problem.block, problem.depth);
    const std::int64_t count = together % team == 0 ? std::gcd(together / team, kMostCodes) : 1;
    const int lines = std::max(device.vector_registers / (4 * std::max(rows, 2)), 1);
    for (const int each : {lines, 2 * lines}) add(team, team, each, in_element == 1 ? count : 1);
    return tilings;
  }
  constexpr int kUnits = 128;
  constexpr int kTeam = 32;
  const int units = std::min(kUnits, most_units(device));
  const std::int64_t count = std::gcd(problem.block / in_element, multiplying::full_run(problem.coding.dtype));
  const int team = covering_power(divide_up(problem.depth, count * in_element), 1, std::min(kTeam, units));
  add(units, team, 4, count);
  add(units, team, rows == 1 ? 8 : 2, count);
  if (count > 1) add(units, team, 4, count / 2);
  return tilings;
}

/// Each block of rows decodes the weights anew. From here on it costs less to store them once.
std::int64_t most_rows_for(Method method) {
  constexpr int kInFragments = 64;
  constexpr int kInLanes = 32;
  return method == Method::Fragments ? kInFragments : kInLanes;
}

}  // namespace

std::string describe(const Plan& plan) {
  if (plan.method == Method::Expand) return "expand";
  const multiplying::Algorithm named{plan.method == Method::Lanes ? "lanes" : "fragments", nullptr, nullptr, nullptr};
  return multiplying::describe({&named, plan.tiling});
}

std::vector<Plan> plans_for(const DeviceProperties& device, const Problem& problem) {
  std::vector<Plan> plans;
  for (const Tiling& tiling : tilings_in_fragments(device, problem)) plans.push_back({Method::Fragments, tiling});
  const auto fragments = std::ssize(plans);
  for (const Tiling& tiling : tilings_in_lanes(device, problem)) plans.push_back({Method::Lanes, tiling});
  // The matrix units take a byte as two digits, which a few rows do not repay.
  if (problem.rows <= kMostRowsInLanes && problem.coding.bits > 4)
    std::ranges::rotate(plans, plans.begin() + fragments);
  plans.insert(problem.rows > most_rows_for(plans.front().method) ? plans.begin() : plans.end(), Plan{});
  return plans;
}

}  // namespace cubelet::kernels::detail::quantizing
