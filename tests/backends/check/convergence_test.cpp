// Barriers and plane operations that some units miss. The language refuses such kernels before any device sees them,
// so these are written in the IR: they show that the interpreter would catch a hole in that analysis.
#include "backends/check/backend.hpp"
#include "ir/builder.hpp"
#include "ir/verify.hpp"
#include "support/errors.hpp"

namespace cubelet::check {
namespace {

using ir::Op;

/// Runs a cube of 64 units, of which those below `takers` reach `op` on line 2, after a branch on line 1.
void run_branch_to(Op op, std::uint64_t takers) {
  ir::Kernel kernel{.name = "parted", .units = 64};
  ir::Builder build(kernel);
  build.set_location({"parted.cpp", 1});
  const ir::Id unit = build.emit(Op::UnitPos, DType::U32);
  build.statement(Op::If, {build.with_constant(Op::Lt, unit, takers)});
  build.set_location({"parted.cpp", 2});
  if (op == Op::PlaneSum) {
    build.unary(Op::AssumeUniform, build.unary(op, unit));
    kernel.body.back().immediate = static_cast<std::uint64_t>(Uniformity::Plane);
  } else {
    build.statement(op);
  }
  build.statement(Op::EndIf);
  ir::verify(kernel);

  const std::unique_ptr<runtime::Backend> backend = open({});
  backend->queue().launch(*backend->compile(kernel, {}), {.cubes = {1, 1, 1}});
  backend->queue().sync();
}

void expect_missed(Op op, std::uint64_t takers, const std::string& name) {
  const std::string missing = "unit " + std::to_string(takers) + " of cube 0 goes another way at parted.cpp:1";
  EXPECT_TRUE(test::throws(ErrorKind::KernelFault, {"parted.cpp:2: ", name + "() that some units miss", missing},
                           [&] { run_branch_to(op, takers); }));
}

TEST(CheckConvergence, BarrierThatPartOfAPlaneMisses) {
  expect_missed(Op::SyncCube, 5, "sync_cube");
  expect_missed(Op::SyncPlane, 40, "sync_plane");
  EXPECT_NO_THROW(run_branch_to(Op::SyncPlane, 32));
}

TEST(CheckConvergence, BarrierThatAWholePlaneMisses) {
  expect_missed(Op::SyncCube, 32, "sync_cube");
  expect_missed(Op::SyncStorage, 32, "sync_storage");
  EXPECT_NO_THROW(run_branch_to(Op::SyncCube, 64));
}

TEST(CheckConvergence, PlaneOperationThatSomeUnitsMiss) {
  expect_missed(Op::PlaneSum, 31, "plane_sum");
  EXPECT_NO_THROW(run_branch_to(Op::PlaneSum, 32));
}

}  // namespace
}  // namespace cubelet::check
