// Element types, under NumPy's names.
#include <fmt/format.h>

#include "bind.hpp"

namespace cubelet::python {
namespace {

constexpr auto kTypeNames = std::to_array<std::pair<DType, std::string_view>>({
    {DType::Bool, "bool"},
    {DType::I8, "int8"},
    {DType::I16, "int16"},
    {DType::I32, "int32"},
    {DType::I64, "int64"},
    {DType::U8, "uint8"},
    {DType::U16, "uint16"},
    {DType::U32, "uint32"},
    {DType::U64, "uint64"},
    {DType::E4M3, "float8_e4m3fn"},
    {DType::E5M2, "float8_e5m2"},
    {DType::F16, "float16"},
    {DType::BF16, "bfloat16"},
    {DType::F32, "float32"},
    {DType::F64, "float64"},
    {DType::C64, "complex64"},
    {DType::C128, "complex128"},
});

/// By the type's number. They are never freed.
std::array<nb::handle, kTypeNames.size() + 1> type_objects;

std::optional<DType> dtype_called(std::string_view name) {
  for (const auto& [dtype, known] : kTypeNames) {
    if (name == known) return dtype;
  }
  return std::nullopt;
}

/// Python's own types stand for those that its numbers get.
std::string name_in(nb::handle source) {
  if (source.is(&PyFloat_Type)) return "float32";
  if (source.is(&PyLong_Type)) return "int64";
  if (source.is(&PyComplex_Type)) return "complex64";
  return nb::cast<std::string>(source.is_type() ? nb::str(source.attr("__name__")) : nb::str(source));
}

}  // namespace

std::string_view python_name(DType dtype) {
  return std::ranges::find(kTypeNames, dtype, &std::pair<DType, std::string_view>::first)->second;
}

nb::object to_python(DType dtype) { return nb::borrow(type_objects.at(static_cast<std::size_t>(dtype))); }

void read(nb::handle source, std::optional<DType>& value) {
  if (nb::isinstance<NamedDType>(source)) {
    value = nb::cast<NamedDType>(source).dtype;
  } else if (!nb::isinstance<Tensor>(source)) {
    value = dtype_called(name_in(source));
  }
}

void bind_dtypes(nb::module_& module) {
  const auto name = [](NamedDType self) { return python_name(self.dtype); };
  nb::class_<NamedDType>(module, "DType", "The type of a tensor's elements, such as `cubelet.float32`.")
      .def_prop_ro("name", name, "NumPy's name for it.")
      .def_prop_ro(
          "itemsize", [](NamedDType self) { return size_of(self.dtype); }, "The bytes of one element.")
      .def("__reduce__",
           [](NamedDType self) {
             return nb::make_tuple(nb::module_::import_("cubelet._dtypes").attr("named"),
                                   nb::make_tuple(python_name(self.dtype)));
           })
      .def("__str__", name)
      .def("__repr__", [](NamedDType self) { return fmt::format("cubelet.{}", python_name(self.dtype)); });
  for (const auto& [dtype, _] : kTypeNames) {
    type_objects.at(static_cast<std::size_t>(dtype)) = nb::cast(NamedDType{dtype}).release();
  }
  module.def(
      "dtype",
      [](nb::handle like) {
        std::optional<DType> dtype;
        read(like, dtype);
        if (!dtype) throw nb::type_error(fmt::format("a tensor cannot hold {}", nb::repr(like).c_str()).c_str());
        return *dtype;
      },
      "like"_a, "The type that a name, or a type of NumPy's, stands for.");
  module.def("promote_types", nb::overload_cast<DType, DType>(result_type), "a"_a, "b"_a,
             "The type that two are promoted to.");
}

}  // namespace cubelet::python
