// The identity and the value of a stored ranking.
#include "runtime/autotune/stored.hpp"

#include <cmath>

#include "runtime/device_state.hpp"
#include "runtime/store/bytes.hpp"
#include "runtime/store/store.hpp"

namespace cubelet::autotune {
namespace {

using runtime::Store;

constexpr std::uint32_t kVersion = 1;

// The level is in the identity, so that a bundle's quick result does not hide a full one on disk.
Store::Key key_of(const detail::TunedCall& call, const Fingerprints& code, Autotune level) {
  const DeviceProperties& properties = call.device.properties();
  runtime::ByteWriter identity;
  identity.number(kVersion);
  identity.number(level);
  identity.text(properties.backend);
  identity.text(properties.name);
  identity.text(properties.architecture);
  identity.number<std::int32_t>(properties.processors);
  identity.text(call.tuner.name);
  identity.list(values_of(call.key), [&](std::uint64_t value) { identity.number(value); });
  identity.list(call.tuner.candidates, [&](const std::string& name) { identity.text(name); });
  for (const auto& hashes : code) {
    identity.number<std::uint8_t>(hashes ? 1 : 0);
    if (hashes) identity.list(*hashes, [&](const std::string& hash) { identity.text(hash); });
  }
  return {Store::Kind::Tuning, identity.take()};
}

Standing read_standing(runtime::ByteReader& reader) {
  Standing standing{reader.number<std::uint32_t>()};
  if (reader.number<bool>()) {
    standing.seconds = reader.number<double>();
  } else {
    standing.why_skipped = reader.text();
  }
  return standing;
}

}  // namespace

std::string encode(const Ranking& ranking) {
  runtime::ByteWriter writer;
  writer.number(kVersion);
  writer.list(ranking, [&](const Standing& standing) {
    writer.number(standing.candidate);
    writer.number<std::uint8_t>(standing.seconds ? 1 : 0);
    standing.seconds ? writer.number(*standing.seconds) : writer.text(standing.why_skipped);
  });
  return writer.take();
}

std::optional<Ranking> decode(std::string_view bytes, std::size_t candidates) {
  runtime::ByteReader reader(bytes);
  Ranking ranking;
  try {
    if (reader.number<std::uint32_t>() != kVersion) return std::nullopt;
    ranking = reader.list([&] { return read_standing(reader); });
  } catch (const Error&) {
    return std::nullopt;
  }
  if (!reader.at_end() || ranking.size() != candidates) return std::nullopt;
  std::vector<bool> seen(candidates);
  for (const Standing& standing : ranking) {
    if (standing.candidate >= candidates || seen[standing.candidate]) return std::nullopt;
    if (standing.seconds && (!std::isfinite(*standing.seconds) || *standing.seconds < 0)) return std::nullopt;
    seen[standing.candidate] = true;
  }
  return ranking;
}

std::optional<Ranking> load_ranking(const detail::TunedCall& call, const Fingerprints& code) {
  const detail::DeviceState& device = state_of(call.device);
  for (const Autotune level : {Autotune::Full, Autotune::Quick}) {
    if (const auto bytes = device.store->find(key_of(call, code, level))) {
      if (auto ranking = decode(*bytes, code.size())) return ranking;
    }
    if (level == device.config.autotune) break;
  }
  return std::nullopt;
}

void save_ranking(const detail::TunedCall& call, const Fingerprints& code, const Ranking& ranking) {
  const detail::DeviceState& device = state_of(call.device);
  device.store->put(key_of(call, code, device.config.autotune), encode(ranking));
}

}  // namespace cubelet::autotune
