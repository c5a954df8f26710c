// Compiles each kernel that it is given, and keeps its code.
#include "backends/hip/offline/offline_hip.hpp"

#include <cstdlib>
#include <filesystem>

#include "backends/hip/compiler.hpp"
#include "ir/fail.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

DeviceProperties properties_of_card(std::string_view architecture) {
  DeviceProperties properties = hip::common_properties(architecture);
  // As on an MI300X, an MI210 and a Radeon RX 7900 XTX, which counts its compute units in pairs.
  properties.processors = architecture == "gfx942" ? 304 : 104;
  if (properties.matrix_units != MatrixUnits::Mfma) properties.processors = 48;
  properties.memory_bytes = std::uint64_t{24} << 30U;
  return properties;
}

/// Nothing runs, so there is nothing to time.
runtime::Config config_without_tuning() {
  runtime::Config config = runtime::current_config();
  config.autotune = Autotune::Off;
  return config;
}

class CompilingBackend final : public CollectingBackend {
 public:
  CompilingBackend(std::string_view architecture, std::shared_ptr<std::vector<OfflineHip::Compiled>> kernels)
      : CollectingBackend(properties_of_card(architecture)), kernels_(std::move(kernels)) {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& given) override {
    runtime::CompileOptions options = given;
    if (!options.dump) options.dump = [](std::string_view, std::string_view) {};  // Has the compiler report.
    const hip::Compiled compiled = hip::compile(traced, properties(), options);
    kernels_->push_back(
        {traced.name, compiled.source, compiled.report, {compiled.image.begin(), compiled.image.end()}});
    return std::make_unique<runtime::Program>();
  }

 private:
  std::shared_ptr<std::vector<OfflineHip::Compiled>> kernels_;
};

}  // namespace

void offer_rocm_of_setup() { setenv("ROCM_PATH", CUBELET_ROCM_OF_SETUP, 0); }

bool OfflineHip::is_available() {
  offer_rocm_of_setup();
  return !hip::identify_hiprtc().empty() && std::filesystem::exists(CUBELET_OBJDUMP);
}

OfflineHip::OfflineHip(std::string_view architecture)
    : kernels_(std::make_shared<std::vector<Compiled>>()),
      device_(runtime::make_configured_device(std::make_unique<CompilingBackend>(architecture, kernels_),
                                              config_without_tuning())) {}

testing::AssertionResult OfflineHip::is_clean() const {
  if (kernels_->empty()) return testing::AssertionFailure() << "no kernel was compiled";
  for (const Compiled& kernel : *kernels_) {
    if (kernel.report.find("ScratchSize [bytes/lane]: 0 ") == std::string::npos ||
        kernel.report.find("VGPRs Spill: 0 ") == std::string::npos) {
      return testing::AssertionFailure() << "hipRTC says of kernel '" << kernel.name << "':\n" << kernel.report;
    }
  }
  return testing::AssertionSuccess();
}

std::string OfflineHip::disassembly() const {
  const Scratch folder;
  const std::string object = folder / "kernel.hsaco";
  const std::string listing = folder / "listing";
  std::string text;
  for (const Compiled& kernel : *kernels_) {
    write_file(object, kernel.image);
    // The path may lead to the libLLVM that came with hipRTC.
    const std::string command =
        fmt::format("LD_LIBRARY_PATH= '{}' --disassemble '{}' > '{}'", CUBELET_OBJDUMP, object, listing);
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    text += read_file(listing);
  }
  return text;
}

}  // namespace cubelet::test
