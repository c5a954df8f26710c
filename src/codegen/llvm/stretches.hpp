// Splits a kernel at its barriers.
//
// A branch or loop with a barrier in it is collective: the cube takes it as one. Between barriers and the markers of
// collective control lie stretches, and each stretch runs for one packet of units after another.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/kernel.hpp"

namespace cubelet::codegen::llvm {

struct Stretch {
  ir::Id begin;
  ir::Id end;
  std::uint32_t units;  ///< Units from this one on do nothing here, as in the steps of a tree reduction.
};

/// How a value gets to the stretches that use it.
enum class Passage : std::uint8_t {
  None,        ///< Only its own stretch does.
  Recomputed,  ///< It follows cheaply from positions and the launch's scalars.
  Kept,        ///< Each packet stores it.
};

/// Where a BreakIf, ContinueIf or ReturnIf leads.
enum class Reach : std::uint8_t {
  Loop,     ///< To a loop within its stretch.
  Stretch,  ///< Out of the stretch, for the units that take it.
  Cube,     ///< Past a barrier, so that all units take it or none.
};

class Stretches {
 public:
  explicit Stretches(const ir::Kernel& kernel);

  [[nodiscard]] const std::vector<Stretch>& all() const { return stretches_; }
  /// As `ir::partners`.
  [[nodiscard]] ir::Id partner(ir::Id id) const { return partners_[id]; }
  /// Whether this is a barrier or a marker of collective control, and so in no stretch.
  [[nodiscard]] bool is_collective(ir::Id id) const { return stretch_of_[id] == kNoStretch; }
  [[nodiscard]] Passage passage(ir::Id id) const { return passages_[id]; }
  [[nodiscard]] Reach reach(ir::Id exit) const { return reaches_[exit]; }
  /// Whether a Local memory's contents must last from one stretch to another.
  [[nodiscard]] bool outlives_stretch(std::uint32_t memory) const { return lasting_[memory]; }

 private:
  static constexpr std::uint32_t kNoStretch = ir::kNoId;

  void split(const ir::Kernel& kernel);
  void find_reaches(const ir::Kernel& kernel);
  void find_passages(const ir::Kernel& kernel);
  void find_lasting_memories(const ir::Kernel& kernel);
  [[nodiscard]] std::uint32_t busy_units(const ir::Kernel& kernel, const Stretch& stretch) const;

  std::vector<ir::Id> partners_;
  std::vector<Stretch> stretches_;
  std::vector<std::uint32_t> stretch_of_;
  std::vector<Passage> passages_;
  std::vector<Reach> reaches_;
  std::vector<bool> lasting_;
};

inline bool is_exit(ir::Op op) { return op == ir::Op::BreakIf || op == ir::Op::ContinueIf || op == ir::Op::ReturnIf; }

/// A unit that returns or continues after the last barrier of a collective branch must also skip the stretches after
/// that branch. This notes such exits in a variable, and takes them again at the start of each of those stretches.
ir::Kernel repeat_exits(const ir::Kernel& kernel);

}  // namespace cubelet::codegen::llvm
