// What `perf` is told of kernels when debug_info is on.
#include <unistd.h>

#include <map>
#include <set>

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/object_file.hpp"
#include "codegen/llvm/generate.hpp"
#include "runtime/device_access.hpp"
#include "support.hpp"
#include "support/scratch.hpp"

namespace cubelet::cpu {
namespace {

namespace llvm = codegen::llvm;

constexpr Location kSum{Location::here().file, Location::here().line + 6};  // Where it adds to y.
const Kernel busy{"busy", [](In<double> x, Out<double> y) {
                    Shared<double> tile(64);
                    for (const Index turn : range(x.size())) {
                      tile[unit_pos()] = fma(x[turn], x[absolute_pos()], x[0]);
                      sync_cube();
                      y[absolute_pos()] += tile[63 - unit_pos()];
                      sync_cube();
                    }
                  }};

void launch_busy(const Device& device, const Buffer<double>& y) {
  device.launch(busy, Grid{.cubes = 1, .units = 64}, device.upload(std::vector<double>(64, 2)), y);
}

TEST(Profiling, EachMachinesCodeHasTheFilesAndLinesOnlyWhenAskedFor) {
  for (const char* level : {"avx512", "sse2", "neon"}) {
    const Machine& machine = *llvm::find_machine(level);
    ir::Kernel traced =
        trace(llvm::properties_of(machine), [](const Device& on) { launch_busy(on, on.empty<double>(64)); }).at(0);
    for (ir::Instruction& instruction : traced.body) {
      if (instruction.op == ir::Op::Fma) instruction.where = {"/a/odd \"na\\me\n.hpp", 4242};
    }
    const ir::Kernel prepared = passes::prepare(traced, llvm::target_of(machine));
    EXPECT_EQ(llvm::generate(prepared, machine).text.find("!dbg"), std::string::npos);
    const std::string text = llvm::generate(prepared, machine, codegen::SourceLines::Yes).text;
    std::set<std::string> places;
    for (const os::GeneratedFunction& function : functions_of(compile_object(text, baseline_processor(machine)))) {
      ASSERT_FALSE(function.lines.empty()) << function.name;
      EXPECT_EQ(function.lines.front().offset, function.offset) << function.name;
      for (const auto& line : function.lines) places.insert(line.file + ":" + std::to_string(line.number));
    }
    EXPECT_TRUE(places.contains("/a/odd \"na\\me\n.hpp:4242")) << level;
    EXPECT_TRUE(places.contains(kSum.file + (":" + std::to_string(kSum.line)))) << level;
  }
}

TEST(Profiling, PerfsFilesHaveEachFunctionOfAKernelThatStillRunsRight) {
  const test::Scratch scratch;
  setenv("JITDUMPDIR", (scratch / "").c_str(), 1);
  const Device device = runtime::make_configured_device(runtime::open_backend("cpu"), {.debug_info = true});
  const Buffer<double> y = device.zeros<double>(64);
  launch_busy(device, y);
  EXPECT_EQ(y.download(), std::vector<double>(64, 64 * 6));

  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::istringstream map(test::read_file(path));
  test::fs::remove(path);
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> ranges;
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;
  for (std::string name; map >> std::hex >> start >> bytes >> name;) ranges[name] = {start, start + bytes};
  const auto [entry, entry_end] = ranges["cubelet_busy"];
  const auto [body, body_end] = ranges["cubelet_busy.general"];
  EXPECT_TRUE(entry < entry_end && body < body_end);
  EXPECT_TRUE(entry_end <= body || body_end <= entry);

  const std::string dump = test::read_file(scratch.files(".dump").at(0));
  EXPECT_TRUE(dump.starts_with("DTiJ"));
  for (const char* part : {"cubelet_busy.general", "profiling_test.cpp"}) EXPECT_NE(dump.find(part), std::string::npos);
}

}  // namespace
}  // namespace cubelet::cpu
