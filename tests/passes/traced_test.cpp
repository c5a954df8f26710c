// The passes on kernels in the language, since some of what they do rests on the shapes that the tracer records.
#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/lang/language.hpp>

#include "lang/trace.hpp"
#include "passes/sketch.hpp"

namespace cubelet::passes {
namespace {

using Body = std::function<void(In<float> x, Out<float> y)>;

Kernel traced(const Body& body, bool wide_index = false) {
  lang::Signature signature{.properties = full_target().properties, .units = {32, 8, 1}, .wide_index = wide_index};
  for (const std::uint32_t number : {0, 1}) {
    signature.buffers.push_back({.dtype = DType::F32,
                                 .scalar_bytes = 4,
                                 .alignment = 4,
                                 .writable = number == 1,
                                 .same_as = number,
                                 .length = detail::kReservedScalars + number});
  }
  const auto run = [&] {
    using detail::Internals;
    body(Internals::make<In<float>>(detail::buffer_parameter(0, detail::kFormOf<float>)),
         Internals::make<Out<float>>(detail::buffer_parameter(1, detail::kFormOf<float>)));
  };
  return lang::trace(signature, run).kernel;
}

// With a narrow index and with a wide one.
std::array<int, 2> guards_left(const Body& body) {
  return {guards(prepare(traced(body), full_target())), guards(prepare(traced(body, true), full_target()))};
}

constexpr std::array kNone{0, 0};
constexpr std::array kOne{1, 1};

TEST(Traced, AnEarlyReturnLeavesNoChecks) {
  EXPECT_EQ(guards_left([](In<float> x, Out<float> y) {
              const Index i = absolute_pos();
              return_if((i >= x.size()) | (i >= y.size()));
              y[i] = x[i];
            }),
            kNone);
}

TEST(Traced, ATileLeavesOnlyTheBuffersCheck) {
  EXPECT_EQ(guards_left([](In<float>, Out<float> y) {
              Shared<float> tile(8 * 33);
              tile[unit_pos_y() * 33 + unit_pos_x()] = 1;
              for (const U32 i : range(unit_pos(), 8 * 33, 100)) tile[i] = 2;
              sync_cube();
              y[absolute_pos()] = tile[unit_pos_x() * 8 + unit_pos_y()];
            }),
            kOne);
}

TEST(Traced, ARangeStaysBelowItsEnd) {
  EXPECT_EQ(guards_left([](In<float>, Out<float> y) {
              for (const Index i : range(y.size())) y[i] = 1;
              for (const Index i : range(absolute_pos(), y.size())) y[i] = 2;
              for (const Index i : range(0, y.size(), 3)) y[i] = 3;
              for (const Index i : range(absolute_pos(), y.size(), 256)) y[i] = 4;
              for (const Index i : range(absolute_pos(), y.size(), cube_count() * cube_dim())) y[i] = 5;
              for (const Index i : range(absolute_pos(), y.size(), unit_pos())) y[i] = 6;
            }),
            kNone);
}

TEST(Traced, ARangeProvesNothingOfOtherIndices) {
  EXPECT_EQ(guards_left([](In<float> x, Out<float> y) {
              for (const Index i : range(absolute_pos(), x.size(), 256)) y[i] = 1;
              for (const Index i : range(absolute_pos(), y.size(), 256)) y[i + 1] = 2;
              for (const Index i : range(y.size(), absolute_pos(), -2)) y[i] = 3;
            }),
            (std::array{3, 3}));
}

TEST(Traced, ABarrierAfterAnEarlyReturnNamesBothLines) {
  const Kernel kernel = traced([](In<float> x, Out<float>) {
    return_if(absolute_pos() >= x.size());
    sync_cube();
  });
  const std::string return_line = "return_if() on line " + std::to_string(Location::here().line - 3);
  const std::string barrier_line = test::line(-3);
  EXPECT_TRUE(test::throws(ErrorKind::InvalidKernel, {barrier_line, return_line, "depends on absolute_pos()"},
                           [&] { validate(kernel, full_target().properties); }));
}

}  // namespace
}  // namespace cubelet::passes
