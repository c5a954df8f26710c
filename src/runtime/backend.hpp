// What the runtime asks of a back end. Arguments are checked before they get here, and no range is empty.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "ir/kernel.hpp"
#include "passes/pipeline.hpp"

namespace cubelet::runtime {

/// A block of device memory that starts on a multiple of 256 bytes. It may be destroyed while queued work still uses
/// it, but never after its back end.
class Allocation {
 public:
  Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  virtual ~Allocation() = default;
};

/// A compiled kernel, with the same lifetime rule as an Allocation.
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;
};

/// Bytes of an allocation. The offset is a multiple of the size of the scalars in them, and of nothing more.
struct Range {
  Allocation* allocation = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  bool operator==(const Range&) const = default;
  [[nodiscard]] bool overlaps(const Range& other) const {
    return allocation == other.allocation && bytes != 0 && other.bytes != 0 && offset < other.offset + other.bytes &&
           other.offset < offset + bytes;
  }
};

/// One run of a program, within the device's `max_cubes`.
struct Dispatch {
  std::array<std::uint64_t, 3> cubes{};
  /// By `ir::Memory::binding`. Here a range may be empty, though it still has an allocation.
  std::span<const Range> buffers;
  /// By `ir::Parameter::number`, each in the low bits of its word.
  std::span<const std::uint64_t> scalars;
};

struct CompileOptions {
  passes::Options passes;
  /// Takes generated source and the extension for its file. It is empty unless dumps were asked for.
  std::function<void(std::string_view extension, std::string_view contents)> dump;
};

/// One open device. Work runs in the order that it was given. Any thread may call any function at any time, and every
/// failure is an Error. The destructor waits for queued work.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual const DeviceProperties& properties() const = 0;

  virtual std::unique_ptr<Allocation> allocate(std::uint64_t bytes) = 0;
  /// Has read `source` by the time it returns.
  virtual void upload(const void* source, Range target) = 0;
  /// Waits for earlier work as `sync` does, and for the copy.
  virtual void download(Range source, void* target) = 0;
  /// The ranges have one size and do not overlap, but may be of one allocation.
  virtual void copy(Range source, Range target) = 0;
  /// Repeats `pattern`, which has 1, 2 or 4 bytes; the range's offset and size are multiples of that.
  virtual void fill(Range target, std::span<const std::byte> pattern) = 0;

  /// Compiles a kernel as traced, which has passed `passes::validate`.
  virtual std::unique_ptr<Program> compile(const ir::Kernel& traced, const CompileOptions& options) = 0;
  virtual void launch(const Program& program, const Dispatch& dispatch) = 0;
  /// Waits for earlier work, and throws the first failure of it that has not been thrown yet.
  virtual void sync() = 0;
};

/// A back end that `Device::open` can name.
struct BackendEntry {
  std::string_view name;
  /// Opens the device that `options` select: the parts of its name after the first, which were separated by colons or
  /// commas, in lower case and without spaces. Throws an Error that says why, if it cannot.
  std::unique_ptr<Backend> (*open)(std::span<const std::string> options);
  /// Whether `Device::best` tries it, and takes it if it turns out to be a real GPU.
  bool may_be_gpu;
};

/// Every back end, with the GPUs in order of preference. src/backends/list.cpp defines it.
std::span<const BackendEntry> backends();

}  // namespace cubelet::runtime
