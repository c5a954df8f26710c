// Shares memory between a `cpu` device and the application, with no copy.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <memory>

namespace cubelet::cpu {

/// The address of a buffer's elements, while it lives. The device's work on them is done when its call returns.
void* export_buffer(const Device& device, const Buffer<Any>& buffer);

/// Makes a buffer over `count` elements of the application's memory. That must outlive the buffer; `owner`, if given,
/// is kept until then.
Buffer<Any> import_buffer(const Device& device, void* address, std::size_t count, DType dtype,
                          std::shared_ptr<const void> owner = {});

}  // namespace cubelet::cpu
