// The strategies that need no `Shared` memory: flat runs, and rows.
#include <algorithm>

#include "kernels/elementwise/plan.hpp"
#include "kernels/elementwise/runs.hpp"
#include "kernels/job/numbers.hpp"
#include "kernels/job/repeat.hpp"

namespace cubelet::kernels::detail::mapping {
namespace {

// The flat kernel walks two groups with one index. A track that is packed in the output's order moves only along the
// second, which has one axis, so it keeps its vectors whatever the other tracks do with the rows.
constexpr int kLoose = kElements;
constexpr int kPacked = 1;

/// What is compiled into the flat kernel.
struct Runs {
  int width;
  int count;                  // For each unit.
  bool in_turn;               // Whether a loop takes them one after another.
  bool cross_rows;            // Whether a run may lie in two rows of the loose group.
  std::vector<bool> aligned;  // For each track, whether it is packed and its runs start on multiples of `width`.

  bool operator==(const Runs&) const = default;
  [[nodiscard]] std::uint64_t hash() const { return hash_of(width, count, in_turn, cross_rows); }
};

Cursor element_at(const Work& work, const Index& flat) {
  return work.origin() + work.move(kLoose, flat) + work.move(kPacked, flat);
}

Run run_at(const Work& work, const Runs& runs, const Index& first) {
  Cursor start = work.origin() + work.move(kPacked, first);
  // This changes no offset. It lets the compiler see which neighbours agree in their upper bits.
  for (std::size_t track = 0; track < runs.aligned.size(); ++track) {
    if (!runs.aligned[track]) continue;
    const bool counts = work.structure.tracks[track].kind == TrackKind::Positions;
    start.offsets[track] = counts ? start.offsets[track] & ~Index(runs.width - 1) : first;
  }
  if (!runs.cross_rows) start += work.move(kLoose, first);
  Run run;
  for (int lane = 0; lane < runs.width; ++lane) {
    Cursor& place = run.lanes.emplace_back(start + work.move(kPacked, lane));
    if (runs.cross_rows) {
      place += work.move(kLoose, first + lane);
    } else if (work.rank(kLoose) > 0) {
      place += work.move_along(kLoose, -1, lane);
    }
  }
  return run;
}

/// The first cubes take whole runs, with no test for the end. The others share what is left, an element to a unit.
void map_flat(Work work, Runs runs, Index whole_cubes) {
  const int in_cube = cube_dim() * runs.count * runs.width;
  if_(cube_pos() < whole_cubes, [&] {
    const Index first = cube_pos() * in_cube + unit_pos() * runs.width;
    if (runs.in_turn) {
      for (const Index run : range(Index(runs.count)).unroll(1)) {
        map_runs(work, {run_at(work, runs, first + run * (cube_dim() * runs.width))});
      }
      return;
    }
    std::vector<Run> own;
    own.reserve(runs.count);
    for (int run = 0; run < runs.count; ++run) own.push_back(run_at(work, runs, first + run * cube_dim() * runs.width));
    map_runs(work, own);
  }).else_([&] {
    const Index first = whole_cubes * in_cube + (cube_pos() - whole_cubes) * cube_dim();
    if_(unit_pos() < work.size(kPacked) - first,
        [&] { map_runs(work, {Run{{element_at(work, first + unit_pos())}}}); });
  });
}

bool is_packed(const Job& job, int track) {
  const Group& group = job.groups[kElements];
  std::int64_t stride = 1;
  for (auto axis = group.axes.rbegin(); axis != group.axes.rend(); stride *= (axis++)->extent) {
    if (axis->strides[track] != stride) return false;
  }
  return !may_share_binding(job, track);
}

void split_off_packed(Job& job) {
  Group& loose = job.groups[kLoose];
  Axis packed{loose.size(), std::vector<std::int64_t>(job.tracks.size())};
  bool any_loose = false;
  for (int track = 0; track < std::ssize(job.tracks); ++track) {
    packed.strides[track] = is_packed(job, track) ? 1 : 0;
    for (Axis& axis : loose.axes) {
      if (packed.strides[track] == 1) axis.strides[track] = 0;
      any_loose |= axis.strides[track] != 0;
    }
  }
  if (!any_loose) loose.axes.clear();
  loose.merge();
  job.groups.push_back({{std::move(packed)}});
}

/// Gives each track the widest vectors that it can have in either group.
void vectorize(Job& job, Runs& runs) {
  runs.aligned.resize(job.tracks.size());
  for (int port = 0; port < std::ssize(job.ports); ++port) {
    job.vectorize(port, kLoose, runs.cross_rows ? 1 : runs.width);
  }
  for (int number = 0; number < std::ssize(job.tracks); ++number) {
    Track& track = job.tracks[number];
    if (job.groups[kPacked].last_stride(number) == 0) continue;
    track.width = runs.width;
    // An array is bound from its first element on.
    runs.aligned[number] = track.kind != TrackKind::Positions || track.offset % runs.width == 0;
  }
}

void launch_runs(Job job, const Plan& plan) {
  static const Kernel kernel("elementwise", map_flat, kLibraryKernel);
  constexpr int kMostRuns = 8;
  const int main = main_output(job);
  const int output = static_cast<int>(job.ports.size()) - 1;
  // Lanes that are stored one by one are better off in neighbouring units.
  Runs runs{plan.width, plan.runs, plan.in_turn, false, {}};
  const int widest = is_packed(job, main) ? plan.width : job.widest_run(output, kElements);
  for (; runs.width > widest || start_of(job.tracks[main]) % runs.width != 0; runs.width /= 2) {
    runs.count = std::max(runs.count, std::min(2 * runs.count, kMostRuns));
  }
  split_off_packed(job);
  runs.cross_rows = job.groups[kLoose].axes.size() > 1 && job.groups[kLoose].last_extent() % runs.width != 0;
  vectorize(job, runs);

  const std::int64_t size = job.groups[kPacked].size();
  const std::int64_t in_cube = std::int64_t{plan.units} * runs.count * runs.width;
  const Grid grid{.cubes = size / in_cube + divide_up(size % in_cube, plan.units), .units = plan.units};
  launch_job(kernel, grid, job, runs, size / in_cube);
}

constexpr int kRows = 0;
constexpr int kColumns = 1;

void map_rows(Work work) {
  const Index first = cube_pos_x() * cube_dim();
  const Cursor at = work.origin() + work.move(kRows, cube_pos_y()) + work.move(kColumns, first + unit_pos());
  const Index left = work.size(kColumns) - first;
  const auto map = [&] { map_runs(work, {Run{{at}}}); };
  // The first branch has no mask.
  if_(left >= cube_dim(), map).else_([&] { if_(unit_pos() < left, map); });
}

}  // namespace

void launch_flat(Job job, const Plan& plan) {
  // A long output that starts within a cache line has the rest of that line written by a launch of its own.
  constexpr std::int64_t kWorthALaunch = std::int64_t{1} << 20U;
  const Group& group = job.groups[kElements];
  const int main = main_output(job);
  const auto in_line = kLineBytes / static_cast<std::int64_t>(size_of(job.tracks[main].dtype));
  const std::int64_t head = (in_line - start_of(job.tracks[main]) % in_line) % in_line;
  if (head == 0 || group.axes.size() != 1 || group.last_stride(main) != 1 || group.size() < kWorthALaunch) {
    return launch_runs(std::move(job), plan);
  }
  launch_runs(job.window(kElements, 0, head, group.size() - head), plan);
  launch_runs(job.window(kElements, 0, 0, head), {.units = plan.units});
}

void launch_rows(Job job, const Plan& plan) {
  static const Kernel kernel("elementwise_rows", map_rows, kLibraryKernel);
  const int rank = static_cast<int>(job.groups[kElements].axes.size());
  job.regroup({axes_from(0, rank - 1), axes_from(rank - 1, rank)});
  const Dim3 cubes(divide_up(job.groups[kColumns].size(), plan.units), job.groups[kRows].size());
  launch_job(kernel, Grid{.cubes = cubes, .units = plan.units}, job);
}

}  // namespace cubelet::kernels::detail::mapping
