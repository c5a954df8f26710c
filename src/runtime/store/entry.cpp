// Encodes entries, and checks them as it reads them back.
#include "runtime/store/entry.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/store/bytes.hpp"

namespace cubelet::runtime {
namespace {

constexpr std::string_view kMagic = "CUBELETE";
constexpr std::uint32_t kVersion = 1;
constexpr std::uint64_t kHeaderBytes = 64;
constexpr std::uint64_t kCheckedHeaderBytes = kHeaderBytes - sizeof(std::uint64_t);

}  // namespace

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::uint64_t encoded_bytes(const Entry& entry) { return kHeaderBytes + entry.compiler.size() + entry.value.size(); }

std::string encode(const Entry& entry) {
  const std::string body = entry.compiler + entry.value;
  ByteWriter fields;
  fields.number(kVersion);
  fields.number(entry.kind);
  for (const std::uint64_t word : entry.key) fields.number(word);
  fields.number<std::uint64_t>(entry.compiler.size());
  fields.number<std::uint64_t>(entry.value.size());
  fields.number(checksum_of(body));
  const std::string header = std::string(kMagic) + fields.take();

  ByteWriter checksum;
  checksum.number(checksum_of(header));
  return header + checksum.take() + body;
}

Entry read_entry(const os::File& file, std::uint64_t offset, std::uint64_t end) {
  const auto require = [](bool holds, std::string_view fault) {
    if (!holds) fail(ErrorKind::InvalidArgument, "{}", fault);
  };
  const std::string header = file.read(offset, kHeaderBytes);
  require(header.size() == kHeaderBytes && offset + kHeaderBytes <= end, "is cut short");
  require(header.starts_with(kMagic), "does not start as an entry does");

  ByteReader fields(std::string_view(header).substr(kMagic.size()));
  require(fields.number<std::uint32_t>() == kVersion, "has an unknown version");
  Entry entry{.kind = fields.number<EntryKind>()};
  for (std::uint64_t& word : entry.key) word = fields.number<std::uint64_t>();
  const auto compiler_bytes = fields.number<std::uint64_t>();
  const auto value_bytes = fields.number<std::uint64_t>();
  const auto body_checksum = fields.number<std::uint64_t>();
  require(fields.number<std::uint64_t>() == checksum_of({header.data(), kCheckedHeaderBytes}), "fails its checksum");

  const std::uint64_t room = end - offset - kHeaderBytes;
  require(compiler_bytes <= room && value_bytes <= room - compiler_bytes, "is cut short");
  entry.value = file.read(offset + kHeaderBytes, compiler_bytes + value_bytes);
  require(entry.value.size() == compiler_bytes + value_bytes, "is cut short");
  require(checksum_of(entry.value) == body_checksum, "fails its checksum");
  entry.compiler = entry.value.substr(0, compiler_bytes);
  entry.value.erase(0, compiler_bytes);
  return entry;
}

}  // namespace cubelet::runtime
