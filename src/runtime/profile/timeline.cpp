// Collects a device's spans of time.
#include "runtime/profile/timeline.hpp"

namespace cubelet::runtime {

std::unique_ptr<Timeline> Timeline::open(const Config& /*config*/, std::string_view /*device*/) { return nullptr; }

void Timeline::on_device(CommandQueue& /*queue*/, std::uint32_t /*lane*/, Activity /*activity*/,
                         std::string_view /*name*/, std::uint64_t /*bytes*/, detail::Callback<> enqueue) {
  enqueue();
}

void Timeline::on_host(Activity /*activity*/, std::string_view /*name*/, detail::Callback<> work) { work(); }

}  // namespace cubelet::runtime
