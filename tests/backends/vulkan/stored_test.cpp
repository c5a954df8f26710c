// Stored code: what it depends on, and what a device makes of code that is stale or damaged.
#include "backends/vulkan/stored.hpp"

#include <set>

#include "backends/vulkan/backend.hpp"
#include "backends/vulkan/spy.hpp"
#include "runtime/device_access.hpp"
#include "support/errors.hpp"

namespace cubelet::vulkan {
namespace {

using test::open_validated;
using test::Spy;
using test::throws;

// A back end that compiles with the real one, throws the program away, and runs what `load` makes of the stored code.
class Reloader final : public runtime::Backend {
 public:
  using Edit = std::function<void(std::string& code, const ir::Kernel& traced)>;

  Reloader(runtime::Backend& real, Edit edit) : real_(real), edit_(std::move(edit)) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return real_.properties(); }
  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override { return real_.allocate(bytes); }
  runtime::CommandQueue& queue() override { return real_.queue(); }
  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    std::string code;
    real_.compile(traced, {.passes = options.passes, .keep = [&](std::string kept) { code = std::move(kept); }});
    edit_(code, traced);
    return real_.load(traced, code);
  }

 private:
  runtime::Backend& real_;
  Edit edit_;
};

// The kernel has scalars of both widths, bytes that start inside a word, and a plane operation.
void run_reloaded(const Device& real, Reloader::Edit edit = [](auto&, auto&) {}) {
  const Kernel mix{"mix", [](In<std::uint8_t> x, Out<std::uint64_t> y, U32 narrow, U64 wide) {
                     const U32 sum = cast<std::uint32_t>(x[unit_pos()]) + plane_max(narrow);
                     y[unit_pos()] = cast<std::uint64_t>(sum) + wide;
                   }};
  constexpr std::uint64_t kWide = std::uint64_t{1} << 40U;
  const Device device = runtime::make_device(std::make_unique<Reloader>(runtime::backend_of(real), std::move(edit)));
  const auto x = device.upload(std::vector<std::uint8_t>{1, 2, 3});
  const auto y = device.empty<std::uint64_t>(2);
  device.launch(mix, Grid{.cubes = 1, .units = 2}, x.slice(1, 2), y, 10U, kWide);
  EXPECT_EQ(y.download(), (std::vector{kWide + 12, kWide + 13}));
}

Reloader::Edit editing(const Device& device, const std::function<void(Stored&)>& change) {
  const spirv::Features features = static_cast<Backend&>(runtime::backend_of(device)).context()->capabilities.shaders;
  return [=](std::string& code, const ir::Kernel& traced) {
    Stored stored = decode(code, traced, features);
    change(stored);
    code = encode(stored);
  };
}

runtime::Toolchain toolchain_of(const Device& device) {
  return runtime::backend_of(device).toolchain().value_or(runtime::Toolchain{});
}

TEST(VulkanStored, LoadedCodeRuns) {
  for (const char* options : {"", "no-device-address,no-narrow-integers,no-push-constants"}) {
    run_reloaded(open_validated(options));
  }
}

TEST(VulkanStored, ThePipelineCacheGoesOnlyToTheDriverThatMadeIt) {
  const Spy spy;
  run_reloaded(spy.device());
  EXPECT_EQ(Spy::calls("vkCreatePipelineCache with data"), 1);
  spy.reset();
  // In the header's length, version, vendor, device and UUID.
  for (const std::size_t at : {0, 4, 8, 12, 31}) {
    run_reloaded(spy.device(), editing(spy.device(), [&](Stored& stored) { stored.pipeline_cache.at(at) ^= 1; }));
  }
  run_reloaded(spy.device(), editing(spy.device(), [](Stored& stored) { stored.pipeline_cache.resize(31); }));
  EXPECT_EQ(Spy::calls("vkCreatePipelineCache with data"), 0);
}

TEST(VulkanStored, DamagedCodeIsRefused) {
  const Device device = open_validated();
  const auto refuses = [&](const char* text, const Reloader::Edit& edit) {
    return throws(ErrorKind::InvalidArgument, {"'mix'", text}, [&] { run_reloaded(device, edit); });
  };
  EXPECT_TRUE(refuses("another version", [](std::string& code, auto&) { ++code[0]; }));
  EXPECT_TRUE(refuses("after its end", [](std::string& code, auto&) { code += '.'; }));
  EXPECT_TRUE(refuses("not SPIR-V", editing(device, [](Stored& stored) { stored.shader.words[0] = 0; })));
  const auto with = [&](void (*change)(spirv::Interface&)) {
    return editing(device, [change](Stored& stored) { change(stored.shader.interface); });
  };
  EXPECT_TRUE(refuses("does not have", with([](auto& interface) { interface.buffers[0].binding = 9; })));
  EXPECT_TRUE(refuses("does not have", with([](auto& interface) { interface.scalars[0].number = 900; })));
  EXPECT_TRUE(refuses("does not have", with([](auto& interface) { interface.scalars[0].offset = ~0U; })));
  EXPECT_TRUE(refuses("other features", with([](auto& interface) { interface.block_bytes = 1 << 20; })));
  run_reloaded(device, [&](const std::string& code, const ir::Kernel& traced) {
    for (std::size_t length = 0; length < code.size(); length += 1 + length / 16) {
      EXPECT_THROW(runtime::backend_of(device).load(traced, std::string_view(code).substr(0, length)), Error);
    }
  });
}

TEST(VulkanStored, EachFeatureThatChangesCodeChangesTheTarget) {
  std::set<std::string> targets;
  for (const char* options :
       {"", "no-narrow-integers", "no-f64", "no-int64", "no-device-address", "no-subgroups", "no-push-constants"}) {
    EXPECT_TRUE(targets.insert(toolchain_of(open_validated(options)).target).second) << options;
  }
  EXPECT_FALSE(targets.insert(toolchain_of(open_validated("no-timestamps")).target).second);
  const Spy smaller("", {.properties = [](auto& adapter) { adapter.limits.maxComputeSharedMemorySize /= 2; }});
  EXPECT_TRUE(targets.insert(toolchain_of(smaller.device()).target).second);
}

TEST(VulkanStored, AnotherDriverIsAnotherCompilerForTheSameTarget) {
  const runtime::Toolchain ours = toolchain_of(open_validated());
  const Spy spy("", {.properties = [](auto& adapter) { ++adapter.pipelineCacheUUID[15]; }});
  EXPECT_EQ(toolchain_of(spy.device()).target, ours.target);
  EXPECT_NE(toolchain_of(spy.device()).compiler, ours.compiler);
}

}  // namespace
}  // namespace cubelet::vulkan
