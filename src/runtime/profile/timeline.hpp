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
  /// Null unless `config` asks for a trace. `device` is how the trace names it.
  static std::unique_ptr<Timeline> open(const Config& config, std::string_view device);

  /// Calls `enqueue`, and notes when the work that it gives `queue` runs. It must not wait for the device, since the
  /// caller may hold the lock of all lanes. `bytes` is 0 where it says nothing.
  void on_device(CommandQueue& queue, std::uint32_t lane, Activity activity, std::string_view name, std::uint64_t bytes,
                 detail::Callback<> enqueue);
  /// Calls `work`, and notes when this thread does it.
  void on_host(Activity activity, std::string_view name, detail::Callback<> work);
};

/// The same on a timeline that may be null.
template <class Work>
void note_on_host(Timeline* timeline, Activity activity, std::string_view name, const Work& work) {
  timeline != nullptr ? timeline->on_host(activity, name, work) : work();
}

}  // namespace cubelet::runtime
