// Writes that race with an earlier read.
//
// Such a race is harmless if the read's value was never used, and by the time of the write nobody knows. So the write
// is noted here, and the launch runs again. It takes the same course, and this time each read that a noted write does
// not see is marked as doubtful when it happens. It is reported only if its value is used.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "backends/check/shadow.hpp"

namespace cubelet::check {

/// A cell of a launch's memory.
struct Place {
  std::uint32_t memory;
  std::uint64_t cube;  // For Shared memory; otherwise 0.
  std::uint64_t cell;

  auto operator<=>(const Place&) const = default;
};

class Suspects {
 public:
  [[nodiscard]] std::size_t size() const { return writes_.size(); }

  /// `sequence` numbers the visits of a run. A write that an earlier run noted is ignored.
  void note(const Place& place, std::uint64_t sequence, const Visit& write, const Viewpoint& viewpoint) {
    writes_.try_emplace({place, sequence}, Write{write.touch, write.event, viewpoint});
  }

  /// A write that is yet to come and races with this read, if there is one.
  [[nodiscard]] Event rival_of(const Place& place, std::uint64_t sequence, const Visit& read) const {
    // The writes that see a read come from its own plane, or follow a barrier and so all see it.
    constexpr int kLookahead = 256;
    auto next = writes_.lower_bound({place, sequence});
    for (int tried = 0; tried < kLookahead && next != writes_.end() && next->first.first == place; ++tried, ++next) {
      const Write& write = next->second;
      if (!write.viewpoint.sees(read.event) && conflict(write.touch, write.event.cube, read.touch, read.event.cube)) {
        return write.event;
      }
    }
    return {};
  }

 private:
  struct Write {
    Touch touch;
    Event event;
    Viewpoint viewpoint;
  };

  std::map<std::pair<Place, std::uint64_t>, Write> writes_;
};

}  // namespace cubelet::check
