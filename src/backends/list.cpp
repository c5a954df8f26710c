// The list of back ends. One whose headers were missing when Cubelet was built is listed too, and says so.
#include <array>

#include "backends/check/backend.hpp"
#include "runtime/backend.hpp"

namespace cubelet::runtime {

std::span<const BackendEntry> backends() {
  static constexpr std::array kBackends{
      BackendEntry{"check", check::open, false},
  };
  return kBackends;
}

}  // namespace cubelet::runtime
