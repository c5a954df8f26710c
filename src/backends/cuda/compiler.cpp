// Opens NVRTC and compiles with it.
#include "backends/cuda/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <memory>

#include "backends/cuda_like/opening.hpp"
#include "backends/cuda_like/rtc.hpp"
#include "codegen/cpp/generate.hpp"
#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::cuda {
namespace {

constexpr int kMajorUnit = 1000;  // CUDA's versions read 1000 * major + 10 * minor.
constexpr int kOldestMajor = 12;
constexpr int kNewestMajor = 13;
constexpr int kHasMinimalMode = 12040;
constexpr int kHasCache = 12090;

std::vector<std::string> library_names(int driver_version) {
  if (const auto path = os::environment("CUBELET_NVRTC_LIBRARY")) return {*path};
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = os::environment(variable)) folders.push_back(*root + "/lib64/");
  }
  folders.insert(folders.end(), {"/usr/local/cuda/lib64/", "/opt/cuda/lib64/"});

  std::vector<std::string> names;
  const int newest = driver_version == 0 ? kNewestMajor : std::max(driver_version / kMajorUnit, kOldestMajor);
  for (int major = newest; major >= kOldestMajor; --major) {
    for (const std::string& folder : folders) names.push_back(fmt::format("{}libnvrtc.so.{}", folder, major));
  }
  return names;
}

struct Nvrtc {
  using Program = nvrtcProgram;
  static constexpr std::string_view kName = "NVRTC";
  static constexpr const char* kFile = "kernel.cu";
  static constexpr nvrtcResult kSuccess = NVRTC_SUCCESS;

  explicit Nvrtc(const os::Library& library) {
    library.bind(error_string, "nvrtcGetErrorString");
    library.bind(create, "nvrtcCreateProgram");
    library.bind(destroy, "nvrtcDestroyProgram");
    library.bind(compile, "nvrtcCompileProgram");
    library.bind(log_size, "nvrtcGetProgramLogSize");
    library.bind(log, "nvrtcGetProgramLog");
    library.bind(cubin_size, "nvrtcGetCUBINSize");
    library.bind(cubin, "nvrtcGetCUBIN");
    library.bind(ptx_size, "nvrtcGetPTXSize");
    library.bind(ptx, "nvrtcGetPTX");

    decltype(&nvrtcVersion) get_version = nullptr;
    decltype(&nvrtcGetNumSupportedArchs) count_capabilities = nullptr;
    decltype(&nvrtcGetSupportedArchs) list_capabilities = nullptr;
    library.bind(get_version, "nvrtcVersion");
    library.bind(count_capabilities, "nvrtcGetNumSupportedArchs");
    library.bind(list_capabilities, "nvrtcGetSupportedArchs");
    int major = 0;
    int minor = 0;
    int count = 0;
    check(get_version(&major, &minor));
    version = major * kMajorUnit + minor * 10;
    check(count_capabilities(&count));
    capabilities.resize(count);
    check(list_capabilities(capabilities.data()));
  }

  static const Nvrtc& get(int driver_version = 0) {
    // It is never destroyed, since the destructor of another static object may still launch a kernel.
    static const Nvrtc& nvrtc =
        *std::make_unique<Nvrtc>(
             os::Library::open("NVRTC, CUDA's compiler,", library_names(driver_version),
                               "Install the CUDA toolkit, or name the library in CUBELET_NVRTC_LIBRARY."))
             .release();
    return nvrtc;
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail(ErrorKind::Compilation, "NVRTC failed: {}", error_string(result));
  }

  /// The newest that it knows and that a card of `capability` runs.
  [[nodiscard]] Capability nearest(Capability capability) const {
    const auto after = std::upper_bound(capabilities.begin(), capabilities.end(), capability);
    if (after != capabilities.begin()) return *(after - 1);
    fail(ErrorKind::Unavailable,
         "NVRTC {}.{} no longer compiles for sm_{}. Install an older one, and name it in CUBELET_NVRTC_LIBRARY.",
         version / kMajorUnit, version % kMajorUnit / 10, capability);
  }

  int version = 0;
  std::vector<Capability> capabilities;  // In rising order.
  decltype(&nvrtcGetErrorString) error_string = nullptr;
  decltype(&nvrtcCreateProgram) create = nullptr;
  decltype(&nvrtcDestroyProgram) destroy = nullptr;
  decltype(&nvrtcCompileProgram) compile = nullptr;
  decltype(&nvrtcGetProgramLogSize) log_size = nullptr;
  decltype(&nvrtcGetProgramLog) log = nullptr;
  decltype(&nvrtcGetCUBINSize) cubin_size = nullptr;
  decltype(&nvrtcGetCUBIN) cubin = nullptr;
  decltype(&nvrtcGetPTXSize) ptx_size = nullptr;
  decltype(&nvrtcGetPTX) ptx = nullptr;
};

}  // namespace

