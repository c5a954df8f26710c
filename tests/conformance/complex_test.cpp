// Complex numbers, in buffers and in arithmetic.
#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

using Number = Value<Any>;
using Complex = OnType;

TEST_P(Complex, Arithmetic) {
  const Real huge = highest(dtype) / 1024;
  probe_forms([&](Probe& p) {
    const auto z = [&](Real x, Real y) { return make_complex(p.operand(dtype, x), p.operand(dtype, y)); };
    const auto expect = [&](const Number& actual, Real x, Real y, Real tolerance = 0,
                            Location where = Location::here()) {
      p.expect(real(actual), x, {"real part", tolerance}, where);
      p.expect(imag(actual), y, {"imaginary part", tolerance}, where);
    };
    const Number a = z(3, 4), b = z(1, -2);
    expect(a + b, 4, 2);
    expect(a - b, 2, 6);
    expect(a * b, 11, -2);
    expect(-a, -3, -4);
    expect(conj(a), 3, -4);
    expect(a * 2 + std::complex<float>(0, 1), 6, 9);
    expect(a / b, -1, 2, 4);
    expect(z(huge, 0) / z(huge, huge), 0.5, -0.5, 4);
    expect(select(a == b, a, b), 1, -2);
    expect(cast(p.operand<int>(-7), a.dtype()), -7, 0);
    expect(cast(a, DType::C64), 3, 4);
    p.expect(norm(a), 25);
    p.expect(a != conj(a), true);
    p.expect(a == z(3, 4), true);
  });
}

TEST_P(Complex, MagnitudeAndAngle) {
  const Real scale = std::ldexp(Real{1}, std::ilogb(highest(dtype)) - 4);
  probe(kOneUnit, [&](Probe& p) {
    p.expect(abs(make_complex(p.load(dtype, 3 * scale), p.load(dtype, -4 * scale))), 5 * scale, {.tolerance = 4});
    p.expect(arg(make_complex(p.load(dtype, -1), p.load(dtype, 1))), std::atan2(1.0L, -1.0L), {.tolerance = 4});
  });
}

CUBELET_TEST_TYPES(Complex, {DType::F32, DType::F64});

template <class T>
void expect_host_layout() {
  using Z = std::complex<T>;
  const Kernel kernel{"rotate",
                      [](In<Vector<Z>> x, Out<Vector<Z>> y, Value<Z> turn) { y[unit_pos()] = x[unit_pos()] * turn; }};
  const auto x = device().upload(std::vector<Z>{{9, 9}, {1, 2}, {3, 4}, {5, 6}});
  const auto y = device().zeros<Z>(4);
  device().launch(kernel, {.cubes = 1, .units = 3}, x.slice(1, 3).vectorized(2), y.slice(0, 3).vectorized(2), Z(0, 1));
  EXPECT_EQ(y.download(), (std::vector<Z>{{-2, 1}, {-4, 3}, {-6, 5}, {0, 0}}));
}

TEST(ComplexBuffers, OfF32AreLaidOutAsTheHosts) { expect_host_layout<float>(); }

TEST(ComplexBuffers, OfF64AreLaidOutAsTheHosts) {
  if (!has(DType::C128)) GTEST_SKIP() << "the device has no f64";
  expect_host_layout<double>();
}

TEST(ComplexValues, PassThroughLoopsMemoryAndPlanes) {
  probe({.cubes = 1, .units = 4}, [](Probe& p) {
    C64 power = 1;
    for ([[maybe_unused]] const U32 turn : range(unit_pos())) power *= std::complex<float>(1, 1);
    const Shared<std::complex<float>> all(4);
    all[unit_pos()] = power;
    sync_cube();
    const C64 mirrored = all[3 - unit_pos()];
    p.expect(real(mirrored), [](int unit) { return std::array{-2, 0, 1, 1}[unit]; });
    p.expect(imag(mirrored), [](int unit) { return std::array{2, 2, 1, 0}[unit]; });
    if (target().min_plane_dim < 4) return;
    p.expect(imag(plane_sum(power)), 5);
    p.expect(real(plane_broadcast(power, 3)), -2);
  });
}

}  // namespace
}  // namespace cubelet::test
