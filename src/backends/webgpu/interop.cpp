// Passes devices and buffers between Cubelet and an application.
#include <cubelet/interop/webgpu.hpp>

#include "backends/webgpu/backend.hpp"
#include "ir/fail.hpp"
#include "runtime/device_access.hpp"

namespace cubelet::webgpu {
namespace {

Backend& backend_of(const Device& device, std::string_view function) {
  runtime::Backend& any = runtime::backend_of(device);
  auto* backend = dynamic_cast<Backend*>(&any);
  if (backend == nullptr) {
    fail(ErrorKind::InvalidArgument, "webgpu::{} needs a webgpu device, and was given a {} one", function,
         any.properties().backend);
  }
  return *backend;
}

template <class Handle>
Owned<Handle> share(Handle handle, void (*add_reference)(Handle), std::string_view what) {
  if (handle == nullptr) fail(ErrorKind::InvalidArgument, "webgpu::adopt was given a setup with no {}", what);
  add_reference(handle);
  return Owned<Handle>(handle);
}

}  // namespace

Setup setup_of(const Device& device) {
  const Context& context = backend_of(device, "setup_of").context();
  return {context.instance(), context.adapter(), context.device(), context.queue()};
}

Device adopt(const Setup& setup) {
  gpu::refuse_forked_child();
  Context context{share(setup.instance, api().InstanceAddRef, "instance"),
                  share(setup.adapter, api().AdapterAddRef, "adapter"),
                  share(setup.device, api().DeviceAddRef, "device"), share(setup.queue, api().QueueAddRef, "queue")};
  return runtime::make_device(std::make_unique<Backend>(std::move(context), PlaneWidth::Measured));
}

void flush(const Device& device) { backend_of(device, "flush").flush(); }

BufferRange export_buffer(const Device& device, const Buffer<Any>& buffer) {
  Backend& backend = backend_of(device, "export_buffer");
  const runtime::Range range = runtime::range_of(device, buffer);
  Allocation& allocation = Allocation::of(range);
  backend.hand_out(allocation);
  return {allocation.buffer(), range.offset, range.bytes};
}

Buffer<Any> import_buffer(const Device& device, const BufferRange& range, DType dtype) {
  Backend& backend = backend_of(device, "import_buffer");
  if (range.buffer == nullptr) fail(ErrorKind::InvalidArgument, "webgpu::import_buffer was given no buffer");
  const std::size_t element = size_of(dtype);
  if (element == 0 || range.offset % element != 0 || range.bytes % element != 0) {
    fail(ErrorKind::InvalidArgument, "cannot import {} bytes at offset {} as {}: they are not whole elements",
         range.bytes, range.offset, name_of(dtype));
  }
  auto allocation = backend.wrap(range.buffer, range.offset, range.bytes);
  return runtime::make_buffer(device, std::move(allocation), dtype, (range.offset + range.bytes) / element)
      .slice(range.offset / element, range.bytes / element);
}

}  // namespace cubelet::webgpu
