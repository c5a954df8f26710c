// A device's compiled kernels in memory, by kernel and key.
#pragma once

#include <cubelet/runtime/detail/call.hpp>

#include <mutex>
#include <optional>
#include <unordered_map>

namespace cubelet::runtime {

using Key = std::span<const detail::Call::Key>;

struct Specialization;

class KernelCache {
 public:
  explicit KernelCache(std::uint64_t device) : device_(device) {}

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
  using ByHash = std::unordered_multimap<std::uint64_t, std::shared_ptr<Specialization>>;

  Specialization& search_or_add(std::uint64_t kernel, Key key);

  std::uint64_t device_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, ByHash> kernels_;
};

}  // namespace cubelet::runtime
