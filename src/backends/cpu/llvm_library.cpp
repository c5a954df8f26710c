// Finds LLVM, and binds its functions.
#include "backends/cpu/llvm_library.hpp"

#include <vector>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::cpu {
namespace {

constexpr unsigned kOldest = 16;
constexpr unsigned kNewest = 22;
constexpr std::string_view kAdvice =
    "Install LLVM 16 to 22 (on Debian and Ubuntu, libllvm19), or set CUBELET_LLVM_LIBRARY to the path of its libLLVM.";

std::vector<std::string> candidates() {
  if (const auto named = os::environment("CUBELET_LLVM_LIBRARY")) return {*named};
  std::vector<std::string> names;
  for (unsigned version = kNewest; version >= kOldest; --version) {
    // Releases have been numbered N.1 since 18. Before that, Debian's name and LLVM's own differ.
    names.push_back(version >= 18 ? fmt::format("libLLVM.so.{}.1", version) : fmt::format("libLLVM-{}.so.1", version));
    if (version <= 18) names.push_back(fmt::format("libLLVM-{}.so", version));
  }
  return names;
}

LlvmLibrary load() {
  const os::Library library = os::Library::open("LLVM", candidates(), kAdvice);
  LlvmLibrary llvm;
  if (library.find("LLVMGetVersion") != nullptr) {
    unsigned minor = 0;
    unsigned patch = 0;
    library.bind(llvm.GetVersion, "LLVMGetVersion");
    llvm.GetVersion(&llvm.major_version, &minor, &patch);
    llvm.version = fmt::format("{}.{}.{}", llvm.major_version, minor, patch);
  }
  if (llvm.major_version < kOldest) {
    fail(ErrorKind::Unavailable, "{} is not LLVM {} or later. {}", library.name(), kOldest, kAdvice);
  }
#define CUBELET_BIND(name) library.bind(llvm.name, "LLVM" #name);
  CUBELET_LLVM_FUNCTIONS(CUBELET_BIND)
#undef CUBELET_BIND

  // A build of LLVM may lack either target, which shows when it is asked for.
  for (const char* target : {"X86", "AArch64"}) {
    for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
      void* initialize = library.find(fmt::format("LLVMInitialize{}{}", target, part).c_str());
      if (initialize != nullptr) reinterpret_cast<void (*)()>(initialize)();
    }
  }
  return llvm;
}

}  // namespace

std::string LlvmLibrary::take(char* message) const {
  std::string text = message != nullptr ? message : "";
  DisposeMessage(message);
  return text;
}

std::string LlvmLibrary::take(LLVMErrorRef error) const {
  char* message = GetErrorMessage(error);
  std::string text = message;
  DisposeErrorMessage(message);
  return text;
}

const LlvmLibrary& llvm_library() {
  static const LlvmLibrary library = load();
  return library;
}

}  // namespace cubelet::cpu