int open_nvrtc(int driver_version) { return Nvrtc::get(driver_version).version; }

std::string identify_nvrtc(int driver_version) {
  return cuda_like::identify_library(Nvrtc::kName, library_names(driver_version));
}

std::vector<char> run_nvrtc(const std::string& source, std::string_view name, Capability capability,
                            codegen::SourceLines lines, std::string* report) {
  const Nvrtc& nvrtc = Nvrtc::get();
  const Capability known = nvrtc.nearest(capability);
  // Hopper's own instructions need a target that no later card runs.
  const std::string architecture = fmt::format("--gpu-architecture={}_{}{}", known == capability ? "sm" : "compute",
                                               known, capability == ir::kHopper ? "a" : "");
  std::vector<const char*> options{architecture.c_str(), "--std=c++17", "--diag-suppress=177,550"};  // Unused names.
  if (nvrtc.version >= kHasMinimalMode) options.push_back("--minimal");  // Leaves out built-ins that we never call.
  options.push_back(report != nullptr ? "--ptxas-options=--verbose" : "--disable-warnings");
  // Code from NVRTC's own cache comes with no report.
  if (report != nullptr && nvrtc.version >= kHasCache) options.push_back("--no-cache");
  if (lines == codegen::SourceLines::Yes) options.push_back("--generate-line-info");

  const cuda_like::Compilation done(nvrtc, source, name, options);
  if (report != nullptr) *report = done.log();
  return known == capability ? done.fetch(nvrtc.cubin_size, nvrtc.cubin) : done.fetch(nvrtc.ptx_size, nvrtc.ptx);
}

Compiled compile(const ir::Kernel& traced, const DeviceProperties& properties, Capability capability,
                 const runtime::CompileOptions& options) {
  const Capability known = Nvrtc::get().nearest(capability);
  const codegen::cpp::Cuda dialect(known);
  Compiled result{.prepared = passes::prepare(traced, codegen::cpp::target(properties, dialect), options.passes)};
  const auto lines = options.debug_info ? codegen::SourceLines::Yes : codegen::SourceLines::No;
  result.source = codegen::cpp::generate(result.prepared, dialect, lines);
  if (options.dump) options.dump("cu", result.source);
  result.image = run_nvrtc(result.source, traced.name, capability, lines, options.dump ? &result.report : nullptr);
  if (options.dump) options.dump("ptxas", result.report);
  if (options.dump) options.dump(known == capability ? "cubin" : "ptx", {result.image.data(), result.image.size() - 1});
  return result;
}

cuda_like::Code stored_code(const Compiled& compiled) {
  cuda_like::Code code = cuda_like::code_of(compiled);
  const std::uint64_t shared_bytes = compiled.prepared.shared_bytes;
  if (shared_bytes > codegen::cpp::kMaxStaticSharedBytes)
    code.dynamic_shared_bytes = static_cast<std::uint32_t>(shared_bytes);
  return code;
}

DeviceProperties common_properties(Capability capability) {
  constexpr std::uint64_t kMaxCubesAlongX = (std::uint64_t{1} << 31U) - 1;
  constexpr std::uint64_t kMaxCubesAlongYOrZ = 65535;
  DeviceProperties properties{
      .backend = "cuda",
      .name = "an NVIDIA GPU",
      .architecture = fmt::format("sm_{}", capability),
      .kind = DeviceKind::DiscreteGpu,
      .min_plane_dim = 32,
      .max_plane_dim = 32,
      .max_units = 1024,
      .default_units = 256,
      .max_buffers = 128,
      .max_cubes = {kMaxCubesAlongX, kMaxCubesAlongYOrZ, kMaxCubesAlongYOrZ},
      .max_shared_bytes = codegen::cpp::kMaxStaticSharedBytes,
      // The driver sets this much aside for every unit that the card can hold, so its own 512 KiB seldom fit.
      .max_local_bytes = 64 * std::uint64_t{1024},
      .max_binding_bytes = ~std::uint64_t{0},
      .has_forward_progress = true};
  ir::add_nvidia_hardware(properties, capability);
  if (capability == ir::kHopper) properties.max_shared_bytes = ir::kHopperSharedBytes;
  return properties;
}

}  // namespace cubelet::cuda
