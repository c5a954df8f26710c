// Chooses the WGSL array behind each memory. WGSL cannot view one memory as two types, so every access to it goes
// through cells of one type: the widest that its accesses can use.
#pragma once

#include <string>
#include <vector>

#include "codegen/wgsl/generate.hpp"

namespace cubelet::wgsl {

struct Array {
  std::string name;
  ir::Space space = ir::Space::Buffer;
  std::uint32_t buffer = 0;  // Its place among the launch's buffers.
  bool writable = true;
  bool atomic = false;
  DType scalar = DType::None;
  std::uint32_t width = 1;  // The scalars in a cell.
  std::uint64_t begin = 0;  // Shared and Local: the bytes that it covers. Shared memories that overlap are one array.
  std::uint64_t end = 0;

  [[nodiscard]] std::uint32_t cell_bytes() const { return width * static_cast<std::uint32_t>(size_of(scalar)); }
  /// The array's type in WGSL.
  [[nodiscard]] std::string type() const;
};

struct Storage {
  std::vector<Array> arrays;
  /// For each memory that the kernel accesses, its place in `arrays`.
  std::vector<std::size_t> array_of;
  /// Whether an atomic operation releases. WGSL's are all relaxed, so stores then have to show that they are complete.
  bool releases = false;
};

Storage plan_storage(const ir::Kernel& kernel, const Features& features, Variant variant);

/// For each instruction, whether a write to a buffer on one side of it can meet an access to that buffer on the other.
/// Only there does a barrier have to cover storage, which costs far more than one for workgroup memory.
std::vector<bool> storage_hazards(const ir::Kernel& kernel);

}  // namespace cubelet::wgsl
