// The pipeline as a back end sees it, and on kernels of great length.
#include <algorithm>

#include "passes/machine.hpp"
#include "passes/sketch.hpp"

namespace cubelet::passes {
namespace {

Target with_lowering(std::function<Kernel(const Kernel&)> run) {
  Target target = bare_target();
  target.lowerings.push_back({"the target's own", std::move(run)});
  return target;
}

TEST(Pipeline, ATargetsLoweringComesBetweenTheCommonOnesAndTheLastSimplification) {
  Sketch k;
  k.output(k.binary(Op::Xor, k.unary(Op::PlaneSum, k.unit()), k.u32(5)));
  const Target target = with_lowering([](const Kernel& kernel) {
    EXPECT_EQ(count(kernel, Op::PlaneSum), 0);
    EXPECT_GT(count(kernel, Op::AssumeUniform), 0);
    return rewrite(kernel, [](ir::Builder& out, Instruction one) {
      if (one.op != Op::Store) return out.append(std::move(one));
      one.operands[2] =
          out.binary(Op::Shl, out.with_constant(Op::Add, out.constant(DType::U32, 1), 2), one.operands[0]);
      return out.append(std::move(one));
    });
  });
  EXPECT_EQ(stored(k.prepared(target)), "shl(3, and(unit_pos, 31))");
}

TEST(Pipeline, ADivisionIsMadeSafeOnlyOnce) {
  for (const DType type : {DType::I32, DType::U32}) {
    Sketch k;
    k.output(k.binary(Op::Div, k.parameter(2, type), k.parameter(3, type)));
    EXPECT_EQ(stored(k.prepared(with_lowering([](const Kernel& kernel) { return kernel; }))), stored(k.prepared()));
  }
}

TEST(Pipeline, VerificationNamesThePassAtFault) {
  Sketch k;
  k.output(k.unit());
  const Target target = with_lowering([](Kernel kernel) {
    kernel.body.push_back({.op = Op::EndIf});
    return kernel;
  });
  EXPECT_TRUE(test::throws(ErrorKind::Internal, {"malformed", "after the pass the target's own"},
                           [&] { static_cast<void>(k.prepared(target)); }));
}

TEST(Pipeline, WithoutOptimisationNothingIsFolded) {
  Sketch k;
  k.output(k.with_constant(Op::Add, k.u32(1), 2));
  EXPECT_EQ(stored(k.prepared(full_target(), false)), "add(1, 2)");
}

// A pass that recursed along the chain would overflow the stack here, and one that was quadratic would take minutes.
TEST(Pipeline, AChainOfAHundredThousandOperations) {
  Sketch k(1);
  const Id addend = k.parameter(2);
  Id x = k.parameter(3);
  std::uint32_t expected = 1;
  for (int step = 0; step < 50'000; ++step) {
    x = k.binary(Op::Add, k.binary(Op::Mul, x, addend), addend);
    expected = expected * 3 + 3;
  }
  k.output(x);
  EXPECT_EQ(execute(prepare(k.kernel(), full_target()), {.output = {0}, .parameters = {3, 1}})[0], expected);
}

TEST(Pipeline, ThousandsOfBranchesVariablesAndSharedArrays) {
  constexpr std::uint32_t kSteps = 2000;
  Sketch k(1);
  Id x = k.parameter(2);
  for (std::uint32_t step = 0; step < kSteps; ++step) {
    const Id variable = k.variable(x);
    k.branch(k.less(k.parameter(3), step + 1), [&] { k.set(variable, k.with_constant(Op::Add, x, 1)); });
    const std::uint32_t array = k.declare(ir::Space::Shared, 16);
    k.store(array, k.unit(), k.get(variable));
    x = k.load(array, k.unit());
    k.statement(Op::SyncCube);
  }
  k.output(x);
  validate(k.kernel(), full_target().properties);
  const Kernel kernel = prepare(k.kernel(), full_target());
  EXPECT_EQ(kernel.shared_bytes, 64U);
  EXPECT_EQ(execute(kernel, {.output = {0}, .parameters = {7, 500}})[0], 7 + kSteps - 500);
}

}  // namespace
}  // namespace cubelet::passes
