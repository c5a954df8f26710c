// Device: opens hardware, makes buffers on it and launches kernels.
#pragma once

#include <cubelet/ir/properties.hpp>
#include <cubelet/runtime/buffer.hpp>
#include <cubelet/runtime/detail/arguments.hpp>
#include <cubelet/runtime/grid.hpp>
#include <cubelet/runtime/kernel.hpp>
#include <cubelet/runtime/stream.hpp>
#include <cubelet/runtime/warm_up.hpp>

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

/// What a device has done since it was opened, or since `Device::reset_stats`.
struct Stats {
  std::uint64_t launches = 0;          ///< With those in graphs, at each replay.
  std::uint64_t compilations = 0;      ///< Runs of the back end's compiler.
  std::uint64_t disk_hits = 0;         ///< Kernels whose code came from the disk cache or a bundle.
  std::uint64_t memory_hits = 0;       ///< Launches whose code was ready.
  std::uint64_t tunings = 0;           ///< Choices that autotune made by running trials.
  std::uint64_t uploaded_bytes = 0;    ///< From the host.
  std::uint64_t downloaded_bytes = 0;  ///< To the host.

  std::uint64_t used_bytes = 0;       ///< In buffers that live now, each rounded up as the pool does.
  std::uint64_t reserved_bytes = 0;   ///< What the pool holds now, used or not.
  std::uint64_t peak_used_bytes = 0;  ///< The most that those two have been.
  std::uint64_t peak_reserved_bytes = 0;
};

namespace detail {

enum class IfNotReady : std::uint8_t { Compile, Skip };

struct Launch {
  KernelState& kernel;
  const Grid& grid;
  const Region* cubes;  // Of an IndirectGrid, and otherwise null.
  LaunchOptions options;
  IfNotReady if_not_ready;
  Callback<void, Call&> bind;
  Callback<> trace;
  std::span<const char* const> parameter_types;  // Each from decorated_name().
};

}  // namespace detail

/// A cheap handle to a device of any back end, which any thread may use. Work goes to the thread's current `Stream`,
/// and may not have finished when a call returns. The device stays open while a handle or one of its buffers lives.
class Device {
 public:
  /// Opens a new device by a name such as "cpu" or "cuda:1", in any letter case. Buffers belong to the device that
  /// made them, even if another is opened by the same name.
  static Device open(std::string_view name);
  /// The device that the setting `device` or `CUBELET_DEVICE` names, or else the first real GPU, or else the CPU. While
  /// it is open, every call gives the same one.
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
  /// Sets the counts to 0, and the peaks to what is used and reserved now.
  void reset_stats() const;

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

  /// Pinned memory for `count` elements on the host, which are undefined until written.
  template <class T>
  [[nodiscard]] HostBuffer<T> host_buffer(std::size_t count) const {
    static_assert(std::is_trivially_copyable_v<T>, "a host buffer holds what a buffer does, or std::byte");
    return detail::Internals::make<HostBuffer<T>>(allocate_host(sizeof(T), count));
  }

  /// Gives the pool's unused memory back to the driver.
  void trim() const;
  /// Keeps the pool from reserving more than `bytes`; 0 lifts the limit. Buffers that live are not touched.
  void set_memory_limit(std::uint64_t bytes) const;

  /// Copies between two buffers that have one type and size. They may overlap, and one of them may be of any other
  /// device.
  void copy(const Buffer<Any>& source, const Buffer<Any>& target) const;

