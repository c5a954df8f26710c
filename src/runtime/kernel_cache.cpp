// Looks up specialisations, with no allocation once they are there.
#include "runtime/kernel_cache.hpp"

#include <cubelet/runtime/detail/comptime.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "runtime/specialization.hpp"

namespace cubelet::runtime {
namespace {

using Piece = detail::Call::Key;

bool same_piece(const Piece& given, const Piece& kept) {
  return given.word == kept.word && given.parameter == kept.parameter &&
         (given.type == nullptr) == (kept.type == nullptr) &&
         (given.type == nullptr || given.type->equal(given.value, kept.value));
}

bool has_key(const Specialization& specialization, Key key) {
  if (key.size() != specialization.key.size()) return false;
  const Piece* kept = specialization.key.data();
  for (const Piece& given : key) {
    if (!same_piece(given, *kept++)) return false;
  }
  return true;
}

/// What a thread last launched of some kernels, to be found with no lock. Ids are never reused, and a launch keeps its
/// kernel and its device alive, so an entry that matches both is still good.
struct Recent {
  std::uint64_t kernel;
  std::uint64_t device;
  Specialization* specialization;
};
constexpr std::size_t kRecentKernels = 32;
thread_local std::array<Recent, kRecentKernels> recent_launches{};

}  // namespace

[[gnu::flatten]] Specialization& KernelCache::find_or_add(std::uint64_t kernel, Key key) {
  Recent& recent = recent_launches[kernel % kRecentKernels];
  if (recent.kernel != kernel || recent.device != device_ || !has_key(*recent.specialization, key)) {
    recent = {kernel, device_, &search_or_add(kernel, key)};
  }
  return *recent.specialization;
}

[[gnu::noinline]] Specialization& KernelCache::search_or_add(std::uint64_t kernel, Key key) {
  std::uint64_t hash = 0;
  for (const Piece& piece : key) hash = detail::mix_hash(hash, piece.word);

  const std::lock_guard lock(mutex_);
  ByHash& known = kernels_[kernel];
  for (auto [entry, end] = known.equal_range(hash); entry != end; ++entry) {
    if (has_key(*entry->second, key)) return *entry->second;
  }

  std::vector<Piece> pieces(key.begin(), key.end());
  std::vector<std::shared_ptr<const void>> kept;
  for (Piece& piece : pieces) {
    if (piece.type != nullptr) piece.value = kept.emplace_back(piece.type->keep(piece.value)).get();
  }
  Specialization& added = *known.emplace(hash, std::make_shared<Specialization>())->second;
  added.key = std::move(pieces);
  added.kept = std::move(kept);
  return added;
}

std::optional<KernelCache::Variety> KernelCache::variety(std::uint64_t kernel, std::size_t threshold) {
  const std::lock_guard lock(mutex_);
  const ByHash& known = kernels_[kernel];
  if (known.size() < threshold) return std::nullopt;

  std::map<std::uint32_t, std::set<std::uint64_t>> values;
  for (const auto& entry : known) {
    std::map<std::uint32_t, std::uint64_t> hashes;
    for (const Piece& piece : entry.second->key) {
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
