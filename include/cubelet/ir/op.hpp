// The operations of the IR, and the three public choices that some of them carry. The language's templates name the
// operations, so their list is here, in `detail`. src/ir/ops.cpp has the table of their properties, in this order.
#pragma once

#include <cstdint>

namespace cubelet {

/// Across which units a value, or the path through a kernel, is the same. Each level includes the ones after it.
enum class Uniformity : std::uint8_t { Grid, Cube, Plane, Varying };

/// How an atomic operation orders the accesses around it, as in `std::memory_order`.
enum class MemoryOrder : std::uint8_t { Relaxed, Acquire, Release, AcquireRelease };

/// Among which units an atomic operation is atomic and ordered.
enum class MemoryScope : std::uint8_t { Cube, Device };

namespace detail {

// Operands are listed in brackets. Unless a comment says otherwise, they and the result have one type.
enum class Op : std::uint8_t {
  // Sources.
  Constant,        // The bits are `immediate`, zero-extended.
  Parameter,       // The launch's scalar number `immediate`: 32 or 64 bits wide.
  UnitPos,         // u32, flat.
  CubePos,         // Of the index type, along axis `immediate`, counted from the start of the dispatch.
  PlaneDim,        // u32: the width of a full plane.
  PlanePos,        // u32: unit_pos / plane_dim.
  UnitPosInPlane,  // u32: unit_pos % plane_dim.

  // Mutable variables.
  Variable,  // [initial]. Initialised each time it is reached, and named only by Get and Set.
  Get,       // [variable]
  Set,       // [variable, value]

  // Integers and floats.
  Add,
  Sub,
  Mul,
  Div,
  Rem,  // On floats, fmod.
  Neg,
  Abs,
  Min,  // On floats, NaN if either is, and -0 is less than +0.
  Max,

  // Integers, and for the first four bool.
  And,
  Or,
  Xor,
  Not,
  Shl,
  Shr,
  MulHi,
  AddSat,
  SubSat,
  Popcount,
  LeadingZeros,  // The width, for 0.
  TrailingZeros,
  ReverseBits,

  // Comparisons give bool. Only Ne holds for a NaN.
  Eq,
  Ne,
  Lt,
  Le,

  Select,         // [bool, if true, if false]
  Cast,           // [value] of another type, rounded once. To bool it is `value != 0`.
  Bitcast,        // [value] of another type with the same size, neither of them bool.
  AssumeUniform,  // [value], which the kernel promises to be uniform at the level `immediate`.

  // Floats, with the meaning that <cmath> gives them.
  Fma,
  FMin,  // Skips NaN. Either zero may come of -0 and +0.
  FMax,
  Copysign,
  Floor,
  Ceil,
  Trunc,
  Round,  // Ties to even.
  Sqrt,
  Rsqrt,
  Cbrt,
  Exp,
  Exp2,
  Exp10,
  Expm1,
  Log,
  Log2,
  Log10,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Atan2,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Pow,
  Hypot,
  Erf,
  Erfc,
  Tgamma,
  Lgamma,
  Remainder,

  // Memory, described by `access`, and never of bool. Where the guard is false, nothing is touched and the result is 0.
  Declare,  // A Shared or Local memory begins its life. A Local's contents are undefined from here until written.
  Load,     // [index, guard]. With several lanes, only Lane may name it.
  Lane,     // [load]: its lane number `immediate`.
  Store,    // [index, guard, one value for each lane]

  // Atomics on 32 and 64 bits: [index, guard, value] unless listed. All but the store give the old value.
  AtomicLoad,  // [index, guard]
  AtomicStore,
  AtomicExchange,
  AtomicCompareExchange,  // [index, guard, expected, desired], on integers. It never fails spuriously.
  AtomicAdd,
  AtomicMin,  // On floats, as Min.
  AtomicMax,
  AtomicAnd,
  AtomicOr,
  AtomicXor,

  // Planes. Every unit that the plane has takes part; a cube's last plane may lack some.
  PlaneSum,  // In any order, and with the same bits in every unit.
  PlaneProduct,
  PlaneMin,
  PlaneMax,
  PlaneInclusiveSum,
  PlaneExclusiveSum,
  PlaneInclusiveProduct,
  PlaneExclusiveProduct,
  PlaneAll,
  PlaneAny,
  PlaneBallot,      // [bool], giving the u32 of units 32 * immediate and up. Absent units are 0.
  PlaneBroadcast,   // [value, u32 unit]: PlaneShuffle with a plane-uniform unit, and so a plane-uniform result.
  PlaneShuffle,     // [value, u32 unit modulo plane_dim]. An absent unit gives any number.
  PlaneShuffleXor,  // [value, u32 mask modulo plane_dim]

