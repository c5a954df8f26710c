// Host memory for buffers and scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/backend.hpp"

namespace cubelet::cpu {

class Block final : public runtime::Allocation {
 public:
  /// Throws OutOfMemory, with `purpose` in its message, if the blocks together would outgrow the machine's memory.
  Block(std::uint64_t bytes, std::string_view purpose);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() override;

  [[nodiscard]] std::byte* host_address() const override { return data_; }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  std::uint64_t bytes_;
  void* allocated_ = nullptr;
  std::byte* data_ = nullptr;
};

/// The first byte of a range.
inline std::byte* data_of(const runtime::Range& range) { return range.allocation->host_address() + range.offset; }

}  // namespace cubelet::cpu
