// Attention by ordinary arithmetic, on any GPU. A team of units shares some rows, and each unit keeps a patch of their
// scores and of their sums in registers. Operands pass through Shared memory in slices, so that little of it will do.
#include <cubelet/kernels/collectives.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/attention/parts/results.hpp"
#include "kernels/attention/parts/schedule.hpp"
#include "kernels/attention/parts/softmax.hpp"

namespace cubelet::kernels::detail::attending {
namespace in_registers {
namespace {

constexpr int kKeysOfUnit = 4;
constexpr int kMostSumBytes = 256;  // In one unit.

/// The extents of a cube's tiles.
struct Slices {
  Slices(const Traits& traits, const Tiling& tiling)
      : run(kRunBytes / static_cast<int>(size_of(traits.accumulator()))),
        depth(traits.depth % (8 * run) == 0 ? 8 * run : 4 * run),
        columns(padded(traits.columns, tiling.team * run)),
        keys(std::clamp(static_cast<int>(std::bit_floor<unsigned>(tiling.keys * depth / columns)), run, tiling.keys)) {}

  int run;
  int depth;    // Of a slice of the queries and the keys.
  int columns;  // Of the values.
  int keys;     // In a slice of the values.
};

using Patch = std::vector<Values>;

/// One unit's part of a block. Its keys, and its runs of columns, interleave with those of its team, which spreads the
/// team's reads over the banks.
class Unit {
 public:
  Unit(const Inputs& inputs, const Tiling& tiling, const Block& block)
      : inputs_(inputs), tiling_(tiling), block_(block), sums_(zeros(slices_.columns / tiling.team)) {
    for (int row = 0; row < tiling.part_rows; ++row) {
      masks_.emplace_back(inputs, block, block.row + row_of(row));
      softmaxes_.emplace_back(inputs);
    }
  }

  /// The products with the keys of the step that starts at `key`.
  [[nodiscard]] Patch multiply_keys(const U32& key) const {
    // Beside the most sums, ptxas spills if it can load ahead through a whole slice.
    const bool is_crowded = tiling_.part_rows * sums_.front().size() * size_of(options_.dtype) == kMostSumBytes;
    const int unrolled = is_crowded ? slices_.depth / slices_.run / 2 : 0;  // With 0, the compiler decides.
    Patch products = zeros(kKeysOfUnit);
    for (const U32 slice : range(U32(0), inputs_.traits.depth, slices_.depth).unroll(1)) {
      refill([&] {
        inputs_.stage(kQ, block_, queries_, block_.row, slice);
        inputs_.stage(kK, block_, keys_, key, slice);
      });
      for (const U32 feature : range(U32(0), slices_.depth, slices_.run).unroll(unrolled)) {
        Patch keys;
        for (int own = 0; own < kKeysOfUnit; ++own)
          keys.push_back(run_of(keys_, member_ + own * tiling_.team, feature));
        for (int row = 0; row < tiling_.part_rows; ++row) {
          const Values query = run_of(queries_, row_of(row), feature);
          for (int lane = 0; lane < slices_.run; ++lane) {
            for (int own = 0; own < kKeysOfUnit; ++own) products[row][own] += query[lane] * keys[own][lane];
          }
        }
      }
    }
    return products;
  }

  /// Leaves their weights in Shared memory.
  void weigh(Patch scores, const I32& key) {
    Values greatest;
    for (int row = 0; row < tiling_.part_rows; ++row) {
      for (int own = 0; Value<Any> & score : scores[row]) {
        score = masks_[row].score(score, key + cast<std::int32_t>(member_), own++ * tiling_.team, Edge::Yes);
      }
      greatest.push_back(std::accumulate(scores[row].begin() + 1, scores[row].end(), scores[row].front(), greater));
    }
    greatest = across_team(greatest, greater);
    for (int row = 0; row < tiling_.part_rows; ++row) {
      const Value<Any> factor = softmaxes_[row].raise(greatest[row]);
      for (Value<Any>& sum : sums_[row]) sum *= factor;
      for (int own = 0; own < kKeysOfUnit; ++own) {
        weights_(row_of(row), member_ + own * tiling_.team) = softmaxes_[row].weigh(scores[row][own]);
      }
    }
  }

  void add_values(const U32& key) {
    for (const U32 slice : range(U32(0), tiling_.keys, slices_.keys).unroll(1)) {
      refill([&] { inputs_.stage(kV, block_, values_, key + slice); });
      for (const U32 line : range(U32(0), slices_.keys, slices_.run)) {
        Patch weights;
        for (int row = 0; row < tiling_.part_rows; ++row)
          weights.push_back(run_of(weights_, row_of(row), slice + line));
        for (int next = 0; next < slices_.run; ++next) add_value(weights, line, next);
      }
    }
  }

  void write(const Results& results) const {
    Values totals;
    for (const RowSoftmax& softmax : softmaxes_) totals.push_back(softmax.total);
    totals = across_team(totals, std::plus());
    for (int row = 0; row < tiling_.part_rows; ++row) {
      const U32 place = block_.row + row_of(row);
      const Value<Any> factor = results.close(block_, place, softmaxes_[row].peak, totals[row], member_ == 0);
      for (int first = 0; first < std::ssize(sums_[row]); first += slices_.run) {
        Values run;
        for (int lane = 0; lane < slices_.run; ++lane) run.push_back(sums_[row][first + lane] * factor);
        results.write(block_, place, column_of(first), run);
      }
    }
  }

