// What is known of integers and bools at one place in a kernel, during a sweep from its start: their intervals,
// narrowed by the conditions on the way there, and how they compare with one another.
//
// Each question and each new condition is given a fixed amount of work, which keeps the sweep linear.
#pragma once

#include <vector>

#include "passes/intervals.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::passes {

class Facts {
 public:
  /// `kernel` may grow, as long as `define` is called for each of its instructions in turn.
  Facts(const Kernel& kernel, const DeviceProperties& properties) : kernel_(kernel), properties_(properties) {}

  void define(Interval interval) { values_.push_back({interval}); }
  [[nodiscard]] Interval operator[](Id id) const { return values_[id].interval; }

  /// The interval that an instruction would have here.
  [[nodiscard]] Interval interval_here(const Instruction& instruction) const;
  /// Whether `a op b` is sure to hold, where `op` is Lt, Le or Ne.
  [[nodiscard]] bool proves(Op op, Id a, Id b) const;
  /// Whether an instruction is a cast between integers that keeps its operand's number.
  [[nodiscard]] bool keeps_number(const Instruction& instruction) const;

  /// These three hold until the region that is open closes.
  void assume(Id condition, bool holds);
  void assume(Op op, Id a, Id b);
  void narrow(Id id, Interval interval);

  void open_region() { regions_.push_back({changes_.size(), relations_.size()}); }
  void close_region();

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  struct Value {
    Interval interval;
    std::size_t relation = kNone;  // The newest with this value on its left.
  };
  struct Relation {
    Op op;  // Lt, Le or Ne.
    Id right;
    std::size_t older;
  };
  struct Change {
    Id id;
    Value before;
  };
  struct Region {
    std::size_t changes;
    std::size_t relations;
  };
  class Bounds;

  [[nodiscard]] Interval derive(const Instruction& instruction, int depth) const;
  [[nodiscard]] bool proves_order(Op op, Id a, Id b) const;
  [[nodiscard]] bool proves_unequal(Id a, Id b) const;
  [[nodiscard]] bool known_to_differ(Id a, Id b) const;
  [[nodiscard]] bool rules_out(Id condition, Id a, Id b) const;
  void add_bounds_above(Id id, bool strict, Bounds& bounds) const;
  void relate(Op op, Id a, Id b);
  void exclude(Id id, Interval number);

  const Kernel& kernel_;
  const DeviceProperties& properties_;
  std::vector<Value> values_;
  std::vector<Relation> relations_;
  std::vector<Change> changes_;
  std::vector<Region> regions_;
};

}  // namespace cubelet::passes
