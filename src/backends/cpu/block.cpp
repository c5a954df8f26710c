// Allocates blocks, and keeps count of them.
#include "backends/cpu/block.hpp"

#include <atomic>
#include <cstdlib>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::cpu {
namespace {

constexpr std::uint64_t kAlignment = 256;
constexpr std::uint64_t kHugePage = std::uint64_t{2} << 20U;

/// The system promises more memory than it has, and kills the process that comes to use it. This count refuses first.
std::atomic<std::uint64_t> bytes_in_use{0};

/// Where a large block starts in its first page. If all started alike, x[i] and y[i] would fight for one set of each
/// cache, and loads would wait for stores whose addresses end in the same twelve bits.
std::uint64_t next_skew() {
  constexpr std::uint64_t kStep = 4096 + 5 * kAlignment;
  static std::atomic<unsigned> blocks{0};
  return blocks.fetch_add(1, std::memory_order_relaxed) % 16 * kStep;
}

}  // namespace

Block::Block(std::uint64_t bytes, std::string_view purpose) : bytes_(bytes) {
  static const std::uint64_t memory = os::memory_bytes();
  const std::uint64_t counted = bytes <= memory ? bytes : 0;
  const std::uint64_t in_use = bytes_in_use.fetch_add(counted, std::memory_order_relaxed);
  if (counted == bytes && in_use + bytes <= memory) {
    const bool large = bytes >= 2 * kHugePage;
    const std::uint64_t alignment = large ? kHugePage : kAlignment;
    const std::uint64_t skew = large ? next_skew() : 0;
    const std::uint64_t padded = (skew + bytes + alignment - (bytes == 0 ? 0 : 1)) / alignment * alignment;
    allocated_ = std::aligned_alloc(alignment, padded);
    if (allocated_ != nullptr) {
      if (large) os::prefer_huge_pages(allocated_, padded);
      data_ = static_cast<std::byte*>(allocated_) + skew;
      return;
    }
  }
  bytes_in_use.fetch_sub(counted, std::memory_order_relaxed);
  fail(ErrorKind::OutOfMemory, "the cpu device cannot allocate {} bytes for {}: it holds {} of the machine's {} bytes",
       bytes, purpose, in_use, memory);
}

Block::~Block() {
  std::free(allocated_);
  bytes_in_use.fetch_sub(bytes_, std::memory_order_relaxed);
}

}  // namespace cubelet::cpu
