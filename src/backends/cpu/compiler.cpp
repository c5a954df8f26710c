// Drives LLVM. Each compilation has a context of its own, so nothing is locked.
#include "backends/cpu/compiler.hpp"

#include <memory>
#include <optional>
#include <utility>

#include "backends/cpu/llvm_library.hpp"
#include "ir/fail.hpp"

namespace cubelet::cpu {
namespace {

using codegen::llvm::Architecture;

#if defined(__x86_64__)
constexpr std::optional kHost = Architecture::X86;
#elif defined(__aarch64__)
constexpr std::optional kHost = Architecture::Arm;
#else
constexpr std::optional<Architecture> kHost;
#endif

template <class Opaque>
std::unique_ptr<Opaque, void (*)(Opaque*)> own(Opaque* handle, void (*dispose)(Opaque*)) {
  return {handle, dispose};
}

bool has_all(const std::string& features, std::string_view wanted) {
  while (!wanted.empty()) {
    const std::string_view feature = wanted.substr(0, wanted.find(','));
    if (features.find(fmt::format("+{},", feature)) == std::string::npos) return false;
    wanted.remove_prefix(std::min(feature.size() + 1, wanted.size()));
  }
  return true;
}

/// The generator has already vectorised, inlined and merged, so a few passes do what all of O2 would, in less time.
std::string passes_for(unsigned version) {
  // From 18 on, this pass aborts if one round leaves anything to do, unless it is told not to.
  const char* combine = version >= 18 ? "instcombine<no-verify-fixpoint>" : "instcombine";
  return fmt::format(
      "always-inline,function(sroa,early-cse<memssa>,{0},simplifycfg,loop-mssa(licm),loop-unroll<O2;no-runtime>,sroa,"
      "early-cse<memssa>,{0},simplifycfg)",
      combine);
}

/// Without a handler, LLVM ends the process on an error.
void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void* errors) {
  const LlvmLibrary& llvm = llvm_library();
  if (llvm.GetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
  *static_cast<std::string*>(errors) += llvm.take(llvm.GetDiagInfoDescription(diagnostic));
}

std::string compile(std::string_view text, const Processor& processor, LLVMCodeGenFileType format) {
  const LlvmLibrary& llvm = llvm_library();
  char* message = nullptr;
  const auto check = [&](LLVMBool failed, std::string_view step) {
    const std::string reason = llvm.take(std::exchange(message, nullptr));
    if (failed != 0) fail(ErrorKind::Compilation, "LLVM {} could not {}: {}", llvm.major_version, step, reason);
  };

  const bool x86 = processor.machine->architecture == Architecture::X86;
  const char* triple = x86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu";
  LLVMTargetRef target = nullptr;
  check(llvm.GetTargetFromTriple(triple, &target, &message), "find the target");
  const auto machine = own(llvm.CreateTargetMachine(target, triple, processor.name.c_str(), processor.features.c_str(),
                                                    LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall),
                           llvm.DisposeTargetMachine);

  std::string errors;
  const auto context = own(llvm.ContextCreate(), llvm.ContextDispose);
  llvm.ContextSetDiagnosticHandler(context.get(), note_diagnostic, &errors);
  LLVMModuleRef parsed = nullptr;
  LLVMMemoryBufferRef source = llvm.CreateMemoryBufferWithMemoryRangeCopy(text.data(), text.size(), "kernel");
  check(llvm.ParseIRInContext(context.get(), source, &parsed, &message), "parse the kernel");  // It takes the source.
  const auto module = own(parsed, llvm.DisposeModule);
  llvm.SetTarget(parsed, triple);
  llvm.SetModuleDataLayout(parsed, own(llvm.CreateTargetDataLayout(machine.get()), llvm.DisposeTargetData).get());
  check(llvm.VerifyModule(parsed, LLVMReturnStatusAction, &message), "verify the kernel");

  const auto options = own(llvm.CreatePassBuilderOptions(), llvm.DisposePassBuilderOptions);
  if (LLVMErrorRef error =
          llvm.RunPasses(parsed, passes_for(llvm.major_version).c_str(), machine.get(), options.get())) {
    fail(ErrorKind::Compilation, "LLVM {} could not optimise the kernel: {}", llvm.major_version, llvm.take(error));
  }
  LLVMMemoryBufferRef emitted = nullptr;
  check(llvm.TargetMachineEmitToMemoryBuffer(machine.get(), parsed, format, &message, &emitted), "generate code");
  const auto output = own(emitted, llvm.DisposeMemoryBuffer);
  if (!errors.empty()) fail(ErrorKind::Compilation, "LLVM {} refused the kernel: {}", llvm.major_version, errors);
  return {llvm.GetBufferStart(emitted), llvm.GetBufferSize(emitted)};
}

}  // namespace

std::string compiler_name() { return "LLVM " + llvm_library().version; }

std::vector<const Machine*> host_machines() {
  const LlvmLibrary& llvm = llvm_library();
  const std::string features = llvm.take(llvm.GetHostCPUFeatures()) + ",";
  std::vector<const Machine*> runnable;
  for (const Machine& machine : codegen::llvm::machines()) {
    if (machine.architecture == kHost && has_all(features, machine.features)) runnable.push_back(&machine);
  }
  if (runnable.empty()) fail(ErrorKind::Unavailable, "the cpu device needs an x86-64 or AArch64 processor");
  return runnable;
}

Processor host_processor() {
  const LlvmLibrary& llvm = llvm_library();
  const Machine* machine = host_machines().front();
  const std::string name = llvm.take(llvm.GetHostCPUName());
  // A processor that is newer than this LLVM is "generic".
  return {machine, name == "generic" ? std::string(machine->baseline) : name, llvm.take(llvm.GetHostCPUFeatures())};
}

Processor baseline_processor(const Machine& machine) { return {&machine, std::string(machine.baseline), ""}; }

std::string compile_object(std::string_view module, const Processor& processor) {
  return compile(module, processor, LLVMObjectFile);
}

std::string compile_assembly(std::string_view module, const Processor& processor) {
  return compile(module, processor, LLVMAssemblyFile);
}

}  // namespace cubelet::cpu
