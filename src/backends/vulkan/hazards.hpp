// Decides which commands of a batch need a barrier before them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace cubelet::vulkan {

/// Bytes that a command reads or writes, on the one line where `Block::origin` lays out all buffers.
struct Use {
  std::uint64_t begin;
  std::uint64_t end;
  bool writes;
};

enum class Stage : std::uint8_t { Compute, Transfer };

enum class Barrier : std::uint8_t {
  None,
  Compute,  // From launches to launches.
  Full,     // From launches and transfers to both.
};

/// A set of bytes, as runs in rising order of which no two touch. Ranges mostly come in rising order too, from the pool
/// or from a loop over slices, so one past the last run needs no search.
class ByteSet {
 public:
  [[nodiscard]] bool overlaps(std::uint64_t begin, std::uint64_t end) const {
    return begin < last().end && runs_[first_to_reach(begin + 1)].begin < end;
  }
  /// Adds a range, and says whether some of it was there already. A full set may gain more bytes than those.
  bool add(std::uint64_t begin, std::uint64_t end) {
    if (begin != last().end) return add_apart(begin, end);
    runs_[last_].end = end;
    return false;
  }
  [[nodiscard]] bool is_full() const { return last_ == kMaxRuns; }
  void clear() {
    last_ = 0;
    runs_[0] = {};
  }

 private:
  // Past this many, a barrier is cheaper than keeping them in order at each launch.
  static constexpr std::size_t kMaxRuns = 256;

  struct Run {
    std::uint64_t begin;
    std::uint64_t end;
  };

  [[nodiscard]] const Run& last() const { return runs_[last_]; }
  [[nodiscard]] std::size_t first_to_reach(std::uint64_t place) const;
  bool add_apart(std::uint64_t begin, std::uint64_t end);

  std::size_t last_ = 0;
  std::array<Run, kMaxRuns + 1> runs_{};  // The first starts at 0 and may be empty, so that there is always a last.
};

class Hazards {
 public:
  /// Notes a command, and gives the barrier that must come before it. One whose own uses conflict, as two slices in one
  /// word can, gets a barrier that it may not need.
  Barrier admit(Stage stage, std::span<const Use> uses) {
    if (stage == Stage::Transfer && transfers_behind_) return start_again(stage, uses);
    for (const Use& use : uses) {
      ByteSet& same = use.writes ? written_ : read_;
      const ByteSet& opposite = use.writes ? read_ : written_;
      if (same.is_full() || opposite.overlaps(use.begin, use.end) || (same.add(use.begin, use.end) && use.writes)) {
        return start_again(stage, uses);
      }
    }
    if (stage == Stage::Transfer) open_transfers_ = true;
    return Barrier::None;
  }

  /// Notes a barrier that orders everything.
  void clear();

 private:
  Barrier start_again(Stage stage, std::span<const Use> uses);

  bool open_transfers_ = false;    // Since the last barrier, as the two sets are.
  bool transfers_behind_ = false;  // That barrier did not hold back transfers.
  ByteSet read_;
  ByteSet written_;
};

}  // namespace cubelet::vulkan
