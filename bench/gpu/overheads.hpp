// What a launch costs the host on cuda, the first time and afterwards.
#pragma once

#include "peer.hpp"
#include "support/harness.hpp"

namespace cubelet::bench {

void measure_cached_launch(Report& report, const Device& device, Peer& peer);
void measure_first_launch(Report& report, const Device& device, int capability);

}  // namespace cubelet::bench
