// Collects what kernels print, and the first assertion that fails.
#pragma once

#include <cubelet/lang/detail/callback.hpp>

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lang/log.hpp"
#include "runtime/backend.hpp"

namespace cubelet::detail {
class DeviceState;
}

namespace cubelet::runtime {

/// The prints and assertions of one specialisation.
struct LogSites {
  std::string kernel;
  std::vector<lang::LogSite> sites;
};

/// The log of one queue.
class DeviceLog {
 public:
  /// Keeps the log from being read while launches that write to it are queued.
  class Writing {
   public:
    Writing(DeviceLog& log, detail::DeviceState& device, CommandQueue& queue);

    [[nodiscard]] Range memory() const { return log_.words(lang::kLogWords); }
    /// The number in the log of the first of `sites`, which are kept until they have been reported, even if their
    /// kernel goes.
    std::uint32_t add(const std::shared_ptr<const LogSites>& sites);

   private:
    DeviceLog& log_;
    std::lock_guard<std::mutex> lock_;
  };

  /// Whether anything may have been logged.
  [[nodiscard]] bool is_in_use() const { return in_use_.load(std::memory_order_acquire); }
  /// If so: waits for it, writes the prints to standard output, and throws a failed assertion. `queue` is null if it
  /// has gone since `collect`.
  void drain(CommandQueue* queue);
  /// Pinned memory with the log's first words in it, which it has to itself. It goes before the log does.
  using Peek = std::shared_ptr<const Range>;
  /// Queues that copy; or gives null, if nothing may have been logged. Once it has run, `has_news` says with no wait
  /// whether the work before it left anything to drain.
  Peek start_peek(Backend& backend, CommandQueue& queue);
  [[nodiscard]] bool has_news(const Peek& peek);
  /// Calls `wait`, which waits for the queue, and drains. With nothing in the log, that takes no second wait.
  void wait_and_drain(Backend& backend, CommandQueue& queue, detail::Callback<> wait);
  /// Has the next `drain` throw this, unless it has an earlier failure.
  void defer(const Error& failure);
  /// Waits for the queue, and keeps its failure for the next `drain`.
  void collect(CommandQueue& queue) noexcept;

 private:
  struct Site {
    std::shared_ptr<const LogSites> owner;
    const lang::LogSite* site;
  };

  void read(CommandQueue& queue);
  void forget_sites();
  Peek take_peek(Backend& backend);
  [[nodiscard]] Range words(std::uint64_t count) const { return {memory_.get(), 0, count * sizeof(std::uint32_t)}; }

  std::mutex mutex_;
  std::atomic<bool> in_use_{false};
  std::atomic<std::uint64_t> writings_{0};
  std::optional<Error> failure_;
  std::unique_ptr<Allocation> memory_;
  std::vector<Site> sites_;  // Site n of the log is at n - 1.
  std::unordered_map<const LogSites*, std::uint32_t> first_site_;

  std::mutex peeks_mutex_;
  std::vector<std::unique_ptr<Allocation>> peek_pages_;
  std::vector<Range> spare_peeks_;
};

}  // namespace cubelet::runtime
