// CUDA's stored code, its source lines, and how NVRTC is told from another. No card is needed.
#include <cubelet/cubelet.hpp>

#include "backends/cuda/compiler.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

constexpr cuda::Capability kHopper = 90;

class CudaCode : public testing::Test {
 protected:
  void SetUp() override {
    try {
      cuda::open_nvrtc();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    properties_.max_shared_bytes = 200'000;
    const Kernel tiled{"tiled", [](In<int> x, Out<int> y, I32 extra) {
                         Shared<int> tile(20'000);
                         tile[x[unit_pos()]] = extra;
                         sync_cube();
                         y[unit_pos()] = tile[unit_pos()];
                       }};
    const Device on = runtime::make_configured_device(std::make_unique<CollectingBackend>(properties_), {});
    on.launch(tiled, Grid{.cubes = 1, .units = 96}, on.empty<int>(96), on.empty<int>(96), 1);
    traced_ = static_cast<CollectingBackend&>(runtime::backend_of(on)).kernels.at(0);
  }

  DeviceProperties properties_ = cuda::common_properties(kHopper);
  ir::Kernel traced_;
};

TEST_F(CudaCode, KeepsAllThatALaunchNeedsAndRefusesOtherBytes) {
  const cuda::Compiled compiled = cuda::compile(traced_, properties_, kHopper, {});
  const std::string bytes = cuda_like::encode(cuda::stored_code(compiled));
  const cuda_like::Code code = cuda_like::decode(bytes);
  EXPECT_EQ(std::vector(code.image.begin(), code.image.end()), compiled.image);
  EXPECT_EQ(code.symbol, "cubelet_tiled");
  EXPECT_EQ(code.units, 96U);
  EXPECT_EQ(code.dynamic_shared_bytes, 80'000U);
  EXPECT_EQ(code.bindings, (std::vector<std::uint32_t>{0, 1}));
  ASSERT_EQ(code.scalars.size(), ir::used_parameters(compiled.prepared).size());
  EXPECT_EQ(code.scalars.back().number, ir::used_parameters(compiled.prepared).back().number);
  EXPECT_EQ(code.scalars.back().type, DType::I32);

  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"version 2"}, [&] { cuda_like::decode('\2' + bytes.substr(1)); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"too soon"}, [&] { cuda_like::decode(bytes.substr(0, 99)); }));
}

TEST_F(CudaCode, WithDebugInfoTheCubinNamesTheUsersFiles) {
  for (ir::Instruction& instruction : traced_.body) {
    if (instruction.op == ir::Op::SyncCube) instruction.where = {"/src/odd \"na\\me\n\xc3\xa9.hpp", 4242};
  }
  const auto has = [](const cuda::Compiled& compiled, std::string_view part) {
    return std::string_view(compiled.image.data(), compiled.image.size()).find(part) != std::string_view::npos;
  };
  EXPECT_FALSE(has(cuda::compile(traced_, properties_, kHopper, {}), "code_test.cpp"));
  const cuda::Compiled compiled = cuda::compile(traced_, properties_, kHopper, {.debug_info = true});
  EXPECT_NE(compiled.source.find("#line 4242 \"/src/odd _na_me___.hpp\"\n  __syncthreads();"), std::string::npos);
  EXPECT_TRUE(has(compiled, "code_test.cpp"));
  EXPECT_TRUE(has(compiled, "odd _na_me___.hpp"));
}

TEST(CudaCompiler, IsIdentifiedWithoutBeingOpened) {
  // NVRTC is opened once for a process, so this needs a new one.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto attempt = [] {
    const std::string before = cuda::identify_nvrtc();
    const bool still_closed = read_file("/proc/self/maps").find("libnvrtc") == std::string::npos;
    bool installed = true;
    try {
      cuda::open_nvrtc();
    } catch (const Error&) {
      installed = false;
    }
    const bool stable = before == cuda::identify_nvrtc() && before.starts_with("NVRTC") == installed;
    setenv("CUBELET_NVRTC_LIBRARY", "/no/such/libnvrtc.so", 1);
    std::_Exit(still_closed && stable && cuda::identify_nvrtc().empty() ? 0 : 1);
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cubelet::test
