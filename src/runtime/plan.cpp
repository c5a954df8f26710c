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

/// The product, or a number past every limit if it has over 64 bits.
std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? ~std::uint64_t{0} : product;
}

std::uint64_t volume(const Dim3& extents) { return times(times(extents.x, extents.y), extents.z); }

/// Says which of the checks in `resolve_grid` failed. It is apart, so that a good launch steps over none of it.
[[noreturn, gnu::cold, gnu::noinline]] void refuse_grid(const detail::DeviceState& device, Dim3 cubes, Dim3 units) {
  if (std::min({units.x, units.y, units.z}) < 1) {
    fail(ErrorKind::InvalidArgument, "a cube needs at least 1 unit along each axis, and has {}", to_string(units));
  }
  if (volume(units) > static_cast<std::uint64_t>(device.properties.max_units)) {
    fail(ErrorKind::LimitExceeded, "a cube of {} units is more than the {} that {} allows",
         units.y == 1 && units.z == 1 ? std::to_string(units.x) : to_string(units), device.properties.max_units,
         device.describe());
  }
  if (std::min({cubes.x, cubes.y, cubes.z}) < 0) {
    fail(ErrorKind::InvalidArgument, "the grid has a negative number of cubes: {}", to_string(cubes));
  }
  fail(ErrorKind::LimitExceeded, "a grid of {} cubes has more than 2^62 units", to_string(cubes));
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_buffer(const detail::DeviceState& device,
                                                          const detail::Call::BufferArgument& buffer) {
  device.require_own(*buffer.region, fmt::format("argument {}", buffer.parameter));
  fail(ErrorKind::LimitExceeded, "argument {} has {} bytes, and {} binds at most {}. Launch it in slices.",
       buffer.parameter, buffer.region->bytes(), device.describe(), device.properties.max_binding_bytes);
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_overlap(const detail::Call::BufferArgument& a,
                                                           const detail::Call::BufferArgument& b) {
  const std::uint64_t origin = std::min(a.region->block->origin, b.region->block->origin);
  const auto bytes = [&](const detail::Region& region) {
    const std::uint64_t first = region.block->origin - origin + region.offset;
    return fmt::format("{} to {}", first, first + region.bytes());
  };
  fail(ErrorKind::InvalidArgument,
       "arguments {} and {} overlap in part (bytes {}, and {}), and one is an Out. Two ranges of a buffer must be "
       "disjoint or the same.",
       a.parameter, b.parameter, bytes(*a.region), bytes(*b.region));
}

/// Alignment has two classes, that of a whole vector and that of one element, so that slices seldom recompile.
[[gnu::always_inline]] inline std::uint32_t alignment_of(const detail::Call::BufferArgument& buffer) {
  const auto lowest_bit = [](std::uint32_t bytes) {
    return std::uint32_t{1} << std::countr_zero(bytes | ir::kMaxAlignment);
  };
  const detail::Region& region = *buffer.region;
  const std::uint32_t whole = lowest_bit(region.element_bytes * std::max(buffer.width, 1));
  return (region.offset & (whole - 1)) == 0 ? whole : lowest_bit(region.element_bytes);
}

/// Four fields of 16 bits.
constexpr std::uint64_t pack(std::uint64_t a, std::uint64_t b, std::uint64_t c, std::uint64_t d) {
  return a | b << 16U | c << 32U | d << 48U;
}

}  // namespace

// Its steps are inlined, so that a good launch makes few calls.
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

[[gnu::noinline]] void Plan::bind_indirect_grid() {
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

[[gnu::always_inline]] inline bool Plan::loops_over_cubes() const {
  return indirect_axes_ != 0 && !device_.runs_on_host;
}

[[gnu::always_inline]] inline void Plan::resolve_grid() {
  const DeviceProperties& properties = device_.properties;
  Dim3 count = loops_over_cubes() ? Dim3(kIndirectCubes) : launch_.grid.cubes;
  Dim3 units = launch_.grid.units;
  if (const auto& covered = launch_.grid.coverage.units) {
    const auto each = static_cast<std::uint64_t>(properties.default_units);
    count = std::min(*covered / each + (*covered % each != 0 ? 1 : 0), kMostUnitsInGrid + 1);
    units = each;
  }
  const std::uint64_t in_cube = volume(units);
  const std::uint64_t in_grid = times(volume(count), in_cube);
  if ((units.x | units.y | units.z | count.x | count.y | count.z) < 0 ||
      in_cube - 1 >= static_cast<std::uint64_t>(properties.max_units) || in_grid > kMostUnitsInGrid) {
    refuse_grid(device_, count, units);
  }

  call.note_size(in_grid);
  units_ = {static_cast<int>(units.x), static_cast<int>(units.y), static_cast<int>(units.z)};
  const auto scalars = call.scalars.all().subspan<detail::kCubeCountScalar, 3>();
  scalars[0] = cubes[0] = count.x;
  scalars[1] = cubes[1] = count.y;
  scalars[2] = cubes[2] = count.z;
}

[[gnu::always_inline]] inline void Plan::resolve_buffers() {
  const DeviceProperties& properties = device_.properties;
  const auto buffers = call.buffers.all();
  for (std::uint32_t number = 0; number < buffers.size(); ++number) {
    const detail::Region& region = *buffers[number].region;
    if (!region.block || region.block->device.get() != &device_ || region.bytes() > properties.max_binding_bytes) {
      refuse_buffer(device_, buffers[number]);
    }
    storage_.set(number, region, buffers[number].writable);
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
      refuse_overlap(buffers[number], buffers[other]);
    }
  }
  return written ? first : number;
}

lang::BufferParameter Plan::buffer_parameter(std::uint32_t number) const {
  const detail::Call::BufferArgument& buffer = call.buffers.all()[number];
  const detail::Region& region = *buffer.region;
  return {region.dtype,         buffer.width,    region.element_bytes,
          alignment_of(buffer), buffer.writable, find_same_range(number),
          buffer.length};
}

[[gnu::always_inline]] inline bool Plan::is_split() const {
  // Where everyday grids pass the limit, a kernel is always ready for it, so that a new length compiles nothing.
  const auto& most = device_.properties.max_cubes;
  if (indirect_axes_ != 0) return !loops_over_cubes();
  return most[0] < kLeastWideSize - 1 || cubes[0] > most[0] || cubes[1] > most[1] || cubes[2] > most[2];
}

[[gnu::always_inline]] inline void Plan::finish_key() {
  wide_index_ = launch_.options.wide_index || call.largest_size >= kLeastWideSize;
  if (wide_index_ && !device_.properties.has_int64) {
    fail(ErrorKind::Unsupported, "it needs a 64-bit Index (its largest size is {}), and {} has no 64-bit integers",
         call.largest_size, device_.describe());
  }
  for (const std::uint32_t first : call.divisors.all()) {
    prepare_divisor(call.scalars.all().subspan(first, detail::kDivisorScalars), index_bits());
  }

  const auto add = [&](std::uint32_t parameter, std::uint64_t word) {
    call.keys.add({word, nullptr, nullptr, parameter}, "comptime values and buffers");
  };
  const auto buffers = call.buffers.all();
  for (std::uint32_t number = 0; number < buffers.size(); ++number) {
    const detail::Call::BufferArgument& buffer = buffers[number];
    add(buffer.parameter, pack(static_cast<std::uint64_t>(buffer.region->dtype), buffer.width, alignment_of(buffer),
                               buffers.size() == 1 ? 0 : find_same_range(number)));
  }
  const unsigned flags = (wide_index_ ? 1U : 0U) | (launch_.options.unchecked ? 2U : 0U) | (is_flat() ? 4U : 0U) |
                         (is_split() ? 8U : 0U) | indirect_axes_ << 4U;
  add(0, pack(units_[0], units_[1], units_[2], flags));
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
    const auto units = volume({units_[0], units_[1], units_[2]});
    work.counts = launch_.cubes;
    work.most_cubes = (wide_index_ ? kMostUnitsInGrid : kLeastWideSize - 1) / units;
  }
  return work;
}

}  // namespace cubelet::runtime
