// Questions about a whole kernel that several layers ask.
#include "ir/kernel.hpp"

#include <algorithm>

namespace cubelet::ir {

std::vector<Parameter> used_parameters(const Kernel& kernel) {
  std::vector<Parameter> used;
  for (const Instruction& instruction : kernel.body) {
    if (instruction.op == Op::Parameter) {
      used.push_back({static_cast<std::uint32_t>(instruction.immediate), instruction.type});
    }
  }
  std::sort(used.begin(), used.end(), [](Parameter a, Parameter b) { return a.number < b.number; });
  used.erase(std::unique(used.begin(), used.end(), [](Parameter a, Parameter b) { return a.number == b.number; }),
             used.end());
  return used;
}

std::vector<Id> partners(const Kernel& kernel) {
  std::vector<Id> partner(kernel.size(), kNoId);
  std::vector<Id> branches;
  std::vector<Id> loops;
  for (Id id = 0; id < kernel.size(); ++id) {
    switch (kernel[id].op) {
      case Op::If: branches.push_back(id); break;
      case Op::Else: partner[branches.back()] = id; break;
      case Op::EndIf: {
        const Id start = branches.back();
        partner[partner[start] == kNoId ? start : partner[start]] = id;
        partner[id] = start;
        branches.pop_back();
        break;
      }
      case Op::For:
      case Op::Loop: loops.push_back(id); break;
      case Op::EndLoop:
        partner[loops.back()] = id;
        partner[id] = loops.back();
        loops.pop_back();
        break;
      case Op::BreakIf:
      case Op::ContinueIf: partner[id] = loops.back(); break;
      default: break;
    }
  }
  return partner;
}

std::string identifier(const Kernel& kernel) {
  constexpr std::size_t kMaxLength = 80;
  // The prefix keeps clear of keywords and built-in functions. Double underscores are reserved in C++ and WGSL.
  std::string result = "cubelet_";
  for (const char c : kernel.name.substr(0, kMaxLength)) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (plain || result.back() != '_') result += plain ? c : '_';
  }
  return result;
}

}  // namespace cubelet::ir
