// What works along axes: reductions, scans and sorts.
#include "bind.hpp"

namespace cubelet::python {
namespace {

using Reduction = Tensor (*)(Tensor, const Axes&, const TensorReduceOptions&);
using Scan = Tensor (*)(Tensor, int, const TensorScanOptions&);

void bind_reduction(nb::module_& module, const char* name, Reduction function, const char* doc) {
  define(
      module, name, [function](const Tensor& x, const Axes& axes, bool keep) { return function(x, axes, {keep}); },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false, doc);
}

void bind_total(nb::module_& module, const char* name, Reduction function, const char* doc) {
  define(
      module, name,
      [function](const Tensor& x, const Axes& axes, std::optional<DType> dtype, bool keep) {
        return function(x, axes, {.keepdims = keep, .dtype = dtype});
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(), "keepdims"_a = false, doc);
}

/// For a reduction with a number of its own.
template <class Options>
void bind_spread(nb::module_& module, const char* name, Tensor (*function)(Tensor, const Axes&, const Options&),
                 const char* keyword, double usual, const char* doc) {
  define(
      module, name,
      [function](const Tensor& x, const Axes& axes, double number, bool keep) {
        return function(x, axes, {number, keep});
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), nb::arg(keyword) = usual, "keepdims"_a = false, doc);
}

Tensor after_one(const Tensor& x, int axis, int value) {
  static_cast<void>(x.shape(axis));  // Which names an axis that is out of range.
  std::vector<Padding> paddings(x.rank());
  paddings[axis < 0 ? axis + x.rank() : axis].before = 1;
  return pad(x, paddings, value);
}

void bind_running_total(nb::module_& module, const char* name, Scan function, int initial, const char* doc) {
  define(
      module, name,
      [=](const Tensor& x, std::optional<int> given, std::optional<DType> dtype, bool includes_initial) {
        const int axis = axis_or_only(name, x, given);
        return function(includes_initial ? after_one(x, axis, initial) : x, axis, {.dtype = dtype});
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(), "include_initial"_a = false, doc);
}

void bind_running_extreme(nb::module_& module, const char* name, Scan function, const char* doc) {
  define(
      module, name,
      [=](const Tensor& x, std::optional<int> axis) { return function(x, axis_or_only(name, x, axis), {}); }, "x"_a,
      nb::kw_only(), "axis"_a = nb::none(), doc);
}

SortOrder order_of(bool descending) { return descending ? SortOrder::Descending : SortOrder::Ascending; }

void bind_sort(nb::module_& module, const char* name, Tensor (*function)(Tensor, SortOptions), const char* doc) {
  define(
      module, name,
      [function](const Tensor& x, int axis, bool descending, bool /*stable*/) {
        return function(x, {axis, order_of(descending)});
      },
      "x"_a, nb::kw_only(), "axis"_a = -1, "descending"_a = false, "stable"_a = true, doc);
}

std::pair<Tensor, Tensor> first_in_order(const Tensor& x, std::int64_t k, int axis, bool largest) {
  auto [values, indices] = top_k(x, k, {axis, order_of(largest)});
  return {std::move(values), std::move(indices)};
}

}  // namespace

void bind_reductions(nb::module_& module) {
  bind_total(module, "sum", sum, "The sum, by default over all axes.");
  bind_total(module, "prod", prod, "The product, by default over all axes.");
  bind_reduction(module, "min", min, "The least element, or NaN if there is one.");
  bind_reduction(module, "max", max, "The greatest element, or NaN if there is one.");
  bind_reduction(module, "argmin", argmin, "The index of the first least element.");
  bind_reduction(module, "argmax", argmax, "The index of the first greatest element.");
  bind_reduction(module, "any", any, "Whether some element is not zero.");
  bind_reduction(module, "all", all, "Whether no element is zero.");
  bind_reduction(module, "count_nonzero", count_nonzero, "How many elements are not zero.");
  bind_reduction(module, "mean", mean, "The mean.");
  bind_reduction(module, "logsumexp", logsumexp, "`log(sum(exp(x)))`, with no overflow.");
  bind_spread(module, "var", var, "correction", 0, "The variance, whose divisor is the count less the correction.");
  bind_spread(module, "std", standard_deviation, "correction", 0, "The root of the variance.");
  bind_spread(module, "vector_norm", vector_norm, "ord", 2, "`sum(abs(x) ** ord) ** (1 / ord)`.");

  bind_running_total(module, "cumulative_sum", cumulative_sum, 0, "Running sums along an axis.");
  bind_running_total(module, "cumulative_prod", cumulative_prod, 1, "Running products along an axis.");
  bind_running_extreme(module, "cumulative_min", cumulative_min, "The least element so far.");
  bind_running_extreme(module, "cumulative_max", cumulative_max, "The greatest element so far.");

  bind_sort(module, "sort", sort, "Each row in order. It is always stable.");
  bind_sort(module, "argsort", argsort, "Where each element of the sorted row came from. It is always stable.");
  define(module, "top_k", first_in_order, "x"_a, "k"_a, nb::kw_only(), "axis"_a = -1, "largest"_a = true,
         "The first k elements of each sorted row, and their indices.");
}

}  // namespace cubelet::python
