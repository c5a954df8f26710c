// DLPack, both ways and with no copy, on cpu and cuda. nanobind reads and writes the capsules.
#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <bit>
#include <cubelet/interop/cpu.hpp>
#include <cubelet/interop/cuda.hpp>

#include "bind.hpp"
#include "tensor/run/embedding.hpp"

namespace cubelet::python {
namespace {

/// DLPack's type of device, and its number.
using DlDevice = std::pair<int, int>;
constexpr DlDevice kHost{nb::device::cpu::value, 0};
constexpr int kCuda = nb::device::cuda::value;
/// Without that back end its functions do not exist, and no tensor is there.
constexpr bool kHasCuda = CUBELET_WITH_CUDA;

DlDevice dl_device_of(const Tensor& x) {
  constexpr int kVulkan = 7;
  constexpr int kOther = 12;
  constexpr int kWebGpu = 15;
  const std::string& backend = x.device().properties().backend;
  if (backend == "cpu") return kHost;
  if (backend == "vulkan") return {kVulkan, 0};
  if (backend == "webgpu") return {kWebGpu, 0};
  if (backend != "cuda" && backend != "hip") return {kOther, 0};
  const std::string name = named(x.device()).name;
  return {backend == "cuda" ? kCuda : nb::device::rocm::value,
          name == backend ? 0 : std::stoi(name.substr(backend.size() + 1))};
}

nb::dlpack::dtype dl_type_of(DType dtype) {
  using enum nb::dlpack::dtype_code;
  constexpr std::uint8_t kE4M3 = 10;
  constexpr std::uint8_t kE5M2 = 12;
  nb::dlpack::dtype_code kind = is_signed_integer(dtype) ? Int : UInt;
  if (is_float(dtype)) kind = dtype == DType::BF16 ? Bfloat : Float;
  if (is_complex(dtype)) kind = Complex;
  if (dtype == DType::Bool) kind = Bool;
  auto code = static_cast<std::uint8_t>(kind);
  if (dtype == DType::E4M3 || dtype == DType::E5M2) code = dtype == DType::E4M3 ? kE4M3 : kE5M2;
  return {code, static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_for(nb::dlpack::dtype given) {
  for (auto number = static_cast<int>(DType::Bool); number <= static_cast<int>(DType::C128); ++number) {
    if (dl_type_of(static_cast<DType>(number)) == given) return static_cast<DType>(number);
  }
  throw nb::buffer_error("a tensor cannot hold the array's type of element");
}

/// What a consumer holds.
struct Loan {
  kernels::Array array;
  std::byte* first = nullptr;
  /// The consumer's. Dropping it waits for its work, which must end before the pool has the memory again.
  std::optional<Stream> stream = {};
};

/// `stream` is DLPack's: CUDA's handle, in which 1 is the default stream and 2 that of the thread, or -1 for none.
Loan lend(const Tensor& x, std::intptr_t stream) {
  constexpr std::intptr_t kOfThread = 2;
  const Device& device = x.device();
  Loan loan{x.array()};
  lazy::mark_volatile(x);
  void* start = nullptr;
  if (dl_device_of(x) == kHost) {
    start = cpu::export_buffer(device, loan.array.buffer());
  } else if constexpr (kHasCuda) {
    std::optional<Stream::Scope> scope;
    if (stream >= 0 && stream != kOfThread) {
      loan.stream = cuda::import_stream(device, std::bit_cast<CUstream_st*>(stream));
      scope.emplace(*loan.stream);
    }
    start = cuda::export_buffer(device, loan.array.buffer());
    if (!scope) device.stream().sync();
  }
  loan.first = static_cast<std::byte*>(start) + (x.size() == 0 ? 0 : loan.array.offset() * size_of(x.dtype()));
  return loan;
}

Tensor tensor_to_lend(const Tensor& x, std::optional<DlDevice> wanted, std::optional<bool> copies) {
  const DlDevice own = dl_device_of(x);
  if (wanted.value_or(own) != own) {
    if (wanted != kHost || copies == false) throw nb::buffer_error("the tensor is on another device");
    return to_device(x, Place{"cpu"}.device());
  }
  if (own != kHost && own.first != kCuda) {
    throw nb::buffer_error("DLPack shares tensors on cpu and cuda. For a copy, use numpy.asarray or to_device.");
  }
  return copies == true ? copy(x) : x;
}

nb::object export_capsule(const Tensor& self, std::optional<std::intptr_t> stream, nb::handle max_version,
                          std::optional<DlDevice> wanted, std::optional<bool> copies) {
  Tensor x;
  std::unique_ptr<Loan> loan;
  {
    const Unlocked unlocked;
    x = tensor_to_lend(self, wanted, copies);
    loan = std::make_unique<Loan>(lend(x, stream.value_or(1)));
  }
  std::byte* const first = loan->first;
  const nb::capsule owner(loan.release(), [](void* ended) noexcept { delete static_cast<Loan*>(ended); });
  const std::vector<std::size_t> shape(x.shape().begin(), x.shape().end());
  const auto [type, number] = dl_device_of(x);
  const nb::ndarray<nb::array_api> array(first, shape.size(), shape.data(), owner, x.strides().begin(),
                                         dl_type_of(x.dtype()), type, number);
  return nb::cast(array, nb::rv_policy::reference).attr("__dlpack__")("max_version"_a = max_version);
}

/// On cuda, the producer makes the calling thread's stream wait for its work.
nb::object ask_for_capsule(nb::handle source, const Device& device) {
  nb::dict keywords;
  if constexpr (kHasCuda) {
    const bool is_cuda = device.properties().backend == "cuda";
    if (is_cuda) keywords["stream"] = std::bit_cast<std::uintptr_t>(cuda::export_stream(device.stream()));
  }
  try {
    return source.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0), **keywords);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return source.attr("__dlpack__")(**keywords);
  }
}

template <class Array>
Tensor borrow(const Array& array, const Device& device) {
  const DType dtype = dtype_for(array.dtype());
  kernels::Shape shape;
  std::vector<std::int64_t> strides;
  std::int64_t before = 0;  // The elements that lie before the first, and after it.
  std::int64_t after = 0;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    shape.push_back(static_cast<std::int64_t>(array.shape(axis)));
    strides.push_back(array.stride(axis));
    (strides.back() < 0 ? before : after) += std::abs(strides.back()) * (shape.back() - 1);
  }
  if (array.size() == 0) return empty(device, shape, dtype);

