// Notes what a device does, for the trace that CUBELET_TRACE asks for.
#pragma once

#include <cubelet/lang/detail/callback.hpp>

#include <memory>
#include <string_view>

#include "runtime/config.hpp"
#include "runtime/queue.hpp"

namespace cubelet::runtime {

enum class Activity : std::uint8_t { Launch, Copy, Fill, Upload, Download, Replay, Trace, Compile, Load, Tune };

/// Any thread may call. It goes before its device's queues do.
class Timeline {
 public:
  /// Null unless `config` asks for a trace. `device` is how the trace names it. Throws if the file cannot be written.
  static std::unique_ptr<Timeline> open(const Config& config, std::string_view device);

  Timeline() = default;
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  /// Waits for the work that it has noted.
  virtual ~Timeline() = default;

  /// Calls `enqueue`, and notes when the work that it gives `queue` runs. It does not wait for the device, since the
  /// caller may hold the lock of all lanes, and only an upload or a download may do so in `enqueue`. `bytes` is 0 where
  /// it says nothing.
  virtual void on_device(CommandQueue& queue, std::uint32_t lane, Activity activity, std::string_view name,
                         std::uint64_t bytes, detail::Callback<> enqueue) = 0;
  /// Calls `work`, and notes when this thread does it.
  virtual void on_host(Activity activity, std::string_view name, detail::Callback<> work) = 0;
};

/// The same on a timeline that may be null.
template <class Work>
void note_on_host(Timeline* timeline, Activity activity, std::string_view name, const Work& work) {
  timeline != nullptr ? timeline->on_host(activity, name, work) : work();
}

}  // namespace cubelet::runtime
