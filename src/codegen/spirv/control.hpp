// Translates branches and loops to SPIR-V's structured blocks.
#pragma once

#include <vector>

#include "codegen/spirv/emitter.hpp"

namespace cubelet::spirv {

class ControlEmitter {
 public:
  explicit ControlEmitter(Emitter& out) : out_(out), partner_(ir::partners(out.kernel())) {}

  /// An instruction of the Control family.
  void emit(ir::Id id);

 private:
  struct Branch {
    Word otherwise;
    Word merge;
  };
  struct Loop {
    Word header;
    Word latch;
    Word merge;
    Word next_count;  // For: the result, in the latch, that the header's phi names.
  };

  void begin_loop(ir::Id id);
  void end_loop(ir::Id id);
  void leave_if(const ir::Instruction& instruction, spv::Op exit, const Words& operands);

  Emitter& out_;
  std::vector<ir::Id> partner_;
  std::vector<Branch> branches_;
  std::vector<Loop> loops_;
};

}  // namespace cubelet::spirv
