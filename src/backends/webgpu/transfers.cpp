// Uploads, downloads, copies and fills. WebGPU's commands move whole 4-byte words, and kernels do the rest.
#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/webgpu/backend.hpp"
#include "backends/webgpu/transfer_kernel.hpp"
#include "ir/fail.hpp"

namespace cubelet::webgpu {
namespace {

using runtime::Range;

constexpr std::uint32_t kWordBytes = 4;
constexpr std::uint32_t kChunkBytes = 16;
// The most bytes in one write to the queue, and in a read-back buffer that is kept for the next download.
constexpr std::uint64_t kStagingBytes = 64 << 20;

Range slice(const Range& range, std::uint64_t offset, std::uint64_t bytes) {
  return {range.allocation, range.offset + offset, bytes};
}

// A range as the aligned blocks that it covers and the bytes around them. Any of the three may be empty.
struct Parts {
  Range head;
  Range body;
  Range tail;
};

Parts split(const Range& range, std::uint64_t block) {
  const std::uint64_t head = std::min((block - range.offset % block) % block, range.bytes);
  const std::uint64_t body = (range.bytes - head) / block * block;
  return {slice(range, 0, head), slice(range, head, body), slice(range, head + body, range.bytes - head - body)};
}

bool is_whole_words(const Range& range) { return (range.offset | range.bytes) % kWordBytes == 0; }

bool allows(const Range& range, WGPUBufferUsage usage) {
  return (api().BufferGetUsage(Allocation::of(range).buffer()) & usage) != 0;
}

void require_usage(const Range& range, WGPUBufferUsage usage, std::string_view text) {
  if (!allows(range, usage)) fail(ErrorKind::InvalidArgument, "an imported WebGPU buffer needs the usage {}", text);
}

}  // namespace

void Backend::run_transfer(std::uint32_t chunk, std::uint32_t source_alignment, std::span<const Range> buffers,
                           std::uint32_t pattern) {
  const std::uint64_t bytes = buffers[0].bytes;
  if (bytes == 0) return;
  std::unique_ptr<runtime::Program>& program = transfer_kernels_[{chunk, source_alignment}];
  if (!program) program = lower(transfer_kernel(chunk, source_alignment), {});

  // Half a binding leaves room for the bytes that its alignment adds.
  const std::uint64_t step = std::bit_floor(properties_.max_binding_bytes / 2);
  for (std::uint64_t done = 0; done < bytes; done += step) {
    std::vector<Range> pieces;
    for (const Range& buffer : buffers) pieces.push_back(slice(buffer, done, std::min(step, bytes - done)));
    const std::array<std::uint64_t, 2> scalars{pieces[0].bytes / chunk, pattern};
    record(*program, {{(scalars[0] + kTransferUnits - 1) / kTransferUnits, 1, 1}, pieces, scalars});
  }
}

void Backend::fill_by_kernel(Range target, std::uint32_t pattern) {
  const Parts parts = split(target, kChunkBytes);
  run_transfer(1, 0, std::array{parts.head}, pattern);
  run_transfer(kChunkBytes, 0, std::array{parts.body}, pattern);
  run_transfer(1, 0, std::array{parts.tail}, pattern);
}

void Backend::copy_by_kernel(Range source, Range target) {
  const auto run = [&](const Range& part, std::uint32_t chunk) {
    const Range from = slice(source, part.offset - target.offset, part.bytes);
    run_transfer(chunk, 1U << std::countr_zero(from.offset | chunk), std::array{part, from}, 0);
  };
  const Parts parts = split(target, kChunkBytes);
  run(parts.head, 1);
  run(parts.body, kChunkBytes);
  run(parts.tail, 1);
}

void Backend::upload(const void* source, Range target) {
  const auto bytes_of = [&](const Range& part) {
    return static_cast<const std::byte*>(source) + (part.offset - target.offset);
  };
  const Parts parts = split(target, kWordBytes);
  const Allocation& allocation = Allocation::of(target);
  require_usage(target, WGPUBufferUsage_CopyDst, "CopyDst to be uploaded to");
  const std::lock_guard lock(context_.mutex());
  // A write to the queue overtakes the open batch.
  if (recorder_.has_commands() && (allocation.batch == recorder_.batch() || allocation.shared)) recorder_.flush();
  for (std::uint64_t done = 0; done < parts.body.bytes; done += kStagingBytes) {
    const Range piece = slice(parts.body, done, std::min(kStagingBytes, parts.body.bytes - done));
    recorder_.write(bytes_of(piece), {allocation.buffer(), piece.offset, piece.bytes});
  }
  for (const Range& edge : {parts.head, parts.tail}) {
    std::uint32_t pattern = 0;
    std::memcpy(&pattern, bytes_of(edge), edge.bytes);
    run_transfer(1, 0, std::array{edge}, pattern);
  }
}

void Backend::download(Range source, void* target) {
  gpu::refuse_late_in_exit();
  const std::uint64_t skew = source.offset % kWordBytes;
  const std::uint64_t bytes = (skew + source.bytes + kWordBytes - 1) / kWordBytes * kWordBytes;
  require_usage(source, WGPUBufferUsage_CopySrc, "CopySrc to be downloaded");

  const std::lock_guard lock(context_.mutex());
  Owned<WGPUBuffer> readback = std::move(readback_);
  if (!readback || api().BufferGetSize(readback.get()) < bytes) {
    const std::uint64_t size =
        bytes > kStagingBytes ? bytes : std::min(std::bit_ceil(bytes), context_.limits().maxBufferSize);
    readback = context_.create_buffer(size, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
  }
  recorder_.copy(use({source.allocation, source.offset - skew, bytes}), readback.get(), 0);
  recorder_.flush();
  recorder_.throw_failure();

  // Another thread of the application may be the one whose poll runs the callback.
  std::atomic<std::uint32_t> status = 0;
  const auto note = [](WGPUMapAsyncStatus result, WGPUStringView, void* out, void*) {
    static_cast<std::atomic<std::uint32_t>*>(out)->store(result);
  };
  const auto refusal = context_.attempt(ErrorKind::Device, "map a download", [&] {
    api().BufferMapAsync(readback.get(), WGPUMapMode_Read, 0, bytes,
                         {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = note, .userdata1 = &status});
  });
  recorder_.wait();
  while (status == 0) api().DevicePoll(context_.device(), 1, nullptr);
  if (status != WGPUMapAsyncStatus_Success) {
    context_.require_alive();
    throw refusal.value_or(Error(ErrorKind::Device, fmt::format("WebGPU failed to map a download of {} bytes", bytes)));
  }
  const auto* mapped = static_cast<const std::byte*>(api().BufferGetConstMappedRange(readback.get(), 0, bytes));
  std::memcpy(target, mapped + skew, source.bytes);
  context_.require(ErrorKind::Device, "unmap a download", [&] { api().BufferUnmap(readback.get()); });
  if (bytes <= kStagingBytes) readback_ = std::move(readback);
}

void Backend::copy(Range source, Range target) {
  const bool apart = Allocation::of(source).buffer() != Allocation::of(target).buffer();
  const bool by_command = is_whole_words(source) && is_whole_words(target) && apart &&
                          allows(source, WGPUBufferUsage_CopySrc) && allows(target, WGPUBufferUsage_CopyDst);
  const std::lock_guard lock(context_.mutex());
  if (!by_command) return copy_by_kernel(source, target);
  recorder_.copy(use(source), use(target).buffer, target.offset);
}

void Backend::fill(Range target, std::span<const std::byte> pattern) {
  std::array<std::byte, kWordBytes> repeated{};
  for (std::size_t place = 0; place < repeated.size(); ++place) repeated[place] = pattern[place % pattern.size()];
  const auto word = std::bit_cast<std::uint32_t>(repeated);
  const std::lock_guard lock(context_.mutex());
  if (word != 0 || !is_whole_words(target) || !allows(target, WGPUBufferUsage_CopyDst)) {
    return fill_by_kernel(target, word);
  }
  recorder_.clear(use(target));
}

}  // namespace cubelet::webgpu
