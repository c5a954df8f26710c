// One stored value and its bytes, which are the same in the disk cache and in a bundle. docs/cache.md has the format.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "os/files.hpp"

namespace cubelet::runtime {

enum class EntryKind : std::uint32_t { Code = 1, Tuning = 2 };

/// A hash of 128 bits, high word first.
using Digest = std::array<std::uint64_t, 2>;

Digest digest_of(std::string_view bytes);
std::uint64_t checksum_of(std::string_view bytes);

struct Entry {
  EntryKind kind;        // One that a later release wrote may have another value.
  Digest key;            // Of all that the value depends on but the compiler.
  std::string compiler;  // Empty if it does not matter.
  std::string value;
};

std::string encode(const Entry& entry);
std::uint64_t encoded_bytes(const Entry& entry);

/// The entry that starts at `offset` and ends by `end`. Throws an Error that says what is wrong with it, and allocates
/// nothing for lengths that are damaged.
Entry read_entry(const os::File& file, std::uint64_t offset, std::uint64_t end);

}  // namespace cubelet::runtime
