// Two commands conflict if they touch the same bytes and one of them writes.
#include "backends/vulkan/hazards.hpp"

#include <algorithm>

namespace cubelet::vulkan {

// A binary search with no branch on the data, which a processor could not predict. The last run reaches `place`.
std::size_t ByteSet::first_to_reach(std::uint64_t place) const {
  std::size_t first = 0;
  for (std::size_t count = last_; count != 0; count /= 2) {
    first += (count - count / 2) & -static_cast<std::size_t>(runs_[first + count / 2].end < place);
  }
  return first;
}

bool ByteSet::add_apart(std::uint64_t begin, std::uint64_t end) {
  if (begin > last().end) {
    if (!is_full()) runs_[++last_].begin = begin;
    runs_[last_].end = end;
    return false;
  }
  Run* const run = &runs_[first_to_reach(begin)];
  Run* const stop = &runs_[last_] + 1;
  if (end < run->begin && !is_full()) {
    std::copy_backward(run, stop, stop + 1);
    *run = {begin, end};
    ++last_;
    return false;
  }
  bool was_there = begin < run->end && run->begin < end;
  Run* apart = run + 1;
  for (; apart != stop && apart->begin <= end; ++apart) was_there |= apart->begin < end;
  *run = {std::min(run->begin, begin), std::max(apart[-1].end, end)};
  if (apart != run + 1) last_ = std::copy(apart, stop, run + 1) - runs_.data() - 1;
  return was_there;
}

Barrier Hazards::start_again(Stage stage, std::span<const Use> uses) {
  const bool transfer = stage == Stage::Transfer;
  const Barrier barrier = transfer || open_transfers_ ? Barrier::Full : Barrier::Compute;
  clear();
  open_transfers_ = transfer;
  transfers_behind_ = barrier == Barrier::Compute;
  for (const Use& use : uses) (use.writes ? written_ : read_).add(use.begin, use.end);
  return barrier;
}

void Hazards::clear() {
  read_.clear();
  written_.clear();
  open_transfers_ = false;
  transfers_behind_ = false;
}

}  // namespace cubelet::vulkan
