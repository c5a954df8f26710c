// The public functions, which check their arguments.
#include <cubelet/kernels/sort.hpp>

#include <algorithm>

#include "kernels/job/numbers.hpp"
#include "kernels/sort/plan.hpp"

namespace cubelet::kernels {
namespace {

using namespace detail;

void require_indices(std::string_view function, const Output& indices, std::int64_t length) {
  if (indices.functor()) return;
  const DType dtype = indices.dtype();
  require_type(function, "the output for indices", dtype, is_integer(dtype), "an integer type");
  const std::size_t bits = 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  if (size_of(dtype) < sizeof(length) && length > std::int64_t{1} << bits) {
    refuse(function, "the output for indices is of {}, which cannot hold those of an axis of {} elements",
           name_of(dtype), length);
  }
}

Span span_of(const Array& array) {
  Job job("sort", array.shape());
  job.read(array);
  return job.span_of(0);
}

/// Whether two arrays start in one place, or have more elements than there is room for. They may interleave.
bool surely_collide(const Array& one, const Array& other) {
  if (!one.buffer().overlaps(other.buffer())) return false;
  if (one.buffer().slice(one.offset(), 1).overlaps(other.buffer().slice(other.offset(), 1))) return true;
  const Span a = span_of(one);
  const Span b = span_of(other);
  if (one.buffer().is_same(other.buffer())) {
    return one.size() + other.size() > Span{std::min(a.first, b.first), std::max(a.last, b.last)}.size();
  }
  const bool have_no_gaps = a.size() == one.size() && b.size() == other.size();
  return have_no_gaps && one.buffer().slice(a.first, a.size()).overlaps(other.buffer().slice(b.first, b.size()));
}

void require_apart(std::string_view function, const Output& values, const Output& indices) {
  for (const Array& one : values.arrays()) {
    for (const Array& other : indices.arrays()) {
      if (surely_collide(one, other)) refuse(function, "the outputs for values and for indices are in the same memory");
    }
  }
}

/// With no `k`, the outputs take whole rows.
void run(std::string_view function, const Input& x, const std::optional<Output>& values,
         const std::optional<Output>& indices, SortOptions options, std::optional<std::int64_t> k = {}) {
  require_type(function, "the input", x.dtype(), !is_complex(x.dtype()), "bools, integers or real floats");
  const int axis = resolve_axis(function, options.axis, x.shape());
  const std::int64_t length = x.shape()[axis];
  Shape shape = x.shape();
  shape[axis] = k.value_or(length);
  if (shape[axis] < 0 || shape[axis] > length) {
    refuse(function, "k is {}, and must be from 0 to {}, the extent of axis {} in the shape {}", shape[axis], length,
           axis, show(x.shape()));
  }
  if (values) require_shape(function, "the output for values", values->shape(), shape);
  if (indices) {
    require_shape(function, "the output for indices", indices->shape(), shape);
    require_indices(function, *indices, length);
  }
  if (product(shape) == 0) return;
  if (values && indices) require_apart(function, *values, *indices);
  sorting::find_first(sorting::make_task(function, x, values, indices, options));
}

}  // namespace

void sort(const Input& x, const Output& values, SortOptions options) { run("sort", x, values, std::nullopt, options); }

void argsort(const Input& x, const Output& indices, SortOptions options) {
  run("argsort", x, std::nullopt, indices, options);
}

void sort_with_indices(const Input& x, const Output& values, const Output& indices, SortOptions options) {
  run("sort_with_indices", x, values, indices, options);
}

void top_k(const Input& x, const Output& values, const Output& indices, std::int64_t k, TopKOptions options) {
  run("top_k", x, values, indices, {options.axis, options.order}, k);
}

}  // namespace cubelet::kernels
