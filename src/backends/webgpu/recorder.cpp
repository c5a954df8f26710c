// Records commands into the open batch, and closes it.
#include "backends/webgpu/recorder.hpp"

#include <cstring>
#include <utility>

namespace cubelet::webgpu {
namespace {

constexpr std::size_t kRingBytes = 64 << 10;
// Every batch starts the query set again, as it does the ring.
constexpr std::uint32_t kBatchTimestamps = 1024;
constexpr std::uint64_t kTimestampBytes = kBatchTimestamps * sizeof(std::uint64_t);

}  // namespace

WGPUCommandEncoder Recorder::encoder() {
  if (!open_.encoder) {
    Owned<WGPUCommandEncoder> created;
    context_.require(ErrorKind::Device, "start a batch of commands",
                     [&] { created.reset(api().DeviceCreateCommandEncoder(context_.device(), nullptr)); });
    open_.encoder = std::move(created);
  }
  return open_.encoder.get();
}

void Recorder::begin_pass(const WGPUComputePassDescriptor* descriptor) {
  WGPUCommandEncoder open = encoder();
  pass_.reset(api().CommandEncoderBeginComputePass(open, descriptor));
  pipeline_id_ = group_id_ = 0;
}

WGPUComputePassEncoder Recorder::pass() {
  if (!pass_) begin_pass(nullptr);
  return pass_.get();
}

void Recorder::end_pass() {
  if (!pass_) return;
  const Owned<WGPUComputePassEncoder> ended = std::move(pass_);
  submitter_.note(open_.number, context_.attempt_once(ErrorKind::Device, "record launches",
                                                      [&] { api().ComputePassEncoderEnd(ended.get()); }));
}

void Recorder::count_command() {
  in_timed_work_ |= is_timing();
  if (++commands_ == kBatchCommands || open_.staged_bytes >= Submitter::kBatchStagedBytes) flush();
}

void Recorder::bind_arguments(std::span<const std::byte> arguments) {
  if (!ring_group_) {
    const std::uint64_t window = factory_.max_argument_bytes();
    ring_buffer_ = context_.create_buffer(kRingBytes + window, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
    ring_group_ =
        create_bind_group(context_, factory_.argument_layout(), std::array{Window{ring_buffer_.get(), 0, window}});
  }
  const std::size_t alignment = context_.limits().minUniformBufferOffsetAlignment;
  std::vector<std::byte>& ring = open_.arguments;
  const auto offset = static_cast<std::uint32_t>((ring.size() + alignment - 1) / alignment * alignment);
  ring.resize(offset);
  ring.insert(ring.end(), arguments.begin(), arguments.end());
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
  ++context_.counts().dispatches;
  count_command();
  if (open_.arguments.size() > kRingBytes) flush();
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
  open_.staged_bytes += target.bytes;
  if (open_.staged_bytes >= Submitter::kBatchStagedBytes) flush();
}

Owned<WGPUBuffer> Recorder::stage(const void* source, std::uint64_t bytes) {
  Owned<WGPUBuffer> staging = context_.create_buffer(
      {.usage = WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc, .size = bytes, .mappedAtCreation = 1});
  std::memcpy(api().BufferGetMappedRange(staging.get(), 0, bytes), source, bytes);
  auto refusal = context_.attempt_once(ErrorKind::Device, "stage an upload", [&] { api().BufferUnmap(staging.get()); });
  if (refusal) throw std::move(*refusal);
  open_.staged_bytes += bytes;
  return staging;
}

std::uint64_t Recorder::read(const Window& source, const std::shared_ptr<Readback>& readback) {
  readback->buffer = buffers_.take(source.bytes);
  end_pass();
  api().CommandEncoderCopyBufferToBuffer(encoder(), source.buffer, source.offset, readback->buffer.get(), 0,
                                         source.bytes);
  open_.readbacks.push_back(readback);
  open_.staged_bytes += source.bytes;
  in_timed_work_ |= is_timing();
  flush();
  return submitter_.pushed();
}

// The standard has timestamps only at the ends of a pass. This one stays open for the launches that follow.
Recorder::Timestamp Recorder::timestamp() {
  if (!queries_) {
    resolved_ = context_.create_buffer(kTimestampBytes, WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc);
    const WGPUQuerySetDescriptor descriptor{.type = WGPUQueryType_Timestamp, .count = kBatchTimestamps};
    Owned<WGPUQuerySet> created;
    context_.require(ErrorKind::Device, "make room for timestamps",
                     [&] { created.reset(api().DeviceCreateQuerySet(context_.device(), &descriptor)); });
    queries_ = std::move(created);
  }
  if (ticks_ && ticks_->values.size() == kBatchTimestamps) flush();
  const bool is_late = std::exchange(in_timed_work_, false) && !is_timing();
  encoder();
  if (!ticks_) ticks_ = std::make_shared<Ticks>(Ticks{.readback = {.buffer = buffers_.take(kTimestampBytes)}});

  const auto place = static_cast<std::uint32_t>(ticks_->values.size());
  const WGPUComputePassTimestampWrites writes{queries_.get(), place, WGPU_QUERY_SET_INDEX_UNDEFINED};
  const WGPUComputePassDescriptor descriptor{.timestampWrites = &writes};
  end_pass();
  begin_pass(&descriptor);
  ticks_->values.emplace_back();
  Timestamp written{ticks_, place};
  if (is_late) flush();
  return written;
}

void Recorder::resolve_timestamps() {
  const std::shared_ptr<Ticks> ticks = std::move(ticks_);
  Readback& readback = ticks->readback;
  readback.target = std::as_writable_bytes(std::span(ticks->values));
  const auto count = static_cast<std::uint32_t>(ticks->values.size());
  api().CommandEncoderResolveQuerySet(encoder(), queries_.get(), 0, count, resolved_.get(), 0);
  api().CommandEncoderCopyBufferToBuffer(encoder(), resolved_.get(), 0, readback.buffer.get(), 0, readback.bytes());
  open_.readbacks.emplace_back(ticks, &readback);
}

void Recorder::watch(WGPUBuffer buffer) {
  api().BufferAddRef(buffer);
  open_.watched.emplace_back(buffer);
}

void Recorder::flush() {
  if (is_empty()) return;
  end_pass();
  if (ticks_) resolve_timestamps();
  open_.ring = ring_buffer_.get();
  commands_ = 0;
  submitter_.push(std::exchange(open_, {.number = open_.number + 1}));
}

}  // namespace cubelet::webgpu