  auto* const start = static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(array.data())));
  const nb::capsule holder(new Array(array), [](void* ended) noexcept { delete static_cast<Array*>(ended); });
  auto* import = cpu::import_buffer;
  if constexpr (kHasCuda) {
    if (device.properties().backend == "cuda") import = cuda::import_buffer;
  }
  const Tensor x(kernels::Array(
      import(device, start - before * size_of(dtype), before + 1 + after, dtype, keep_for_library(holder)), shape,
      strides, before));
  lazy::mark_volatile(x);
  return x;
}

Device device_that_has(nb::handle source, const Place& wanted) {
  const auto [type, number] = nb::cast<std::pair<int, int>>(source.attr("__dlpack_device__")());
  const Unlocked unlocked;
  if (type == kCuda) return Place{fmt::format("cuda:{}", number)}.device();
  if (type != kHost.first && type != nb::device::cuda_host::value) {
    throw nb::buffer_error("DLPack shares arrays of the CPU and of CUDA");
  }
  return (wanted.name && wanted.device().properties().backend == "cpu" ? wanted : Place{"cpu"}).device();
}

Tensor import_array(nb::handle source, const Place& place, std::optional<bool> copies) {
  Tensor x;
  bool may_share = true;
  if (!nb::try_cast(source, x)) {
    const Device device = device_that_has(source, place);
    const nb::object capsule = ask_for_capsule(source, device);
    nb::ndarray<> writable;
    may_share = nb::try_cast(capsule, writable, false);
    x = may_share ? borrow(writable, device) : borrow(nb::cast<nb::ndarray<nb::ro>>(capsule, false), device);
  }
  const Unlocked unlocked;
  const Device target = place.device(&x.device());
  if (copies == false && !may_share) throw nb::buffer_error("the array is read-only, so a tensor must copy it");
  if (copies == false && target != x.device()) throw nb::buffer_error("the array is on another device");
  if (target != x.device()) return to_device(x, target);
  return copies == true || !may_share ? copy(x) : x;
}

}  // namespace

void bind_dlpack(nb::module_& module, TensorClass& tensor) {
  tensor.def("__dlpack_device__", dl_device_of)
      .def("__dlpack__", export_capsule, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none());
  module.def("from_dlpack", import_array, "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
             "A tensor over the memory of another library's array. One that is read-only is copied.");
}

}  // namespace cubelet::python
