// The lowerings that Vulkan and WebGPU share. The check device runs a kernel before and after, and the bytes must
// agree.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "backends/check/backend.hpp"
#include "ir/builder.hpp"
#include "ir/types.hpp"
#include "ir/verify.hpp"
#include "passes/emulate_fma.hpp"
#include "passes/emulate_planes.hpp"
#include "passes/emulate_wide_division.hpp"
#include "passes/lower_narrow_types.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

using ir::Id;
using ir::Op;
using Bytes = std::vector<std::uint8_t>;

constexpr std::uint32_t kUnits = 16;
constexpr std::size_t kBytes = 1024;

// A kernel from buffer 0 to buffer 1, which both start `skew` bytes into a word.
struct Sample {
  explicit Sample(std::uint32_t skew = 0) : skew(skew), alignment(skew == 0 ? 16 : 2 - skew % 2) {
    kernel.memories = {{.writable = false, .alignment = alignment}, {.alignment = alignment, .binding = 1}};
  }

  [[nodiscard]] ir::Access access(std::uint32_t memory, DType type, std::uint16_t lanes = 1) const {
    const auto bytes = static_cast<std::uint32_t>(lanes * size_of(type));
    const auto aligned = static_cast<std::uint8_t>(std::min(bytes, kernel.memories[memory].alignment));
    return {.memory = memory, .stride = bytes, .lanes = lanes, .alignment = aligned};
  }
  Id load(std::uint32_t memory, DType type, Id index) {
    return out.access(Op::Load, type, access(memory, type), {index, out.boolean(true)});
  }
  void store(std::uint32_t memory, Id index, Id value) {
    const DType type = out.type_of(value);
    out.access(Op::Store, type, access(memory, type), {index, out.boolean(true), value});
  }

  std::uint32_t skew;
  std::uint32_t alignment;
  ir::Kernel kernel{.name = "sample", .units = kUnits};
  ir::Builder out{kernel};
  Id unit = out.emit(Op::UnitPos, DType::U32);
};

Bytes run(const ir::Kernel& kernel, std::uint32_t offset, std::uint32_t skew, const std::string& plane = "plane=32") {
  ir::verify(kernel);
  const auto device = check::open({&plane, 1});
  Bytes bytes(kBytes);
  std::iota(bytes.begin(), bytes.end(), 0);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(byte * byte * 37 + byte * 64 + 128);
  std::fill_n(bytes.begin() + kUnits, 4, 0xFF);
  std::fill_n(bytes.begin() + kUnits + 4, 2, 0);

  const std::array allocations{device->allocate(kBytes), device->allocate(kBytes)};
  std::vector<runtime::Range> ranges;
  for (const auto& allocation : allocations) {
    device->queue().upload(bytes.data(), {allocation.get(), 0, kBytes});
    ranges.push_back({allocation.get(), offset, kBytes - offset});
  }
  const std::vector<std::uint64_t> scalars(kFirstSkewParameter + ranges.size(), skew);
  device->queue().launch(*device->compile(kernel, {}), {{1, 1, 1}, ranges, scalars});
  device->queue().download({allocations[1].get(), 0, kBytes}, bytes.data());
  return bytes;
}

ir::Kernel lower_all(const ir::Kernel& kernel) {
  return lower_narrow_types(kernel, [](DType) { return true; });
}

std::ptrdiff_t count(const ir::Kernel& kernel, Op op) {
  return std::count_if(kernel.body.begin(), kernel.body.end(), [&](const auto& line) { return line.op == op; });
}

void expect_same_in_words(const Sample& sample) {
  const ir::Kernel lowered = lower_all(sample.kernel);
  for (const ir::Instruction& line : lowered.body) {
    EXPECT_TRUE(line.type == DType::None || line.type == DType::Bool || size_of(line.type) >= 4);
  }
  EXPECT_EQ(run(lowered, 0, sample.skew), run(sample.kernel, sample.skew, 0));
}

constexpr std::array kIntegers{DType::I8, DType::U8, DType::I16, DType::U16};

TEST(LowerNarrowTypes, ArithmeticWrapsInTheNarrowWidth) {
  for (const DType type : kIntegers) {
    for (auto number = static_cast<int>(Op::Add); number <= static_cast<int>(Op::Le); ++number) {
      const auto op = static_cast<Op>(number);
      if (op > Op::Shr && op < Op::Eq) continue;
      SCOPED_TRACE(std::string(ir::info(op).name) + "." + std::string(name_of(type)));
      Sample sample;
      ir::Builder& out = sample.out;
      const Id a = sample.load(0, type, sample.unit);
      const Id b = sample.load(0, type, out.with_constant(Op::Add, sample.unit, kUnits / size_of(type)));
      const Id result = ir::info(op).operands == 1 ? out.unary(op, a) : out.binary(op, a, b);
      sample.store(1, sample.unit, out.cast(result, DType::I64));  // It shows any stray high bit.
      expect_same_in_words(sample);
    }
  }
}

