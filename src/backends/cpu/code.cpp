// The stored form of the CPU's code.
#include "backends/cpu/code.hpp"

#include "runtime/store/bytes.hpp"

namespace cubelet::cpu {
namespace {

constexpr std::uint32_t kVersion = 1;

}  // namespace

std::string encode(const Code& code) {
  runtime::ByteWriter out;
  out.number(kVersion);
  out.text(code.object);
  out.text(code.entry);
  out.number(code.scratch_bytes);
  out.number(code.grain);
  out.list(code.outputs, [&](std::uint32_t binding) { out.number(binding); });
  return out.take();
}

Code decode(std::string_view bytes) {
  runtime::ByteReader in(bytes);
  if (const auto version = in.number<std::uint32_t>(); version != kVersion) {
    fail(ErrorKind::InvalidArgument, "stored cpu code has version {}, and not {}", version, kVersion);
  }
  Code code;
  code.object = in.text();
  code.entry = in.text();
  code.scratch_bytes = in.number<std::uint64_t>();
  code.grain = in.number<std::uint64_t>();
  code.outputs = in.list([&] { return in.number<std::uint32_t>(); });
  if (code.grain == 0 || !in.at_end()) fail(ErrorKind::InvalidArgument, "stored cpu code is malformed");
  return code;
}

}  // namespace cubelet::cpu
