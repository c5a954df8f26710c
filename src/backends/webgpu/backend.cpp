// Memory, compiling and launching on WebGPU.
#include "backends/webgpu/backend.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "backends/webgpu/capabilities.hpp"
#include "codegen/wgsl/prepare.hpp"
#include "ir/fail.hpp"

namespace cubelet::webgpu {
namespace {

// Allocations and windows end on a multiple of the widest cell.
constexpr std::uint64_t kCellBytes = 16;

// Whatever an application may do with a kernel's results.
const WGPUBufferUsage kUsage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst |
                               WGPUBufferUsage_Vertex | WGPUBufferUsage_Index | WGPUBufferUsage_Uniform |
                               WGPUBufferUsage_Indirect;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) { return (value + step - 1) / step * step; }

wgsl::Variant variant_for(const wgsl::Shader& usual, std::span<const runtime::Range> buffers) {
  wgsl::Variant variant;
  for (const wgsl::Binding& binding : usual.bindings) {
    const runtime::Range& range = buffers[binding.buffer];
    const Allocation& allocation = Allocation::of(range);
    const std::uint64_t whole_cells = allocation.bytes() & ~std::uint64_t{binding.cell_bytes - 1};
    variant.scalar_cells |= range.offset + range.bytes > whole_cells || whole_cells == 0;
    if (!binding.writable) continue;
    for (const wgsl::Binding& other : usual.bindings) {
      variant.all_writable |= !other.writable && Allocation::of(buffers[other.buffer]).buffer() == allocation.buffer();
    }
  }
  return variant;
}

std::atomic<int> open_devices{0};

}  // namespace

Allocation::Allocation(Backend& backend, Owned<WGPUBuffer> buffer)
    : backend_(backend), buffer_(std::move(buffer)), bytes_(api().BufferGetSize(buffer_.get()) / 4 * 4) {}

Allocation::~Allocation() {
  const std::lock_guard lock(backend_.context_.mutex());
  backend_.bind_groups_.forget(buffer());
}

// It keeps the kernel, from which the rarer variants are compiled when a launch first needs them.
class Backend::Program final : public runtime::Program {
 public:
  explicit Program(ir::Kernel prepared) : kernel(std::move(prepared)) {}

  [[nodiscard]] std::optional<Pipeline>& slot(wgsl::Variant variant) const {
    return pipelines_[(variant.all_writable ? 1 : 0) + (variant.scalar_cells ? 2 : 0)];
  }

  const ir::Kernel kernel;

 private:
  mutable std::array<std::optional<Pipeline>, 4> pipelines_;
};

Backend::Backend(Context context, PlaneWidth plane_width)
    : context_(std::move(context)),
      properties_(properties_of(context_)),
      features_(features_of(context_)),
      factory_(context_),
      bind_groups_(context_),
      recorder_(context_, factory_) {
  apply(measure(*this), plane_width, context_, properties_, features_);
  gpu::note_driver_loaded();
  // A driver is unloaded with its last device, and registers its exit handlers anew when it is loaded again.
  if (open_devices++ == 0) gpu::precede_exit_handlers();
}

Backend::~Backend() {
  --open_devices;
  if (!gpu::driver_is_usable()) return;
  const std::lock_guard lock(context_.mutex());
  // Nothing else can see the results. And this may be within `exit`, where a driver cannot always start new work.
  if (shares_buffers_) recorder_.flush();
  recorder_.wait();
}

Counts Backend::counts() const {
  const std::lock_guard lock(context_.mutex());
  return recorder_.counts();
}

std::unique_ptr<runtime::Allocation> Backend::allocate(std::uint64_t bytes) {
  const std::uint64_t largest = context_.limits().maxBufferSize / kCellBytes * kCellBytes;
  if (bytes > largest) {
    fail(ErrorKind::OutOfMemory, "cannot allocate {} bytes: a buffer on {} has at most {}", bytes, properties_.name,
         largest);
  }
  const std::uint64_t size = std::max(round_up(bytes, kCellBytes), kCellBytes);
  const std::lock_guard lock(context_.mutex());
  try {
    return std::make_unique<Allocation>(*this, context_.create_buffer(size, kUsage));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;
  }
  // Buffers that were dropped keep their memory until the work that uses them is done.
  recorder_.flush();
  recorder_.wait();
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
  share(*allocation);
  return allocation;
}

std::unique_ptr<runtime::Program> Backend::lower(const ir::Kernel& traced, const passes::Options& options) const {
  return std::make_unique<Program>(wgsl::prepare(traced, properties_, features_, options));
}

std::unique_ptr<runtime::Program> Backend::compile(const ir::Kernel& traced, const runtime::CompileOptions& options) {
  std::unique_ptr<runtime::Program> lowered = lower(traced, options.passes);
  const auto& program = static_cast<const Program&>(*lowered);
  wgsl::Shader shader = wgsl::generate(program.kernel, features_);
  if (options.dump) options.dump("wgsl", shader.source);
  const std::lock_guard lock(context_.mutex());
  program.slot({}) = factory_.create(traced.name, std::move(shader));
  return lowered;
}

const Pipeline& Backend::pipeline_for(const Program& program, wgsl::Variant variant) {
  std::optional<Pipeline>& pipeline = program.slot(variant);
  if (!pipeline) pipeline = factory_.create(program.kernel.name, wgsl::generate(program.kernel, features_, variant));
  return *pipeline;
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

void Backend::record(const runtime::Program& program, const runtime::Dispatch& dispatch) {
  const auto& compiled = static_cast<const Program&>(program);
  const Pipeline& pipeline = pipeline_for(compiled, variant_for(pipeline_for(compiled, {}).shader, dispatch.buffers));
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

void Backend::launch(const runtime::Program& program, const runtime::Dispatch& dispatch) {
  const std::lock_guard lock(context_.mutex());
  record(program, dispatch);
}

void Backend::flush() {
  const std::lock_guard lock(context_.mutex());
  recorder_.flush();
  recorder_.throw_failure();
}

void Backend::sync() {
  gpu::refuse_late_in_exit();
  const std::lock_guard lock(context_.mutex());
  recorder_.flush();
  recorder_.wait();
  recorder_.throw_failure();
  context_.require_alive();
}

}  // namespace cubelet::webgpu
