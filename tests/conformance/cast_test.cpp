// Casts between every pair of real types, and bit casts.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

/// Numbers at which some target saturates, wraps or has a tie to round, with their neighbours in `from`.
Reals turning_points(DType from) {
  Reals points;
  for (const DType to : real_types()) {
    points.insert(points.end(), {highest(to), highest(to) + 1});
    if (!is_float(to)) continue;
    points.insert(points.end(),
                  {highest(to) + spacing(highest(to), to) / 2, spacing(0, to) / 2, spacing(0, to) * 1.5L});
    // Next to a tie, a cast that goes through f32 rounds twice.
    for (const Real base : {0x1p0L, 0x1p14L, 0x1p30L, 0x1p62L}) {
      points.insert(points.end(), {base + spacing(base, to) / 2, base + spacing(base, to) * 1.5L});
    }
  }
  Reals values;
  for (const Real point : points) {
    if (point > highest(from)) continue;
    const Real near = is_float(from) ? round_to(point, from) : std::trunc(point);
    const Real step = is_float(from) ? spacing(near, from) : 1;
    for (const Real value : {near - step, near, near + step, step - near, -near, -near - step}) {
      if (value >= lowest(from) && value <= highest(from)) values.push_back(is_float(from) ? value : value + 0);
    }
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Reals sources(DType from) {
  if (from == DType::Bool) return {0, 1};
  if (size_of(from) == 1) return generate(256, [&](int bits) { return value_of(bits, from); });
  Reals values = turning_points(from);
  for (const Real value : edge_values(from)) values.push_back(value);
  return values;
}

std::optional<Real> expected_cast(Real value, DType from, DType to) {
  const Real result = convert(value, from, to);
  return is_exempt(value, from) || is_exempt(result, to) ? std::nullopt : std::optional(result);
}

using Cast = OnType;

TEST_P(Cast, ToEveryType) {
  constexpr int kUnits = 32;
  const Reals values = sources(dtype);
  const auto value = [&](int unit) { return values[unit % values.size()]; };
  probe({.cubes = values.size() / kUnits + 1, .units = kUnits}, {.launch = {.unchecked = true}}, [&](Probe& p) {
    const Value<Any> loaded = p.load(dtype, value);
    for (const DType to : real_types()) {
      if (has(to)) p.expect(cast(loaded, to), [&, to](int unit) { return expected_cast(value(unit), dtype, to); });
    }

    Reals constants{lowest(dtype), highest(dtype)};
    if (is_float(dtype)) constants.insert(constants.end(), {-0.0L, 2.5, kNaN});
    p.form = Form::Constant;
    for (const Real constant : constants) {
      for (const DType to : real_types()) {
        if (!has(to)) continue;
        p.expect(cast(p.operand(dtype, constant), to), [=, this](int) { return expected_cast(constant, dtype, to); },
                 {fmt::format("from {}", constant)});
      }
    }
  });
}

CUBELET_TEST_TYPES(Cast, real_types());

TEST(Casts, AChainKeepsWhatEachLinkLoses) {
  probe_forms([](Probe& p) {
    p.expect(cast<int>(cast<std::int8_t>(p.operand<int>(0x1F0))), -16);
    p.expect(cast<int>(cast<std::uint16_t>(p.operand<std::int8_t>(-1))), 65535);
    p.expect(cast<int>(cast<float>(p.operand<int>(16777217))), 16777216);
    p.expect(cast<float>(cast<Float16>(p.operand<float>(2049))), 2048);
    p.expect(cast<float>(cast<BFloat16>(p.operand<float>(257))), 256);
    p.expect(cast<float>(cast<int>(p.operand<float>(-2.75))), -2);
    p.expect(cast<int>(cast<bool>(p.operand<int>(256))), 1);
  });
}

TEST(Casts, BitCastKeepsTheBits) {
  probe_forms([](Probe& p) {
    p.expect(bit_cast<std::uint32_t>(p.operand<float>(-0.0L)), 0x80000000);
    p.expect(bit_cast<float>(p.operand<int>(0x40490000)), 3.140625);
    p.expect(bit_cast<std::int16_t>(p.operand<Float16>(-2)), -16384);
    p.expect(bit_cast<BFloat16>(p.operand<Float16>(2)), 2);
    p.expect(bit_cast<Float8E5M2>(p.operand<Float8E4M3>(1)), 0.5);
    p.expect(bit_cast<std::int8_t>(p.operand<std::uint8_t>(200)), -56);
    if (has(DType::F64)) p.expect(bit_cast<std::int64_t>(p.operand<double>(1.5)), 0x3FF8000000000000);
  });
}

TEST(Casts, IndexAndOffsetConvertLikeIntegers) {
  probe_forms([](Probe& p) {
    const Index five = p.operand<std::uint32_t>(5);
    p.expect(cast<Offset>(five) - 7, -2);
    p.expect(cast<float>(five), 5);
    p.expect(cast<Index>(p.operand<float>(-3)), 0);
    p.expect(cast<Offset>(p.operand<std::int8_t>(-3)), -3);
  });
}

}  // namespace
}  // namespace cubelet::test
