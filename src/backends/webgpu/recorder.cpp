// A batch is checked before it is submitted, since wgpu-native ends the process on an error in a submission.
#include "backends/webgpu/recorder.hpp"

#include <utility>

namespace cubelet::webgpu {
namespace {

constexpr std::size_t kRingBytes = 64 << 10;
// Uploads wait in staging memory until their batch has run.
constexpr std::uint64_t kBatchWrittenBytes = 256 << 20;
// The host runs between one and two times this many submissions ahead, at most, which bounds the memory they hold.
constexpr std::uint64_t kSubmissionsAhead = 64;

}  // namespace

WGPUCommandEncoder Recorder::encoder() {
  if (!encoder_) {
    context_.require(ErrorKind::Device, "start a batch of commands",
                     [&] { encoder_.reset(api().DeviceCreateCommandEncoder(context_.device(), nullptr)); });
  }
  return encoder_.get();
}

WGPUComputePassEncoder Recorder::pass() {
  if (!pass_) {
    pass_.reset(api().CommandEncoderBeginComputePass(encoder(), nullptr));
    pipeline_id_ = group_id_ = 0;
  }
  return pass_.get();
}

void Recorder::end_pass() {
  if (!pass_) return;
  const Owned<WGPUComputePassEncoder> ended = std::move(pass_);
  note(context_.attempt(ErrorKind::Device, "record launches", [&] { api().ComputePassEncoderEnd(ended.get()); }));
}

void Recorder::note(std::optional<Error> error) {
  if (!failure_) failure_ = std::move(error);
}

void Recorder::count_command() {
  if (++commands_ == kBatchCommands) flush();
}

void Recorder::bind_arguments(std::span<const std::byte> arguments) {
  if (!ring_group_) {
    const std::uint64_t window = factory_.max_argument_bytes();
    ring_buffer_ = context_.create_buffer(kRingBytes + window, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
    ring_group_ =
        create_bind_group(context_, factory_.argument_layout(), std::array{Window{ring_buffer_.get(), 0, window}});
  }
  const std::size_t alignment = context_.limits().minUniformBufferOffsetAlignment;
  const auto offset = static_cast<std::uint32_t>((ring_.size() + alignment - 1) / alignment * alignment);
  ring_.resize(offset);
  ring_.insert(ring_.end(), arguments.begin(), arguments.end());
  api().ComputePassEncoderSetBindGroup(pass(), 1, ring_group_.get(), 1, &offset);
}

void Recorder::dispatch(const Pipeline& pipeline, const BindGroups::Group& group, std::span<const std::byte> arguments,
                        std::array<std::uint32_t, 3> workgroups) {
  const Api& functions = api();
  WGPUComputePassEncoder open = pass();
  if (std::exchange(pipeline_id_, pipeline.id) != pipeline.id) {
    functions.ComputePassEncoderSetPipeline(open, pipeline.handle.get());
  }
  if (std::exchange(group_id_, group.id) != group.id) {
    functions.ComputePassEncoderSetBindGroup(open, 0, group.handle.get(), 0, nullptr);
  }
  if (pipeline.shader.pushes_arguments) {
    functions.ComputePassEncoderSetPushConstants(open, 0, static_cast<std::uint32_t>(arguments.size()),
                                                 arguments.data());
  } else {
    bind_arguments(arguments);
  }
  functions.ComputePassEncoderDispatchWorkgroups(open, workgroups[0], workgroups[1], workgroups[2]);
  ++counts_.dispatches;
  count_command();
  if (ring_.size() > kRingBytes) flush();
}

void Recorder::copy(const Window& source, WGPUBuffer target, std::uint64_t target_offset) {
  end_pass();
  api().CommandEncoderCopyBufferToBuffer(encoder(), source.buffer, source.offset, target, target_offset, source.bytes);
  count_command();
}

void Recorder::clear(const Window& target) {
  end_pass();
  api().CommandEncoderClearBuffer(encoder(), target.buffer, target.offset, target.bytes);
  count_command();
}

void Recorder::write(const void* source, const Window& target) {
  context_.require(ErrorKind::Device, "upload to a buffer", [&] {
    api().QueueWriteBuffer(context_.queue(), target.buffer, target.offset, source, target.bytes);
  });
  written_bytes_ += target.bytes;
  if (written_bytes_ < kBatchWrittenBytes) return;
  wait();
  flush();
}

void Recorder::watch(WGPUBuffer buffer) {
  api().BufferAddRef(buffer);
  watched_.emplace_back(buffer);
}

void Recorder::submit() {
  end_pass();
  // Finishing does not notice a destroyed buffer, but binding it does.
  for (const Owned<WGPUBuffer>& buffer : watched_) {
    create_bind_group(context_, factory_.buffer_layout({true}), std::array{Window{buffer.get(), 0, 4}});
  }
  Owned<WGPUCommandBuffer> commands;
  if (encoder_) {
    context_.require(ErrorKind::Device, "run a batch of launches and copies", [&] {
      commands.reset(api().CommandEncoderFinish(encoder_.get(), nullptr));
      if (!ring_.empty()) api().QueueWriteBuffer(context_.queue(), ring_buffer_.get(), 0, ring_.data(), ring_.size());
    });
  }
  context_.require_alive();
  WGPUCommandBuffer handle = commands.get();
  const WGPUSubmissionIndex index = api().QueueSubmitForIndex(context_.queue(), commands ? 1 : 0, &handle);
  ++counts_.submissions;
  if (++unwaited_ % kSubmissionsAhead != 0) return;
  if (unwaited_ > kSubmissionsAhead) {
    api().DevicePoll(context_.device(), 1, &milestone_);
    ++counts_.waits;
  }
  milestone_ = index;
}

void Recorder::flush() {
  if (!encoder_ && written_bytes_ == 0) return;
  try {
    submit();
    written_bytes_ = 0;
  } catch (const Error& error) {
    note(error);
  }
  encoder_.reset();
  ring_.clear();
  watched_.clear();
  commands_ = 0;
  ++batch_;
}

void Recorder::wait() {
  if (unwaited_ == 0) return;
  api().DevicePoll(context_.device(), 1, nullptr);
  unwaited_ = 0;
  ++counts_.waits;
}

void Recorder::throw_failure() {
  if (auto failure = std::exchange(failure_, std::nullopt)) throw std::move(*failure);
}

}  // namespace cubelet::webgpu
