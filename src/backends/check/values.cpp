// The steps that give each unit a value of its own, and the doubts that go with them.
#include <algorithm>
#include <numeric>

#include "backends/check/machine.hpp"
#include "ir/types.hpp"

namespace cubelet::check {

using ir::Op;

void Plane::rely_on(Doubt doubt, const Step& step) const {
  if (doubt != 0) launch_.reporter.raise(cube_.faults[doubt - 1], step.id);
}

void Plane::source(const Step& step) {
  Word* result = words(step.result);
  const auto fill = [&](Word word) { std::fill(result + first_lane_, result + end_lane_, word); };
  switch (step.op) {
    case Op::Constant: fill(step.immediate); break;
    case Op::Parameter: fill(launch_.dispatch.scalars[step.immediate] & ir::mask_of(step.type)); break;
    case Op::UnitPos: std::iota(result, result + width_, first_unit_); break;
    case Op::UnitPosInPlane: std::iota(result, result + width_, 0); break;
    case Op::PlaneDim: fill(launch_.options.plane); break;
    case Op::PlanePos: fill(first_unit_ / launch_.options.plane); break;
    default: {
      std::uint64_t rest = cube_.number;
      for (std::uint64_t axis = 0; axis < step.immediate; ++axis) rest /= launch_.dispatch.cubes[axis];
      fill(rest % launch_.dispatch.cubes[step.immediate]);
    }
  }
  if (has_doubts()) std::fill_n(doubts(step.result), width_, 0);
}

void Plane::compute(const Step& step) {
  const auto from_first = [&](Register number) { return words(number) + first_lane_; };
  step.compute({from_first(step.result), from_first(step.operands[0]), from_first(step.operands[1]),
                from_first(step.operands[2]), end_lane_ - first_lane_, step.from, step.type});
  if (has_doubts()) pass_doubts(step);
  if (launch_.options.strict && is_integer(step.type)) doubt_forgiven_operands(step);
}

void Plane::pass_doubts(const Step& step) {
  const Word* a = words(step.operands[0]);
  const Word* b = words(step.operands[1]);
  // One sound operand can settle the result, as in `(i < n) & (x[i] > 0)`.
  const bool can_settle = step.op == Op::And || step.op == Op::Or;
  const Word settling = step.op == Op::And ? 0 : ir::mask_of(step.type);
  for (std::uint32_t lane = first_lane_; lane < end_lane_; ++lane) {
    const Doubt first = doubts(step.operands[0])[lane];
    Doubt second = doubts(step.operands[1])[lane];
    Doubt third = doubts(step.operands[2])[lane];
    if (step.op == Op::Select) (a[lane] != 0 ? third : second) = 0;
    const bool settled = can_settle && ((first == 0 && a[lane] == settling) || (second == 0 && b[lane] == settling));
    doubts(step.result)[lane] = settled ? 0 : first != 0 ? first : second != 0 ? second : third;
  }
}

void Plane::doubt_forgiven_operands(const Step& step) {
  const bool divides = step.op == Op::Div || step.op == Op::Rem;
  if (!divides && step.op != Op::Shl && step.op != Op::Shr) return;
  for (const std::uint32_t lane : active_) {
    const Word right = words(step.operands[1])[lane];
    if (doubt_of(step.result, lane) != 0 || (divides ? right != 0 : right < ir::bits_of(step.type))) continue;
    const Cause cause = divides ? Cause::DivisionByZero : Cause::OversizedShift;
    const Doubt doubt = cube_.doubt({.cause = cause, .at = event(step, lane), .number = right, .type = step.type});
    set(step.result, lane, words(step.result)[lane], doubt);
  }
}

void Plane::assign(const Step& step) {
  Word* variable = words(step.operands[0]);
  const Word* value = words(step.operands[1]);
  if (active_count_ == width_ && !has_doubts()) {
    std::copy_n(value, width_, variable);
    return;
  }
  for (const std::uint32_t lane : active_) set(step.operands[0], lane, value[lane], doubt_of(step.operands[1], lane));
}

void Plane::check_uniform(const Step& step, Register value, Uniformity level) {
  if (level == Uniformity::Varying) return;
  Promises::mapped_type in_plane;
  Promises::mapped_type* first = &in_plane;
  if (level != Uniformity::Plane) {
    std::vector<std::uint64_t> run{step.id};
    for (const Frame& frame : frames_) run.push_back(frame.turn);
    first = &(level == Uniformity::Cube ? cube_.promises : launch_.promises)[run];
  }
  for (const std::uint32_t lane : active_) {
    if (doubt_of(value, lane) != 0) continue;  // Its own fault is the better report.
    const Word word = words(value)[lane];
    if (!first->first) *first = {event(step, lane), word};
    if (word == first->second) continue;
    const DType type = step.op == Op::AssumeUniform ? step.type : DType::U32;
    launch_.reporter.raise({Cause::FalsePromise, event(step, lane), first->first, word, first->second, type});
  }
}

}  // namespace cubelet::check
