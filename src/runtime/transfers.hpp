// Moves bytes to, from, within and between devices, on the current stream. Sizes and types have been checked.
#pragma once

#include <cubelet/runtime/detail/region.hpp>

#include <span>

namespace cubelet::runtime {

void upload(const void* source, const detail::Region& target);
/// It waits and throws failures even for a region that is empty.
void download(const detail::Region& source, void* target);
Event start_upload(const detail::Region& host, const detail::Region& target);
Event start_download(const detail::Region& source, const detail::Region& host);
void fill(const detail::Region& target, std::span<const std::byte> element);
/// The two may overlap, be empty, or be of two devices.
void copy(const detail::Region& source, const detail::Region& target);

}  // namespace cubelet::runtime
