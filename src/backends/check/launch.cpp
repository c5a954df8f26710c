// Schedules the cubes of a dispatch, and runs it again while there are suspects to try.
#include "backends/check/launch.hpp"

#include <algorithm>
#include <list>

#include "backends/check/machine.hpp"

namespace cubelet::check {
namespace {

void bind_buffers(Launch& launch) {
  const std::vector<ir::Memory>& memories = launch.program.kernel.memories;
  launch.buffers = std::vector<Region>(memories.size());
  for (std::size_t index = 0; index < memories.size(); ++index) {
    if (memories[index].space != ir::Space::Buffer) continue;
    const runtime::Range& range = launch.dispatch.buffers[memories[index].binding];
    Region& region = launch.buffers[index];
    region.storage = static_cast<Storage*>(range.allocation);
    region.offset = range.offset;
    region.data = region.storage->data() + range.offset;
    region.bytes = range.bytes;
    region.shadow.set_history(launch.history());
  }
}

[[noreturn]] void raise_deadlock(const Launch& launch, const std::list<Cube>& running, std::uint64_t not_started) {
  // Cubes seldom wait for later ones, so the first is nearest to the cause.
  const std::vector<Plane>& planes = running.front().planes;
  const auto is_stuck = [](const Plane& plane) { return plane.state() == Plane::State::Stuck; };
  const Event loop = std::find_if(planes.begin(), planes.end(), is_stuck)->position();
  launch.reporter.raise({.cause = Cause::Deadlock, .at = loop, .number = not_started, .limit = running.size()});
}

/// Cubes start in order and run one at a time. Only while one waits does the next start beside it.
void run_cubes(Launch& launch) {
  const auto [x, y, z] = launch.dispatch.cubes;
  const std::uint64_t total = x * y * z;
  std::uint64_t started = 0;
  std::list<Cube> running;
  std::list<Cube> spare;
  while (started < total || !running.empty()) {
    if (started < total && running.size() < launch.options.processors) {
      if (spare.empty()) spare.emplace_back(launch);
      spare.front().start(started++);
      running.splice(running.end(), spare, spare.begin());
    } else if (std::none_of(running.begin(), running.end(), [](const Cube& cube) { return cube.can_run(); })) {
      raise_deadlock(launch, running, total - started);
    }
    for (auto next = running.begin(); next != running.end();) {
      const auto cube = next++;
      if (cube->run()) spare.splice(spare.begin(), running, cube);
    }
  }
}

}  // namespace

std::uint64_t run(const Program& program, const Options& options, const runtime::Dispatch& dispatch) {
  // Each attempt may gather several times the suspects of the last, so a real race is found early and the attempts
  // together cost a few times one run.
  constexpr std::size_t kFirstSuspects = 4096;
  constexpr std::size_t kGrowth = 8;
  const Reporter reporter{program.kernel, dispatch.cubes, static_cast<std::uint32_t>(options.plane)};
  Journal journal;
  Suspects suspects;
  while (true) {
    const std::size_t known = suspects.size();
    try {
      Launch launch{program, options, dispatch, reporter, journal, suspects, kFirstSuspects + kGrowth * known};
      bind_buffers(launch);
      run_cubes(launch);
      if (suspects.size() == known) return launch.unit_operations;
    } catch (const Error&) {
      if (suspects.size() == known) throw;  // Otherwise it may only be the consequence of a race.
    }
    journal.restore();
  }
}

}  // namespace cubelet::check
