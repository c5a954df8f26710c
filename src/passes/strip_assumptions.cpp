// Promises of uniformity serve the analyses, and give a code generator nothing to translate.
#include "passes/passes.hpp"

namespace cubelet::passes {

Kernel strip_assumptions(const Kernel& kernel) {
  return rewrite(kernel, [](ir::Builder& out, Instruction instruction) {
    return instruction.op == Op::AssumeUniform ? instruction.operands[0] : out.append(std::move(instruction));
  });
}

}  // namespace cubelet::passes
