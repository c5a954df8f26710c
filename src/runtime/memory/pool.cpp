// The pool's policy.
#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/fail.hpp"

namespace cubelet::runtime {
namespace {

constexpr std::uint64_t kMiB = std::uint64_t{1} << 20U;
/// A GPU's page.
constexpr std::uint64_t kChunkStep = 2 * kMiB;
/// The pool grows by this fraction of what it has, up to a size, unless one buffer needs more.
constexpr std::uint64_t kGrowth = 32;
constexpr std::uint64_t kMostGrowth = 512 * kMiB;
/// Before it grows, it gives back unused chunks that would take it past the peak in use by this fraction and size.
constexpr std::uint64_t kSlack = 16;
constexpr std::uint64_t kLeastSlack = 8 * kMiB;
/// Spans wait for other lanes up to the peak in use or this size. Past that, their own lane waits on the device.
constexpr std::uint64_t kLeastWaiting = 64 * kMiB;

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t step) { return (bytes + step - 1) & -step; }

constexpr std::uint64_t span_size_for(std::uint64_t asked) {
  return round_up(std::max<std::uint64_t>(asked, 1), Allocation::kAlignment);
}

}  // namespace

Pool::Pool(Backend& backend, Lanes& lanes, std::string name, std::uint64_t limit)
    : backend_(backend), lanes_(lanes), name_(std::move(name)), pooling_(backend.pooling()), limit_(limit) {}

Arena& Pool::arena_for(Lane& lane, std::uint64_t bytes) {
  const std::size_t number = 2 * std::size_t{lane.number} + (bytes >= kLeastLarge ? 1 : 0);
  if (number >= arenas_.size()) {
    arenas_.resize(number + 1);
    demands_.resize(lane.number + 1);
  }
  if (!arenas_[number]) arenas_[number] = std::make_unique<Arena>(lane, pooling_);
  return *arenas_[number];
}

Span& Pool::allocate(Lane& lane, std::uint64_t asked, History& history) {
  const std::uint64_t bytes = span_size_for(asked);
  Lock lock(mutex_);
  Arena& arena = arena_for(lane, bytes);
  Span* span = arena.take(bytes, Arena::Pin::Never);
  if (span == nullptr) span = &refill(lock, arena, asked);
  Demand& demand = demands_[lane.number];
  demand.used += span->bytes;
  if (demand.used > demand.peak) sum_of_peaks_ += demand.used - std::exchange(demand.peak, demand.used);
  figures_.used += span->bytes;
  figures_.peak_used = std::max(figures_.peak_used, figures_.used);
  history.write = {&lane, arena.tick};
  return *span;
}

void Pool::release(Span& span, const History& history) noexcept {
  Arena& arena = *span.chunk->arena;
  bool stayed_home = !history.foreign;
  std::uint64_t tick = 0;
  history.for_each([&](Stamp stamp) {
    stayed_home &= stamp.lane == &arena.home;
    tick = std::max(tick, stamp.tick);
  });
  // Before the lock, since it may have to wait for a lane.
  std::vector<Stamp> stamps = stayed_home ? std::vector<Stamp>() : lanes_.close(history, arena.home);
  std::list<Chunk> released;  // It goes after the lock.
  const Lock lock(mutex_);
  figures_.used -= span.bytes;
  demands_[arena.home.number].used -= span.bytes;
  if (pooling_ == Pooling::None || (pooling_ == Pooling::Whole && !span.chunk->allocation->is_reusable())) {
    figures_.reserved -= span.bytes;
    arena.discard(span, released);
  } else if (stayed_home) {
    arena.tick = std::max(arena.tick, tick);
    arena.give_back(span);
  } else {
    waiting_.push_back({&span, std::move(stamps)});
    waiting_bytes_ += span.bytes;
  }
}

// Lanes run at their own pace, so it looks past a few spans that are not ready.
void Pool::reclaim(std::uint64_t most_waiting_bytes) {
  constexpr int kMostMisses = 8;
  int misses = 0;
  for (auto entry = waiting_.begin(); entry != waiting_.end() && misses < kMostMisses;) {
    Arena& arena = *entry->span->chunk->arena;
    if (waiting_bytes_ <= most_waiting_bytes && !lanes_.have_passed(entry->stamps, arena.home)) {
      ++misses;
      ++entry;
      continue;
    }
    arena.tick = lanes_.join(entry->stamps, arena.home);
    waiting_bytes_ -= entry->span->bytes;
    arena.give_back(*entry->span);
    entry = waiting_.erase(entry);
  }
}

