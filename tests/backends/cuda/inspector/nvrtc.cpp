// Has NVRTC compile every kernel of a suite for an H100, on a machine that needs no card.
#include "backends/cuda/compiler.hpp"
#include "support/devices.hpp"

namespace cubelet::test {
namespace {

const Inspector kNvrtc("nvrtc", [](const ir::Kernel& traced) { cuda::compile_for(traced, 90); });

}  // namespace
}  // namespace cubelet::test
