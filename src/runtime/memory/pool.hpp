// A device's memory: when to reuse it, when to ask the back end for more, and when to give it back.
//
// Each lane has arenas of its own, in which a span can be reused at once, since the lane's work runs in order. A span
// that other lanes have used waits until they are done with it.
#pragma once

#include "runtime/memory/arena.hpp"

namespace cubelet::runtime {

class Pool {
 public:
  struct Figures {
    std::uint64_t used = 0;
    std::uint64_t reserved = 0;
    std::uint64_t peak_used = 0;
    std::uint64_t peak_reserved = 0;
  };

  /// `name` is the device's, for messages.
  Pool(Backend& backend, Lanes& lanes, std::string name, std::uint64_t limit);

  /// A span of at least `asked` bytes. `history` gets the work that may still use it.
  Span& allocate(Lane& lane, std::uint64_t asked, History& history);
  void release(Span& span, const History& history) noexcept;

  /// Gives back every chunk that holds no buffer.
  void trim();
  /// Calls a function that takes the device's memory past the pool. If there is none, trims and calls it again.
  void with_room(detail::Callback<> allocate_elsewhere);
  /// 0 is no limit.
  void set_limit(std::uint64_t bytes);
  [[nodiscard]] Figures figures();
  void reset_peaks();

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// A span that was dropped, and the work that may still use it.
  struct Waiting {
    Span* span;
    std::vector<Stamp> stamps;
  };

  /// Of one lane. Lanes run side by side, so each may keep memory for its own peak, whenever that was.
  struct Demand {
    std::uint64_t used = 0;
    std::uint64_t peak = 0;
  };

  // These are called with the lock held. Those that take it drop it to call the back end.
  Arena& arena_for(Lane& lane, std::uint64_t bytes);
  Span& refill(Lock& lock, Arena& arena, std::uint64_t asked);
  Span* grow(Lock& lock, Arena& arena, std::uint64_t chunk_bytes, std::uint64_t bytes, std::string& refusal);
  void reclaim(std::uint64_t most_waiting_bytes);
  void shrink(Lock& lock, std::uint64_t most_reserved_bytes);
  [[nodiscard]] std::uint64_t chunk_size_for(std::uint64_t bytes) const;

  Backend& backend_;
  Lanes& lanes_;
  const std::string name_;
  const Pooling pooling_;

  std::mutex mutex_;
  std::uint64_t limit_;
  Figures figures_;
  std::uint64_t requested_ = 0;                 // What the back end is being asked for right now.
  std::vector<std::unique_ptr<Arena>> arenas_;  // Two for each lane: for small and for large buffers.
  std::vector<Demand> demands_;
  std::uint64_t sum_of_peaks_ = 0;
  std::list<Waiting> waiting_;  // The oldest first.
  std::uint64_t waiting_bytes_ = 0;
};

}  // namespace cubelet::runtime
