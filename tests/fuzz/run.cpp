// Uploads a program's data, launches it, and compares outcomes.
#include "run.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "ir/types.hpp"
#include "trace.hpp"

namespace cubelet::fuzz {
namespace {

bool agree(std::uint64_t a, std::uint64_t b, DType dtype, Floats floats) {
  if (a == b || !is_float(dtype)) return a == b;
  const double x = detail::decode_float(a, dtype);
  const double y = detail::decode_float(b, dtype);
  return floats == Floats::Tame ? x == y : std::isnan(x) && std::isnan(y);
}

}  // namespace

Outcome run(const Program& program, const Device& device) {
  std::vector<Buffer<Any>> memory;
  for (const Allocation& allocation : program.allocations) {
    memory.push_back(device.empty(allocation.dtype, allocation.bytes.size() / size_of(allocation.dtype)));
    memory.back().upload_bytes(allocation.bytes);
  }
  const auto bound = [&](Binding binding) {
    const Argument& argument = program.arguments[binding];
    return memory[argument.allocation].slice(argument.begin, argument.count);
  };
  const Kernel kernel{"random", [&](Buffers buffers, Scalars scalars) { trace(program, buffers, scalars); }};
  device.launch({.unchecked = program.unchecked, .wide_index = program.wide_index}, kernel,
                {.cubes = program.cubes, .units = program.units},
                {bound(kInA), bound(kInB), bound(kInVectors).vectorized(program.width), bound(kOutA), bound(kOutB),
                 bound(kOutVectors).vectorized(program.width), bound(kCounters), bound(kChecksums)},
                {0U, program.natural, program.whole, program.divisor});
  Outcome outcome = program.allocations;
  for (std::size_t place = 0; place < memory.size(); ++place) memory[place].download_bytes(outcome[place].bytes);
  return outcome;
}

std::optional<std::string> difference(const Program& program, const Outcome& expected, const Outcome& actual) {
  for (std::size_t place = 0; place < expected.size(); ++place) {
    if (expected[place].bytes == actual[place].bytes) continue;
    const DType dtype = ir::as_real(expected[place].dtype);
    for (std::size_t byte = 0; byte < expected[place].bytes.size(); byte += size_of(dtype)) {
      std::uint64_t wanted = 0;
      std::uint64_t got = 0;
      std::memcpy(&wanted, &expected[place].bytes[byte], size_of(dtype));
      std::memcpy(&got, &actual[place].bytes[byte], size_of(dtype));
      if (agree(wanted, got, dtype, program.floats)) continue;
      return fmt::format("element {} of allocation {} is {}, and should be {}", byte / size_of(expected[place].dtype),
                         place, print(got, dtype), print(wanted, dtype));
    }
  }
  return std::nullopt;
}

}  // namespace cubelet::fuzz
