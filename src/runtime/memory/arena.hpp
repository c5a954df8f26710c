// Splits chunks of device memory into spans, and merges those again.
#pragma once

#include <deque>
#include <list>

#include "runtime/memory/free_lists.hpp"
#include "runtime/streams/lanes.hpp"

namespace cubelet::runtime {

class Arena;

/// Smaller buffers have chunks of their own, so that one which lives long does not pin a large chunk.
inline constexpr std::uint64_t kLeastLarge = std::uint64_t{1} << 20U;

/// One allocation of the back end.
struct Chunk {
  Arena* arena;
  std::unique_ptr<Allocation> allocation;
  std::uint64_t bytes;
  std::uint64_t made_for;  // The size of the span that it first held.
  Span* whole = nullptr;   // While none of it is used.
  std::list<Chunk>::iterator self;
};

/// Memory that is handed out and taken back in the order of one lane. Its caller locks.
class Arena {
 public:
  Arena(Lane& home, Pooling pooling) : home(home), pooling_(pooling) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Whether a span may be cut from an unused chunk that was made for a far larger one, which will likely be back.
  enum class Pin : std::uint8_t { Never, IfNeeded };

  /// A span of `bytes`, or of a little more where chunks are not split; or null.
  Span* take(std::uint64_t bytes, Pin pin);
  /// The same from a new chunk.
  Span& add(std::unique_ptr<Allocation> allocation, std::uint64_t chunk_bytes, std::uint64_t bytes);
  void give_back(Span& span);
  /// Moves the chunk of a span that is all of it to `released`.
  void discard(Span& span, std::list<Chunk>& released);

  /// Moves the chunk that has been unused for longest to `released`, and gives its size; or 0.
  std::uint64_t release_one(std::list<Chunk>& released);

  Lane& home;
  /// The lane's work up to here may still use the free spans.
  std::uint64_t tick = 0;

 private:
  Span& cut(Span& span, std::uint64_t bytes);
  Span& new_span();
  void absorb_next(Span& span);

  Pooling pooling_;
  FreeLists free_;
  std::list<Chunk> in_use_;
  std::list<Chunk> unused_;  // The oldest first.
  std::deque<Span> spans_;
  Span* spare_spans_ = nullptr;
};

}  // namespace cubelet::runtime