  /// Queues `kernel` on `grid`, compiling it first if this specialisation is new.
  template <class... Parameters>
  void launch(const Kernel<void(Parameters...)>& kernel, const Grid& grid,
              detail::ArgumentFor<Parameters>... arguments) const {
    bind_and_launch({}, detail::IfNotReady::Compile, kernel, grid, nullptr, arguments...);
  }
  /// The same with options: `device.launch({.unchecked = true}, kernel, grid, x, y)`.
  template <class... Parameters>
  void launch(LaunchOptions options, const Kernel<void(Parameters...)>& kernel, const Grid& grid,
              detail::ArgumentFor<Parameters>... arguments) const {
    bind_and_launch(options, detail::IfNotReady::Compile, kernel, grid, nullptr, arguments...);
  }
  /// The same two on a grid that the device reads.
  template <class... Parameters, std::same_as<IndirectGrid> Indirect>
  void launch(const Kernel<void(Parameters...)>& kernel, const Indirect& grid,
              detail::ArgumentFor<Parameters>... arguments) const {
    bind_and_launch({}, detail::IfNotReady::Compile, kernel, {.units = grid.units}, &region_of(grid.cubes),
                    arguments...);
  }
  template <class... Parameters, std::same_as<IndirectGrid> Indirect>
  void launch(LaunchOptions options, const Kernel<void(Parameters...)>& kernel, const Indirect& grid,
              detail::ArgumentFor<Parameters>... arguments) const {
    bind_and_launch(options, detail::IfNotReady::Compile, kernel, {.units = grid.units}, &region_of(grid.cubes),
                    arguments...);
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

  /// Launches only if the specialisation is ready, and says whether it was. If not, it starts to compile in the
  /// background, and a later call throws if that has failed.
  template <class... Parameters>
  [[nodiscard]] bool try_launch(const Kernel<void(Parameters...)>& kernel, const Grid& grid,
                                detail::ArgumentFor<Parameters>... arguments) const {
    return bind_and_launch({}, detail::IfNotReady::Skip, kernel, grid, nullptr, arguments...);
  }
  template <class... Parameters>
  [[nodiscard]] bool try_launch(LaunchOptions options, const Kernel<void(Parameters...)>& kernel, const Grid& grid,
                                detail::ArgumentFor<Parameters>... arguments) const {
    return bind_and_launch(options, detail::IfNotReady::Skip, kernel, grid, nullptr, arguments...);
  }

  /// Calls `work` and runs none of what it gives this device, but compiles the kernels that it launches: in the
  /// background, and in parallel. `work` may do what it may in `capture`.
  WarmUp warm_up(detail::Callback<> work) const;
  /// Calls `work`, and records the launches, copies, fills and transfers that it gives this device, in place of running
  /// them. It may not wait for the device.
  [[nodiscard]] Graph capture(detail::Callback<> work) const;
  /// Calls `work`, and times what it gives the current stream.
  [[nodiscard]] Timing time(detail::Callback<> work) const;

  /// Writes a bundle of the code and the tuning results that this device has used.
  void export_bundle(std::string_view path) const;
  /// Takes code and tuning results from a bundle from now on. Throws if the file is none, or is damaged.
  void load_bundle(std::string_view path) const;

  /// The calling thread's current stream.
  [[nodiscard]] Stream stream() const;
  /// Waits for the work of all streams. If some of it failed, throws the first cause.
  void sync() const;

 private:
  friend detail::Internals;
  friend detail::DeviceState& state_of(const Device& device);
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  [[nodiscard]] detail::Region allocate(DType dtype, std::size_t element_bytes, std::size_t count) const;
  [[nodiscard]] detail::Region allocate_host(std::size_t element_bytes, std::size_t count) const;
  bool run(const detail::Launch& launch) const;

  template <class... Parameters>
  bool bind_and_launch(LaunchOptions options, detail::IfNotReady if_not_ready,
                       const Kernel<void(Parameters...)>& kernel, const Grid& grid, const detail::Region* cubes,
                       detail::ArgumentFor<Parameters>&... arguments) const {
    static constexpr std::array<const char*, sizeof...(Parameters)> kTypes{detail::decorated_name<Parameters>()...};
    const auto bind = [&]([[maybe_unused]] detail::Call& call) {
      ((call.next_parameter(), arguments.bind(call)), ...);
    };
    const auto trace = [&] { kernel.call_(kernel.body_.get(), arguments.trace()...); };
    return run({*kernel.state_, grid, cubes, options, if_not_ready, bind, trace, kTypes});
  }

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace cubelet
