// Learns from conditions, and proves comparisons from what was learnt.
#include "passes/facts.hpp"

#include <algorithm>

namespace cubelet::passes {
namespace {

// The limits on work.
constexpr int kDerivationDepth = 3;        // Levels of operands whose intervals are worked out afresh.
constexpr int kRelationsSearched = 16;     // Of one value, newest first.
constexpr std::size_t kMaxBounds = 24;     // Values visited on the way from one side of a comparison to the other.
constexpr int kConditionPartsLearnt = 32;  // Of a condition made of And, Or and Not.

}  // namespace

// Values that the left side of a comparison is known to be below, or at most equal to.
class Facts::Bounds {
 public:
  struct Bound {
    Id id;
    bool strict;
  };

  void add(Id id, bool strict) {
    if (size_ < kMaxBounds) bounds_[size_++] = {id, strict};
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  Bound operator[](std::size_t place) const { return bounds_[place]; }

 private:
  std::array<Bound, kMaxBounds> bounds_{};
  std::size_t size_ = 0;
};

// An operand's interval dates from its definition, and a condition since then may have narrowed what it is made of.
Interval Facts::derive(const Instruction& instruction, int depth) const {
  std::array<Interval, 3> operands;
  for (std::size_t place = 0; place < std::min(operands.size(), instruction.operands.size()); ++place) {
    const Id id = instruction.operands[place];
    operands[place] = values_[id].interval;
    if (depth > 0 && is_integer(kernel_[id].type) && !kernel_[id].operands.empty() && ir::is_pure(kernel_[id].op)) {
      const Interval both = operands[place].intersect(derive(kernel_[id], depth - 1));
      if (!both.is_empty()) operands[place] = both;
    }
  }
  return interval_of(kernel_, properties_, instruction, operands);
}

Interval Facts::interval_here(const Instruction& instruction) const {
  const Op op = instruction.op;
  if (!is_discrete(instruction.type)) return Interval::of(instruction.type);
  if (ir::family_of(op) != Family::Comparison) return derive(instruction, 0);
  const Id a = instruction.operands[0];
  const Id b = instruction.operands[1];
  const Interval result = derive(instruction, kDerivationDepth);
  if (result.is_single() || is_float(kernel_[a].type)) return result;

  const auto known = [](bool holds) { return Interval{holds ? 1 : 0, holds ? 1 : 0}; };
  if (op == Op::Eq || op == Op::Ne) {
    if (a == b) return known(op == Op::Eq);
    return proves(Op::Ne, a, b) ? known(op == Op::Ne) : result;
  }
  if (proves(op, a, b)) return known(true);
  return proves(op == Op::Lt ? Op::Le : Op::Lt, b, a) ? known(false) : result;
}

bool Facts::proves(Op op, Id a, Id b) const { return op == Op::Ne ? proves_unequal(a, b) : proves_order(op, a, b); }

bool Facts::keeps_number(const Instruction& instruction) const {
  if (instruction.op != Op::Cast || !is_integer(instruction.type)) return false;
  const Id operand = instruction.operands[0];
  return is_integer(kernel_[operand].type) && Interval::of(instruction.type).contains((*this)[operand]);
}

// Climbs from `a` through ever larger values, until it meets `b` or one whose interval lies below `b`'s.
bool Facts::proves_order(Op op, Id a, Id b) const {
  Id same_as_b = b;
  if (keeps_number(kernel_[b]) || kernel_[b].op == Op::AssumeUniform) same_as_b = kernel_[b].operands[0];
  Bounds bounds;
  bounds.add(a, op == Op::Le);  // Once `strict` is set, being at most `b` is enough.
  for (std::size_t place = 0; place < bounds.size(); ++place) {
    const auto [id, strict] = bounds[place];
    if (strict && (id == b || id == same_as_b)) return true;
    if ((*this)[id].high < (*this)[b].low + (strict ? 1 : 0)) return true;
    add_bounds_above(id, strict, bounds);
  }
  return false;
}

void Facts::add_bounds_above(Id id, bool strict, Bounds& bounds) const {
  std::size_t next = values_[id].relation;
  for (int count = 0; next != kNone && count < kRelationsSearched; ++count, next = relations_[next].older) {
    const Relation& relation = relations_[next];
    if (relation.op != Op::Ne) bounds.add(relation.right, strict || relation.op == Op::Lt);
  }

  const Instruction& instruction = kernel_[id];
  if (keeps_number(instruction) || instruction.op == Op::AssumeUniform) bounds.add(instruction.operands[0], strict);
  if (ir::family_of(instruction.op) != Family::Arithmetic || instruction.operands.size() != 2) return;
  const Id x = instruction.operands[0];
  const Id y = instruction.operands[1];
  const bool natural = (*this)[x].low >= 0 && (*this)[y].low >= 0;
  const bool positive = (*this)[y].low > 0;
  const Op op = instruction.op;
  if (op == Op::Min || (natural && op == Op::And)) {
    bounds.add(x, strict);
    bounds.add(y, strict);
  }
  if (!natural) return;
  if (op == Op::Div || op == Op::Rem || op == Op::Shr || op == Op::SubSat) bounds.add(x, strict);
  if (op == Op::Rem && positive) bounds.add(y, true);
  if (op == Op::Sub && (*this)[x].low >= (*this)[y].high) bounds.add(x, strict || positive);
}

bool Facts::known_to_differ(Id a, Id b) const {
  if ((*this)[a].intersect((*this)[b]).is_empty()) return true;
  std::size_t next = values_[a].relation;
  for (int count = 0; next != kNone && count < kRelationsSearched; ++count, next = relations_[next].older) {
    if (relations_[next].right == b && relations_[next].op != Op::Le) return true;
  }
  return false;
}

// Whether `a` and `b` differ wherever `condition` is false.
bool Facts::rules_out(Id condition, Id a, Id b) const {
  const auto is_the_test = [&](Id id) {
    return kernel_[id].op == Op::Eq && kernel_[id].operands[0] == a && kernel_[id].operands[1] == b;
  };
  const Instruction& instruction = kernel_[condition];
  if (instruction.op != Op::Or) return is_the_test(condition);
  return is_the_test(instruction.operands[0]) || is_the_test(instruction.operands[1]);
}

bool Facts::proves_unequal(Id a, Id b) const {
  if (known_to_differ(a, b) || known_to_differ(b, a)) return true;
  // The idiom that steps round a value, `x == b ? other : x`.
  if (kernel_[a].op != Op::Select) return false;
  const std::vector<Id>& parts = kernel_[a].operands;
  return known_to_differ(parts[1], b) && (known_to_differ(parts[2], b) || rules_out(parts[0], parts[2], b));
}

void Facts::assume(Id condition, bool holds) {
  std::vector<std::pair<Id, bool>> parts{{condition, holds}};
  for (int count = 0; !parts.empty() && count < kConditionPartsLearnt; ++count) {
    const auto [id, truth] = parts.back();
    parts.pop_back();
    narrow(id, {truth ? 1 : 0, truth ? 1 : 0});
    const Op op = kernel_[id].op;
    const std::vector<Id>& operands = kernel_[id].operands;
    if (op == Op::Not || op == Op::AssumeUniform || op == (truth ? Op::And : Op::Or)) {
      for (const Id operand : operands) parts.emplace_back(operand, truth != (op == Op::Not));
    }
    if (ir::family_of(op) != Family::Comparison || !is_integer(kernel_[operands[0]].type)) continue;
    if (truth) {
      assume(op, operands[0], operands[1]);
    } else if (op == Op::Eq || op == Op::Ne) {
      assume(op == Op::Eq ? Op::Ne : Op::Eq, operands[0], operands[1]);
    } else {
      assume(op == Op::Lt ? Op::Le : Op::Lt, operands[1], operands[0]);
    }
  }
}

void Facts::assume(Op op, Id a, Id b) {
  if (op == Op::Eq) {
    assume(Op::Le, a, b);
    assume(Op::Le, b, a);
    return;
  }
  relate(op, a, b);
  if (op == Op::Ne) {
    exclude(a, (*this)[b]);
    exclude(b, (*this)[a]);
    return;
  }
  const Wide gap = op == Op::Lt ? 1 : 0;
  narrow(a, {(*this)[a].low, (*this)[b].high - gap});
  narrow(b, {(*this)[a].low + gap, (*this)[b].high});
}

void Facts::relate(Op op, Id a, Id b) {
  // A constant's interval says it all, and its list would be shared by unrelated conditions.
  if (kernel_[a].op == Op::Constant || (op != Op::Ne && kernel_[b].op == Op::Constant)) return;
  changes_.push_back({a, values_[a]});
  relations_.push_back({op, b, values_[a].relation});
  values_[a].relation = relations_.size() - 1;
}

void Facts::exclude(Id id, Interval number) {
  if (!number.is_single()) return;
  const Interval now = (*this)[id];
  narrow(id, {now.low + (now.low == number.low ? 1 : 0), now.high - (now.high == number.low ? 1 : 0)});
}

void Facts::narrow(Id id, Interval interval) {
  for (int depth = 0; depth <= kDerivationDepth; ++depth) {
    interval = interval.intersect((*this)[id]);
    // An empty interval means that no unit gets here, and then whatever was known will do.
    if (interval.is_empty() || interval == (*this)[id]) return;
    changes_.push_back({id, values_[id]});
    values_[id].interval = interval;
    if (!keeps_number(kernel_[id]) && kernel_[id].op != Op::AssumeUniform) return;
    id = kernel_[id].operands[0];
  }
}

void Facts::close_region() {
  const Region region = regions_.back();
  regions_.pop_back();
  for (; changes_.size() > region.changes; changes_.pop_back()) values_[changes_.back().id] = changes_.back().before;
  relations_.resize(region.relations);
}

}  // namespace cubelet::passes
