// Device: opens hardware, makes buffers on it and launches kernels.
#pragma once

#include <cubelet/ir/properties.hpp>
#include <cubelet/runtime/buffer.hpp>
#include <cubelet/runtime/detail/arguments.hpp>
#include <cubelet/runtime/grid.hpp>
#include <cubelet/runtime/kernel.hpp>

#include <array>
#include <string_view>

namespace cubelet {

/// Settings for one launch. Each choice is a specialisation of its own.
struct LaunchOptions {
  /// Drops the bounds checks. An access out of bounds is then undefined.
  bool unchecked = false;
  /// Makes `Index` 64 bits wide, as it is by itself once a size reaches 2^31.
  bool wide_index = false;
};

/// What a device has done since it was opened.
struct Stats {
  std::uint64_t launches = 0;
  std::uint64_t compilations = 0;  ///< Runs of the back end's compiler.
  std::uint64_t disk_hits = 0;     ///< Kernels that were loaded from a disk, and not compiled.
};

namespace detail {

struct Launch {
  KernelState& kernel;
  const Grid& grid;
  LaunchOptions options;
  Callback<void, Call&> bind;
  Callback<> trace;
  std::span<const char* const> parameter_types;  // Each from decorated_name().
};

}  // namespace detail

/// A cheap handle to a device of any back end, which any thread may use. Work runs in the order that it was given, and
/// may not have finished when a call returns. The device stays open while a handle or one of its buffers lives.
class Device {
 public:
  /// Opens a new device by a name such as "cpu" or "cuda:1", in any letter case. Buffers belong to the device that
  /// made them, even if another is opened by the same name.
  static Device open(std::string_view name);
  /// The device that `CUBELET_DEVICE` names, or else the first real GPU, or else the CPU. While it is open, every call
  /// gives the same one.
  static Device best();

  // There is no move, so that no handle is ever empty.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;
  bool operator==(const Device&) const = default;

  /// A number that no other device of this process has had.
  [[nodiscard]] std::uint64_t id() const;
  /// Its names, limits and capabilities.
  [[nodiscard]] const DeviceProperties& properties() const;
  /// What it has done so far.
  [[nodiscard]] Stats stats() const;

  /// A buffer of `count` elements that are undefined until written.
  template <class T>
  [[nodiscard]] Buffer<T> empty(std::size_t count) const {
    return detail::Internals::make<Buffer<T>>(allocate(kDTypeOf<T>, sizeof(T), count));
  }
  [[nodiscard]] Buffer<Any> empty(DType dtype, std::size_t count) const;

  /// A buffer of `count` zeros.
  template <class T>
  [[nodiscard]] Buffer<T> zeros(std::size_t count) const {
    Buffer<T> buffer = empty<T>(count);
    const std::array<std::byte, sizeof(T)> zero{};
    region_of(buffer).fill(zero.data());
    return buffer;
  }
  [[nodiscard]] Buffer<Any> zeros(DType dtype, std::size_t count) const;

  /// A buffer with a copy of `elements`: a vector, array or span.
  template <class Elements, class T = std::remove_cvref_t<decltype(*std::data(std::declval<const Elements&>()))>>
  [[nodiscard]] Buffer<T> upload(const Elements& elements) const {
    Buffer<T> buffer = empty<T>(std::size(elements));
    buffer.upload({std::data(elements), std::size(elements)});
    return buffer;
  }
  [[nodiscard]] Buffer<bool> upload(const std::vector<bool>& elements) const;

  /// Copies between two buffers of this device that have one type and size. They may overlap.
  void copy(const Buffer<Any>& source, const Buffer<Any>& target) const;

  /// Queues `kernel` on `grid`, compiling it first if this specialisation is new.
  template <class... Parameters>
  void launch(const Kernel<void(Parameters...)>& kernel, const Grid& grid,
              detail::ArgumentFor<Parameters>... arguments) const {
    bind_and_launch({}, kernel, grid, arguments...);
  }
  /// The same with options: `device.launch({.unchecked = true}, kernel, grid, x, y)`.
  template <class... Parameters>
  void launch(LaunchOptions options, const Kernel<void(Parameters...)>& kernel, const Grid& grid,
              detail::ArgumentFor<Parameters>... arguments) const {
    bind_and_launch(options, kernel, grid, arguments...);
  }
  template <class... Parameters, class... Given>
    requires(sizeof...(Parameters) != sizeof...(Given))
  void launch(const Kernel<void(Parameters...)>& /*kernel*/, const Grid& /*grid*/,
              const Given&... /*arguments*/) const {
    static_assert(detail::kNever<Given...>, "wrong launch arguments: give one for each of the kernel's parameters");
  }
  template <class... Parameters, class... Given>
    requires(sizeof...(Parameters) != sizeof...(Given))
  void launch(LaunchOptions /*options*/, const Kernel<void(Parameters...)>& kernel, const Grid& grid,
              const Given&... arguments) const {
    launch(kernel, grid, arguments...);
  }

  /// Waits for all queued work. If some of it failed, throws the first cause.
  void sync() const;

 private:
  friend detail::Internals;
  friend detail::DeviceState& state_of(const Device& device);
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  [[nodiscard]] detail::Region allocate(DType dtype, std::size_t element_bytes, std::size_t count) const;
  void run(const detail::Launch& launch) const;

  template <class... Parameters>
  void bind_and_launch(LaunchOptions options, const Kernel<void(Parameters...)>& kernel, const Grid& grid,
                       detail::ArgumentFor<Parameters>&... arguments) const {
    static constexpr std::array<const char*, sizeof...(Parameters)> kTypes{detail::decorated_name<Parameters>()...};
    const auto bind = [&]([[maybe_unused]] detail::Call& call) {
      ((call.next_parameter(), arguments.bind(call)), ...);
    };
    const auto trace = [&] { kernel.call_(kernel.body_.get(), arguments.trace()...); };
    run({*kernel.state_, grid, options, bind, trace, kTypes});
  }

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace cubelet
