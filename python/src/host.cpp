// Elements on their way to and from the host: NumPy's arrays, Python's numbers, text and files.
#include <nanobind/stl/complex.h>

#include <bit>

#include "bind.hpp"

namespace cubelet::python {
namespace {

/// The bytes of one of NumPy's arrays that is packed.
std::span<std::byte> bytes_in(nb::handle array) {
  const auto address = nb::cast<std::uintptr_t>(array.attr("__array_interface__")["data"][0]);
  return {std::bit_cast<std::byte*>(address), nb::cast<std::size_t>(array.attr("nbytes"))};
}

Tensor upload_array(nb::handle array, DType dtype, const Place& place) {
  const auto shape = nb::cast<Dims>(array.attr("shape"));
  const nb::object flags = array.attr("flags");
  const bool in_rows = nb::cast<bool>(flags.attr("c_contiguous"));
  if (!in_rows && !nb::cast<bool>(flags.attr("f_contiguous"))) throw nb::value_error("the array is not packed");
  const std::span<std::byte> bytes = bytes_in(array);
  const Unlocked unlocked;
  const Buffer<Any> buffer = place.device().empty(dtype, bytes.size() / size_of(dtype));
  buffer.upload_bytes(bytes);
  return detail::over_packed(buffer, shape, in_rows ? Order::RowMajor : Order::ColumnMajor);
}

/// NumPy lacks the narrowest floats, which f32 holds exactly.
DType numpy_type_for(DType dtype) {
  return dtype == DType::BF16 || dtype == DType::E4M3 || dtype == DType::E5M2 ? DType::F32 : dtype;
}

nb::object download_array(const Tensor& x) {
  const DType dtype = numpy_type_for(x.dtype());
  nb::object array = nb::module_::import_("numpy").attr("empty")(x.shape(), python_name(dtype));
  const std::span<std::byte> bytes = bytes_in(array);
  const Unlocked unlocked;
  const Tensor packed = to_contiguous(dtype == x.dtype() ? x : astype(x, dtype));
  await(packed);
  packed.download_bytes(bytes);
  return array;
}

nb::object to_numpy(nb::pointer_and_handle<Tensor> self, nb::handle dtype, std::optional<bool> copy) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (copy != false) return numpy.attr("asarray")(download_array(*self.p), dtype);
  if (self.p->device().properties().backend != "cpu" || numpy_type_for(self.p->dtype()) != self.p->dtype()) {
    throw nb::value_error("NumPy can share only a tensor on cpu, of a type that it has");
  }
  return numpy.attr("asarray")(numpy.attr("from_dlpack")(self.h), dtype, "copy"_a = false);
}

template <class T>
nb::object number_as(const Tensor& x) {
  T number{};
  {
    const Unlocked unlocked;
    await(x);
    number = x.item<T>();
  }
  return nb::cast(number);
}

/// It asks for no type that the device may lack, unless the tensor has it.
nb::object number_in(const Tensor& x) {
  if (x.size() != 1) throw nb::value_error("only a tensor of one element is a number. For a truth, use any or all.");
  switch (x.dtype()) {
    case DType::Bool: return number_as<bool>(x);
    case DType::U32: return number_as<std::uint32_t>(x);
    case DType::I64: return number_as<std::int64_t>(x);
    case DType::U64: return number_as<std::uint64_t>(x);
    case DType::F64: return number_as<double>(x);
    case DType::C64: return number_as<std::complex<float>>(x);
    case DType::C128: return number_as<std::complex<double>>(x);
    default: return is_integer(x.dtype()) ? number_as<std::int32_t>(x) : number_as<float>(x);
  }
}

nb::int_ index_of(const Tensor& x) {
  if (!is_integer(x.dtype()) || x.rank() != 0) throw nb::type_error("an index is a tensor of one integer and no axes");
  return nb::int_(number_in(x));
}

std::string path_in(nb::handle path) {
  const nb::bytes encoded(nb::module_::import_("os").attr("fsencode")(path));
  return {encoded.c_str(), encoded.size()};
}

enum class Part : std::uint8_t { File, Folder };

/// For Python's own FileNotFoundError and IsADirectoryError.
void raise_unless_there(nb::handle path, Part part) {
  const nb::module_ os = nb::module_::import_("os");
  const nb::object paths = os.attr("path");
  const nb::object full = paths.attr("abspath")(paths.attr("expanduser")(path));
  os.attr("stat")(part == Part::File ? full : paths.attr("dirname")(full));
  if (nb::cast<bool>(paths.attr("isdir")(full))) nb::module_::import_("io").attr("open")(full);
}

Tensor load_file(nb::handle path, const Place& device) {
  const std::string name = path_in(path);
  raise_unless_there(path, Part::File);
  const Unlocked unlocked;
  return load_npy(device.device(), name);
}

void save_file(nb::handle path, const Tensor& x) {
  const std::string name = path_in(path);
  raise_unless_there(path, Part::Folder);
  const Unlocked unlocked;
  save_npy(x, name);
}

}  // namespace

void bind_host_access(nb::module_& module, TensorClass& tensor) {
  module.def("_upload", upload_array, "array"_a, "dtype"_a, "device"_a.none());
  module.def("load", load_file, "file"_a, nb::kw_only(), "device"_a = nb::none(), "Reads a .npy file.");
  module.def("save", save_file, "file"_a, "x"_a, "Writes a .npy file, which appears whole or not at all.");

  tensor.def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("item", number_in, nb::sig("def item(self) -> typing.Any"), "Its one element, as a Python number.")
      .def(
          "tolist", [](const Tensor& x) { return download_array(x).attr("tolist")(); },
          nb::sig("def tolist(self) -> typing.Any"), "Its elements, as nested lists.")
      .def("__bool__", [](const Tensor& x) { return nb::bool_(number_in(x)); })
      .def("__int__", [](const Tensor& x) { return nb::int_(number_in(x)); })
      .def("__float__", [](const Tensor& x) { return nb::float_(number_in(x)); })
      .def("__complex__", [](const Tensor& x) { return nb::cast<std::complex<double>>(number_in(x)); })
      .def("__index__", index_of)
      .def("__format__", [](nb::pointer_and_handle<Tensor> self, const nb::str& format) {
        return nb::len(format) == 0 ? nb::str(self.h) : nb::str(number_in(*self.p).attr("__format__")(format));
      });
  define(tensor, "__repr__", [](const Tensor& x) {
    await(x);
    return to_string(x);
  });
}

}  // namespace cubelet::python
