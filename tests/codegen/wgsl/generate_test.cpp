// What the generated WGSL must look like to be fast, or right on drivers that a software adapter does not stand for.
#include "codegen/wgsl/generate.hpp"

#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include "codegen/wgsl/prepare.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"

namespace cubelet::wgsl {
namespace {

constexpr Features kEverything{.f16 = true,
                               .subgroups = true,
                               .subgroup_barrier = true,
                               .fused_fma = true,
                               .lane_stores = true,
                               .push_constant_bytes = 128};

// A device that only generates: it has the properties of the check device.
class Generating final : public test::CollectingBackend {
 public:
  Generating() : CollectingBackend(runtime::open_backend("check")->properties()) {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions&) override {
    shader = generate(prepare(traced, properties(), features), features);
    return std::make_unique<runtime::Program>();
  }

  Features features = kEverything;
  Shader shader;
};

class Wgsl : public testing::Test {
 protected:
  template <class Body, class... Arguments>
  void generate_from(Body body, const Arguments&... arguments) {
    device.launch(Kernel{"sample", body}, Grid{.cubes = 2, .units = 64}, arguments...);
  }

  template <class T = float>
  [[nodiscard]] Buffer<T> buffer() const {
    return device.empty<T>(512);
  }

  [[nodiscard]] testing::AssertionResult has(int expected, std::string_view text) const {
    const std::string& source = backend.shader.source;
    int count = 0;
    for (std::size_t at = source.find(text); at != std::string::npos; at = source.find(text, at + 1)) ++count;
    if (count == expected) return testing::AssertionSuccess();
    return testing::AssertionFailure() << count << " of `" << text << "` in\n" << source;
  }

