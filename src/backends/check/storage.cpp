// Allocates memory, keeps its flags, and takes back a launch's writes.
#include "backends/check/storage.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::check {

Storage::Block Storage::zeroed(std::uint64_t bytes) {
  // Unlike a vector, calloc takes no pages until they are touched.
  return Block(static_cast<std::uint8_t*>(std::calloc(bytes, 1)));
}

Storage::Storage(std::uint64_t bytes) {
  static const std::uint64_t available = os::memory_bytes();
  if (bytes <= available) {
    const std::uint64_t padded = (bytes / Journal::kChunkBytes + 1) * Journal::kChunkBytes;
    data_ = zeroed(padded);
    written_ = zeroed(padded / 8);
  }
  if (!data_ || !written_) {
    fail(ErrorKind::OutOfMemory, "the check device cannot allocate {} bytes: the host has {} in all", bytes, available);
  }
}

void Storage::mark_range(std::uint64_t offset, std::uint64_t bytes) {
  std::uint64_t end = offset + bytes;
  while (offset < end && offset % 8 != 0) mark_scalar(offset++, 1);
  while (offset < end && end % 8 != 0) mark_scalar(--end, 1);
  std::fill_n(&written_[offset / 8], (end - offset) / 8, 0xFF);
}

void Storage::read(std::uint64_t offset, std::uint64_t bytes, std::uint8_t* target) const {
  std::copy_n(data() + offset, bytes, target);
  for (std::uint64_t at = offset; at < offset + bytes; ++at) {
    if (written_[at / 8] == 0xFF) {
      at |= 7;
    } else if (!is_written(at, 1)) {
      target[at - offset] = 0xFF;
    }
  }
}

void Journal::keep_chunk(Storage& storage, std::uint64_t start) {
  latest_ = storage.data() + start;
  const auto [entry, is_new] = chunks_.try_emplace(latest_);
  if (!is_new) return;
  Chunk& chunk = entry->second;
  chunk.flags = &storage.written_[start / 8];
  std::copy_n(latest_, chunk.old_data.size(), chunk.old_data.begin());
  std::copy_n(chunk.flags, chunk.old_flags.size(), chunk.old_flags.begin());
}

void Journal::restore() const {
  for (const auto& [data, chunk] : chunks_) {
    std::copy(chunk.old_data.begin(), chunk.old_data.end(), data);
    std::copy(chunk.old_flags.begin(), chunk.old_flags.end(), chunk.flags);
  }
}

}  // namespace cubelet::check
