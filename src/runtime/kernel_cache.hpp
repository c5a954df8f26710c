// A device's compiled kernels in memory, by kernel and key.
#pragma once

#include <cubelet/runtime/detail/call.hpp>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/device_log.hpp"

namespace cubelet::runtime {

using Key = std::span<const detail::Call::Key>;

struct Specialization {
  std::vector<detail::Call::Key> key;
  std::vector<std::shared_ptr<const void>> kept;  // The comptime values that the key points to.

  std::mutex compiling;  // Threads that want it wait here, and hold up no other launch.
  std::atomic<bool> ready{false};
  std::unique_ptr<Program> program;
  std::shared_ptr<const LogSites> log_sites;  // Null if it neither prints nor asserts.
};

class KernelCache {
 public:
  /// The specialisation with this key, which is added, not ready, if it is new. It lives as long as the kernel.
  Specialization& find_or_add(std::uint64_t kernel, Key key);

  struct Variety {
    std::size_t specializations = 0;
    std::uint32_t parameter = 0;  // The one with the most values, or 0 for the launch itself.
    std::size_t values = 0;
  };
  /// What makes a kernel's specialisations differ, if it has at least `threshold` of them.
  std::optional<Variety> variety(std::uint64_t kernel, std::size_t threshold);

  void forget(std::uint64_t kernel);

 private:
  using Specializations = std::unordered_multimap<std::uint64_t, Specialization>;  // By the hash of the key.

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Specializations> kernels_;
};

}  // namespace cubelet::runtime
