// A target with nothing but the core gets every operation, with no wider types than the operation's own.
#include <gtest/gtest.h>

#include <algorithm>

#include "ir/builder.hpp"
#include "ir/types.hpp"
#include "passes/pipeline.hpp"

namespace cubelet::test {
namespace {

using detail::Op;

/// The instructions that are left of a kernel which loads operands of type `from`, and stores one operation on them.
std::vector<ir::Instruction> lowered(Op op, DType from, DType to, ir::Precision precision) {
  ir::Kernel kernel{.name = "one", .memories = {{.alignment = 8}}};
  ir::Builder builder(kernel);
  builder.set_precision(precision);
  const ir::Access access{.stride = 8, .alignment = 8};
  const ir::Id always = builder.boolean(true);
  std::vector<ir::Id> operands;
  for (int place = 0; place < ir::info(op).operands; ++place) {
    const DType stored = from == DType::Bool ? DType::U8 : from;
    operands.push_back(
        builder.cast(builder.access(Op::Load, stored, access, {builder.constant(DType::U32, place), always}), from));
  }
  const ir::Id result = builder.cast(builder.emit(op, to, operands), to == DType::Bool ? DType::U8 : to);
  builder.access(Op::Store, builder.type_of(result), access, {builder.constant(DType::U32, 0), always, result});
  const passes::Target bare{{}, [](const ir::Kernel&, const ir::Instruction&) { return false; }};
  return passes::prepare(kernel, bare).body;
}

std::vector<DType> scalar_types() {
  std::vector<DType> types;
  for (int type = static_cast<int>(DType::Bool); type <= static_cast<int>(DType::F64); ++type) {
    types.push_back(static_cast<DType>(type));
  }
  return types;
}

std::vector<Op> operations() {
  std::vector<Op> ops;
  for (int number = static_cast<int>(Op::Add); number <= static_cast<int>(Op::Remainder); ++number) {
    const auto op = static_cast<Op>(number);
    if (op < Op::Select || op >= Op::Fma) ops.push_back(op);
  }
  return ops;
}

void expect_lowered(Op op, DType from, DType to, ir::Precision precision) {
  const std::vector<ir::Instruction> body = lowered(op, from, to, precision);
  const bool wide = std::any_of(body.begin(), body.end(), [](const auto& line) { return size_of(line.type) == 8; });
  EXPECT_EQ(wide, size_of(from) == 8 || size_of(to) == 8) << ir::info(op).name << " of " << name_of(from);
}

TEST(Lowering, EndsForEveryOperation) {
  for (const Op op : operations()) {
    for (const DType type : scalar_types()) {
      if (!ir::accepts(op, type)) continue;
      const DType result = ir::family_of(op) == ir::Family::Comparison ? DType::Bool : type;
      expect_lowered(op, type, result, ir::Precision::Normal);
      if (is_float(type)) expect_lowered(op, type, result, ir::Precision::Fast);
    }
  }
}

TEST(Lowering, EndsForEveryCast) {
  for (const DType from : scalar_types()) {
    for (const DType to : scalar_types()) {
      if (from != to) expect_lowered(Op::Cast, from, to, ir::Precision::Normal);
    }
  }
}

TEST(Lowering, FastMathTakesFewerInstructions) {
  for (const Op op : {Op::Div, Op::Sqrt, Op::Rsqrt, Op::Hypot, Op::Min, Op::Exp, Op::Exp2, Op::Exp10, Op::Pow, Op::Log,
                      Op::Log2, Op::Log10, Op::Sin, Op::Cos, Op::Tan, Op::Tanh, Op::Erf}) {
    for (const DType type : {DType::F32, DType::F64}) {
      EXPECT_LT(lowered(op, type, type, ir::Precision::Fast).size(),
                lowered(op, type, type, ir::Precision::Normal).size())
          << ir::info(op).name << " on " << name_of(type);
    }
  }
}

}  // namespace
}  // namespace cubelet::test
