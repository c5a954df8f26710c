// The device's memory, which knows for each byte whether anything has written it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <unordered_map>

#include "runtime/backend.hpp"

namespace cubelet::check {

class Storage final : public runtime::Allocation {
 public:
  explicit Storage(std::uint64_t bytes);

  [[nodiscard]] std::uint8_t* data() const { return data_.get(); }

  /// These two are for one aligned scalar.
  [[nodiscard]] bool is_written(std::uint64_t offset, std::size_t size) const {
    return (~written_[offset / 8] & flags(offset, size)) == 0;
  }
  void mark_scalar(std::uint64_t offset, std::size_t size) { written_[offset / 8] |= flags(offset, size); }

  void mark_range(std::uint64_t offset, std::uint64_t bytes);

  /// Copies bytes out. Those that nothing wrote are all ones, a NaN in every float, so that no test passes by luck.
  void read(std::uint64_t offset, std::uint64_t bytes, std::uint8_t* target) const;

 private:
  friend class Journal;

  struct Free {
    void operator()(std::uint8_t* block) const { std::free(block); }
  };
  using Block = std::unique_ptr<std::uint8_t[], Free>;

  static Block zeroed(std::uint64_t bytes);
  static std::uint8_t flags(std::uint64_t offset, std::size_t size) { return ((1U << size) - 1) << offset % 8; }

  Block data_;
  Block written_;  // A bit for each byte.
};

/// What a launch has overwritten, so that it can run again from the start.
class Journal {
 public:
  static constexpr std::size_t kChunkBytes = 256;

  /// Call it before the scalar at `offset` is written.
  void keep(Storage& storage, std::uint64_t offset) {
    const std::uint64_t start = offset - offset % kChunkBytes;
    if (storage.data() + start != latest_) keep_chunk(storage, start);
  }

  void restore() const;

 private:
  struct Chunk {
    std::uint8_t* flags;
    std::array<std::uint8_t, kChunkBytes> old_data;
    std::array<std::uint8_t, kChunkBytes / 8> old_flags;
  };

  void keep_chunk(Storage& storage, std::uint64_t start);

  std::unordered_map<std::uint8_t*, Chunk> chunks_;
  std::uint8_t* latest_ = nullptr;
};

}  // namespace cubelet::check
