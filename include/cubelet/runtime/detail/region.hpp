// The untyped part of a buffer.
#pragma once

#include <cubelet/ir/dtype.hpp>
#include <cubelet/runtime/event.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace cubelet::detail {

struct Block;
class DeviceState;

/// A run of elements in a block of device memory.
struct Region {
  std::shared_ptr<Block> block = {};  // Null for a buffer that was made by default.
  std::uint64_t offset = 0;           // In bytes.
  std::size_t count = 0;
  std::uint32_t element_bytes = 0;
  DType dtype = DType::None;

  [[nodiscard]] std::uint64_t bytes() const { return std::uint64_t{count} * element_bytes; }

  [[nodiscard]] Region slice(std::size_t begin, std::size_t length) const;
  /// These two throw unless the host has `host_bytes` for exactly the region's elements.
  void upload(const void* source, std::uint64_t host_bytes) const;
  void download(void* target, std::uint64_t host_bytes) const;
  /// The same with a region of pinned memory, and with no wait.
  [[nodiscard]] Event start_upload(const Region& host) const;
  [[nodiscard]] Event start_download(const Region& host) const;
  /// Null unless the host can address the memory.
  [[nodiscard]] void* host_address() const;
  void fill(const void* element) const;
  /// Throws unless the elements are of this type, or structs of this size.
  void require_type(DType wanted, std::size_t wanted_bytes) const;
};

}  // namespace cubelet::detail
