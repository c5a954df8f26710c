// The checks and decisions that every launch makes. Nothing here allocates unless it throws.
#include "runtime/plan.hpp"

#include <algorithm>
#include <bit>

#include "ir/fail.hpp"
#include "runtime/device_state.hpp"
#include "runtime/kernel_state.hpp"

namespace cubelet::runtime {
namespace {

constexpr std::uint64_t kLeastWideSize = std::uint64_t{1} << 31U;
constexpr std::uint64_t kMostUnitsInGrid = std::uint64_t{1} << 62U;
constexpr std::uint64_t kMaxAlignment = 16;

std::string to_string(Dim3 extents) { return fmt::format("{} x {} x {}", extents.x, extents.y, extents.z); }

/// The product of extents that are not negative, or nothing if it passes `limit`.
std::optional<std::uint64_t> volume(Dim3 extents, std::uint64_t limit) {
  if (extents.x == 0 || extents.y == 0 || extents.z == 0) return 0;
  std::uint64_t product = 0;
  if (__builtin_mul_overflow(extents.x, extents.y, &product) || __builtin_mul_overflow(product, extents.z, &product)) {
    return std::nullopt;
  }
  return product <= limit ? std::optional(product) : std::nullopt;
}

/// Fills in the multiplier and the two shifts that follow the divisor in `scalars`, for dividends of `bits` bits.
void prepare_divisor(std::span<std::uint64_t> scalars, unsigned bits) {
  __extension__ using Wide = unsigned __int128;
  const std::uint64_t divisor = scalars[0];
  if (divisor == 0) {  // Shifting everything out gives the 0 that division by zero means.
    scalars[2] = scalars[3] = bits - 1;
    return;
  }
  const auto log = static_cast<unsigned>(std::bit_width(divisor - 1));
  scalars[1] = static_cast<std::uint64_t>((((Wide{1} << log) - divisor) << bits) / divisor) + 1;
  scalars[2] = std::min(log, 1U);
  scalars[3] = log - scalars[2];
}

}  // namespace

Plan::Plan(const detail::DeviceState& device, const detail::Launch& launch) : device_(device), launch_(launch) {
  try {
    launch.bind(call);
    resolve_grid();
    resolve_buffers();
    finish_key();
  } catch (const Error& error) {
    fail(error.kind(), "cannot launch kernel '{}': {}", launch.kernel.name, error.what());
  }
}

void Plan::resolve_grid() {
  const DeviceProperties& properties = device_.properties;
  Grid grid = launch_.grid;
  if (grid.covered) {
    const auto each = static_cast<std::uint64_t>(properties.default_units);
    grid.cubes = std::min(*grid.covered / each + (*grid.covered % each != 0 ? 1 : 0), kMostUnitsInGrid + 1);
    grid.units = each;
  }
  if (std::min({grid.units.x, grid.units.y, grid.units.z}) < 1) {
    fail(ErrorKind::InvalidArgument, "a cube needs at least 1 unit along each axis, and has {}", to_string(grid.units));
  }
  const auto units = volume(grid.units, static_cast<std::uint64_t>(properties.max_units));
  if (!units) {
    fail(ErrorKind::LimitExceeded, "a cube of {} units is more than the {} that {} allows",
         grid.units.y == 1 && grid.units.z == 1 ? std::to_string(grid.units.x) : to_string(grid.units),
         properties.max_units, device_.describe());
  }
  if (std::min({grid.cubes.x, grid.cubes.y, grid.cubes.z}) < 0) {
    fail(ErrorKind::InvalidArgument, "the grid has a negative number of cubes: {}", to_string(grid.cubes));
  }
  const auto count = volume(grid.cubes, kMostUnitsInGrid / *units);
  if (!count) fail(ErrorKind::LimitExceeded, "a grid of {} cubes has more than 2^62 units", to_string(grid.cubes));

  call.note_size(*count * *units);
  units_ = {static_cast<int>(grid.units.x), static_cast<int>(grid.units.y), static_cast<int>(grid.units.z)};
  cubes = {static_cast<std::uint64_t>(grid.cubes.x), static_cast<std::uint64_t>(grid.cubes.y),
           static_cast<std::uint64_t>(grid.cubes.z)};
  std::copy(cubes.begin(), cubes.end(), call.scalars.all().begin() + detail::kCubeCountScalar);
}

void Plan::resolve_buffers() {
  const DeviceProperties& properties = device_.properties;
  const auto buffers = call.buffers.all();
  for (std::uint32_t number = 0; number < buffers.size(); ++number) {
    const detail::Region& region = *buffers[number].region;
    const std::uint32_t parameter = buffers[number].parameter;
    const bool ours = region.block && region.block->device.get() == &device_;
    ranges_.all[number] = device_.range_of(region, ours ? std::string() : fmt::format("argument {}", parameter));
    if (region.bytes() > properties.max_binding_bytes) {
      fail(ErrorKind::LimitExceeded, "argument {} has {} bytes, and {} binds at most {}. Launch it in slices.",
           parameter, region.bytes(), device_.describe(), properties.max_binding_bytes);
    }
  }
  if (std::ssize(buffers) > properties.max_buffers) {
    fail(ErrorKind::LimitExceeded, "it has {} buffers, and {} binds at most {}", buffers.size(), device_.describe(),
         properties.max_buffers);
  }
}

/// Ranges that are only read need not be merged, and leaving them apart saves a specialisation.
std::uint32_t Plan::find_same_range(std::uint32_t number) const {
  const auto buffers = call.buffers.all();
  const Range& range = ranges_.all[number];
  std::uint32_t first = number;
  bool written = buffers[number].writable;
  for (std::uint32_t other = 0; other < buffers.size(); ++other) {
    const Range& other_range = ranges_.all[other];
    if (other == number || !range.overlaps(other_range)) continue;
    if (range == other_range) {
      first = std::min(first, other);
      written |= buffers[other].writable;
    } else if (buffers[number].writable || buffers[other].writable) {
      fail(ErrorKind::InvalidArgument,
           "arguments {} and {} overlap in part (bytes {} to {}, and {} to {}), and one is an Out. Two ranges of a "
           "buffer must be disjoint or the same.",
           buffers[number].parameter, buffers[other].parameter, range.offset, range.offset + range.bytes,
           other_range.offset, other_range.offset + other_range.bytes);
    }
  }
  return written ? first : number;
}

lang::BufferParameter Plan::buffer_parameter(std::uint32_t number) const {
  const detail::Call::BufferArgument& buffer = call.buffers.all()[number];
  const detail::Region& region = *buffer.region;
  // Alignment has two classes, that of a whole vector and that of one element, so that slices seldom recompile.
  const auto lowest_bit = [](std::uint64_t bytes) { return std::min(bytes & -bytes, kMaxAlignment); };
  const std::uint64_t whole = lowest_bit(std::uint64_t{region.element_bytes} * std::max(buffer.width, 1));
  const std::uint64_t alignment = (region.offset & (whole - 1)) == 0 ? whole : lowest_bit(region.element_bytes);
  return {region.dtype,         buffer.width,
          region.element_bytes, static_cast<std::uint32_t>(alignment),
          buffer.writable,      find_same_range(number),
          buffer.length};
}

bool Plan::is_split() const {
  // Where everyday grids pass the limit, a kernel is always ready for it, so that a new length compiles nothing.
  const auto& most = device_.properties.max_cubes;
  return most[0] < kLeastWideSize - 1 || cubes[0] > most[0] || cubes[1] > most[1] || cubes[2] > most[2];
}

void Plan::finish_key() {
  wide_index_ = launch_.options.wide_index || call.largest_size >= kLeastWideSize;
  if (wide_index_ && !device_.properties.has_int64) {
    fail(ErrorKind::Unsupported, "it needs a 64-bit Index (its largest size is {}), and {} has no 64-bit integers",
         call.largest_size, device_.describe());
  }
  for (const std::uint32_t first : call.divisors.all()) {
    prepare_divisor(call.scalars.all().subspan(first, detail::kDivisorScalars), wide_index_ ? 64 : 32);
  }

  const auto add = [&](std::uint32_t parameter, std::array<std::uint16_t, 4> fields) {
    call.keys.add({std::bit_cast<std::uint64_t>(fields), nullptr, nullptr, parameter}, "comptime values and buffers");
  };
  const auto field = [](auto value) { return static_cast<std::uint16_t>(value); };
  for (std::uint32_t number = 0; number < call.buffers.all().size(); ++number) {
    const lang::BufferParameter buffer = buffer_parameter(number);
    add(call.buffers.all()[number].parameter,
        {field(buffer.dtype), field(buffer.width), field(buffer.alignment), field(buffer.same_as)});
  }
  const unsigned flags =
      (wide_index_ ? 1U : 0U) | (launch_.options.unchecked ? 2U : 0U) | (is_flat() ? 4U : 0U) | (is_split() ? 8U : 0U);
  add(0, {field(units_[0]), field(units_[1]), field(units_[2]), field(flags)});
}

lang::Signature Plan::signature() const {
  lang::Signature signature{.name = launch_.kernel.name,
                            .properties = device_.properties,
                            .units = units_,
                            .flat_grid = is_flat(),
                            .split_grid = is_split(),
                            .wide_index = wide_index_,
                            .unchecked = launch_.options.unchecked,
                            .fast_math = launch_.kernel.options.fast_math};
  for (std::uint32_t number = 0; number < call.buffers.all().size(); ++number) {
    signature.buffers.push_back(buffer_parameter(number));
  }
  return signature;
}

std::span<const Range> Plan::ranges(const Range* log) {
  std::size_t count = call.buffers.all().size();
  if (log != nullptr) ranges_.all[count++] = *log;
  return {ranges_.all.data(), count};
}

}  // namespace cubelet::runtime
