// Memory on the host that a device copies from and to by itself.
#pragma once

#include <cubelet/runtime/detail/region.hpp>

#include <span>
#include <utility>

namespace cubelet {

namespace detail {
struct Internals;
}

/// A handle to pinned elements on the host, from `Device::host_buffer`, for `Buffer::upload_async` and
/// `download_async`. Copies and slices share the memory, which lives until the last of them goes and all queued
/// transfers of it are done. It is a range, and so converts to a `std::span`.
template <class T>
class HostBuffer {
 public:
  /// No elements.
  HostBuffer() = default;
  // There is no move, so that a handle never keeps a size without the memory.
  HostBuffer(const HostBuffer&) = default;
  HostBuffer& operator=(const HostBuffer&) = default;

  /// The first element.
  [[nodiscard]] T* data() const { return static_cast<T*>(data_); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return region_.count; }
  /// The elements as a range. `[]` checks no bounds.
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  T& operator[](std::size_t index) const { return data()[index]; }

  /// The `count` elements from `begin` on. Throws if they are not all there.
  [[nodiscard]] HostBuffer slice(std::size_t begin, std::size_t count) const {
    return HostBuffer(region_.slice(begin, count));
  }

 private:
  friend detail::Internals;
  friend const detail::Region& region_of(const HostBuffer& buffer) { return buffer.region_; }
  explicit HostBuffer(detail::Region region) : region_(std::move(region)), data_(region_.host_address()) {}

  detail::Region region_;
  void* data_ = nullptr;
};

}  // namespace cubelet
