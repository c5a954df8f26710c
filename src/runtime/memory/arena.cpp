// Each step takes constant time, and allocates only when there are more spans than ever before.
#include "runtime/memory/arena.hpp"

#include <algorithm>
#include <utility>

namespace cubelet::runtime {

Span& Arena::new_span() {
  if (spare_spans_ == nullptr) return spans_.emplace_back();
  return *std::exchange(spare_spans_, spare_spans_->next);
}

Span& Arena::cut(Span& span, std::uint64_t bytes) {
  if (pooling_ != Pooling::Split || span.bytes == bytes) return span;
  Span& rest = new_span() = {.chunk = span.chunk,
                             .offset = span.offset + bytes,
                             .bytes = span.bytes - bytes,
                             .before = &span,
                             .after = span.after};
  if (rest.after != nullptr) rest.after->before = &rest;
  span.after = &rest;
  span.bytes = bytes;
  free_.insert(rest);
  return span;
}

Span* Arena::take(std::uint64_t bytes, Pin pin) {
  constexpr std::uint64_t kMostWaste = 8;  // As a fraction.
  constexpr std::uint64_t kFarLarger = 4;
  Span* span = free_.find(bytes);
  if (span == nullptr || (pooling_ != Pooling::Split && span->bytes - bytes > bytes / kMostWaste)) return nullptr;
  Chunk& chunk = *span->chunk;
  if (pin == Pin::Never && chunk.whole != nullptr && chunk.made_for >= kFarLarger * std::max(bytes, kLeastLarge)) {
    return nullptr;
  }
  free_.remove(*span);
  if (std::exchange(chunk.whole, nullptr) != nullptr) in_use_.splice(in_use_.end(), unused_, chunk.self);
  return &cut(*span, bytes);
}

Span& Arena::add(std::unique_ptr<Allocation> allocation, std::uint64_t chunk_bytes, std::uint64_t bytes) {
  const auto chunk = in_use_.insert(in_use_.end(), Chunk{this, std::move(allocation), chunk_bytes, bytes});
  chunk->self = chunk;
  return cut(new_span() = {.chunk = &*chunk, .bytes = chunk_bytes}, bytes);
}

void Arena::absorb_next(Span& span) {
  Span& next = *span.after;
  span.bytes += next.bytes;
  span.after = next.after;
  if (span.after != nullptr) span.after->before = &span;
  next.next = std::exchange(spare_spans_, &next);
}

void Arena::give_back(Span& given) {
  Span* span = &given;
  if (span->after != nullptr && span->after->is_free) {
    free_.remove(*span->after);
    absorb_next(*span);
  }
  if (span->before != nullptr && span->before->is_free) {
    span = span->before;
    free_.remove(*span);
    absorb_next(*span);
  }
  free_.insert(*span);
  Chunk& chunk = *span->chunk;
  if (span->bytes != chunk.bytes) return;
  chunk.whole = span;
  unused_.splice(unused_.end(), in_use_, chunk.self);
}

void Arena::discard(Span& span, std::list<Chunk>& released) {
  released.splice(released.end(), in_use_, span.chunk->self);
  span.next = std::exchange(spare_spans_, &span);
}

std::uint64_t Arena::release_one(std::list<Chunk>& released) {
  if (unused_.empty()) return 0;
  Chunk& chunk = unused_.front();
  free_.remove(*chunk.whole);
  chunk.whole->next = std::exchange(spare_spans_, chunk.whole);
  released.splice(released.end(), unused_, chunk.self);
  return chunk.bytes;
}

}  // namespace cubelet::runtime
