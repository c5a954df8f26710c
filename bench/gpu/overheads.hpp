// What the runtime costs on cuda: in a launch, the first time and afterwards, in a graph, and in a transfer.
#pragma once

#include "peer.hpp"
#include "support/harness.hpp"

namespace cubelet::bench {

void measure_cached_launch(Report& report, const Device& device, Peer& peer);
void measure_first_launch(Report& report, const Device& device, int capability);
void measure_replay(Report& report, const Device& device, Peer& peer);
void measure_transfers(Report& report, const Device& device, Peer& peer);

}  // namespace cubelet::bench