  const Device device = runtime::make_device(std::make_unique<Generating>());
  Generating& backend = dynamic_cast<Generating&>(runtime::backend_of(device));
};

constexpr auto copy_vectors = [](In<Vector<Any>> x, Out<Vector<Any>> y) { y[absolute_pos()] = x[absolute_pos()]; };

TEST_F(Wgsl, AlignedVectorsMoveSixteenBytesAtOnce) {
  generate_from(copy_vectors, Buffer<Any>(buffer()).vectorized(4), Buffer<Any>(buffer()).vectorized(4));
  EXPECT_TRUE(has(1, "read> buffer0: array<vec4<f32>>"));
  EXPECT_TRUE(has(1, "read_write> buffer1: array<vec4<f32>>"));
  EXPECT_TRUE(has(1, "] = vec4<f32>("));

  generate_from(copy_vectors, device.empty(DType::I8, 64).vectorized(16), device.empty(DType::I8, 64).vectorized(16));
  EXPECT_TRUE(has(2, "array<vec4<u32>>"));
}

TEST_F(Wgsl, AStoreToOneLaneIsUsedOnlyWhereItSparesTheOthers) {
  const auto both_ways = [](In<Vector<float>> vectors, Out<float> scalars) {
    scalars[absolute_pos()] = lane_sum(vectors[absolute_pos()]);
  };
  const Buffer<float> x = buffer();
  generate_from(both_ways, x.vectorized(4), x);
  EXPECT_TRUE(has(1, "array<vec4<f32>>"));
  backend.features.lane_stores = false;
  generate_from(both_ways, x.vectorized(4), x);
  EXPECT_TRUE(has(1, "array<f32>"));
}

TEST_F(Wgsl, HalvesAreStoredAsSuchUnlessTheirBitsAreNeeded) {
  generate_from([](Out<Float16> y, F32 x) { y[unit_pos()] = cast<Float16>(x); }, buffer<Float16>(), 1.F);
  EXPECT_TRUE(has(1, "array<f16>"));
  generate_from([](Out<Float16> y) { y[unit_pos()] = bit_cast<Float16>(cast<std::uint16_t>(unit_pos())); },
                buffer<Float16>());
  EXPECT_TRUE(has(1, "array<atomic<u32>>"));
  EXPECT_TRUE(has(0, "f16"));
}

TEST_F(Wgsl, ABarrierCoversStorageOnlyBetweenAccessesToAWrittenBuffer) {
  const auto exchange = [](In<float> x, Out<float> y, bool through_buffer) {
    Shared<float> tile(cube_dim());
    const Out<float>& between = through_buffer ? y : tile;
    between[unit_pos()] = x[absolute_pos()];
    sync_cube();
    y[absolute_pos() + 64] = between[unit_pos() ^ 1];
  };
  generate_from(exchange, buffer(), buffer(), false);
  EXPECT_TRUE(has(0, "storageBarrier"));
  generate_from(exchange, buffer(), buffer(), true);
  EXPECT_TRUE(has(1, "storageBarrier"));
}

TEST_F(Wgsl, CancellingSumsAreHiddenFromTheDriverAndSumsOfProductsAreNot) {
  generate_from([](Out<float> y, F32 a, F32 b) { y[0] = (a + b) - a; }, buffer(), 1.F, 2.F);
  EXPECT_TRUE(has(1, "= rounded_f32("));
  generate_from([](Out<float> y, F32 a, F32 b, F32 c) { y[0] = a * b + b * c + c * a; }, buffer(), 1.F, 2.F, 3.F);
  EXPECT_TRUE(has(0, "rounded_f32"));
}

TEST_F(Wgsl, ConditionsOnFloatsAreHiddenFromTheDriver) {
  constexpr std::string_view kHidden = ") != bool(launch.zero)";
  generate_from([](Out<float> y, F32 a, F32 b) { y[0] = select(a > b, a, b); }, buffer(), 1.F, 2.F);
  EXPECT_TRUE(has(1, kHidden));
  generate_from([](Out<float> y, F32 a, F32 b) { if_(a == b, [&] { y[0] = a; }); }, buffer(), 1.F, 2.F);
  EXPECT_TRUE(has(1, kHidden));
  generate_from([](Out<float> y, F32 a) { y[0] = select(cast<bool>(a), a, 0); }, buffer(), 1.F);
  EXPECT_TRUE(has(1, kHidden));
  generate_from([](Out<float> y, F32 a, U32 i) { y[0] = select(i > 3, a, 0); }, buffer(), 1.F, 2U);
  EXPECT_TRUE(has(0, kHidden));
  const auto fast = [](Out<float> y, F32 a, F32 b) { fast_math([&] { y[0] = select(a > b, a, b); }); };
  generate_from(fast, buffer(), 1.F, 2.F);
  EXPECT_TRUE(has(0, kHidden));
}

TEST_F(Wgsl, ASignedRemainderAvoidsTheOperator) {
  generate_from([](Out<std::int32_t> y) { y[0] = y[1] % 768; }, buffer<std::int32_t>());
  EXPECT_TRUE(has(0, "%"));
}

TEST_F(Wgsl, ShortLoopsAreUnrolledUnlessTheirHintForbidsIt) {
  const auto sum = [](In<float> x, Out<float> y, int hint) {
    F32 total;
    for (const U32& i : range(16U).unroll(hint)) total += x[i];
    y[0] = total;
  };
  generate_from(sum, buffer(), buffer(), 16);
  EXPECT_TRUE(has(16, "buffer0["));
  EXPECT_TRUE(has(0, "for ("));
  generate_from(sum, buffer(), buffer(), 1);
  EXPECT_TRUE(has(1, "buffer0["));
}

TEST_F(Wgsl, ArgumentsThatDoNotFitInPushConstantsAreAUniformBuffer) {
  const auto store = [](Out<double> y, F32 a, F64 b) { y[0] = cast<double>(a) + b; };
  generate_from(store, buffer<double>(), 1.F, 2.);
  EXPECT_TRUE(has(1, "var<push_constant>"));
  EXPECT_EQ(backend.shader.arguments.front().type, DType::F64);
  EXPECT_EQ(backend.shader.argument_bytes % 8, 0);
  backend.features.push_constant_bytes = backend.shader.argument_bytes - 4;
  generate_from(store, buffer<double>(), 1.F, 2.);
  EXPECT_TRUE(has(1, "var<uniform>"));
}

TEST_F(Wgsl, AKernelsNameStaysAName) {
  device.launch(Kernel{"a() {} // \n", [](Out<float> y) { y[0] = 1; }}, Grid::cover(1), buffer());
  EXPECT_TRUE(has(1, "fn cubelet_a_(\n"));
}

}  // namespace
}  // namespace cubelet::wgsl
