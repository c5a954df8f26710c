// `x[key]`, to read and to assign.
#include <fmt/format.h>

#include "bind.hpp"

namespace cubelet::python {
namespace {

/// One that is too large is clipped, and so is past the edge of any axis.
std::int64_t index_in(nb::handle source) {
  const Py_ssize_t index = PyNumber_AsSsize_t(source.ptr(), nullptr);
  if (index == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::max(index, -PY_SSIZE_T_MAX);
}

Slice slice_in(nb::handle source) {
  const auto part = [&](const char* name) {
    const nb::object given = source.attr(name);
    return given.is_none() ? std::nullopt : std::optional(index_in(given));
  };
  const Slice result{part("start"), part("stop"), part("step").value_or(1)};
  if (result.step == 0) throw nb::value_error("a slice's step cannot be zero");
  return result;
}

Selector selector_in(nb::handle source) {
  PyObject* const object = source.ptr();
  if (source.is_none()) return kNewAxis;
  if (object == Py_Ellipsis) return kEllipsis;
  if (PySlice_Check(object)) return slice_in(source);
  const bool is_array = nb::hasattr(source, "ndim") && nb::cast<int>(source.attr("ndim")) != 0;
  if (PyIndex_Check(object) != 0 && !PyBool_Check(object) && !is_array) return index_in(source);
  throw nb::index_error(fmt::format("an index is an integer, a slice, None or ..., or one tensor by itself, and not "
                                    "this {}. For an array along another axis, use take.",
                                    nb::type_name(source.type()).c_str())
                            .c_str());
}

Tensor view_at(const Tensor& x, nb::handle key) {
  std::vector<Selector> selectors;
  if (nb::isinstance<nb::tuple>(key)) {
    for (const nb::handle item : key) selectors.push_back(selector_in(item));
  } else {
    selectors.push_back(selector_in(key));
  }
  try {
    return slice(x, selectors);
  } catch (const Error& error) {
    throw nb::index_error(error.what());
  }
}

/// A tensor of one integer and no axes is a plain index.
const Tensor* array_in(nb::handle key) {
  if (!nb::isinstance<Tensor>(key)) return nullptr;
  const auto& indices = nb::cast<const Tensor&>(key);
  if (indices.dtype() != DType::Bool && !is_integer(indices.dtype())) {
    throw nb::index_error("a tensor of indices has integers or bools");
  }
  return indices.rank() == 0 && indices.dtype() != DType::Bool ? nullptr : &indices;
}

/// Gives `leading` axes of extent 1 at its end, up to the rank of `x`.
Tensor aligned_with(const Tensor& x, const Tensor& leading) {
  Dims shape = leading.shape();
  while (std::ssize(shape) < x.rank()) shape.push_back(1);
  return reshape(leading, shape);
}

Tensor get_item(const Tensor& x, nb::handle key) {
  const Tensor* indices = array_in(key);
  if (indices == nullptr) return view_at(x, key);
  if (indices->dtype() == DType::Bool) {
    throw nb::index_error("a mask cannot select, since the result's shape would depend on its values. Use where.");
  }
  const Unlocked unlocked;
  return take(x, *indices, 0);
}

void assign_under_mask(const Tensor& x, const Tensor& mask, const TensorOrNumber& value) {
  if (mask.rank() > x.rank() || !std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin())) {
    throw nb::index_error("a mask has the shape of the tensor's first axes");
  }
  const Tensor one = empty(x.device(), {}, x.dtype());
  copy_into(value, one);
  copy_into(where(aligned_with(x, mask), one, x), x);
}

/// Lists and arrays are copied to the device, and leading axes of extent 1 are dropped, as in NumPy.
TensorOrNumber assigned_to(const Tensor& x, nb::handle given) {
  std::optional<TensorOrNumber> number;
  if (!nb::isinstance<Tensor>(given)) read(given, number);
  if (number) return *number;
  const nb::object asarray = nb::module_::import_("cubelet").attr("asarray");
  auto tensor = nb::cast<Tensor>(nb::isinstance<Tensor>(given)
                                     ? nb::borrow(given)
                                     : asarray(given, "dtype"_a = x.dtype(), "device"_a = named(x.device())));
  while (tensor.rank() > 0 && tensor.shape(0) == 1) tensor = tensor[0];
  return tensor;
}

void set_item(const Tensor& x, nb::handle key, nb::handle given) {
  const TensorOrNumber value = assigned_to(x, given);
  const Tensor* indices = array_in(key);
  const Tensor target = indices == nullptr ? view_at(x, key) : x;
  const Unlocked unlocked;
  if (indices == nullptr) return copy_into(value, target);
  if (indices->dtype() == DType::Bool) return assign_under_mask(x, *indices, value);
  if (indices->rank() != 1) throw nb::index_error("a tensor of indices to assign to has one axis");
  scatter_into(value, aligned_with(x, *indices), x, 0);
}

}  // namespace

void bind_subscripts(TensorClass& tensor) {
  tensor.def("__getitem__", get_item, "key"_a.none()).def("__setitem__", set_item, "key"_a.none(), "value"_a);
}

}  // namespace cubelet::python