TEST(LowerNarrowTypes, CastsConstantsAndVariablesKeepTheirValues) {
  for (const DType from : {DType::I8, DType::U8, DType::I16, DType::U16, DType::I32, DType::U64}) {
    for (const DType to : kIntegers) {
      Sample sample;
      ir::Builder& out = sample.out;
      const Id variable = out.variable(out.constant(to, ir::mask_of(to) - 2));
      out.statement(Op::If, {out.with_constant(Op::Lt, sample.unit, kUnits - 1)});
      out.set(variable, out.cast(sample.load(0, from, sample.unit), to));
      out.statement(Op::EndIf);
      const DType twin = is_signed_integer(to) ? ir::as_unsigned(to) : ir::as_signed(to);
      sample.store(1, sample.unit, out.cast(out.bitcast(out.get(variable), twin), DType::I32));
      expect_same_in_words(sample);
    }
  }
}

TEST(LowerNarrowTypes, NeighboursWriteTheirOwnBytesAtAnyOffsetAndWidth) {
  for (const DType type : {DType::I8, DType::E4M3, DType::BF16, DType::I16}) {
    for (std::uint32_t skew = 0; skew < 4; skew += size_of(type)) {
      for (const std::uint16_t lanes : {1, 2, 4, 16}) {
        SCOPED_TRACE(testing::Message() << name_of(type) << " x " << lanes << " at " << skew);
        Sample sample(skew);
        ir::Builder& out = sample.out;
        const Id guard = out.with_constant(Op::Ne, sample.unit, 5);
        const Id from = out.with_constant(Op::Add, sample.unit, 3);
        const Id load = out.access(Op::Load, type, sample.access(0, type, lanes), {from, out.boolean(true)});
        std::vector<Id> operands{sample.unit, guard};
        for (int lane = lanes; lane-- > 0;)
          operands.push_back(lanes == 1 ? load : out.emit(Op::Lane, type, {load}, lane));
        out.access(Op::Store, type, sample.access(1, type, lanes), operands);
        expect_same_in_words(sample);
      }
    }
  }
}

TEST(LowerNarrowTypes, SharedAndLocalArraysHoldBytes) {
  for (const ir::Space space : {ir::Space::Shared, ir::Space::Local}) {
    Sample sample;
    ir::Builder& out = sample.out;
    sample.kernel.memories.push_back({.space = space, .alignment = 16, .bytes = kUnits + 1});
    out.access(Op::Declare, DType::None, {.memory = 2}, {});
    const Id yes = out.boolean(true);
    out.statement(Op::If, {space == ir::Space::Local ? yes : out.with_constant(Op::Eq, sample.unit, 0)});
    for (int word = 0; word < 4; ++word) sample.store(2, out.constant(DType::U32, word), out.constant(DType::U32, 7));
    out.statement(Op::EndIf);
    out.statement(Op::SyncCube);
    sample.store(2, sample.unit, sample.load(0, DType::I8, sample.unit));
    out.statement(Op::SyncCube);
    const Id neighbour = sample.load(2, DType::I8, out.with_constant(Op::Xor, sample.unit, 1));
    sample.store(1, sample.unit, out.binary(Op::Add, neighbour, sample.load(2, DType::I8, sample.unit)));
    expect_same_in_words(sample);
    EXPECT_EQ(lower_all(sample.kernel).memories[2].bytes, kUnits + 4);
  }
}

TEST(LowerNarrowTypes, AnAlignedWideAccessStaysWideAndNeedsNoAtomics) {
  Sample sample;
  std::vector<Id> operands{sample.unit, sample.out.boolean(true)};
  operands.insert(operands.end(), 8, sample.out.real(DType::BF16, 1));
  sample.out.access(Op::Store, DType::BF16, sample.access(1, DType::BF16, 8), operands);
  const ir::Kernel lowered = lower_all(sample.kernel);
  EXPECT_EQ(count(lowered, Op::AtomicOr), 0);
  EXPECT_EQ(lowered.body.back().access.lanes, 4);
  EXPECT_EQ(lowered.body.back().access.alignment, 16);
}

