// Memory on a device.
#pragma once

#include <cubelet/lang/value.hpp>
#include <cubelet/runtime/detail/region.hpp>
#include <cubelet/runtime/host_buffer.hpp>

#include <span>
#include <vector>

namespace cubelet {

class Device;
template <class T>
class Buffer;

namespace detail {

/// What is the same for every type of element.
class BufferBase {
 public:
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return region_.count; }
  /// Their size in memory.
  [[nodiscard]] std::uint64_t size_bytes() const { return region_.bytes(); }
  /// Whether there are none.
  [[nodiscard]] bool empty() const { return region_.count == 0; }
  /// Their type, which is `None` for structs.
  [[nodiscard]] DType dtype() const { return region_.dtype; }
  /// The device that has them.
  [[nodiscard]] Device device() const;
  /// How many bytes after a multiple of 256 the elements start, for choosing vectors. Those of a new buffer are
  /// aligned for any vector.
  [[nodiscard]] std::size_t misalignment() const;
  /// Whether the two share any memory.
  [[nodiscard]] bool overlaps(const BufferBase& other) const;
  /// Whether the two are handles to the same elements.
  [[nodiscard]] bool is_same(const BufferBase& other) const;

  friend const Region& region_of(const BufferBase& buffer) { return buffer.region_; }

 protected:
  explicit BufferBase(Region region) : region_(std::move(region)) {}
  BufferBase(const BufferBase&) = default;
  BufferBase(BufferBase&& other) noexcept : region_(other.take()) {}
  BufferBase& operator=(const BufferBase&) = default;
  BufferBase& operator=(BufferBase&& other) noexcept {
    region_ = other.take();
    return *this;
  }

 private:
  /// Leaves this buffer as one made by default.
  Region take() { return std::exchange(region_, {.element_bytes = region_.element_bytes, .dtype = region_.dtype}); }

  Region region_;
};

/// What `Buffer::vectorized` returns.
template <class T>
struct Vectorized {
  Buffer<T> buffer;
  int width;
};

}  // namespace detail

/// A handle to elements on a device. Copies and slices share the memory, which lives until the last of them goes and
/// all queued work on it is done.
template <class T>
class Buffer : public detail::BufferBase {
  static_assert(kDTypeOf<T> != DType::None || detail::kIsStruct<T>,
                "a buffer holds numbers, Any, or a struct template given Host, such as Particle<Host>");

 public:
  /// No elements, on no device.
  Buffer() : BufferBase({.element_bytes = sizeof(T), .dtype = kDTypeOf<T>}) {}

  /// The `count` elements from `begin` on. Throws if they are not all there.
  [[nodiscard]] Buffer slice(std::size_t begin, std::size_t count) const {
    return Buffer(region_of(*this).slice(begin, count));
  }

  /// The argument for an `In<Vector<T>>` or `Out<Vector<T>>` of `width` lanes, a power of two. Any length works.
  [[nodiscard]] detail::Vectorized<T> vectorized(int width) const { return {*this, width}; }

  /// Waits for earlier work, and copies the elements to the host.
  [[nodiscard]] std::vector<T> download() const {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<std::uint8_t> bytes(size());
      region_of(*this).download(bytes.data(), bytes.size());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> elements(size());
      download(elements);
      return elements;
    }
  }
  /// The same, into the caller's memory, which has `size()` elements.
  void download(std::span<T> target) const { region_of(*this).download(target.data(), target.size_bytes()); }

  /// Replaces all the elements. `source` may be changed as soon as this returns.
  void upload(std::span<const T> source) const { region_of(*this).upload(source.data(), source.size_bytes()); }

  /// Queues a copy of `source` into the elements. Leave `source` as it is until the event is done.
  Event upload_async(const HostBuffer<T>& source) const { return region_of(*this).start_upload(region_of(source)); }
  /// Queues a copy of the elements into `target`, which has them once the event is done.
  Event download_async(const HostBuffer<T>& target) const { return region_of(*this).start_download(region_of(target)); }

  /// Sets every element to `value`.
  void fill(const T& value) const { region_of(*this).fill(&value); }

 private:
  friend detail::Internals;
  explicit Buffer(detail::Region region) : BufferBase(std::move(region)) {}
};

/// A buffer whose type is known only at run time. Every buffer converts to it.
template <>
class Buffer<Any> : public detail::BufferBase {
 public:
  /// No elements, on no device.
  Buffer() : BufferBase({}) {}
  template <class T>
  Buffer(const Buffer<T>& typed) : BufferBase(typed) {}

  /// The same memory with its type in C++. Throws if that is not its type.
  template <class T>
  [[nodiscard]] Buffer<T> as() const {
    region_of(*this).require_type(kDTypeOf<T>, sizeof(T));
    return detail::Internals::make<Buffer<T>>(region_of(*this));
  }

  /// The `count` elements from `begin` on. Throws if they are not all there.
  [[nodiscard]] Buffer slice(std::size_t begin, std::size_t count) const {
    return Buffer(region_of(*this).slice(begin, count));
  }

  /// The argument for an `In<Vector<Any>>` or `Out<Vector<Any>>` of `width` lanes, a power of two.
  [[nodiscard]] detail::Vectorized<Any> vectorized(int width) const { return {*this, width}; }

  /// Waits for earlier work, and copies the elements' `size_bytes()` bytes to the host.
  void download_bytes(std::span<std::byte> target) const { region_of(*this).download(target.data(), target.size()); }
  /// Replaces all the elements' bytes.
  void upload_bytes(std::span<const std::byte> source) const { region_of(*this).upload(source.data(), source.size()); }
  /// The same two with no wait, as `Buffer<T>::download_async` and `upload_async`.
  Event download_bytes_async(const HostBuffer<std::byte>& target) const {
    return region_of(*this).start_download(region_of(target));
  }
  Event upload_bytes_async(const HostBuffer<std::byte>& source) const {
    return region_of(*this).start_upload(region_of(source));
  }

 private:
  friend detail::Internals;
  explicit Buffer(detail::Region region) : BufferBase(std::move(region)) {}
};

}  // namespace cubelet
