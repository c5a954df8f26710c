// Chooses a program's types, grid, buffers and data.
#include "generate.hpp"

#include <bit>
#include <cmath>

#include "generator.hpp"

namespace cubelet::fuzz {
namespace {

/// Elements before and after a buffer, where a stray write shows.
constexpr std::size_t kMargin = 16;

/// The most that a device promises of floats. The pages of the two graphics back ends say what is left to the driver.
Floats floats_of(const DeviceProperties& device) {
  if (device.backend == "webgpu") return Floats::Tame;
  return device.backend == "vulkan" ? Floats::Normal : Floats::Wild;
}

std::uint64_t any_integer(Random& random, DType dtype) {
  const std::uint64_t power = std::uint64_t{1} << random.below(ir::bits_of(dtype));
  const std::uint64_t near = random.below(3) - 1;
  switch (random.below(8)) {
    case 0: return near;
    case 1: return ir::sign_bit(dtype) + near;
    case 2: return power + near;
    case 3: return 0 - random.below(9);
    case 4:
    case 5: return random.below(random.one_in(2) ? 9 : 70);
    default: return random.bits();
  }
}

std::uint64_t any_float(Random& random, DType dtype) {
  const std::uint64_t sign = random.one_in(3) ? ir::sign_bit(dtype) : 0;
  const auto of = [&](double value) { return detail::encode_float(value, dtype); };
  switch (random.below(8)) {
    case 0: return sign | random.pick({of(0), of(HUGE_VAL), of(NAN), ir::largest_bits(dtype), std::uint64_t{1}});
    case 1: {  // Next to the limits of integers and of narrower floats.
      const std::uint64_t power =
          of(std::ldexp(1, random.pick({-149, -126, -24, -14, 0, 7, 8, 15, 16, 31, 32, 63, 64})));
      return sign | (power + random.below(3) - 1);
    }
    case 2: {  // At and next to a tie of a narrower float.
      const double half_place = std::ldexp(1, -random.pick({3, 4, 8, 11, 24}));
      const std::uint64_t tie = of(1 + half_place * random.pick({1, 3}));
      return sign | (tie + random.below(3) - 1);
    }
    case 3:
    case 4: return sign | of(random.between(0, 20) / 2.0);
    case 5:
    case 6: return sign | of(std::ldexp(static_cast<double>(random.bits()), -56));
    default: return random.bits();
  }
}

}  // namespace

Program Generator::run() {
  choose_dialect();
  choose_grid();
  choose_buffers();
  program_.natural = static_cast<std::uint32_t>(any_bits(DType::U32));
  program_.whole = static_cast<std::int16_t>(any_bits(DType::I16));
  program_.divisor = static_cast<std::uint32_t>(any_bits(DType::U32) / 2);
  statements_left_ = random_.between(6, 28);
  program_.body = block();
  return std::move(program_);
}

DType Generator::any_of(Types choices) {
  if ((choices & types_) != 0) choices &= types_;
  for (std::uint64_t skipped = random_.below(std::popcount(choices)); skipped > 0; --skipped) choices &= choices - 1;
  return static_cast<DType>(std::countr_zero(choices));
}

Type Generator::any_type() { return {any_of(kEveryType), random_.one_in(8)}; }

std::uint64_t Generator::any_bits(DType dtype) {
  dtype = ir::as_real(dtype);
  if (dtype == DType::Bool) return random_.below(2);
  if (!is_float(dtype)) return any_integer(random_, dtype) & ir::mask_of(dtype);
  if (program_.floats == Floats::Tame) return detail::encode_float(random_.between(-14, 14) / 2.0, dtype);
  const std::uint64_t bits = any_float(random_, dtype) & ir::mask_of(dtype);
  const std::uint64_t sign = bits & ir::sign_bit(dtype);
  return program_.floats == Floats::Normal && (bits ^ sign) < least_kept(dtype) ? sign : bits;
}

void Generator::choose_dialect() {
  Types available = kEveryType;
  if (!device_.has_f64) available &= ~types(DType::F64, DType::C128);
  if (!device_.has_int64) available &= ~types(DType::I64, DType::U64, DType::F64, DType::C128);
  Types chosen = types(DType::Bool, DType::U32);
  for (int count = random_.between(2, 5); count > 0; --count) chosen |= types(any_of(available));
  if ((chosen & types(DType::C64)) != 0) chosen |= types(DType::F32);
  if ((chosen & types(DType::C128)) != 0) chosen |= types(DType::F64);
  types_ = chosen;

  program_.floats = random_.one_in(3) ? Floats::Tame : floats_of(device_);
  has_planes_ = !random_.one_in(3) && device_.min_plane_dim == device_.max_plane_dim;
  // The exception that the WebGPU page lists for lavapipe.
  plane_barriers_ =
      device_.backend == "webgpu" && device_.kind == DeviceKind::Software ? Uniformity::Cube : Uniformity::Plane;
  stays_in_bounds_ = random_.one_in(3);
  program_.unchecked = random_.one_in(2) && stays_in_bounds_;
  program_.wide_index = random_.one_in(6) && device_.has_int64;
  index_type_ = program_.wide_index ? DType::U64 : DType::U32;
  program_.width = random_.pick({1, 2, 2, 4, 4, 8});
}

void Generator::choose_grid() {
  program_.units = random_.pick<Dim3>({1, 3, 8, 16, 31, 32, 33, 64, 64, 100, 128, {5, 3}, {16, 4}, {4, 2, 3}});
  if (program_.units.x * program_.units.y * program_.units.z > device_.max_units) program_.units = device_.max_units;
  program_.cubes = random_.pick<Dim3>({1, 2, 3, 5, {2, 2}, {1, 2, 3}});
  units_ = program_.units.x * program_.units.y * program_.units.z;
  all_units_ = units_ * program_.cubes.x * program_.cubes.y * program_.cubes.z;
}

void Generator::bind(Binding binding, DType dtype, std::size_t count) {
  const std::size_t begin = random_.one_in(2) ? kMargin : random_.below(kMargin);
  const DType scalar = ir::as_real(dtype);
  std::vector<std::byte> bytes;
  while (bytes.size() < (begin + count + kMargin) * size_of(dtype)) {
    const std::uint64_t bits = any_bits(scalar);
    for (std::size_t byte = 0; byte < size_of(scalar); ++byte)
      bytes.push_back(static_cast<std::byte>(bits >> 8 * byte));
  }
  program_.arguments[binding] = {program_.allocations.size(), begin, count};
  program_.allocations.push_back({dtype, std::move(bytes)});
}

void Generator::bind_output(Binding binding, Type type) {
  const std::uint32_t slots = random_.between(1, 3);
  const std::size_t whole = std::size_t{all_units_} * slots * (type.vector ? program_.width : 1);
  const std::size_t missing = stays_in_bounds_ ? 0 : random_.below(std::min<std::size_t>(whole, 12));
  bind(binding, type.dtype, whole - missing);
  const Rule rule = random_.one_in(2) ? Rule::Blocked : Rule::Strided;
  arrays_.push_back(
      {.name = binding, .type = type, .rule = rule, .size = all_units_ * slots, .writable = true, .slots = slots});
}

void Generator::choose_buffers() {
  for (const Binding binding : {kInA, kInB, kInVectors}) {
    const Type type{any_of(kEveryType), binding == kInVectors};
    const std::uint32_t size = stays_in_bounds_ ? 3 * all_units_ + 8 : random_.below(2 * all_units_ + 8);
    const std::size_t lanes = type.vector ? program_.width : 1;
    bind(binding, type.dtype, size * lanes + random_.below(lanes));
    arrays_.push_back({binding, type, Rule::Input, size});
  }
  for (const Binding binding : {kOutA, kOutB, kOutVectors})
    bind_output(binding, {any_of(kEveryType), binding == kOutVectors});

  Types counted = types(DType::U32, DType::I32, DType::F32);
  if (device_.has_atomics64) counted |= types(DType::U64, DType::I64, DType::F64);
  bind(kCounters, any_of(counted), kContendedCounters + all_units_ * kOwnCounters - (stays_in_bounds_ ? 0 : 1));
  bind(kChecksums, DType::U32, all_units_);
  choose_aliases();
}

void Generator::choose_aliases() {
  const auto alias = [&](Binding binding, Binding original) {
    program_.arguments[binding] = program_.arguments[original];
    arrays_[binding] = arrays_[original];
    arrays_[binding].name = binding;
    arrays_[binding].writable = binding >= kOutA;
  };
  switch (random_.below(8)) {
    case 0: alias(kOutB, kOutA); break;
    case 1: alias(kInB, kOutA); break;
    case 2: alias(kInVectors, kOutVectors); break;
    case 3:  // Two inputs that overlap in part.
      alias(kInB, kInA);
      ++program_.arguments[kInB].begin;
      break;
    case 4: {  // An input in the margin of an output.
      const Argument& output = program_.arguments[kOutB];
      program_.arguments[kInA] = {output.allocation, output.begin + output.count, kMargin};
      arrays_[kInA] = {kInA, arrays_[kOutB].type, Rule::Input, kMargin};
      break;
    }
    default: break;
  }
}

Program generate(std::uint64_t seed, const DeviceProperties& device) { return Generator(seed, device).run(); }

}  // namespace cubelet::fuzz
