// How elementwise work is done: the strategies, and the plan that picks one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/job/job.hpp"

namespace cubelet::kernels::detail::mapping {

/// The one group of an elementwise job. Its last port is the output.
inline constexpr int kElements = 0;
/// The widest access of a GPU, and its cache line.
inline constexpr int kVectorBytes = 16;
inline constexpr int kLineBytes = 128;

enum class Strategy : std::uint8_t {
  Flat,   // Units take runs of neighbours, in the order of the output's memory.
  Rows,   // A cube takes a part of one row, so that a CPU sees which elements are neighbours.
  Tiles,  // A cube takes a tile, and passes what lies against the output's grain through `Shared` memory.
};

struct Plan {
  Strategy strategy = Strategy::Flat;
  int units = 1;
  int width = 1;         // The most elements in a run.
  int runs = 1;          // The most runs that a unit loads before it stores any.
  int tile_bytes = 0;    // Of `Shared` memory.
  bool in_turn = false;  // Whether a unit of `Flat` takes its runs in a loop instead.
};

/// The plan for a job that has been straightened.
Plan plan_for(const Job& job);
/// Whether walking a track in the output's order would use only a part of each cache line.
bool lies_across(const Job& job, int track);
/// The axes along which a track moves, by its shortest step first.
std::vector<int> grain_of(const Job& job, int track);
/// Outputs in one buffer may be bound as one range, which need not start on a vector of either.
bool may_share_binding(const Job& job, int track);
/// How many elements a track starts after an address that is aligned to a cache line.
inline std::int64_t start_of(const Track& track) {
  return static_cast<std::int64_t>(track.buffer.misalignment() / size_of(track.dtype)) + track.offset;
}
/// The array that decides the order of the work.
inline int main_output(const Job& job) { return job.main_track(static_cast<int>(job.ports.size()) - 1); }

/// What bounds the speed of a job. Only a caller that has put the functor together can tell.
enum class Limit : std::uint8_t { Memory, Arithmetic };

/// `elementwise`.
void map(const Functor& functor, std::vector<Operand> operands, std::vector<Array> outputs, Limit limit);
/// Runs a job of any size, by the given plan or else by the heuristic's.
void run(Job job, const std::optional<Plan>& plan = {}, Limit limit = Limit::Memory);
/// `copy`, with the name that its errors start with.
void copy_as(std::string_view function, const Input& x, const Output& y, const std::optional<Plan>& plan = {});
/// The row-major positions of an output's elements, counted from `first`, in 32 bits if they fit.
Positions positions_in(const Output& y, std::int64_t first = 0);

/// The strategies, for a job that is straightened and fits. The last two need two axes or more.
void launch_flat(Job job, const Plan& plan);
void launch_rows(Job job, const Plan& plan);
void launch_tiles(Job job, const Plan& plan);

/// Whether a job that takes tiles is a large copy, which then goes by the fastest of a few plans near the heuristic's.
bool is_worth_tuning(const Job& job);
void launch_tuned_tiles(const Job& job, const Plan& plan);

}  // namespace cubelet::kernels::detail::mapping
