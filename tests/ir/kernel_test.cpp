// The verifier, the printer and the hash.
#include "ir/builder.hpp"
#include "ir/print.hpp"
#include "ir/verify.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using ir::Builder;
using ir::Id;
using ir::Op;

constexpr ir::Access kWord{.stride = 4, .alignment = 4};

ir::Kernel build(const std::function<void(Builder&)>& body) {
  ir::Kernel kernel{.name = "test", .units = 64, .memories = {{.element = DType::F32, .alignment = 4}}};
  Builder builder(kernel);
  body(builder);
  return kernel;
}

void store_if_first(Builder& builder, double value) {
  const Id unit = builder.emit(Op::UnitPos, DType::U32);
  const Id first = builder.with_constant(Op::Eq, unit, 0);
  builder.statement(Op::If, {first});
  builder.access(Op::Store, DType::F32, kWord, {unit, first, builder.real(DType::F32, value)});
  builder.statement(Op::EndIf);
}

testing::AssertionResult is_refused(const std::string& problem, const std::function<void(Builder&)>& body) {
  return throws(ErrorKind::Internal, {"'test'", problem}, [&] { ir::verify(build(body)); });
}

TEST(Ir, PrintsAnInstructionToALine) {
  const ir::Kernel kernel = build([](Builder& builder) { store_if_first(builder, 0.1); });
  ir::verify(kernel);
  EXPECT_EQ(ir::print(kernel), R"(kernel units 64 index u32
  @0 = out f32 align 4 binding 0
  %0 = unit_pos.u32
  %1 = constant.u32 0
  %2 = eq.bool %0, %1
  if %2
    %4 = constant.f32 0.1
    store.f32 %0, %2, %4 @0[*4+0] align 4
  end_if
)");
}

TEST(Ir, TheHashFollowsTheCodeAndNotItsNameOrLines) {
  const ir::Kernel kernel = build([](Builder& builder) { store_if_first(builder, 0.0); });
  ir::Kernel moved = kernel;
  moved.name = "another";
  moved.body[0].where = Location::here();
  EXPECT_EQ(ir::hash(moved), ir::hash(kernel));
  EXPECT_NE(ir::hash(build([](Builder& builder) { store_if_first(builder, -0.0); })), ir::hash(kernel));
}

TEST(Ir, MarkersFindTheirPartners) {
  const ir::Kernel kernel = build([](Builder& builder) {
    const Id yes = builder.boolean(true);
    builder.statement(Op::Loop);
    builder.statement(Op::If, {yes});
    builder.statement(Op::BreakIf, {yes});
    builder.statement(Op::Else);
    builder.statement(Op::EndIf);
    builder.statement(Op::EndLoop);
  });
  EXPECT_EQ(ir::partners(kernel), (std::vector<Id>{ir::kNoId, 6, 4, 1, 5, 2, 1}));
}

TEST(Verifier, RefusesWrongTypes) {
  EXPECT_TRUE(is_refused("another type",
                         [](Builder& b) { b.binary(Op::Add, b.constant(DType::U32, 1), b.constant(DType::I32, 1)); }));
  EXPECT_TRUE(
      is_refused("does not work on this type", [](Builder& b) { b.unary(Op::Sqrt, b.constant(DType::U32, 1)); }));
  EXPECT_TRUE(is_refused("sizes differ", [](Builder& b) { b.bitcast(b.constant(DType::U32, 1), DType::F64); }));
  EXPECT_TRUE(is_refused("not bool", [](Builder& b) { b.statement(Op::ReturnIf, {b.constant(DType::U32, 1)}); }));
}

TEST(Verifier, RefusesAValueOutsideItsBranch) {
  EXPECT_TRUE(is_refused("not visible", [](Builder& b) {
    b.statement(Op::If, {b.boolean(true)});
    const Id inner = b.constant(DType::U32, 1);
    b.statement(Op::Else);
    b.unary(Op::Not, inner);
    b.statement(Op::EndIf);
  }));
}

TEST(Verifier, RefusesWrongNesting) {
  EXPECT_TRUE(is_refused("never closed", [](Builder& b) { b.statement(Op::Loop); }));
  EXPECT_TRUE(is_refused("closes nothing", [](Builder& b) { b.statement(Op::EndIf); }));
  EXPECT_TRUE(is_refused("outside any loop", [](Builder& b) { b.statement(Op::BreakIf, {b.boolean(true)}); }));
}

TEST(Verifier, RefusesWrongUseOfMemoryAndVariables) {
  EXPECT_TRUE(is_refused("read-only", [](Builder& b) {
    b.kernel().memories[0].writable = false;
    store_if_first(b, 1);
  }));
  EXPECT_TRUE(is_refused("variables", [](Builder& b) { b.unary(Op::Not, b.variable(b.boolean(true))); }));
}

}  // namespace
}  // namespace cubelet::test
