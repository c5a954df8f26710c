// Tells builds of Cubelet apart that may generate different code.
#pragma once

namespace cubelet::runtime {

/// The version, and a hash of the sources that generate code. The build writes its definition.
const char* build_id();

}  // namespace cubelet::runtime
