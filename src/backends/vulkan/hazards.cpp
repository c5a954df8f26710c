// Two commands conflict if they touch the same bytes and one of them writes.
#include "backends/vulkan/hazards.hpp"

#include <algorithm>

namespace cubelet::vulkan {
namespace {

// Past this many runs, a barrier is cheaper than keeping them in order at each launch.
constexpr std::size_t kMaxRuns = 256;

}  // namespace

// A binary search with no branch on the data, which a processor could not predict.
inline Hazards::Run* Hazards::first_to_reach(Runs& runs, std::uint64_t place) {
  Run* first = runs.data();
  for (std::size_t count = runs.size(); count != 0; count /= 2) {
    first += (count - count / 2) & -static_cast<std::size_t>(first[count / 2].end < place);
  }
  return first;
}

inline bool Hazards::overlaps(Runs& runs, const Use& use) {
  if (runs.empty() || use.begin >= runs.back().end) return false;
  return first_to_reach(runs, use.begin + 1)->begin < use.end;
}

inline void Hazards::add(Runs& runs, const Use& use) {
  Run* const last = runs.data() + runs.size();
  Run* const run = first_to_reach(runs, use.begin);
  if (run == last || use.end < run->begin) return insert(runs, run, use);
  *run = {std::min(run->begin, use.begin), std::max(run->end, use.end)};
  if (run + 1 != last && run[1].begin <= run->end) join_following(runs, run);
}

void Hazards::insert(Runs& runs, Run* place, const Use& use) {
  runs.insert(runs.begin() + (place - runs.data()), {use.begin, use.end});
  crowded_ |= runs.size() >= kMaxRuns;
}

void Hazards::join_following(Runs& runs, Run* run) {
  const auto next = runs.begin() + (run + 1 - runs.data());
  const auto apart = std::find_if(next, runs.end(), [&](const Run& other) { return other.begin > run->end; });
  run->end = std::max(run->end, apart[-1].end);
  runs.erase(next, apart);
}

Barrier Hazards::admit(Stage stage, std::span<const Use> uses) {
  const bool transfer = stage == Stage::Transfer;
  bool must_wait = crowded_ || (transfer && transfers_behind_);
  for (const Use& use : uses) must_wait = must_wait || overlaps(written_, use) || (use.writes && overlaps(read_, use));

  Barrier barrier = Barrier::None;
  if (must_wait) {
    barrier = transfer || open_transfers_ ? Barrier::Full : Barrier::Compute;
    clear();
    transfers_behind_ = barrier == Barrier::Compute;
  }
  open_transfers_ |= transfer;
  for (const Use& use : uses) add(use.writes ? written_ : read_, use);
  return barrier;
}

void Hazards::clear() {
  read_.clear();
  written_.clear();
  crowded_ = false;
  open_transfers_ = false;
  transfers_behind_ = false;
}

}  // namespace cubelet::vulkan
