// What the runtime asks of a queue of a device. Arguments are checked before they get here, and no range is empty.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace cubelet::runtime {

/// The base of what a back end makes. It may be destroyed while queued work still uses it, but never after its back
/// end.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

/// A block of memory that starts on a multiple of `kAlignment` bytes.
class Allocation : public Resource {
 public:
  static constexpr std::uint64_t kAlignment = 256;

  /// Where the host can read and write it, or null. Memory from `Backend::allocate_host` always has such an address.
  [[nodiscard]] virtual std::byte* host_address() const { return nullptr; }
  /// Whether a pool of whole allocations may give it to another buffer, which it may not if the application has it.
  [[nodiscard]] virtual bool is_reusable() const { return true; }
  /// Two allocations can share bytes, as when an application's buffer is imported twice, only if they have the same
  /// identity. `origin` then says where each starts. Null is the identity of the process's address space.
  [[nodiscard]] virtual const void* identity() const { return origin() != 0 ? nullptr : this; }
  [[nodiscard]] virtual std::uint64_t origin() const { return reinterpret_cast<std::uintptr_t>(host_address()); }
};

/// A compiled kernel.
class Program : public Resource {};

/// Commands that the driver runs as one. See `Backend::make_graph`.
class NativeGraph;

/// A point in a queue's work.
class Fence : public Resource {
 public:
  /// Whether the work before it has run. It does not wait, and sees to it that the answer turns true by itself.
  [[nodiscard]] virtual bool is_done() = 0;
  virtual void wait() = 0;
  /// The device's time from `earlier`, a fence of any of its queues. Both are timed, and done.
  [[nodiscard]] virtual double seconds_since(Fence& earlier) = 0;
};

enum class Timestamp : std::uint8_t { No, Yes };

/// Bytes of an allocation. The offset is a multiple of the size of the scalars in them, and of nothing more.
struct Range {
  Allocation* allocation = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  bool operator==(const Range&) const = default;
};

/// One run of a program, within the device's `max_cubes`.
struct Dispatch {
  std::array<std::uint64_t, 3> cubes{};
  /// By `ir::Memory::binding`. Here a range may be empty, though it still has an allocation.
  std::span<const Range> buffers;
  /// By `ir::Parameter::number`, each in the low bits of its word.
  std::span<const std::uint64_t> scalars;
};

/// Work runs in the order that it was given. Any thread may call any function at any time, and every failure is an
/// Error. The defaults suit a queue whose work is done by the time that the call which asked for it returns.
class CommandQueue : public Resource {
 public:
  /// Has read `source` by the time it returns.
  virtual void upload(const void* source, Range target) = 0;
  /// Waits for earlier work as `sync` does, and for the copy.
  virtual void download(Range source, void* target) = 0;
  /// These two are from and to memory of `Backend::allocate_host`, and do not wait: the host leaves it alone until a
  /// later fence is done, or `sync` has returned.
  virtual void start_upload(Range host, Range target);
  virtual void start_download(Range source, Range host);
  /// The ranges have one size and do not overlap, but may be of one allocation.
  virtual void copy(Range source, Range target) = 0;
  /// Repeats `pattern`, which has 1, 2 or 4 bytes; the range's offset and size are multiples of that.
  virtual void fill(Range target, std::span<const std::byte> pattern) = 0;
  virtual void launch(const Program& program, const Dispatch& dispatch) = 0;
  /// Only for a back end that makes graphs.
  virtual void replay(NativeGraph& graph);

  /// A fence after all the work so far.
  virtual std::unique_ptr<Fence> mark(Timestamp timestamp);
  /// Has later work wait for a fence of another queue. The host does not wait.
  virtual void wait_for(Fence& fence);
  /// Waits for earlier work, and throws the first failure of it that has not been thrown yet.
  virtual void sync() = 0;
};

}  // namespace cubelet::runtime
