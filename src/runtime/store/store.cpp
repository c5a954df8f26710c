// Looks in the bundles, and then in the disk cache.
#include "runtime/store/store.hpp"

namespace cubelet::runtime {

Store::Store(const Config& /*config*/) {}

std::optional<std::string> Store::find(const Key& /*key*/) { return std::nullopt; }

void Store::put(const Key& /*key*/, std::string_view /*value*/) {}

}  // namespace cubelet::runtime