 private:
  [[nodiscard]] U32 row_of(int own) const { return unit_pos() / tiling_.team + own * (tiling_.units / tiling_.team); }
  [[nodiscard]] U32 column_of(int own) const { return member_ * slices_.run + own * tiling_.team; }
  [[nodiscard]] Patch zeros(int columns) const {
    return {static_cast<std::size_t>(tiling_.part_rows), Values(columns, cast(0, options_.dtype))};
  }

  [[nodiscard]] Values run_of(const SharedTile<Any>& tile, const U32& row, const U32& column) const {
    const Value<Vector<Any>> run = tile.run(row, column, slices_.run);
    Values lanes;
    for (int lane = 0; lane < slices_.run; ++lane) lanes.push_back(run.lane(lane));
    return lanes;
  }

  /// Joins each of `own` with those of the team.
  template <class Join>
  [[nodiscard]] Values across_team(const Values& own, const Join& join) const {
    const auto join_each = [&](const Values& a, const Values& b) {
      Values joined;
      std::ranges::transform(a, b, std::back_inserter(joined), join);
      return joined;
    };
    return team_reduce(own, join_each, tiling_.team);
  }

  static void refill(const std::function<void()>& stage) {
    sync_cube();
    stage();
    commit_copies();
    wait_copies();
    sync_cube();
  }

  void add_value(const Patch& weights, const U32& line, int next) {
    for (int first = 0; first < slices_.columns / tiling_.team; first += slices_.run) {
      const Values value = run_of(values_, line + next, column_of(first));
      for (int row = 0; row < tiling_.part_rows; ++row) {
        for (int lane = 0; lane < slices_.run; ++lane) sums_[row][first + lane] += weights[row][next] * value[lane];
      }
    }
  }

  const Inputs& inputs_;
  const Tiling& tiling_;
  const Block& block_;
  Slices slices_{inputs_.traits, tiling_};
  SharedTileOptions options_{.dtype = inputs_.traits.accumulator(), .padding = slices_.run};
  SharedTile<Any> queries_{tiling_.rows, slices_.depth, options_};
  SharedTile<Any> keys_{tiling_.keys, slices_.depth, options_};
  SharedTile<Any> weights_{tiling_.rows, tiling_.keys, options_};
  SharedTile<Any> values_{slices_.keys, slices_.columns, options_};
  U32 member_ = unit_pos() % tiling_.team;
  Patch sums_;
  std::vector<RowMask> masks_;
  std::vector<RowSoftmax> softmaxes_;
};

void attend_block(Inputs inputs, Schedule schedule, Results results) {
  const Block block = schedule.block(inputs, cube_pos());
  Unit unit(inputs, schedule.tiling, block);
  for (const I32 key : range(block.key_begin, block.key_end, schedule.tiling.keys).unroll(1)) {
    unit.weigh(unit.multiply_keys(cast<std::uint32_t>(key)), key);
    unit.add_values(cast<std::uint32_t>(key));
  }
  unit.write(results);
}

const Kernel kKernel("attention_registers", attend_block, kLibraryKernel);

std::size_t shared_bytes(const DeviceProperties& device, const Problem& problem, const Tiling& tiling) {
  const Slices slices(problem, tiling);
  int elements = (tiling.rows + tiling.keys) * (slices.depth + slices.run) + tiling.rows * (tiling.keys + slices.run) +
                 slices.keys * (slices.columns + slices.run);
  // Each of the two reductions across a team that is wider than a plane has a state for every plane.
  if (tiling.team > device.min_plane_dim) elements += 2 * tiling.part_rows * tiling.units / device.min_plane_dim;
  return elements * size_of(problem.accumulator());
}

std::vector<Plan> plans(const DeviceProperties& device, const Problem& problem) {
  constexpr int kResidentUnits = 384;
  std::vector<Plan> list;
  for (const int team : {16, 8}) {
    for (const int part_rows : {8, 4, 2, 1}) {
      for (const int units : {256, 128, 64}) {
        const Tiling tiling{.rows = units / team * part_rows,
                            .keys = team * kKeysOfUnit,
                            .units = units,
                            .part_rows = part_rows,
                            .team = team};
        const int columns = Slices(problem, tiling).columns;
        if (units > device.max_units || shared_bytes(device, problem, tiling) > device.max_shared_bytes ||
            part_rows * columns / team * size_of(problem.accumulator()) > kMostSumBytes) {
          continue;
        }
        // Beside each multiplication come reads of Shared memory, and the copies that fill it.
        const double cost = 1 + 1.0 / part_rows + 1.0 / kKeysOfUnit + 16.0 / tiling.rows + 8.0 / tiling.keys;
        list.push_back(plan_of(kRegisters, device, problem, tiling,
                               {1 / (cost * (problem.depth + columns)), padded(kResidentUnits, units) / units}));
      }
    }
  }
  return list;
}

bool suits(const DeviceProperties& /*device*/, const Problem& /*problem*/) { return true; }

void launch(const Task& task, const Plan& plan) {
  const Blocks blocks = blocks_of(task, plan);
  task.device().launch(kUnchecked, kKernel, blocks.grid(), arguments_of(task), blocks.arguments,
                       results_of(task, Slices(task.traits, plan.tiling).run));
}

}  // namespace
}  // namespace in_registers

const Algorithm kRegisters{"registers", Members::Together, in_registers::suits, in_registers::plans,
                           in_registers::launch};

}  // namespace cubelet::kernels::detail::attending
