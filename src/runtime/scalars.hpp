// A launch's scalars that depend on the width of Index, or that change between the replays of a graph.
#pragma once

#include <cubelet/runtime/detail/call.hpp>

#include <atomic>
#include <mutex>

namespace cubelet::detail {

/// What the copies of a GraphScalar share.
struct ScalarState : std::enable_shared_from_this<ScalarState> {
  mutable std::mutex mutex;
  Number value;
  std::atomic<std::uint64_t> version{1};
};

}  // namespace cubelet::detail

namespace cubelet::runtime {

/// From this size on, Index has 64 bits.
inline constexpr std::uint64_t kLeastWideSize = std::uint64_t{1} << 31U;

/// Fills in the multiplier and the two shifts that follow the divisor in `scalars`, for dividends of `bits` bits.
void prepare_divisor(std::span<std::uint64_t> scalars, unsigned bits);

/// The scalars of a recorded launch that follow a GraphScalar.
class ChangingScalar {
 public:
  ChangingScalar(const detail::Call::ChangingScalar& place, unsigned index_bits)
      : source_(place.source->shared_from_this()), place_(place), index_bits_(index_bits) {}

  /// Brings `scalars` up to date, and says whether it had to. Throws if the number does not fit.
  bool refresh(std::span<std::uint64_t> scalars);

 private:
  std::shared_ptr<detail::ScalarState> source_;
  detail::Call::ChangingScalar place_;
  unsigned index_bits_;
  std::uint64_t version_ = 0;
};

}  // namespace cubelet::runtime
