// LLVM's C API, opened at run time.
#pragma once

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/OrcEE.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <string>

// The functions that are used, without their prefix. Each has had one signature since LLVM 16.
#define CUBELET_LLVM_FUNCTIONS(X)                                         \
  X(GetVersion)                                                           \
  X(DisposeMessage)                                                       \
  X(GetErrorMessage)                                                      \
  X(DisposeErrorMessage)                                                  \
  X(ConsumeError)                                                         \
  X(ContextCreate)                                                        \
  X(ContextDispose)                                                       \
  X(ContextSetDiagnosticHandler)                                          \
  X(GetDiagInfoSeverity)                                                  \
  X(GetDiagInfoDescription)                                               \
  X(CreateMemoryBufferWithMemoryRangeCopy)                                \
  X(GetBufferStart)                                                       \
  X(GetBufferSize)                                                        \
  X(DisposeMemoryBuffer)                                                  \
  X(ParseIRInContext)                                                     \
  X(VerifyModule)                                                         \
  X(DisposeModule)                                                        \
  X(SetTarget)                                                            \
  X(SetModuleDataLayout)                                                  \
  X(GetHostCPUName)                                                       \
  X(GetHostCPUFeatures)                                                   \
  X(GetTargetFromTriple)                                                  \
  X(CreateTargetMachine)                                                  \
  X(DisposeTargetMachine)                                                 \
  X(CreateTargetDataLayout)                                               \
  X(DisposeTargetData)                                                    \
  X(TargetMachineEmitToMemoryBuffer)                                      \
  X(CreatePassBuilderOptions)                                             \
  X(DisposePassBuilderOptions)                                            \
  X(RunPasses)                                                            \
  X(OrcCreateLLJITBuilder)                                                \
  X(OrcLLJITBuilderSetObjectLinkingLayerCreator)                          \
  X(OrcCreateRTDyldObjectLinkingLayerWithMCJITMemoryManagerLikeCallbacks) \
  X(OrcCreateLLJIT)                                                       \
  X(OrcLLJITGetExecutionSession)                                          \
  X(OrcExecutionSessionCreateBareJITDylib)                                \
  X(OrcCreateDynamicLibrarySearchGeneratorForProcess)                     \
  X(OrcJITDylibAddGenerator)                                              \
  X(OrcJITDylibClear)                                                     \
  X(OrcLLJITMangleAndIntern)                                              \
  X(OrcLLJITAddObjectFile)                                                \
  X(OrcExecutionSessionLookup)

namespace cubelet::cpu {

struct LlvmLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define CUBELET_DECLARE(name) decltype(&LLVM##name) name = nullptr;
  CUBELET_LLVM_FUNCTIONS(CUBELET_DECLARE)
#undef CUBELET_DECLARE

  unsigned major_version = 0;
  std::string version;  ///< Such as "19.1.7".

  /// The text of a message, which is freed. It may be null.
  [[nodiscard]] std::string take(char* message) const;
  /// The text of an error, which is freed.
  [[nodiscard]] std::string take(LLVMErrorRef error) const;
};

/// The library that CUBELET_LLVM_LIBRARY names, or else one that is installed. Throws Unavailable if there is none.
const LlvmLibrary& llvm_library();

}  // namespace cubelet::cpu
