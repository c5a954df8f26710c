// The cost of a launch in a long run, beside the same dispatches recorded by hand on the same device.
#include <cubelet/cubelet.hpp>
#include <cubelet/interop/webgpu.hpp>

#include "backends/webgpu/backend.hpp"
#include "runtime/device_access.hpp"
#include "support/harness.hpp"

namespace cubelet {
namespace {

using webgpu::api;
using webgpu::Owned;

constexpr std::uint32_t kUnits = 64;

const Kernel advance{"advance", [](Out<std::uint32_t> numbers, U32 step) { numbers[absolute_pos()] += step; }};

constexpr std::string_view kAdvance = R"(
  var<push_constant> step: u32;
  @group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) { numbers[id.x] += step; }
)";

// Records and submits with WebGPU's own calls. The back end's helpers only create the handles.
class RawPeer {
 public:
  RawPeer(const Device& device, std::span<const Buffer<std::uint32_t>> buffers)
      : context_(dynamic_cast<webgpu::Backend&>(runtime::backend_of(device)).context()),
        factory_(context_),
        pipeline_(factory_.create("peer", {.source = std::string(kAdvance),
                                           .entry_point = "main",
                                           .bindings = {{.writable = true}},
                                           .argument_bytes = sizeof(std::uint32_t),
                                           .pushes_arguments = true})) {
    for (const auto& buffer : buffers) {
      const webgpu::BufferRange range = webgpu::export_buffer(device, buffer);
      const webgpu::Window window{range.buffer, range.offset, range.bytes};
      groups_.push_back(webgpu::create_bind_group(context_, pipeline_.layout, {&window, 1}));
    }
  }

  void run(std::uint32_t launches) const {
    for (std::uint32_t first = 0; first < launches; first += kPerSubmission) {
      const Owned<WGPUCommandEncoder> encoder(api().DeviceCreateCommandEncoder(context_.device(), nullptr));
      record(encoder.get(), first);
      const Owned<WGPUCommandBuffer> commands(api().CommandEncoderFinish(encoder.get(), nullptr));
      WGPUCommandBuffer handle = commands.get();
      api().QueueSubmitForIndex(context_.queue(), 1, &handle);
    }
    api().DevicePoll(context_.device(), 1, nullptr);
  }

 private:
  static constexpr std::uint32_t kPerSubmission = webgpu::Recorder::kBatchCommands;

  void record(WGPUCommandEncoder encoder, std::uint32_t first) const {
    const webgpu::Api& wgpu = api();
    const Owned<WGPUComputePassEncoder> pass(wgpu.CommandEncoderBeginComputePass(encoder, nullptr));
    wgpu.ComputePassEncoderSetPipeline(pass.get(), pipeline_.handle.get());
    for (std::uint32_t step = first; step < first + kPerSubmission; ++step) {
      if (step == first || groups_.size() > 1) {
        wgpu.ComputePassEncoderSetBindGroup(pass.get(), 0, groups_[step % groups_.size()].get(), 0, nullptr);
      }
      wgpu.ComputePassEncoderSetPushConstants(pass.get(), 0, sizeof step, &step);
      wgpu.ComputePassEncoderDispatchWorkgroups(pass.get(), 1, 1, 1);
    }
    wgpu.ComputePassEncoderEnd(pass.get());
  }

  const webgpu::Context& context_;
  webgpu::PipelineFactory factory_;
  webgpu::Pipeline pipeline_;
  std::vector<Owned<WGPUBindGroup>> groups_;
};

// Each launch has a new scalar, and takes the next of `count` buffers.
void compare(bench::Report& report, const Device& device, const std::string& work, std::uint32_t count) {
  if (!report.wants(work)) return;
  const std::uint32_t launches = device.properties().kind == DeviceKind::Software ? 1024 : 16384;
  std::vector<Buffer<std::uint32_t>> ours(count);
  std::vector<Buffer<std::uint32_t>> theirs(count);
  for (auto* side : {&ours, &theirs}) {
    for (auto& buffer : *side) buffer = device.zeros<std::uint32_t>(kUnits);
  }
  device.sync();

  const RawPeer peer(device, theirs);
  const auto run_ours = [&] {
    for (std::uint32_t step = 0; step < launches; ++step) {
      device.launch(advance, Grid{.cubes = 1, .units = kUnits}, ours[step % count], step);
    }
    device.sync();
  };
  run_ours();
  peer.run(launches);
  const std::vector<std::uint32_t> expected(kUnits, launches / count * (launches - count) / 2);
  const bench::Checked checked = bench::check(ours[0].download() == expected && theirs[0].download() == expected, work);

  const bench::Timing run = bench::time_in_turn(run_ours, [&] { peer.run(launches); });
  report.add(checked, bench::duration(work, "raw WebGPU", {run.ours / launches, run.peer / launches}, "us",
                                      bench::at_most(1.25)));
}

}  // namespace
}  // namespace cubelet

int main(int argc, char** argv) {
  using namespace cubelet;
  return bench::run("webgpu", argc, argv, [](bench::Report& report) {
    const Device device = report.open("webgpu");
    if (dynamic_cast<webgpu::Backend&>(runtime::backend_of(device)).features().push_constant_bytes == 0) {
      bench::skip("the peer needs push constants");
    }
    compare(report, device, "launch, on one buffer", 1);
    compare(report, device, "launch, on 8 buffers in turn", 8);
  });
}
