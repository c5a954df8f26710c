// The checks and decisions that every launch makes. Nothing here allocates unless it throws.
#include "runtime/plan.hpp"

#include <algorithm>
#include <bit>

#include "ir/fail.hpp"
#include "runtime/kernel_state.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/scalars.hpp"

namespace cubelet::runtime {
namespace {

constexpr std::uint64_t kMostUnitsInGrid = std::uint64_t{1} << 62U;
/// The cubes that share out an indirect grid on a GPU: enough to fill any, and few enough to cost little if idle.
constexpr std::uint64_t kIndirectCubes = 4096;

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

}  // namespace

Plan::Plan(const detail::DeviceState& device, const detail::Launch& launch) : device_(device), launch_(launch) {
  try {
    launch.bind(call);
    if (launch.cubes != nullptr) bind_indirect_grid();
    resolve_grid();
    resolve_buffers();
    finish_key();
  } catch (const Error& error) {
    fail(error.kind(), "cannot launch kernel '{}': {}", launch.kernel.name, error.what());
  }
}

void Plan::bind_indirect_grid() {
  const detail::Region& counts = *launch_.cubes;
  device_.require_own(counts, "the buffer of its indirect grid");
  if (counts.count < 1 || counts.count > cubes.size()) {
    fail(ErrorKind::InvalidArgument, "an indirect grid takes a buffer of 1 to 3 elements, and this has {}. Slice it.",
         counts.count);
  }
  indirect_axes_ = static_cast<std::uint32_t>(counts.count);
  for (const detail::Call::BufferArgument& buffer : call.buffers.all()) {
    if (buffer.writable && buffer.region->block && overlap(*buffer.region, counts)) {
      fail(ErrorKind::InvalidArgument, "argument {} is an Out, and has the counts of its indirect grid in it",
           buffer.parameter);
    }
  }
  if (!loops_over_cubes()) return;
  call.next_parameter();
  call.add_buffer(counts, detail::kFormOf<std::uint32_t>, 0, 1, /*writable=*/false);
}

bool Plan::loops_over_cubes() const { return indirect_axes_ != 0 && !device_.runs_on_host; }

void Plan::resolve_grid() {
  const DeviceProperties& properties = device_.properties;
  Grid grid = launch_.grid;
  if (loops_over_cubes()) grid.cubes = kIndirectCubes;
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
    if (!region.block || region.block->device.get() != &device_) {
      device_.require_own(region, fmt::format("argument {}", parameter));
    }
    storage_.set(number, region, buffers[number].writable);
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
  const detail::Region& region = *buffers[number].region;
  std::uint32_t first = number;
  bool written = buffers[number].writable;
  for (std::uint32_t other = 0; other < buffers.size(); ++other) {
    const detail::Region& other_region = *buffers[other].region;
    if (other == number || !overlap(region, other_region)) continue;
    if (coincide(region, other_region)) {
      first = std::min(first, other);
      written |= buffers[other].writable;
    } else if (buffers[number].writable || buffers[other].writable) {
      fail(ErrorKind::InvalidArgument,
           "arguments {} and {} overlap in part (bytes {} to {}, and {} to {}), and one is an Out. Two ranges of a "
           "buffer must be disjoint or the same.",
           buffers[number].parameter, buffers[other].parameter, region.offset, region.offset + region.bytes(),
           other_region.offset, other_region.offset + other_region.bytes());
    }
  }
  return written ? first : number;
}

lang::BufferParameter Plan::buffer_parameter(std::uint32_t number) const {
  const detail::Call::BufferArgument& buffer = call.buffers.all()[number];
  const detail::Region& region = *buffer.region;
  // Alignment has two classes, that of a whole vector and that of one element, so that slices seldom recompile.
  const auto lowest_bit = [](std::uint64_t bytes) {
    return std::min(bytes & -bytes, std::uint64_t{ir::kMaxAlignment});
  };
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
  if (indirect_axes_ != 0) return !loops_over_cubes();
  return most[0] < kLeastWideSize - 1 || cubes[0] > most[0] || cubes[1] > most[1] || cubes[2] > most[2];
}

void Plan::finish_key() {
  wide_index_ = launch_.options.wide_index || call.largest_size >= kLeastWideSize;
  if (wide_index_ && !device_.properties.has_int64) {
    fail(ErrorKind::Unsupported, "it needs a 64-bit Index (its largest size is {}), and {} has no 64-bit integers",
         call.largest_size, device_.describe());
  }
  for (const std::uint32_t first : call.divisors.all()) {
    prepare_divisor(call.scalars.all().subspan(first, detail::kDivisorScalars), index_bits());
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
  const unsigned flags = (wide_index_ ? 1U : 0U) | (launch_.options.unchecked ? 2U : 0U) | (is_flat() ? 4U : 0U) |
                         (is_split() ? 8U : 0U) | indirect_axes_ << 4U;
  add(0, {field(units_[0]), field(units_[1]), field(units_[2]), field(flags)});
}

lang::Signature Plan::signature() const {
  lang::Signature signature{.name = launch_.kernel.name,
                            .properties = device_.properties,
                            .units = units_,
                            .flat_grid = is_flat(),
                            .split_grid = is_split(),
                            .indirect_axes = loops_over_cubes() ? indirect_axes_ : 0,
                            .wide_index = wide_index_,
                            .unchecked = launch_.options.unchecked,
                            .fast_math = launch_.kernel.options.fast_math};
  for (std::uint32_t number = 0; number < call.buffers.all().size(); ++number) {
    signature.buffers.push_back(buffer_parameter(number));
  }
  return signature;
}

LaunchWork Plan::work(const Specialization& specialization) {
  const std::size_t buffers = call.buffers.all().size();
  LaunchWork work{.specialization = specialization,
                  .cubes = cubes,
                  .ranges = {storage_.ranges.data(), buffers + 1},
                  .uses = {storage_.uses.data(), buffers},
                  .scalars = call.scalars.all()};
  if (indirect_axes_ != 0 && !loops_over_cubes()) {
    const auto units = static_cast<std::uint64_t>(units_[0] * units_[1] * units_[2]);
    work.counts = launch_.cubes;
    work.most_cubes = (wide_index_ ? kMostUnitsInGrid : kLeastWideSize - 1) / units;
  }
  return work;
}

}  // namespace cubelet::runtime
