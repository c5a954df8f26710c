// The linker's callbacks, which deal out the two areas.
#include "backends/cpu/sections.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

namespace cubelet::cpu {
namespace {

/// For what an object file does not hold: stubs, and the gaps of alignment.
constexpr std::size_t kSpareBytes = 1U << 16U;

std::uint8_t* take_section(std::span<char>& free, std::size_t bytes, unsigned alignment) {
  void* start = free.data();
  std::size_t room = free.size();
  if (std::align(std::max(alignment, 1U), bytes, start, room) == nullptr) return nullptr;
  free = free.last(room - bytes);
  return static_cast<std::uint8_t*>(start);
}

}  // namespace

Sections::Sections(std::size_t object_bytes)
    : pages_(object_bytes + kSpareBytes), free_code_(pages_.code()), free_data_(pages_.data()) {}

LLVMOrcObjectLayerRef Sections::make_layer(LLVMOrcExecutionSessionRef session, std::unique_ptr<Sections>& next) {
  const auto adopt = [](void* slot) -> void* { return static_cast<std::unique_ptr<Sections>*>(slot)->release(); };
  const auto end = [](void* /*slot*/) {};
  const auto code = [](void* self, std::uintptr_t bytes, unsigned alignment, unsigned /*id*/, const char* /*name*/) {
    return take_section(static_cast<Sections*>(self)->free_code_, bytes, alignment);
  };
  const auto data = [](void* self, std::uintptr_t bytes, unsigned alignment, unsigned /*id*/, const char* /*name*/,
                       LLVMBool /*is_read_only*/) {
    return take_section(static_cast<Sections*>(self)->free_data_, bytes, alignment);
  };
  const auto seal = [](void* self, char** failure) -> LLVMBool {
    if (static_cast<Sections*>(self)->pages_.seal()) return 0;
    *failure = strdup("the system does not let its code be executable");
    return 1;
  };
  const auto destroy = [](void* self) { std::default_delete<Sections>()(static_cast<Sections*>(self)); };
  return llvm_library().OrcCreateRTDyldObjectLinkingLayerWithMCJITMemoryManagerLikeCallbacks(session, &next, adopt, end,
                                                                                             code, data, seal, destroy);
}

}  // namespace cubelet::cpu
