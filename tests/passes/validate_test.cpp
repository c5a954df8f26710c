// Which kernels are refused, and in what words.
#include "passes/sketch.hpp"

namespace cubelet::passes {
namespace {

class Validate : public testing::Test {
 protected:
  void check() const { validate(k.kernel(), properties); }
  [[nodiscard]] testing::AssertionResult refused(std::initializer_list<std::string> parts,
                                                 ErrorKind kind = ErrorKind::InvalidKernel) const {
    return test::throws(kind, parts, [&] { check(); });
  }
  void sync() { k.on_line(41).statement(Op::SyncCube); }
  void sum() { k.on_line(41).unary(Op::PlaneSum, k.unit()); }
  Id varying() { return k.less(k.unit(), 5); }
  Id per_plane() { return k.less(k.emit(Op::PlanePos, DType::U32), 1); }
  Id per_cube() { return k.less(k.cube(), 5); }

  Sketch k{256};
  DeviceProperties properties = full_target().properties;
};

TEST_F(Validate, ABarrierAfterAnEarlyReturn) {
  const Id i = k.absolute_pos();
  k.on_line(37).exit(Op::ReturnIf, k.binary(Op::Le, k.length(Sketch::kIn), i));
  sync();
  EXPECT_TRUE(
      refused({"sketch.cpp:41: sync_cube() is not reached by every unit: it follows return_if() on line 37, "
               "whose condition depends on absolute_pos(). Guard the loads and stores with if_() instead."}));
}

TEST_F(Validate, ABarrierInABranchOfSomeUnits) {
  k.on_line(40).branch(varying(), [] {}, [&] { sync(); });
  EXPECT_TRUE(refused({"sketch.cpp:41", "inside the branch on line 40, whose condition depends on unit_pos()"}));
}

TEST_F(Validate, ABarrierInALoopOfVaryingLength) {
  k.on_line(40).repeat(k.unit(), [&](Id) { sync(); });
  EXPECT_TRUE(refused({"inside the loop on line 40, whose count depends on unit_pos()"}));
}

TEST_F(Validate, ABreakReachesBackToTheNextTurn) {
  k.loop([&] {
    sync();
    k.on_line(42).branch(varying(), [&] { k.on_line(43).exit(Op::BreakIf, k.boolean(true)); });
  });
  EXPECT_TRUE(refused({"ends at the test on line 43, which is inside the branch on line 42, whose condition"}));
}

TEST_F(Validate, AReturnReachesBackToTheNextTurn) {
  k.repeat(k.u32(2), [&](Id) {
    sync();
    k.set_location({"helper.hpp", 7});
    k.exit(Op::ReturnIf, varying());
  });
  EXPECT_TRUE(refused({"in a loop with return_if() on helper.hpp:7"}));
}

TEST_F(Validate, AContinueAffectsOnlyTheRestOfItsTurn) {
  k.repeat(k.u32(2), [&](Id) {
    sync();
    k.exit(Op::ContinueIf, varying());
  });
  sync();
  EXPECT_NO_THROW(check());
  k.repeat(k.u32(2), [&](Id) {
    k.on_line(40).exit(Op::ContinueIf, varying());
    sync();
  });
  EXPECT_TRUE(refused({"follows continue_if() on line 40"}));
}

TEST_F(Validate, UnitsMeetAgainAfterAConstruct) {
  k.branch(varying(), [] {});
  k.loop([&] { k.exit(Op::BreakIf, varying()); });
  k.exit(Op::ReturnIf, per_cube());
  k.branch(per_cube(), [&] { k.exit(Op::ReturnIf, varying()); }, [&] { sync(); });
  EXPECT_NO_THROW(check());
  sync();
  EXPECT_TRUE(refused({"follows return_if()"}));
}

TEST_F(Validate, AVariableVariesFromWhereSomeUnitsSetIt) {
  const Id turns = k.variable(k.u32(0));
  k.repeat(k.cube(), [&](Id turn) { k.set(turns, turn); });
  k.repeat(k.get(turns), [&](Id) { sync(); });
  k.branch(varying(), [&] { k.set(turns, k.u32(3)); });
  EXPECT_NO_THROW(check());
  k.repeat(k.get(turns), [&](Id) { sync(); });
  EXPECT_TRUE(refused({"whose count depends on unit_pos()"}));
}

TEST_F(Validate, OnlyAnInputGivesAUniformLoad) {
  k.repeat(k.load(Sketch::kIn, k.cube()), [&](Id) { sync(); });
  EXPECT_NO_THROW(check());
  const Id turns = k.on_line(39).load(Sketch::kOut, k.cube());
  k.repeat(k.emit(Op::AssumeUniform, DType::U32, {turns}, static_cast<int>(Uniformity::Cube)), [&](Id) { sync(); });
  EXPECT_NO_THROW(check());
  EXPECT_EQ(count(k.prepared(), Op::AssumeUniform), 0);
  k.repeat(turns, [&](Id) { sync(); });
  EXPECT_TRUE(refused({"depends on a read of an Out on line 39"}));
}

TEST_F(Validate, PlaneUniformControlSuitsPlaneOperationsOnly) {
  k.branch(per_plane(), [&] { sum(); });
  const Id any = k.on_line(39).unary(Op::PlaneAny, varying());
  k.branch(any, [&] { k.statement(Op::SyncPlane); });
  EXPECT_NO_THROW(check());
  k.branch(any, [&] { k.statement(Op::SyncStorage); });
  EXPECT_TRUE(refused({"sync_storage() is not reached", "depends on plane_any() on line 39"}));
}

TEST_F(Validate, APlaneOperationUnderVaryingControl) {
  k.on_line(40).branch(varying(), [&] { sum(); });
  EXPECT_TRUE(refused({"sketch.cpp:41: plane_sum() is not reached by every unit of a plane", "line 40"}));
}

TEST_F(Validate, ABroadcastNeedsOneSource) {
  k.binary(Op::PlaneBroadcast, k.unit(), k.emit(Op::PlanePos, DType::U32));
  EXPECT_NO_THROW(check());
  k.on_line(8).binary(Op::PlaneBroadcast, k.unit(), k.emit(Op::UnitPosInPlane, DType::U32));
  EXPECT_TRUE(refused({"sketch.cpp:8: plane_broadcast()", "unit_pos_in_plane()", "plane_shuffle()"}));
}

TEST_F(Validate, AMissingTypeMattersOnlyInLiveCode) {
  properties.has_f64 = false;
  const Id wide = k.on_line(5).cast(k.unit(), DType::F64);
  EXPECT_NO_THROW(check());
  EXPECT_EQ(count(k.prepared(full_target(), false), Op::Cast), 0);
  k.on_line(6).output(wide);
  EXPECT_TRUE(refused({"sketch.cpp:5", "uses f64", "the test device", "has_f64"}, ErrorKind::Unsupported));
}

TEST_F(Validate, WideIntegersAndAtomics) {
  k.checked(Op::AtomicLoad, DType::U64, Sketch::kOut, k.unit());
  EXPECT_NO_THROW(check());
  properties.has_atomics64 = false;
  EXPECT_TRUE(refused({"64-bit atomics"}, ErrorKind::Unsupported));
  properties.has_int64 = false;
  EXPECT_TRUE(refused({"64-bit integers"}, ErrorKind::Unsupported));
}

TEST_F(Validate, TooMuchLocalMemory) {
  k.on_line(3).declare(ir::Space::Local, 256);
  EXPECT_NO_THROW(check());
  k.on_line(4).declare(ir::Space::Local, 1);
  EXPECT_TRUE(refused({"sketch.cpp:3", "1028 bytes of local memory", "has 1024"}, ErrorKind::LimitExceeded));
}

TEST_F(Validate, SizesThatWouldWrapAreRefused) {
  for (int array = 0; array < 4; ++array) k.load(k.declare(ir::Space::Shared, 1ULL << 60U), k.unit());
  EXPECT_TRUE(refused({"shared memory"}, ErrorKind::LimitExceeded));
}

}  // namespace
}  // namespace cubelet::passes
