// Host memory that the device reads or writes once: uploads, downloads, and arguments too large for push constants.
#pragma once

#include "backends/vulkan/batch.hpp"
#include "backends/vulkan/block.hpp"

namespace cubelet::vulkan {

struct Staged {
  std::shared_ptr<Block> block;  // The bytes are not reused while this is held.
  std::uint64_t offset = 0;

  [[nodiscard]] std::byte* data() const { return block->mapped + offset; }
};

/// A ring of blocks. One comes round again when no batch, and no download, holds it.
class Staging {
 public:
  static constexpr std::uint64_t kMaxBytes = std::uint64_t{32} << 20;

  explicit Staging(const Context& context) : context_(context) {}

  /// At most `kMaxBytes`, for the commands of `batch`, at an offset that suits a uniform buffer.
  Staged take(std::uint64_t bytes, Batch& batch);

 private:
  const Context& context_;
  std::vector<std::shared_ptr<Block>> blocks_;
  std::size_t current_ = 0;
  std::uint64_t used_ = 0;  // Of that one.
};

}  // namespace cubelet::vulkan
