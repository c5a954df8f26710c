// One of LLVM's linkers serves all programs. Each has a library of its own in it, so that their symbols never clash.
#include "backends/cpu/linker.hpp"

#include <algorithm>
#include <bit>
#include <future>
#include <mutex>
#include <vector>

#include "backends/cpu/llvm_library.hpp"
#include "backends/cpu/object_file.hpp"
#include "backends/cpu/sections.hpp"
#include "ir/fail.hpp"

namespace cubelet::cpu {
namespace {

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  const LlvmLibrary& llvm = llvm_library();
  fail(ErrorKind::Compilation, "LLVM {} could not link the kernel: {}", llvm.major_version, llvm.take(error));
}

void tell_perf(std::string_view object, const std::string& symbol, const void* address) {
  const std::vector<os::GeneratedFunction> functions = functions_of(object);
  const auto known =
      std::find_if(functions.begin(), functions.end(), [&](const auto& one) { return one.name == symbol; });
  if (known == functions.end()) return;
  for (const auto& function : functions) os::tell_perf(static_cast<const char*>(address) - known->offset, function);
}

class Linker {
 public:
  Linker() {
    LLVMOrcLLJITBuilderRef builder = llvm_.OrcCreateLLJITBuilder();
    if (has_older_linker()) {
      const auto make_layer = [](void* self, LLVMOrcExecutionSessionRef session, const char* /*triple*/) {
        return Sections::make_layer(session, static_cast<Linker*>(self)->next_sections_);
      };
      llvm_.OrcLLJITBuilderSetObjectLinkingLayerCreator(builder, make_layer, this);
    }
    check(llvm_.OrcCreateLLJIT(&jit_, builder));  // It takes the builder.
    session_ = llvm_.OrcLLJITGetExecutionSession(jit_);
  }

  /// It is never destroyed, so that launches from the destructors of static objects work.
  static Linker& get() {
    static Linker& linker = *std::make_unique<Linker>().release();
    return linker;
  }

  /// An empty library. The C API cannot remove one, so they are used again.
  LLVMOrcJITDylibRef acquire() {
    const std::lock_guard lock(mutex_);
    if (!spare_.empty()) {
      LLVMOrcJITDylibRef library = spare_.back();
      spare_.pop_back();
      return library;
    }
    // The generator calls no library, but LLVM is free to.
    LLVMOrcDefinitionGeneratorRef process = nullptr;
    check(llvm_.OrcCreateDynamicLibrarySearchGeneratorForProcess(&process, '\0', nullptr, nullptr));
    LLVMOrcJITDylibRef library =
        llvm_.OrcExecutionSessionCreateBareJITDylib(session_, fmt::format("kernel{}", ++made_).c_str());
    llvm_.OrcJITDylibAddGenerator(library, process);
    return library;
  }

  void release(LLVMOrcJITDylibRef library) {
    const std::lock_guard lock(mutex_);
    if (LLVMErrorRef error = llvm_.OrcJITDylibClear(library)) return llvm_.ConsumeError(error);
    spare_.push_back(library);
  }

  void* link(LLVMOrcJITDylibRef library, std::string_view object, const std::string& symbol) {
    const std::lock_guard lock(mutex_);
    if (has_older_linker()) next_sections_ = std::make_unique<Sections>(object.size());
    LLVMMemoryBufferRef bytes = llvm_.CreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel");
    check(llvm_.OrcLLJITAddObjectFile(jit_, library, bytes));

    using Answer = std::promise<std::pair<LLVMErrorRef, LLVMOrcExecutorAddress>>;
    Answer answer;
    const auto on_answer = [](LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, std::size_t count, void* context) {
      static_cast<Answer*>(context)->set_value({error, count == 1 ? found->Sym.Address : 0});
    };
    LLVMOrcCJITDylibSearchOrderElement where{library, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement what{llvm_.OrcLLJITMangleAndIntern(jit_, symbol.c_str()),
                                  LLVMOrcSymbolLookupFlagsRequiredSymbol};
    llvm_.OrcExecutionSessionLookup(session_, LLVMOrcLookupKindStatic, &where, 1, &what, 1, on_answer, &answer);
    const auto [error, address] = answer.get_future().get();
    check(error);
    return std::bit_cast<void*>(address);
  }

 private:
  /// It is the default of 16. That of 17 looks for LLVM's own symbols among the process's, where ours are not.
  [[nodiscard]] bool has_older_linker() const { return llvm_.major_version <= 17; }

  const LlvmLibrary& llvm_ = llvm_library();
  std::unique_ptr<Sections> next_sections_;
  LLVMOrcLLJITRef jit_ = nullptr;
  LLVMOrcExecutionSessionRef session_ = nullptr;
  std::mutex mutex_;
  std::vector<LLVMOrcJITDylibRef> spare_;
  std::uint64_t made_ = 0;
};

}  // namespace

void prepare_linker() { Linker::get(); }

LinkedCode::LinkedCode(std::string_view object, const std::string& symbol, Profiled profiled) {
  Linker& linker = Linker::get();
  LLVMOrcJITDylibRef library = linker.acquire();
  if (profiled == Profiled::No) library_ = {library, [&linker](LLVMOrcJITDylibRef used) { linker.release(used); }};
  address_ = linker.link(library, object, symbol);
  if (profiled == Profiled::Yes) tell_perf(object, symbol, address_);
}

}  // namespace cubelet::cpu
