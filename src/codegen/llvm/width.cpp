// Compares the widths that a packet may have.
#include "codegen/llvm/width.hpp"

#include <algorithm>
#include <bit>

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

constexpr int kMinWidth = 4;
constexpr int kMaxWidth = 64;  // A mask fits an integer register.
/// Longer kernels have enough independent work as they are, and take too long to compile several times over.
constexpr std::size_t kMaxWidenedLength = 400;
/// In vector instructions for each lane: a gather loads and inserts its lanes one by one.
constexpr int kGatherCost = 2;

bool sees_planes(const ir::Instruction& instruction) {
  return ir::family_of(instruction.op) == ir::Family::Plane || instruction.op == Op::SyncPlane;
}

/// A rough count of the instructions that a unit costs, with each loop taken to make a few turns.
double cost(const ir::Kernel& kernel, const Shapes& shapes, int plane_dim) {
  constexpr double kTurns = 8;
  double total = 0;
  double weight = 1;
  for (Id id = 0; id < kernel.size(); ++id) {
    const ir::Instruction& instruction = kernel[id];
    if (instruction.op == Op::For || instruction.op == Op::Loop) weight *= kTurns;
    if (instruction.op == Op::EndLoop) weight /= kTurns;
    const bool accesses = ir::is_access(instruction.op);
    if (accesses && shapes[instruction.operands[0]].varying) {
      total += weight * kGatherCost * instruction.access.lanes;
    } else if (accesses || (ir::is_pure(instruction.op) && shapes[id].varying)) {
      total += weight / std::min(shapes.width(), plane_dim);
    }
  }
  return total;
}

/// How many vectors the loops carry from turn to turn at most, or 0 if none does.
int carried_vectors(const ir::Kernel& kernel, const Stretches& stretches, const Shapes& shapes) {
  std::vector<Id> loops;
  std::vector<Id> counted_for(kernel.size(), ir::kNoId);
  std::vector<int> carried(kernel.size());
  for (Id id = 0; id < kernel.size(); ++id) {
    const ir::Instruction& instruction = kernel[id];
    if (stretches.is_collective(id)) continue;
    if (instruction.op == Op::For || instruction.op == Op::Loop) loops.push_back(id);
    if (instruction.op == Op::EndLoop) loops.pop_back();
    if (instruction.op != Op::Set || loops.empty()) continue;
    const Id variable = instruction.operands[0];
    if (variable > loops.back() || !shapes[variable].varying || counted_for[variable] == loops.back()) continue;
    counted_for[variable] = loops.back();
    carried[loops.back()] += size_of(instruction.type) == 8 ? 2 : 1;
  }
  return carried.empty() ? 0 : *std::max_element(carried.begin(), carried.end());
}

/// Whether some value waits for a long chain of float operations, as in a math function. A core cannot look far enough
/// past one to start on the next packet.
bool has_long_chain(const ir::Kernel& kernel, const Shapes& shapes) {
  constexpr int kLongChain = 16;
  std::vector<int> depth(kernel.size());
  for (Id id = 0; id < kernel.size(); ++id) {
    if (!ir::is_pure(kernel[id].op) || !shapes[id].varying) continue;
    for (const Id operand : kernel[id].operands) depth[id] = std::max(depth[id], depth[operand]);
    if (is_float(kernel[id].type) && ++depth[id] >= kLongChain) return true;
  }
  return false;
}

}  // namespace

Shapes choose_width(const ir::Kernel& kernel, const Stretches& stretches, const Machine& machine) {
  if (std::any_of(kernel.body.begin(), kernel.body.end(), sees_planes)) return {kernel, stretches, machine.plane_dim};

  const int natural = std::clamp(static_cast<int>(std::bit_ceil(kernel.units)), kMinWidth, machine.plane_dim);
  Shapes best(kernel, stretches, natural);
  double least = cost(kernel, best, machine.plane_dim);
  for (int width = natural / 2; width >= kMinWidth; width /= 2) {
    Shapes narrower(kernel, stretches, width);
    const double its_cost = cost(kernel, narrower, machine.plane_dim);
    if (its_cost >= least) continue;
    best = std::move(narrower);
    least = its_cost;
  }

  if (best.width() != machine.plane_dim || kernel.size() > kMaxWidenedLength) return best;
  const int carried = carried_vectors(kernel, stretches, best);
  if (carried == 0 && !has_long_chain(kernel, best)) return best;
  // What a loop carries may take up half of the registers. Four chains hide the latency of any arithmetic. With no
  // loop, packets overlap in part anyway, and more than two cost more in compiling than they gain.
  for (int factor = carried == 0 ? 2 : 4; factor > 1; factor /= 2) {
    const int width = factor * machine.plane_dim;
    if (width > kMaxWidth || kernel.units % width != 0 || 2 * factor * carried > machine.registers) continue;
    Shapes wider(kernel, stretches, width);
    if (cost(kernel, wider, machine.plane_dim) <= least) return wider;
  }
  return best;
}

}  // namespace cubelet::codegen::llvm
