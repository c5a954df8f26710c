// Writes small kernels in the IR, in the shapes that the tracer gives them.
#pragma once

#include <functional>

#include "ir/print.hpp"
#include "ir/types.hpp"
#include "passes/passes.hpp"
#include "support/errors.hpp"

namespace cubelet::passes {

/// A device with planes of `narrowest` to `widest` units, on which everything is native.
Target full_target(int narrowest = 32, int widest = 32);
/// The same, with no plane operation or atomic beyond the core.
Target bare_target(int narrowest = 32, int widest = 32);

/// A kernel whose memory 0 is an input and memory 1 an output, with their lengths in parameters 0 and 1.
class Sketch : private Kernel, public ir::Builder {
 public:
  static constexpr std::uint32_t kIn = 0;
  static constexpr std::uint32_t kOut = 1;
  using Body = std::function<void()>;

  explicit Sketch(std::uint32_t cube_units = 64);
  Sketch(const Sketch&) = delete;
  Sketch& operator=(const Sketch&) = delete;

  using Builder::constant;
  Id u32(std::uint64_t number) { return constant(DType::U32, number); }
  Id unit() { return emit(Op::UnitPos, DType::U32); }
  Id cube() { return emit(Op::CubePos, DType::U32); }
  Id absolute_pos();
  Id parameter(std::uint32_t number, DType type = DType::U32) { return emit(Op::Parameter, type, {}, number); }
  Id less(Id a, std::uint64_t b) { return with_constant(Op::Lt, a, b); }
  /// Gives what follows this line of "sketch.cpp".
  Sketch& on_line(std::uint32_t line);

  /// Declares an array of u32.
  std::uint32_t declare(ir::Space space, std::uint64_t count);
  Id length(std::uint32_t memory);
  /// A load, a store or an atomic with a bounds check.
  Id checked(Op op, DType type, std::uint32_t memory, Id place, std::vector<Id> values = {});
  Id load(std::uint32_t memory, Id place, DType type = DType::U32) { return checked(Op::Load, type, memory, place); }
  void store(std::uint32_t memory, Id place, Id value) { checked(Op::Store, type_of(value), memory, place, {value}); }
  /// Stores a value at the unit's place in the output, with no guard.
  void output(Id value);

  void branch(Id condition, const Body& first, const Body& second = {});
  void repeat(Id count, const std::function<void(Id)>& turn);
  void loop(const Body& turn);
  void exit(Op op, Id condition) { statement(op, {condition}); }

  /// The result of the pipeline, verified after each pass.
  [[nodiscard]] Kernel prepared(const Target& target = full_target(), bool optimize = true) const;
};

int count(const Kernel& kernel, Op op);
/// How many accesses have a guard other than `true`.
int guards(const Kernel& kernel);
/// What the last store writes, as in "add(parameter#2, 7)".
std::string stored(const Kernel& kernel);

}  // namespace cubelet::passes