TEST(LowerNarrowTypes, ALastPartialVectorNeedsAtomicsOnlyIfAnotherOutputMayStartInItsWord) {
  Sample sample;
  const Id value = sample.load(0, DType::U8, sample.unit);
  for (const std::uint32_t lane : {0, 1, 2}) {
    const ir::Access tail{.memory = 1, .stride = 4, .offset = lane, .guard = ir::Guard::Mask};
    sample.out.access(Op::Store, DType::U8, tail, {sample.unit, sample.out.boolean(lane < 2), value});
  }
  expect_same_in_words(sample);
  EXPECT_EQ(count(lower_all(sample.kernel), Op::AtomicOr), 0);
  sample.kernel.memories.push_back({.alignment = 2, .binding = 2});
  EXPECT_EQ(count(lower_all(sample.kernel), Op::AtomicOr), 3);
}

TEST(LowerNarrowTypes, ATypeThatIsKeptMayShareAMemoryWithOneThatIsNot) {
  Sample sample(2);
  const Id half = sample.load(0, DType::F16, sample.unit);
  sample.store(1, sample.unit, half);
  sample.store(1, sample.out.with_constant(Op::Add, sample.unit, 2 * kUnits), sample.load(0, DType::U8, sample.unit));
  const ir::Kernel lowered = lower_narrow_types(sample.kernel, [](DType type) { return size_of(type) == 1; });
  EXPECT_EQ(run(lowered, 0, 2), run(sample.kernel, 2, 0));
}

TEST(EmulatePlanes, AgreesWithADeviceWhosePlanesHaveOneUnit) {
  for (auto number = static_cast<int>(Op::PlaneSum); number <= static_cast<int>(Op::PlaneShuffleXor); ++number) {
    const auto op = static_cast<Op>(number);
    SCOPED_TRACE(ir::info(op).name);
    Sample sample;
    ir::Builder& out = sample.out;
    const bool votes = op == Op::PlaneAll || op == Op::PlaneAny || op == Op::PlaneBallot;
    const Id position =
        out.binary(Op::Add, out.emit(Op::PlanePos, DType::U32), out.emit(Op::UnitPosInPlane, DType::U32));
    std::vector<Id> operands{votes ? out.with_constant(Op::Lt, position, 5) : out.cast(position, DType::F32)};
    if (ir::info(op).operands == 2) operands.push_back(out.emit(Op::PlaneDim, DType::U32));
    const Id result = out.emit(op, op == Op::PlaneBallot ? DType::U32 : out.type_of(operands[0]), operands);
    out.statement(Op::SyncPlane);
    sample.store(1, sample.unit, out.cast(result, DType::F32));

    const ir::Kernel emulated = emulate_planes(sample.kernel);
    EXPECT_EQ(count(emulated, op) + count(emulated, Op::SyncPlane), 0);
    EXPECT_EQ(run(emulated, 0, 0), run(sample.kernel, 0, 0, "plane=1"));
  }
}

// Products whose low halves decide the rounding, sums that cancel, and special values.
template <class Float>
std::vector<std::array<Float, 4>> fma_cases() {
  using Limits = std::numeric_limits<Float>;
  std::mt19937_64 random(1);
  const auto number = [&](int digits) {
    const auto mantissa = static_cast<Float>(static_cast<std::int64_t>(random()) >> (63 - digits));
    return std::ldexp(mantissa, static_cast<int>(random() % 20) - 10 - digits);
  };
  std::vector<std::array<Float, 4>> cases;
  for (int turn = 0; turn < 3000; ++turn) {
    const int digits = turn % 2 == 0 ? Limits::digits : Limits::digits / 2 + 1;
    const Float a = number(digits);
    const Float b = number(digits);
    const std::array addends{number(digits), -(a * b), std::ldexp(number(3), -3 * Limits::digits)};
    cases.push_back({a, b, addends[turn % 3]});
  }
  const std::array<Float, 5> specials{0, -Float{0}, 3, -Limits::infinity(), Limits::quiet_NaN()};
  for (std::size_t turn = 0; turn < 125; ++turn) {
    cases.push_back({specials[turn % 5], specials[turn / 5 % 5], specials[turn / 25]});
  }
  return cases;
}