void Pool::shrink(Lock& lock, std::uint64_t most_reserved_bytes) {
  std::list<Chunk> released;
  for (auto arena = arenas_.rbegin(); arena != arenas_.rend(); ++arena) {
    while (*arena && figures_.reserved > most_reserved_bytes) {
      const std::uint64_t bytes = (*arena)->release_one(released);
      if (bytes == 0) break;
      figures_.reserved -= bytes;
    }
  }
  if (released.empty()) return;
  lock.unlock();
  released.clear();
  lock.lock();
}

std::uint64_t Pool::chunk_size_for(std::uint64_t bytes) const {
  constexpr std::uint64_t kSizesInAPower = 16;
  if (pooling_ == Pooling::None) return bytes;
  if (pooling_ == Pooling::Whole) return round_up(bytes, std::bit_floor(bytes) / kSizesInAPower);
  const std::uint64_t growth = std::min(figures_.reserved / kGrowth, kMostGrowth);
  return round_up(std::max(bytes, bytes >= kLeastLarge ? growth : growth / kGrowth), kChunkStep);
}

Span* Pool::grow(Lock& lock, Arena& arena, std::uint64_t chunk_bytes, std::uint64_t bytes, std::string& refusal) {
  if (limit_ != 0 && figures_.reserved + requested_ + chunk_bytes > limit_) {
    refusal = fmt::format("its limit is {} bytes", limit_);
    return nullptr;
  }
  std::unique_ptr<Allocation> allocation;
  std::optional<Error> failure;
  requested_ += chunk_bytes;
  lock.unlock();
  try {
    allocation = backend_.allocate(chunk_bytes);
  } catch (const Error& error) {
    failure = error;
  }
  lock.lock();
  requested_ -= chunk_bytes;
  if (failure) {
    if (failure->kind() != ErrorKind::OutOfMemory) throw Error(*failure);
    refusal = failure->what();
    return nullptr;
  }
  figures_.reserved += chunk_bytes;
  figures_.peak_reserved = std::max(figures_.peak_reserved, figures_.reserved);
  return &arena.add(std::move(allocation), chunk_bytes, bytes);
}

Span& Pool::refill(Lock& lock, Arena& arena, std::uint64_t asked) {
  const std::uint64_t bytes = span_size_for(asked);
  if (!waiting_.empty()) {
    reclaim(std::max(figures_.peak_used, kLeastWaiting));
    if (Span* span = arena.take(bytes, Arena::Pin::Never)) return *span;
  }
  const std::uint64_t chunk_bytes = chunk_size_for(bytes);
  const Demand demand = demands_[arena.home.number];
  const std::uint64_t peak = sum_of_peaks_ - demand.peak + std::max(demand.peak, demand.used + bytes);
  const std::uint64_t budget = peak + peak / kSlack + kLeastSlack + waiting_bytes_;
  if (figures_.reserved + chunk_bytes > budget) {
    if (Span* span = arena.take(bytes, Arena::Pin::IfNeeded)) return *span;
  }
  shrink(lock, budget - std::min(budget, chunk_bytes));
  std::string refusal;
  if (Span* span = grow(lock, arena, chunk_bytes, bytes, refusal)) return *span;

  reclaim(0);
  if (Span* span = arena.take(bytes, Arena::Pin::Never)) return *span;
  shrink(lock, 0);
  if (Span* span = grow(lock, arena, bytes, bytes, refusal)) return *span;
  fail(ErrorKind::OutOfMemory, "{} has no room for {} bytes, with {} in use and {} reserved: {}", name_, asked,
       figures_.used, figures_.reserved, refusal);
}

void Pool::trim() {
  Lock lock(mutex_);
  reclaim(0);
  shrink(lock, 0);
}

void Pool::with_room(detail::Callback<> allocate_elsewhere) {
  try {
    return allocate_elsewhere();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;
  }
  trim();
  allocate_elsewhere();
}

void Pool::set_limit(std::uint64_t bytes) {
  Lock lock(mutex_);
  limit_ = bytes;
  if (bytes != 0) shrink(lock, bytes);
}

Pool::Figures Pool::figures() {
  const Lock lock(mutex_);
  return figures_;
}

void Pool::reset_peaks() {
  const Lock lock(mutex_);
  for (Demand& demand : demands_) demand.peak = demand.used;
  sum_of_peaks_ = figures_.peak_used = figures_.used;
  figures_.peak_reserved = figures_.reserved;
}

}  // namespace cubelet::runtime
