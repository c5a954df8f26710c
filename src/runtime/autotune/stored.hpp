// Rankings in the disk cache and in bundles. docs/autotune.md has the format.
#pragma once

#include "runtime/autotune/choices.hpp"

namespace cubelet::autotune {

/// For each candidate, the hashes of the kernels that it launches; nothing if it does not apply or was not recorded.
using Fingerprints = std::vector<std::optional<std::vector<std::string>>>;

/// One from the device's level or a higher. An entry that makes no sense counts as none.
std::optional<Ranking> load_ranking(const detail::TunedCall& call, const Fingerprints& code);
void save_ranking(const detail::TunedCall& call, const Fingerprints& code, const Ranking& ranking);

std::string encode(const Ranking& ranking);
/// Nothing, unless the bytes are of this version and rank that many candidates.
std::optional<Ranking> decode(std::string_view bytes, std::size_t candidates);

}  // namespace cubelet::autotune
