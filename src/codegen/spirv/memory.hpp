// Translates loads, stores, atomics and barriers.
#pragma once

#include <functional>
#include <unordered_map>

#include "codegen/spirv/addressing.hpp"
#include "codegen/spirv/coherence.hpp"

namespace cubelet::spirv {

class MemoryEmitter {
 public:
  /// It must be made in the first block.
  explicit MemoryEmitter(Emitter& out);

  /// An instruction of the Memory, Atomic or Barrier family.
  void emit(ir::Id id);

 private:
  Words guarded(const ir::Instruction& access, Word result_type, const std::function<Words()>& body);
  Words load(const ir::Instruction& access);
  void store(const ir::Instruction& access);
  Words atomic(const ir::Instruction& access);
  void barrier(ir::Id id);

  Emitter& out_;
  Coherence coherence_;
  Addressing addressing_;
  std::unordered_map<ir::Id, Words> lanes_;  // Of each wide load.
};

}  // namespace cubelet::spirv
