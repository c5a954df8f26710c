// The operations that the units of a plane do together.
#include "backends/check/floats.hpp"
#include "backends/check/machine.hpp"

namespace cubelet::check {

using ir::Op;

void Plane::collective(const Step& step) {
  require_all_units(step);
  if (step.op == Op::PlaneBallot) return ballot(step);
  if (step.compute != nullptr) return scan(step);
  if (step.op == Op::PlaneBroadcast) check_uniform(step, step.operands[1], Uniformity::Plane);
  shuffle(step);
}

/// Scans, and reductions as the last value of a scan.
void Plane::scan(const Step& step) {
  const bool exclusive = step.op == Op::PlaneExclusiveSum || step.op == Op::PlaneExclusiveProduct;
  const bool inclusive = step.op == Op::PlaneInclusiveSum || step.op == Op::PlaneInclusiveProduct;
  Word total = 0;
  if (step.op == Op::PlaneExclusiveProduct) total = is_float(step.type) ? nearest_float(1, step.type) : 1;
  Doubt doubt = 0;
  for (std::uint32_t lane = 0; lane < width_; ++lane) {
    if (exclusive) set(step.result, lane, total, doubt);
    const Word value = words(step.operands[0])[lane];
    total = lane == 0 ? value : combine(step.compute, step.type, total, value);
    if (doubt == 0) doubt = doubt_of(step.operands[0], lane);
    if (inclusive) set(step.result, lane, total, doubt);
  }
  if (exclusive || inclusive) return;
  for (std::uint32_t lane = 0; lane < width_; ++lane) set(step.result, lane, total, doubt);
}

void Plane::ballot(const Step& step) {
  constexpr std::uint64_t kVotesPerWord = 32;
  Word votes = 0;
  Doubt doubt = 0;
  for (std::uint32_t lane = 0; lane < width_; ++lane) {
    if (lane / kVotesPerWord != step.immediate) continue;
    votes |= words(step.operands[0])[lane] << lane % kVotesPerWord;
    if (doubt == 0) doubt = doubt_of(step.operands[0], lane);
  }
  for (std::uint32_t lane = 0; lane < width_; ++lane) set(step.result, lane, votes, doubt);
}

void Plane::shuffle(const Step& step) {
  for (std::uint32_t lane = 0; lane < width_; ++lane) {
    const Word operand = words(step.operands[1])[lane];
    const Word source = (step.op == Op::PlaneShuffleXor ? operand ^ lane : operand) & (launch_.options.plane - 1);
    if (const Doubt doubt = doubt_of(step.operands[1], lane); doubt != 0) {
      set(step.result, lane, 0, doubt);
    } else if (source < width_) {
      set(step.result, lane, words(step.operands[0])[source], doubt_of(step.operands[0], source));
    } else {
      const Fault fault{.cause = Cause::AbsentUnit, .at = event(step, lane), .number = source, .limit = width_};
      set(step.result, lane, 0, cube_.doubt(fault));
    }
  }
}

}  // namespace cubelet::check
