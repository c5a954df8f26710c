// What a tensor says of itself, and its methods that are neither arithmetic nor transfers to the host.
#include "bind.hpp"

namespace cubelet::python {
namespace {

Tensor transposed_matrix(const Tensor& x) {
  if (x.rank() != 2) throw nb::value_error("T needs two axes. For more, use mT or permute_dims.");
  return matrix_transpose(x);
}

std::int64_t first_extent(const Tensor& x) {
  if (x.rank() == 0) throw nb::type_error("a tensor with no axes has no length");
  return x.shape(0);
}

nb::object namespace_of(const Tensor& /*self*/, std::optional<std::string_view> version) {
  constexpr std::array<std::string_view, 4> kVersions{"2021.12", "2022.12", "2023.12", "2024.12"};
  if (version && std::ranges::count(kVersions, *version) == 0) {
    throw nb::value_error("cubelet follows the Array API's versions from 2021.12 to 2024.12");
  }
  return nb::module_::import_("cubelet");
}

}  // namespace

void bind_attributes(TensorClass& tensor) {
  tensor.def_prop_ro("dtype", &Tensor::dtype, "The type of its elements.")
      .def_prop_ro(
          "device", [](const Tensor& x) { return named(x.device()); }, "The device that has them.")
      .def_prop_ro(
          "shape", [](const Tensor& x) { return x.shape(); }, "The extent of each axis.")
      .def_prop_ro("ndim", &Tensor::rank, "The number of axes.")
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro("T", transposed_matrix, "A matrix's transpose, as a view.")
      .def_prop_ro("mT", matrix_transpose, "A view with the last two axes swapped.")
      .def("__len__", first_extent)
      .def(
          "__iter__",
          [](nb::pointer_and_handle<Tensor> self) {
            first_extent(*self.p);
            return nb::steal(PySeqIter_New(self.h.ptr()));
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[Tensor]"))
      .def("__array_namespace__", namespace_of, nb::kw_only(), "api_version"_a = nb::none());
  tensor.def("__reduce__",
             [](nb::handle self) { return nb::module_::import_("cubelet._asarray").attr("reduced")(self); });
  define(tensor, "__contains__",
         [](const Tensor& x, const TensorOrNumber& value) { return any(equal(x, value)).item<bool>(); });
  define(tensor, "__copy__", [](const Tensor& x) { return copy(x); });
  define(tensor, "__deepcopy__", [](const Tensor& x, nb::handle /*memo*/) { return copy(x); });
  tensor.def(
      "to_device",
      [](const Tensor& x, const Place& device, nb::handle stream) {
        if (!stream.is_none()) throw nb::value_error("to_device takes no stream: it uses the thread's own");
        const Unlocked unlocked;
        return to_device(x, device.device());
      },
      "device"_a, nb::kw_only(), "stream"_a = nb::none(), "Its elements on that device, which are copied if need be.");
}

}  // namespace cubelet::python
