// Moves elements between a file and a device, a piece at a time, so that the host never holds a second copy.
#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/npy.hpp>
#include <cubelet/tensor/views.hpp>

#include <system_error>

#include "ir/fail.hpp"
#include "os/files.hpp"
#include "tensor/files/npy_header.hpp"
#include "tensor/graph/node.hpp"
#include "tensor/graph/types.hpp"

namespace cubelet {

using namespace lazy;

namespace {

/// Calls `visit` with each piece of a buffer, and the number of bytes before it.
void for_each_piece(const Buffer<Any>& buffer, detail::Callback<void, const Buffer<Any>&, std::uint64_t> visit) {
  constexpr std::size_t kPieceBytes = 8 << 20;
  const std::size_t element = size_of(buffer.dtype());
  for (std::size_t first = 0; first < buffer.size(); first += kPieceBytes / element) {
    visit(buffer.slice(first, std::min(kPieceBytes / element, buffer.size() - first)), first * element);
  }
}

/// Gives the elements the host's byte order, and bools the values 0 and 1.
void make_native(std::string& bytes, const NpyHeader& header) {
  if (header.dtype == DType::Bool) std::ranges::replace_if(bytes, [](char c) { return c != 0; }, 1);
  if (header.byte_order == std::endian::native) return;
  const auto size = static_cast<std::ptrdiff_t>(size_of(part_type(header.dtype)));
  for (auto number = bytes.begin(); number != bytes.end(); number += size) std::reverse(number, number + size);
}

void require_elements(const NpyHeader& header, std::uint64_t present, std::uint64_t max_bytes) {
  auto bytes = static_cast<long double>(size_of(header.dtype));
  for (const std::int64_t extent : header.shape) bytes *= static_cast<long double>(extent);
  if (bytes > static_cast<long double>(max_bytes)) {
    fail(ErrorKind::LimitExceeded, "its {} of the shape {} take {:.4g} bytes, and the limit is {}.",
         name_of(header.dtype), show(header.shape), bytes, max_bytes);
  }
  require_valid("its header", header.shape);
  if (bytes > static_cast<long double>(present)) {
    fail(ErrorKind::InvalidArgument, "it is cut short: its {} of the shape {} take {} bytes, and it has {}.",
         name_of(header.dtype), show(header.shape), static_cast<std::uint64_t>(bytes), present);
  }
}

Tensor read_npy(const Device& device, const os::File& file, std::uint64_t max_bytes) {
  const NpyHeader header = parse_npy_header(file.read(0, kMaxNpyHeaderBytes));
  require_elements(header, file.size() - std::min(file.size(), header.bytes), max_bytes);
  const Buffer<Any> buffer = device.empty(header.dtype, product(header.shape));
  for_each_piece(buffer, [&](const Buffer<Any>& piece, std::uint64_t before) {
    std::string bytes = file.read(header.bytes + before, piece.size_bytes());
    if (bytes.size() != piece.size_bytes()) fail(ErrorKind::InvalidArgument, "it was cut short while it was read.");
    make_native(bytes, header);
    piece.upload_bytes(std::as_bytes(std::span(bytes)));
  });
  return stored(buffer, packed(header.shape, header.order));
}

void write_npy(const Tensor& x, const std::string& path) {
  if (!numpy_has(x.dtype())) {
    fail(ErrorKind::Unsupported, "NumPy has no {}. Convert the tensor with astype().", name_of(x.dtype()));
  }
  const Order order = !x.is_contiguous() && x.is_contiguous(Order::ColumnMajor) ? Order::ColumnMajor : Order::RowMajor;
  os::NewFile file(path);
  const std::string header = print_npy_header(x.dtype(), x.shape(), order);
  file.file().write(0, header);
  std::string bytes;
  for_each_piece(*packed_memory(reshape(x, {x.size()}, order), detail::Intent::Read),
                 [&](const Buffer<Any>& piece, std::uint64_t before) {
                   bytes.resize(piece.size_bytes());
                   piece.download_bytes(std::as_writable_bytes(std::span(bytes)));
                   file.file().write(header.size() + before, bytes);
                 });
  file.commit();
}

/// Runs `work`, and has its errors name the file.
template <class Work>
auto with_file(std::string_view verb, std::string_view path, const Work& work) {
  if (path.find('\0') != std::string_view::npos)
    fail(ErrorKind::InvalidArgument, "cannot {} a path that has a NUL in it", verb);
  try {
    return work();
  } catch (const Error& error) {
    fail(error.kind(), "cannot {} '{}': {}", verb, path, error.what());
  } catch (const std::system_error& error) {
    fail(ErrorKind::InvalidArgument, "cannot {} '{}': {}", verb, path, error.code().message());
  }
}

}  // namespace

Tensor load_npy(const Device& device, std::string_view path, std::uint64_t max_bytes) {
  return with_file("load", path, [&] { return read_npy(device, os::File::open(std::string(path)), max_bytes); });
}

void save_npy(const Tensor& x, std::string_view path) {
  with_file("save", path, [&] { write_npy(x, std::string(path)); });
}

}  // namespace cubelet
