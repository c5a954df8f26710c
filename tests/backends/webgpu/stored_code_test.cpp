// Code that one device keeps and another loads.
#include "backends/webgpu/stored_code.hpp"

#include "application.hpp"
#include "backends/webgpu/transfer_kernel.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using Words = std::vector<std::uint32_t>;

class WebGpuStoredCode : public testing::Test {
 protected:
  WebGpuStoredCode() {
    backend_of(Device::open("webgpu")).compile(kernel, {.keep = [&](std::string kept) { code = std::move(kept); }});
  }

  // It copies chunks of 16 bytes from buffer 1 to buffer 0.
  ir::Kernel kernel = webgpu::transfer_kernel(16, 16);
  std::string code;
};

TEST_F(WebGpuStoredCode, RunsInEveryVariantOnAnotherDevice) {
  const Device device = Device::open("webgpu");
  webgpu::Backend& backend = backend_of(device);
  const auto program = backend.load(kernel, code);
  const auto copy = [&](const runtime::Range& source, const runtime::Range& target) {
    Words words{1, 2, 3, 4};
    backend.upload(words.data(), source);
    backend.launch(*program, {{1, 1, 1}, std::array{target, source}, std::array<std::uint64_t, 1>{1}});
    words.assign(4, 0);
    backend.download(target, words.data());
    return words;
  };
  const auto first = backend.allocate(32);
  const auto second = backend.allocate(32);
  const std::uint64_t pipelines = backend.counts().pipelines;
  EXPECT_EQ(copy({first.get(), 0, 16}, {second.get(), 0, 16}), (Words{1, 2, 3, 4}));
  EXPECT_EQ(backend.counts().pipelines, pipelines);
  EXPECT_EQ(copy({first.get(), 0, 16}, {first.get(), 16, 16}), (Words{1, 2, 3, 4}));
  EXPECT_EQ(backend.counts().pipelines, pipelines + 1);
}

TEST_F(WebGpuStoredCode, TakesTheKernelsPresentName) {
  kernel.name = "renamed";
  const wgsl::Shader shader = webgpu::read_code(code, kernel).shader;
  EXPECT_EQ(shader.entry_point, "cubelet_renamed");
  EXPECT_NE(shader.source.find("fn cubelet_renamed("), std::string::npos);
  EXPECT_NE(backend_of(Device::open("webgpu")).load(kernel, code), nullptr);
}

TEST_F(WebGpuStoredCode, IsRefusedIfItIsCutOrOfAnotherVersionOrKernel) {
  const auto refuses = [](std::string_view bytes, const ir::Kernel& traced, const std::string& cause) {
    return throws(ErrorKind::InvalidArgument, {cause}, [&] { webgpu::read_code(bytes, traced); });
  };
  for (std::size_t size = 0; size < code.size(); size += 7) ASSERT_TRUE(refuses(code.substr(0, size), kernel, "soon"));
  EXPECT_TRUE(refuses(code + "x", kernel, "does not fit"));
  EXPECT_TRUE(refuses(code, webgpu::transfer_kernel(16, 0), "does not fit"));
  code[0] = 99;
  EXPECT_TRUE(refuses(code, kernel, "version 99"));
}

TEST_F(WebGpuStoredCode, IsRefusedIfALaunchWouldWritePastItsArguments) {
  webgpu::StoredCode stored = webgpu::read_code(code, kernel);
  stored.shader.arguments.back().offset = 0xFFFFFFFF;
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"does not fit"},
                     [&] { webgpu::read_code(webgpu::write_code(stored.shader, {}), kernel); }));
}

TEST(WebGpuToolchain, TellsDevicesApartThatNeedOtherCode) {
  const auto toolchain_of = [](const char* name) { return backend_of(Device::open(name)).toolchain().value(); };
  const runtime::Toolchain plain = toolchain_of("webgpu");
  EXPECT_TRUE(plain.loading_compiles);
  EXPECT_EQ(toolchain_of("webgpu:no-timestamps").target, plain.target);
  EXPECT_NE(toolchain_of("webgpu:no-push-constants").target, plain.target);
  EXPECT_NE(toolchain_of("webgpu:no-subgroups").target, plain.target);
}

}  // namespace
}  // namespace cubelet::test
