// Collects what kernels print, and the first assertion that fails.
#pragma once

#include <cubelet/lang/detail/callback.hpp>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "lang/log.hpp"
#include "runtime/backend.hpp"

namespace cubelet::runtime {

/// The prints and assertions of one specialisation.
struct LogSites {
  std::string kernel;
  std::vector<lang::LogSite> sites;
};

class DeviceLog {
 public:
  /// Calls `launch` with the log's memory and the number there of the first of `sites`, which are kept until they have
  /// been reported, even if their kernel goes.
  void record(Backend& backend, const std::shared_ptr<const LogSites>& sites,
              detail::Callback<void, Range, std::uint32_t> launch);

  /// If anything may have been logged: waits for it, writes the prints to standard output, and throws a failed
  /// assertion.
  void drain(Backend& backend) {
    if (in_use_.load(std::memory_order_acquire)) read(backend);
  }

 private:
  struct Site {
    std::shared_ptr<const LogSites> owner;
    const lang::LogSite* site;
  };

  void read(Backend& backend);
  [[nodiscard]] Range words(std::uint64_t count) const { return {memory_.get(), 0, count * sizeof(std::uint32_t)}; }

  std::mutex mutex_;
  std::atomic<bool> in_use_{false};
  std::unique_ptr<Allocation> memory_;
  std::vector<Site> sites_;  // Site n of the log is at n - 1.
  std::unordered_map<const LogSites*, std::uint32_t> first_site_;
};

}  // namespace cubelet::runtime
