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
// The most bytes in one piece of an upload.
constexpr std::uint64_t kPieceBytes = 64 << 20;
// A buffer for staging is cleared before it is written, which past this size costs more than a submission.
constexpr std::uint64_t kMostBytesToStage = 256 << 10;

// Ordinary memory, which lasts until the downloads into it are done.
class HostAllocation final : public runtime::Allocation {
 public:
  explicit HostAllocation(std::shared_ptr<runtime::Allocation> memory) : memory(std::move(memory)) {}

  [[nodiscard]] std::byte* host_address() const override { return memory->host_address(); }

  const std::shared_ptr<runtime::Allocation> memory;
};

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

std::unique_ptr<runtime::Allocation> Backend::allocate_host(std::uint64_t bytes) {
  return std::make_unique<HostAllocation>(runtime::Backend::allocate_host(bytes));
}

// Two threads may both compile one, and neither waits for the other.
const runtime::Program& Backend::transfer_program(std::uint32_t chunk, std::uint32_t source_alignment) {
  const std::pair key(chunk, source_alignment);
  Lock lock(context_.mutex());
  if (const auto found = transfer_kernels_.find(key); found != transfer_kernels_.end()) return *found->second;
  lock.unlock();
  std::unique_ptr<runtime::Program> program = compile(transfer_kernel(chunk, source_alignment), {});
  lock.lock();
  return *transfer_kernels_.try_emplace(key, std::move(program)).first->second;
}

void Backend::run_transfer(std::uint32_t chunk, std::uint32_t source_alignment, std::span<const Range> buffers,
                           std::uint32_t pattern) {
  const std::uint64_t bytes = buffers[0].bytes;
  if (bytes == 0) return;
  const runtime::Program& program = transfer_program(chunk, source_alignment);

  // Half a binding leaves room for the bytes that its alignment adds.
  const std::uint64_t step = std::bit_floor(properties_.max_binding_bytes / 2);
  for (std::uint64_t done = 0; done < bytes; done += step) {
    std::vector<Range> pieces;
    for (const Range& buffer : buffers) pieces.push_back(slice(buffer, done, std::min(step, bytes - done)));
    const std::array<std::uint64_t, 2> scalars{pieces[0].bytes / chunk, pattern};
    launch(program, {{(scalars[0] + kTransferUnits - 1) / kTransferUnits, 1, 1}, pieces, scalars});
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

// A write to the queue takes effect before every batch that is not submitted yet, and so before their timestamps too.
bool Backend::may_overtake(const Allocation& target) const {
  if (recorder_.is_timing() || submitter_.submitted() != submitter_.pushed()) return false;
  return !recorder_.has_commands() || (target.batch != recorder_.batch() && !target.shared);
}

void Backend::write_words(const std::byte* source, Range target) {
  const Allocation& allocation = Allocation::of(target);
  if (target.bytes > kMostBytesToStage && !recorder_.is_timing() && !may_overtake(allocation)) recorder_.flush();
  if (may_overtake(allocation)) return recorder_.write(source, {allocation.buffer(), target.offset, target.bytes});
  const Owned<WGPUBuffer> staging = recorder_.stage(source, target.bytes);
  recorder_.copy({staging.get(), 0, target.bytes}, use(target).buffer, target.offset);
}

void Backend::write(const std::byte* source, Range target, Pacing pacing) {
  const auto bytes_of = [&](const Range& part) { return source + (part.offset - target.offset); };
  const Parts parts = split(target, kWordBytes);
  require_usage(target, WGPUBufferUsage_CopyDst, "CopyDst to be uploaded to");
  {
    Lock lock(context_.mutex());
    submitter_.wait(lock, submitter_.last_to_fill({source, target.bytes}));
    for (std::uint64_t done = 0; done < parts.body.bytes; done += kPieceBytes) {
      if (done == 0 || pacing == Pacing::EachPiece) submitter_.limit_staging(lock);
      const Range piece = slice(parts.body, done, std::min(kPieceBytes, parts.body.bytes - done));
      write_words(bytes_of(piece), piece);
    }
  }
  for (const Range& edge : {parts.head, parts.tail}) {
    std::uint32_t pattern = 0;
    std::memcpy(&pattern, bytes_of(edge), edge.bytes);
    run_transfer(1, 0, std::array{edge}, pattern);
  }
}

void Backend::upload(const void* source, Range target) {
  write(static_cast<const std::byte*>(source), target, Pacing::EachPiece);
}

void Backend::start_upload(Range host, Range target) {
  gpu::refuse_late_in_exit();
  write(host.allocation->host_address() + host.offset, target, Pacing::FirstPiece);
  const std::lock_guard lock(context_.mutex());
  recorder_.flush();
}

std::uint64_t Backend::read(Lock& lock, Range source, const std::shared_ptr<Readback>& readback) {
  gpu::refuse_late_in_exit();
  require_usage(source, WGPUBufferUsage_CopySrc, "CopySrc to be downloaded");
  submitter_.limit_staging(lock);
  readback->skew = source.offset % kWordBytes;
  return recorder_.read(use({source.allocation, source.offset - readback->skew, readback->bytes()}), readback);
}

void Backend::download(Range source, void* target) {
  const auto readback = std::make_shared<Readback>();
  readback->target = {static_cast<std::byte*>(target), source.bytes};
  Lock lock(context_.mutex());
  finish(lock, read(lock, source, readback));
  if (readback->delivered) return;
  context_.require_alive();
  fail(ErrorKind::Device, "a download of {} bytes was in a batch that failed, of which another thread got the cause",
       source.bytes);
}

void Backend::start_download(Range source, Range host) {
  const auto readback = std::make_shared<Readback>();
  readback->target = {host.allocation->host_address() + host.offset, host.bytes};
  readback->owner = static_cast<const HostAllocation&>(*host.allocation).memory;
  Lock lock(context_.mutex());
  read(lock, source, readback);
}

void Backend::copy(Range source, Range target) {
  const bool apart = Allocation::of(source).buffer() != Allocation::of(target).buffer();
  const bool by_command = is_whole_words(source) && is_whole_words(target) && apart &&
                          allows(source, WGPUBufferUsage_CopySrc) && allows(target, WGPUBufferUsage_CopyDst);
  if (!by_command) return copy_by_kernel(source, target);
  Lock lock(context_.mutex());
  submitter_.limit_batches(lock);
  recorder_.copy(use(source), use(target).buffer, target.offset);
}

void Backend::fill(Range target, std::span<const std::byte> pattern) {
  std::array<std::byte, kWordBytes> repeated{};
  for (std::size_t place = 0; place < repeated.size(); ++place) repeated[place] = pattern[place % pattern.size()];
  const auto word = std::bit_cast<std::uint32_t>(repeated);
  if (word != 0 || !is_whole_words(target) || !allows(target, WGPUBufferUsage_CopyDst)) {
    return fill_by_kernel(target, word);
  }
  Lock lock(context_.mutex());
  submitter_.limit_batches(lock);
  recorder_.clear(use(target));
}

}  // namespace cubelet::webgpu
