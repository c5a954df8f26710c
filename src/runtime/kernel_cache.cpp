// Looks up specialisations, with no allocation once they are there.
#include "runtime/kernel_cache.hpp"

#include <cubelet/runtime/detail/comptime.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace cubelet::runtime {
namespace {

using Piece = detail::Call::Key;

bool same_piece(const Piece& given, const Piece& kept) {
  return given.word == kept.word && given.parameter == kept.parameter &&
         (given.type == nullptr) == (kept.type == nullptr) &&
         (given.type == nullptr || given.type->equal(given.value, kept.value));
}

}  // namespace

Specialization& KernelCache::find_or_add(std::uint64_t kernel, Key key) {
  std::uint64_t hash = 0;
  for (const Piece& piece : key) hash = detail::mix_hash(hash, piece.word);

  const std::lock_guard lock(mutex_);
  Specializations& known = kernels_[kernel];
  for (auto [entry, end] = known.equal_range(hash); entry != end; ++entry) {
    const std::vector<Piece>& other = entry->second.key;
    if (std::equal(key.begin(), key.end(), other.begin(), other.end(), same_piece)) return entry->second;
  }

  std::vector<Piece> pieces(key.begin(), key.end());
  std::vector<std::shared_ptr<const void>> kept;
  for (Piece& piece : pieces) {
    if (piece.type != nullptr) piece.value = kept.emplace_back(piece.type->keep(piece.value)).get();
  }
  Specialization& added = known.emplace(std::piecewise_construct, std::tuple(hash), std::tuple())->second;
  added.key = std::move(pieces);
  added.kept = std::move(kept);
  return added;
}

std::optional<KernelCache::Variety> KernelCache::variety(std::uint64_t kernel, std::size_t threshold) {
  const std::lock_guard lock(mutex_);
  const Specializations& known = kernels_[kernel];
  if (known.size() < threshold) return std::nullopt;

  std::map<std::uint32_t, std::set<std::uint64_t>> values;
  for (const auto& entry : known) {
    std::map<std::uint32_t, std::uint64_t> hashes;
    for (const Piece& piece : entry.second.key) {
      hashes[piece.parameter] = detail::mix_hash(hashes[piece.parameter], piece.word);
    }
    for (const auto& [parameter, hash] : hashes) values[parameter].insert(hash);
  }
  Variety most{known.size()};
  for (const auto& [parameter, seen] : values) {
    if (seen.size() > most.values) most = {known.size(), parameter, seen.size()};
  }
  return most;
}

void KernelCache::forget(std::uint64_t kernel) {
  // Releasing code may wait for the device, and a comptime value may own another kernel, so it is not under the lock.
  decltype(kernels_)::node_type released;
  const std::lock_guard lock(mutex_);
  released = kernels_.extract(kernel);
}

}  // namespace cubelet::runtime