template <class Float>
void expect_fused(DType type, const DeviceProperties& properties) {
  ir::Kernel kernel{.name = "fma", .memories = {{.alignment = 16}}};
  ir::Builder out(kernel);
  const std::vector<Id> place{out.emit(Op::CubePos, DType::U32), out.boolean(true)};
  const auto member = [](std::uint32_t number) {
    constexpr std::uint32_t kSize = sizeof(Float);
    return ir::Access{.stride = 4 * kSize, .offset = number * kSize, .alignment = kSize};
  };
  std::vector<Id> operands(3);
  for (std::uint32_t number = 0; number < 3; ++number)
    operands[number] = out.access(Op::Load, type, member(number), place);
  out.access(Op::Store, type, member(3), {place[0], place[1], out.emit(Op::Fma, type, operands)});
  const ir::Kernel emulated = emulate_fma(kernel, properties);
  EXPECT_EQ(count(emulated, Op::Fma), 0);

  std::vector<std::array<Float, 4>> cases = fma_cases<Float>();
  const auto device = check::open({});
  const auto allocation = device->allocate(cases.size() * sizeof cases[0]);
  const runtime::Range range{allocation.get(), 0, cases.size() * sizeof cases[0]};
  device->queue().upload(cases.data(), range);
  device->queue().launch(*device->compile(emulated, {}), {{cases.size(), 1, 1}, {&range, 1}, {}});
  device->queue().download(range, cases.data());
  for (const auto& [a, b, c, result] : cases) {
    const Float fused = std::fma(a, b, c);
    const bool same =
        std::isnan(fused) ? std::isnan(result) : result == fused && std::signbit(result) == std::signbit(fused);
    ASSERT_TRUE(same) << std::hexfloat << a << " * " << b << " + " << c << " gave " << result;
  }
}

TEST(EmulateWideDivision, GivesTheSameQuotientsAndRemainders) {
  for (const DType type : {DType::U64, DType::I64}) {
    for (const Op op : {Op::Div, Op::Rem}) {
      for (const unsigned shift : {0U, 13U, 40U}) {
        Sample sample;
        ir::Builder& out = sample.out;
        const Id dividend = out.with_constant(Op::Shr, sample.load(0, type, sample.unit), shift);
        const Id other = sample.load(0, type, out.with_constant(Op::Add, sample.unit, kUnits + 1));
        const Id shortened = out.binary(Op::Shr, other, out.cast(out.with_constant(Op::Mul, sample.unit, 4), type));
        sample.store(1, sample.unit, out.binary(op, dividend, out.with_constant(Op::Or, shortened, 1)));
        const ir::Kernel emulated = emulate_wide_division(sample.kernel, {});
        EXPECT_EQ(count(emulated, Op::Rem), 0);
        EXPECT_EQ(run(emulated, 0, 0), run(sample.kernel, 0, 0)) << name_of(type) << ' ' << shift;
      }
    }
  }
}

TEST(EmulateFma, RoundsOnce) {
  expect_fused<float>(DType::F32, {.has_f64 = true});
  expect_fused<float>(DType::F32, {.has_f64 = false});
  expect_fused<double>(DType::F64, {});
}

TEST(ShareRareCases, QuotientsOfAnyBitsStayTheSameBehindOneBranch) {
  constexpr std::uint32_t kQuotients = 8;
  for (std::uint32_t shift = 0; shift < 6; ++shift) {
    Sample sample;
    ir::Builder& out = sample.out;
    const auto place = [&](std::uint32_t row) {
      return out.with_constant(Op::Add, sample.unit, std::uint64_t{row} * kUnits);
    };
    // The fewer bits of their exponents vary, the fewer cases are rare. None is NaN, whose bits are free.
    const auto number = [&](std::uint32_t row) {
      const Id bits =
          out.with_constant(Op::And, sample.load(0, DType::U32, place(row)), 0x80FFFFFFU | 0x3F000000U >> shift);
      return out.bitcast(out.with_constant(Op::Xor, bits, 0x3E800001U), DType::F32);
    };
    const Id divisor = number(kQuotients);
    std::vector<Id> values(kQuotients);
    for (std::uint32_t row = 0; row < kQuotients; ++row) values[row] = number(row);
    for (Id& value : values) value = out.unary(Op::Neg, out.binary(Op::Div, value, divisor));
    for (std::uint32_t row = 0; row < kQuotients; ++row) sample.store(1, place(row), values[row]);

    const ir::Kernel shared =
        share_rare_cases(sample.kernel, {.is_native = [](const auto&, const auto&) { return true; }});
    EXPECT_EQ(count(shared, Op::If), 1);
    EXPECT_EQ(run(shared, 0, 0), run(sample.kernel, 0, 0));
  }
}

}  // namespace
}  // namespace cubelet::passes