  // Barriers.
  SyncPlane,    // Orders Shared and buffer accesses within the plane.
  SyncCube,     // Orders Shared and buffer accesses within the cube.
  SyncStorage,  // As SyncCube, and also an acquire and release fence of the device's scope.

  // What only some devices have, and the tracer records only for those. ir/hardware.hpp has the tables that an
  // `immediate` numbers. Operands in capitals are Addresses, and one in a Local is the first of a run of registers.
  Address,       // [index]: the place that `access` gives it. Nothing checks it, and only what follows names it.
  Prefetch,      // [SOURCE], which may be out of bounds.
  CopyAsync,     // [TARGET, SOURCE, bool, u32 read]. If bool holds, copies `read` bytes and zeros up to `immediate`.
  CommitCopies,  // Makes a batch of the unit's copies so far.
  WaitCopies,    // Waits until only the unit's last `immediate` batches are left.
  InlinePtx,     // [numbers...], with the text `immediate`. It may have a result.

  // The matrix units of a plane.
  PackFloats,        // [f32 low, f32 high] as two floats of the type `immediate` in a u32.
  LoadMatrices,      // [REGISTERS, LINE]: `ldmatrix`, of the MatrixMove `immediate`.
  StoreMatrices,     // [REGISTERS, LINE]: `stmatrix`, likewise.
  MultiplyMatrices,  // [C, A, B]: C += A * B, for the product `immediate`.
  // The same for a Local that holds cooperative matrices, whose layout is the driver's secret.
  LoadFragment,     // [FRAGMENT, FIRST, u32 stride]. `immediate` is 1 for column-major.
  StoreFragment,    // Likewise.
  ConvertFragment,  // [TARGET, SOURCE]
  FragmentLength,   // [FRAGMENT]: the u32 number of its elements that each unit has.

  // Hopper. A group is four planes, from a multiple of four on.
  GroupFence,     // `wgmma.fence`
  GroupMultiply,  // [C, A, B, bool accumulate]: `wgmma.mma_async`, for the product `immediate`.
  GroupCommit,
  GroupWait,     // Waits until only the last `immediate` batches are left.
  SetRegisters,  // Each unit of the group has `immediate` registers from here on.
  InitBarriers,  // [FIRST, constant u32 count] `mbarrier`s, whose phases take `immediate` arrivals.
  Arrive,        // [BARRIER]. The phase now also waits for `immediate` more bytes of BulkLoads.
  ArriveInCube,  // [BARRIER, u32 rank], at that of a cube of the cluster.
  WaitForPhase,  // [BARRIER, u32 parity]: waits while its present phase has this parity.
  BulkLoad,      // [TARGET, BARRIER, constant u32 ranks, i32 coordinates...] through the tensor map `immediate`. Unless
                 // ranks is 0, it goes to the target and barrier of each cube whose bit is set.
  BulkStore,     // [SOURCE, i32 coordinates...] through the tensor map `immediate`.
  CommitStores,  // Makes a batch of the unit's BulkStores so far.
  WaitStores,    // Waits until all but the unit's last `immediate` batches have read their sources.
  FenceShared,   // `fence.proxy.async`: lets BulkStore and GroupMultiply see the unit's stores to Shared so far.
  SyncNamed,     // [u32 number]: a barrier of `immediate` units.
  ArriveAtNamed,  // Likewise, with no wait.
  SyncCluster,    // SyncCube for all the cubes of a cluster.

  // Structured control flow. A value is visible until the end of the branch or loop that defines it.
  If,  // [bool]
  Else,
  EndIf,
  For,  // [count], u32 or u64. Its value runs from 0 to count - 1. `immediate` hints how many turns to unroll, or is 0.
  Loop,  // Repeats until a BreakIf or ReturnIf.
  EndLoop,
  BreakIf,     // [bool]
  ContinueIf,  // [bool]
  ReturnIf,    // [bool]
};

}  // namespace detail
}  // namespace cubelet
