// Memory, compiling and launching on WebGPU.
#include "backends/webgpu/backend.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "backends/webgpu/capabilities.hpp"
#include "backends/webgpu/program.hpp"
#include "backends/webgpu/stored_code.hpp"
#include "codegen/wgsl/prepare.hpp"
#include "ir/fail.hpp"
#include "ir/rounding.hpp"

namespace cubelet::webgpu {
namespace {

// Allocations and windows end on a multiple of the widest cell.
constexpr std::uint64_t kCellBytes = 16;

// Whatever an application may do with a kernel's results.
const WGPUBufferUsage kUsage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst |
                               WGPUBufferUsage_Vertex | WGPUBufferUsage_Index | WGPUBufferUsage_Uniform |
                               WGPUBufferUsage_Indirect;

std::atomic<int> open_devices{0};

}  // namespace

Allocation::Allocation(Backend& backend, Owned<WGPUBuffer> buffer)
    : backend_(backend), buffer_(std::move(buffer)), bytes_(api().BufferGetSize(buffer_.get()) / 4 * 4) {}

Allocation::~Allocation() {
  Lock lock(backend_.context_.mutex());
  backend_.bind_groups_.forget(buffer());
  // Work that is submitted does not mind if the application now destroys the buffer.
  if (exported && batch > backend_.submitter_.submitted() && gpu::driver_is_usable()) {
    backend_.recorder_.flush_through(batch);
    backend_.submitter_.await_submission(lock);
  }
}

Backend::Backend(Context context, PlaneWidth plane_width)
    : context_(std::move(context)),
      properties_(properties_of(context_)),
      features_(features_of(context_)),
      factory_(context_),
      bind_groups_(context_),
      readback_buffers_(context_),
      submitter_(context_, factory_, readback_buffers_),
      recorder_(context_, factory_, readback_buffers_, submitter_) {
  apply(measure(*this), plane_width, context_, properties_, features_);
  gpu::note_driver_loaded();
  // A driver is unloaded with its last device, and registers its exit handlers anew when it is loaded again.
  if (open_devices++ == 0) gpu::precede_exit_handlers();
}

Backend::~Backend() {
  --open_devices;
  if (!gpu::driver_is_usable()) return;
  Lock lock(context_.mutex());
  // Nothing else can see the results. And this may be within `exit`, where a driver cannot always start new work.
  if (shares_buffers_) recorder_.flush();
  submitter_.wait(lock, submitter_.pushed());
}

Counts Backend::counts() const {
  const std::lock_guard lock(context_.mutex());
  return context_.counts();
}

std::unique_ptr<runtime::Allocation> Backend::allocate(std::uint64_t bytes) {
  const std::uint64_t largest = context_.limits().maxBufferSize / kCellBytes * kCellBytes;
  if (bytes > largest) {
    fail(ErrorKind::OutOfMemory, "cannot allocate {} bytes: a buffer on {} has at most {}", bytes, properties_.name,
         largest);
  }
  const std::uint64_t size = std::max(round_up(bytes, kCellBytes), kCellBytes);
  Lock lock(context_.mutex());
  try {
    return std::make_unique<Allocation>(*this, context_.create_buffer(size, kUsage));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;
  }
  // Buffers that were dropped keep their memory until the work that uses them is done.
  recorder_.flush();
  submitter_.wait(lock, submitter_.pushed());
  return std::make_unique<Allocation>(*this, context_.create_buffer(size, kUsage));
}

std::unique_ptr<runtime::Allocation> Backend::wrap(WGPUBuffer buffer, std::uint64_t offset, std::uint64_t bytes) {
  if ((api().BufferGetUsage(buffer) & WGPUBufferUsage_Storage) == 0) {
    fail(ErrorKind::InvalidArgument, "cannot import a WebGPU buffer that was created without the usage Storage");
  }
  const std::uint64_t size = api().BufferGetSize(buffer);
  const std::uint64_t usable = size / 4 * 4;
  if (usable == 0 || offset > usable || bytes > usable - offset) {
    fail(ErrorKind::InvalidArgument,
         "cannot import {} bytes at offset {}: the WebGPU buffer has {}, and only its whole 4-byte words can be bound",
         bytes, offset, size);
  }
  const std::lock_guard lock(context_.mutex());
  // Submitting a mapped buffer ends the process, and its state cannot be asked. For any other this is a harmless error.
  static_cast<void>(context_.attempt(ErrorKind::Device, "unmap", [&] { api().BufferUnmap(buffer); }));
  api().BufferAddRef(buffer);
  auto allocation = std::make_unique<Allocation>(*this, Owned<WGPUBuffer>(buffer));
  allocation->shared = shares_buffers_ = true;
  return allocation;
}

void Backend::hand_out(Allocation& allocation) {
  Lock lock(context_.mutex());
  if (allocation.shared) return;
  allocation.exported = allocation.shared = shares_buffers_ = true;
  // The batches that used it before did not watch it.
  if (allocation.batch == recorder_.batch()) recorder_.watch(allocation.buffer());
  submitter_.await_submission(lock);
}

std::unique_ptr<runtime::Program> Backend::compile(const ir::Kernel& traced, const runtime::CompileOptions& options) {
  ir::Kernel prepared = wgsl::prepare(traced, properties_, features_, options.passes);
  wgsl::Shader shader = wgsl::generate(prepared, features_);
  if (options.dump) options.dump("wgsl", shader.source);
  std::string code = options.keep ? write_code(shader, options.passes) : std::string();
  auto program = std::make_unique<Program>(factory_, traced.name, std::move(shader),
                                           [this, prepared = std::move(prepared)](wgsl::Variant variant) {
                                             return wgsl::generate(prepared, features_, variant);
                                           });
  if (options.keep) options.keep(std::move(code));
  return program;
}

std::optional<runtime::Toolchain> Backend::toolchain() const { return toolchain_for(properties_, features_); }

// Only the usual variant is stored. The passes run if another is ever needed.
std::unique_ptr<runtime::Program> Backend::load(const ir::Kernel& traced, std::string_view code) {
  StoredCode stored = read_code(code, traced);
  return std::make_unique<Program>(
      factory_, traced.name, std::move(stored.shader), [this, traced, options = stored.options](wgsl::Variant variant) {
        return wgsl::generate(wgsl::prepare(traced, properties_, features_, options), features_, variant);
      });
}

// The whole buffer where it fits in a binding, so that all its slices share their bind groups.
Window Backend::window_of(const runtime::Range& range) const {
  const Allocation& allocation = Allocation::of(range);
  const std::uint64_t limit = properties_.max_binding_bytes;
  if (allocation.bytes() <= limit) return {allocation.buffer(), 0, allocation.bytes()};
  if (range.bytes == 0) return {allocation.buffer(), 0, kCellBytes};
  const std::uint64_t alignment =
      std::max<std::uint64_t>(context_.limits().minStorageBufferOffsetAlignment, kCellBytes);
  const std::uint64_t begin = range.offset / alignment * alignment;
  const std::uint64_t end = std::min(round_up(range.offset + range.bytes, kCellBytes), allocation.bytes());
  if (end - begin > limit) {
    fail(
        ErrorKind::LimitExceeded,
        "cannot bind {} bytes at offset {}: a binding starts on a multiple of {}, so it would have {} bytes, and on {} "
        "it has at most {}",
        range.bytes, range.offset, alignment, end - begin, properties_.name, limit);
  }
  return {allocation.buffer(), begin, end - begin};
}

void Backend::pack_arguments(const wgsl::Shader& shader, const runtime::Dispatch& dispatch, std::uint32_t fold) {
  using Kind = wgsl::Argument::Kind;
  arguments_.resize(shader.argument_bytes);
  for (const wgsl::Argument& argument : shader.arguments) {
    std::uint64_t value = 0;
    switch (argument.kind) {
      case Kind::Scalar: value = dispatch.scalars[argument.number]; break;
      case Kind::Start: {
        const wgsl::Binding& binding = shader.bindings[argument.number];
        const std::uint64_t offset = dispatch.buffers[binding.buffer].offset - windows_[argument.number].offset;
        value = offset >> std::countr_zero(binding.cell_bytes);
        break;
      }
      case Kind::Skew: value = dispatch.buffers[argument.number].offset % 4; break;
      case Kind::CubesX: value = dispatch.cubes[0]; break;
      case Kind::Fold: value = fold; break;
      case Kind::Zero: break;
    }
    static_assert(std::endian::native == std::endian::little);
    std::memcpy(&arguments_[argument.offset], &value, size_of(argument.type));
  }
}

Window Backend::use(const runtime::Range& range) {
  Allocation& allocation = Allocation::of(range);
  const bool is_new = std::exchange(allocation.batch, recorder_.batch()) != recorder_.batch();
  if (is_new && allocation.shared) recorder_.watch(allocation.buffer());
  return {allocation.buffer(), range.offset, range.bytes};
}

void Backend::launch(const runtime::Program& program, const runtime::Dispatch& dispatch) {
  const Pipeline& pipeline = static_cast<const Program&>(program).pipeline_for(dispatch);
  Lock lock(context_.mutex());
  submitter_.limit_batches(lock);
  windows_.clear();
  for (const wgsl::Binding& binding : pipeline.shader.bindings) {
    const runtime::Range& range = dispatch.buffers[binding.buffer];
    windows_.push_back(window_of(range));
  }

  const auto [x, y, z] = dispatch.cubes;
  std::uint32_t fold = 0;
  while (x > std::uint64_t{context_.limits().maxComputeWorkgroupsPerDimension} << fold) ++fold;
  pack_arguments(pipeline.shader, dispatch, fold);
  const BindGroups::Group& group = bind_groups_.find(pipeline.layout, windows_);
  for (const wgsl::Binding& binding : pipeline.shader.bindings) use(dispatch.buffers[binding.buffer]);
  recorder_.dispatch(pipeline, group, arguments_,
                     {static_cast<std::uint32_t>(((x - 1) >> fold) + 1), static_cast<std::uint32_t>(y),
                      static_cast<std::uint32_t>(z << fold)});
}

void Backend::flush() {
  Lock lock(context_.mutex());
  recorder_.flush();
  submitter_.await_submission(lock);
  submitter_.throw_failure(submitter_.submitted());
}

void Backend::finish(Lock& lock, std::uint64_t batch) {
  recorder_.flush_through(batch);
  submitter_.wait(lock, batch);
  submitter_.throw_failure(batch);
}

void Backend::sync() {
  gpu::refuse_late_in_exit();
  Lock lock(context_.mutex());
  finish(lock, recorder_.last_batch());
  context_.require_alive();
}

}  // namespace cubelet::webgpu
