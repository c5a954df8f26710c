// Uniformity analysis: across which units each value is the same, and each instruction is reached by all or by none.
#pragma once

#include <vector>

#include "ir/kernel.hpp"

namespace cubelet::passes {

class UniformityAnalysis {
 public:
  explicit UniformityAnalysis(const ir::Kernel& kernel);

  /// Of a value, among the units that compute it together. A Variable has the level of all that it ever holds, while
  /// a Get has the level of what it can see, which may be more uniform.
  [[nodiscard]] Uniformity of_value(ir::Id id) const { return nodes_[id].level; }
  /// Of the paths that lead to an instruction.
  [[nodiscard]] Uniformity of_control(ir::Id id) const { return nodes_[control_[id]].level; }

  /// Why a value is no more uniform than it is: instructions that each owe their level to the next, from the value
  /// itself to the one where the level starts.
  [[nodiscard]] std::vector<ir::Id> explain_value(ir::Id id) const { return explain(id); }
  /// The same for control, starting at the branch, loop or exit that is to blame.
  [[nodiscard]] std::vector<ir::Id> explain_control(ir::Id id) const { return explain(control_[id]); }

 private:
  // The first nodes are the instructions. The others join them, and stand for control and for variables' contents.
  struct Node {
    Uniformity level = Uniformity::Grid;
    Uniformity limit = Uniformity::Varying;
    ir::Id cause = ir::kNoId;
    ir::Id first_edge = ir::kNoId;
  };
  class GraphBuilder;

  [[nodiscard]] std::vector<ir::Id> explain(ir::Id node) const;

  std::vector<Node> nodes_;
  std::vector<ir::Id> control_;  // For each instruction, the node of its control.
};

}  // namespace cubelet::passes
