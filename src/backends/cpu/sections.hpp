// Where LLVM's older linker puts an object's sections.
//
// By itself it maps each kind wherever there is room. In an address space that a GPU's driver has cut up, constants
// then land more than 2 GiB from the code, whose offsets to them silently wrap.
#pragma once

#include "backends/cpu/llvm_library.hpp"
#include "os/code_pages.hpp"

namespace cubelet::cpu {

/// The memory of one linked object.
class Sections {
 public:
  explicit Sections(std::size_t object_bytes);

  /// A layer that takes `next` for each object that it links, and frees it with that object.
  static LLVMOrcObjectLayerRef make_layer(LLVMOrcExecutionSessionRef session, std::unique_ptr<Sections>& next);

 private:
  os::CodePages pages_;
  std::span<char> free_code_;
  std::span<char> free_data_;
};

}  // namespace cubelet::cpu
