// Two commands conflict if they touch the same bytes and one of them writes.
#include "backends/vulkan/hazards.hpp"

#include <algorithm>

namespace cubelet::vulkan {
namespace {

// Past this many ranges, a barrier is cheaper than searching them at each launch.
constexpr std::size_t kMaxOpenUses = 128;

}  // namespace

Barrier Hazards::admit(Stage stage, std::span<const Use> uses) {
  const bool transfer = stage == Stage::Transfer;
  Barrier barrier = Barrier::None;
  if ((transfer && transfers_behind_) || open_.size() > kMaxOpenUses ||
      std::any_of(uses.begin(), uses.end(), [&](const Use& use) { return conflicts(use); })) {
    barrier = transfer || open_transfers_ ? Barrier::Full : Barrier::Compute;
    clear();
    transfers_behind_ = barrier == Barrier::Compute;
  }
  open_transfers_ |= transfer;
  for (const Use& use : uses) remember(use);
  return barrier;
}

void Hazards::clear() {
  open_.clear();
  open_transfers_ = false;
  transfers_behind_ = false;
}

bool Hazards::conflicts(const Use& use) const {
  return std::any_of(open_.begin(), open_.end(), [&](const Use& earlier) {
    return earlier.buffer == use.buffer && (earlier.writes || use.writes) && earlier.begin < use.end &&
           use.begin < earlier.end;
  });
}

void Hazards::remember(const Use& use) {
  for (Use& earlier : open_) {
    if (earlier.buffer == use.buffer && earlier.writes == use.writes && earlier.begin <= use.end &&
        use.begin <= earlier.end) {
      earlier.begin = std::min(earlier.begin, use.begin);
      earlier.end = std::max(earlier.end, use.end);
      return;
    }
  }
  open_.push_back(use);
}

}  // namespace cubelet::vulkan
