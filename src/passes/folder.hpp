// A builder that simplifies what it is given. Operands are simplified before their users, so one sweep follows a chain
// of any length: a folded constant decides a comparison, which drops a guard, which makes two loads equal.
#pragma once

#include "passes/facts.hpp"
#include "passes/value_table.hpp"

namespace cubelet::passes {

class Folder {
 public:
  /// `out` must be empty, and from here on be added to only through the folder.
  Folder(ir::Builder& out, const DeviceProperties& properties, std::size_t expected_size)
      : out_(out), facts_(out.kernel(), properties), table_(out.kernel(), expected_size) {}

  /// The value of `instruction`: a constant, an earlier value, or what had to be appended for it.
  Id add(Instruction instruction);
  Id emit(Op op, DType type, std::vector<Id> operands);
  Id constant(DType type, std::uint64_t bits);

  [[nodiscard]] const Kernel& kernel() const { return out_.kernel(); }
  Facts& facts() { return facts_; }

  void open_region();
  void close_region();

 private:
  void normalize(Instruction& instruction);
  Id fold(const Instruction& instruction);
  [[nodiscard]] bool is_repeatable(const Instruction& instruction) const;

  ir::Builder& out_;
  Facts facts_;
  ValueTable table_;
};

/// A simpler form of a pure instruction, built with `folder`, or kNoId. A commutative one has its constant on the
/// right.
Id apply_identities(Folder& folder, const Instruction& instruction);

}  // namespace cubelet::passes
