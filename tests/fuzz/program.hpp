// A random program: a kernel as a tree, which can be traced, printed and shrunk, and the launch that goes with it.
#pragma once

#include <cubelet/ir/dtype.hpp>
#include <cubelet/runtime/grid.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace cubelet::fuzz {

// Parts are listed in brackets.
enum class Kind : std::uint8_t {
  // Expressions.
  Literal,    // With the bits `number`.
  Variable,   // `name`.
  Apply,      // Row `number` of the operations, on its parts.
  Read,       // [index] of the array `name`.
  Size,       // Of the array `name`.
  Splat,      // [scalar]
  Lane,       // [vector]: its lane `number`.
  LaneMax,    // [vector]
  LaneSum,    // [vector]
  AndThen,    // [first, second]
  OrElse,     // [first, second]
  OwnAtomic,  // [choice, value, value]: the Atomic `number`, on one of the unit's own counters.

  // Statements.
  Block,    // [statements...]
  Let,      // [value]: declares the variable `name`.
  Assign,   // [value] to `name`.
  SetLane,  // [scalar] to lane `number` of `name`.
  Swap,     // Of the variables `name` and `number`.
  Note,     // [value], which goes into the unit's checksum.
  Shared,   // Declares the array `name`, of `number` elements.
  Local,    //
  Slice,    // [begin, count]: declares `name`, a part of the array `number`.
  Store,    // [index, value] to the array `name`.
  Contend,  // [index, value]: the Atomic `number` on the array `name`, whose result is dropped.
  If,       // [condition, block]
  IfElse,   // [condition, block, block]
  ElseIf,   // [condition, block, condition, block, block]
  Switch,   // [value, block for 0, block for 1 and 3, block]
  For,      // [begin, end, step, block], over `name`, unrolled by `number`.
  While,    // [condition, block]. It also counts `name` up to `number`, so that no shrinking makes it endless.
  Break,    // [condition]
  Continue,
  Return,
  SyncPlane,
  SyncCube,
  SyncStorage,
};

/// Up to Xor, the order of several does not change what they leave behind.
enum class Atomic : std::uint8_t { Min, Max, Add, Sub, And, Or, Xor, Load, Store, Exchange, CompareExchange };

struct Type {
  DType dtype = DType::None;
  bool vector = false;

  bool operator==(const Type&) const = default;
};

struct Node {
  Kind kind = Kind::Block;
  Type type;  // Of an expression, or of what a statement declares or writes.
  std::vector<Node> parts;
  std::uint64_t name = 0;
  std::uint64_t number = 0;

  [[nodiscard]] bool is_expression() const { return kind < Kind::Block; }
};

/// The kernel's buffers, by the names that they have as arrays.
enum Binding : std::uint8_t { kInA, kInB, kInVectors, kOutA, kOutB, kOutVectors, kCounters, kChecksums, kBindings };

/// Each kind of contended atomic has this many counters. The units' own come after them all.
inline constexpr std::uint32_t kCountersPerAtomic = 4;
inline constexpr std::uint32_t kContendedCounters = 7 * kCountersPerAtomic;
inline constexpr std::uint32_t kOwnCounters = 2;

struct Allocation {
  DType dtype;
  std::vector<std::byte> bytes;
};

/// Elements of an allocation. Those around them are compared too, which shows a stray write.
struct Argument {
  std::size_t allocation = 0;
  std::size_t begin = 0;
  std::size_t count = 0;
};

/// What a program may assume of floats.
enum class Floats : std::uint8_t {
  /// Each is a multiple of 1/2 from -7 to 7, and zeros have no sign. No arithmetic rounds, so it may contract or be
  /// reordered, and a device need not have infinities, NaN or subnormals.
  Tame,
  /// As Wild, but every value that is subnormal, or in the binade above, is made a zero. The device may flush them.
  Normal,
  /// Any bits, and IEEE 754 results. Only the bits of a NaN are left open.
  Wild,
};

struct Program {
  Node body;
  Floats floats = Floats::Tame;
  Dim3 cubes;
  Dim3 units;
  int width = 1;  // Of all its vectors.
  bool wide_index = false;
  bool unchecked = false;
  std::vector<Allocation> allocations;
  std::array<Argument, kBindings> arguments;
  std::uint32_t natural = 0;  // The launch's scalars.
  std::int16_t whole = 0;
  std::uint32_t divisor = 0;
};

/// The launch and the kernel, in words close to the C++ that would make them.
std::string print(const Program& program);

/// A scalar in decimal.
std::string print(std::uint64_t bits, DType dtype);

std::size_t count_nodes(const Node& node);

}  // namespace cubelet::fuzz
