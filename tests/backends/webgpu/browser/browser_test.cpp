// Chromium's WGSL compiler, which shares no code with wgpu's, accepts Cubelet's shaders and computes the same with
// them.
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "../samples.hpp"
#include "chromium.hpp"
#include "codegen/wgsl/generate.hpp"
#include "codegen/wgsl/prepare.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"

namespace cubelet::test {
namespace {

using nlohmann::json;
using Bytes = std::vector<std::uint8_t>;

// A device that runs each launch on wgpu, and notes it for the page with the buffers before and after.
class Notary final : public test::ForwardingBackend {
 public:
  Notary() : ForwardingBackend(runtime::open_backend(CUBELET_BROWSER_DEVICE)) {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    constexpr wgsl::Features kBrowser{.subgroups = true};
    auto program = ForwardingBackend::compile(traced, options);
    shaders_[program.get()] = wgsl::generate(wgsl::prepare(traced, properties(), kBrowser), kBrowser);
    return program;
  }

  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override {
    const wgsl::Shader& shader = shaders_.at(&program);
    // The page gives each range a buffer of its own, so starts and skews are 0.
    Bytes arguments(shader.argument_bytes);
    for (const wgsl::Argument& argument : shader.arguments) {
      const bool scalar = argument.kind == wgsl::Argument::Kind::Scalar;
      if (!scalar && argument.kind != wgsl::Argument::Kind::CubesX) continue;
      std::memcpy(&arguments[argument.offset], scalar ? &dispatch.scalars[argument.number] : dispatch.cubes.data(),
                  size_of(argument.type));
    }
    launches.push_back({{"name", shader.entry_point},
                        {"source", shader.source},
                        {"arguments", arguments},
                        {"cubes", dispatch.cubes},
                        {"buffers", contents(shader, dispatch)}});
    ForwardingBackend::launch(program, dispatch);
    results.push_back(contents(shader, dispatch));
  }

  json launches;
  json results;

 private:
  std::vector<Bytes> contents(const wgsl::Shader& shader, const runtime::Dispatch& dispatch) {
    std::vector<Bytes> buffers;
    for (const wgsl::Binding& binding : shader.bindings) {
      const Range& range = dispatch.buffers[binding.buffer];
      download(range, buffers.emplace_back(range.bytes).data());
    }
    return buffers;
  }

  std::map<const runtime::Program*, wgsl::Shader> shaders_;
};

class Browser : public testing::Test {
  void SetUp() override {
    if (!has_chromium()) GTEST_SKIP() << "Chromium is not installed";
  }
};

TEST_F(Browser, RunsTheSamplesForTheSameResults) {
  const Device device = runtime::make_device(std::make_unique<Notary>());
  const auto& notary = dynamic_cast<const Notary&>(runtime::backend_of(device));
  const std::size_t samples = run_samples(device).size();
  const json results = ask_chromium({{"launches", notary.launches}})["results"];
  ASSERT_EQ(results.size(), samples);
  for (std::size_t place = 0; place < samples; ++place) {
    EXPECT_EQ(results[place], notary.results[place]) << notary.launches[place]["name"];
  }
}

TEST_F(Browser, AcceptsEveryShaderOfTheSuite) {
  ASSERT_TRUE(std::filesystem::exists(CUBELET_BROWSER_SHADERS)) << "run this through CTest, which first runs the suite";
  std::vector<std::string> names;
  std::vector<std::string> shaders;
  for (const auto& file : std::filesystem::directory_iterator(CUBELET_BROWSER_SHADERS)) {
    if (file.path().extension() != ".wgsl") continue;
    std::stringstream source;
    source << std::ifstream(file.path()).rdbuf();
    names.push_back(file.path().filename());
    shaders.push_back(source.str());
  }
  ASSERT_FALSE(names.empty());
  shaders.emplace_back("const one_that_must_fail = 1e30f * 1e30f;");

  const std::vector<std::string> errors = ask_chromium({{"shaders", shaders}})["errors"];
  ASSERT_EQ(errors.size(), shaders.size());
  EXPECT_NE(errors.back(), "");
  for (std::size_t place = 0; place < names.size(); ++place) EXPECT_EQ(errors[place], "") << names[place];
}

}  // namespace
}  // namespace cubelet::test
