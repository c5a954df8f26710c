// Tensors in NumPy's .npy files.
#pragma once

#include <cubelet/tensor/tensor.hpp>

#include <string_view>

namespace cubelet {

/// Reads a file of version 1, 2 or 3 with bools, integers, or real or complex floats, in either byte order. The tensor
/// is packed as the file is. Whatever is wrong with it, or past `max_bytes` (256 GiB), is refused before memory is
/// taken.
Tensor load_npy(const Device& device, std::string_view path, std::uint64_t max_bytes = std::uint64_t{256} << 30U);

/// Writes a file of version 1, which appears whole or not at all. NumPy has no bf16 and no 8-bit floats, so those
/// throw.
void save_npy(const Tensor& x, std::string_view path);

}  // namespace cubelet
