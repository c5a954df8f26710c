// Decides which commands of a batch need a barrier before them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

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

class Hazards {
 public:
  /// Notes a command, and gives the barrier that must come before it.
  Barrier admit(Stage stage, std::span<const Use> uses);

  /// Notes a barrier that orders everything.
  void clear();

 private:
  struct Run {
    std::uint64_t begin;
    std::uint64_t end;
  };
  /// In rising order, and no two touch.
  using Runs = std::vector<Run>;

  static Run* first_to_reach(Runs& runs, std::uint64_t place);
  static bool overlaps(Runs& runs, const Use& use);
  void add(Runs& runs, const Use& use);
  void insert(Runs& runs, Run* place, const Use& use);
  static void join_following(Runs& runs, Run* run);

  // Since the last barrier.
  Runs read_;
  Runs written_;
  bool crowded_ = false;
  bool open_transfers_ = false;
  bool transfers_behind_ = false;  // The last barrier did not hold back transfers.
};

}  // namespace cubelet::vulkan
