// Opens wgpu-native.
#include "backends/webgpu/api.hpp"

#include <array>
#include <vector>

#include "os/os.hpp"

namespace cubelet::webgpu {
namespace {

std::vector<std::string> candidates() {
  if (const auto named = os::environment("CUBELET_WGPU_LIBRARY")) return {*named};
  // The bare name comes first: it finds the copy that the application has loaded, whose handles it may share.
  constexpr std::array kNames{CUBELET_WGPU_NAMES};
  return {kNames.begin(), kNames.end()};
}

Api load() {
  const os::Library library = os::Library::open(
      "wgpu-native", candidates(), "Install version 27, and name it in CUBELET_WGPU_LIBRARY if it is not found.");
  Api functions;
#define CUBELET_BIND(name) library.bind(functions.name, "wgpu" #name);
#define CUBELET_BIND_RELEASE(type) CUBELET_BIND(type##Release)
  CUBELET_WEBGPU_FUNCTIONS(CUBELET_BIND)
  CUBELET_WEBGPU_HANDLES(CUBELET_BIND_RELEASE)
#undef CUBELET_BIND_RELEASE
#undef CUBELET_BIND
  if (constexpr const char* kName = "wgpuQueueGetTimestampPeriod"; library.find(kName) != nullptr) {
    library.bind(functions.QueueGetTimestampPeriod, kName);
  }
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = load();
  return functions;
}

std::string to_string(WGPUStringView text) {
  if (text.data == nullptr) return {};
  return text.length == WGPU_STRLEN ? std::string(text.data) : std::string(text.data, text.length);
}

}  // namespace cubelet::webgpu
