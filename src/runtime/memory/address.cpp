// An import is a slice of an aligned allocation, so that launches see how its first element is aligned.
#include "runtime/memory/address.hpp"

#include <limits>

#include "ir/fail.hpp"
#include "runtime/device_access.hpp"

namespace cubelet::runtime {

Buffer<Any> import_address(const Device& device, const void* address, std::size_t count, DType dtype,
                           detail::Callback<std::unique_ptr<Allocation>, std::uintptr_t> wrap) {
  if (count == 0 || dtype == DType::None) return device.empty(dtype, 0);
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  const std::size_t element = size_of(dtype);
  if (first < Allocation::kAlignment || count > (std::numeric_limits<std::uintptr_t>::max() - first) / element) {
    fail(ErrorKind::InvalidArgument, "cannot import {} elements at the address {:#x}: no memory is there", count,
         first);
  }
  if (first % element != 0) {
    fail(ErrorKind::InvalidArgument, "cannot import {} at the address {:#x}, which is no multiple of {}",
         name_of(dtype), first, element);
  }
  const std::size_t before = first % Allocation::kAlignment;
  return make_buffer(device, wrap(first - before), dtype, before / element + count).slice(before / element, count);
}

}  // namespace cubelet::runtime
