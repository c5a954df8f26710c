// Scans, as calls of the kernel library.
#include <cubelet/tensor/scan.hpp>

#include "tensor/graph/types.hpp"

namespace cubelet {

using namespace lazy;

namespace {

/// `function` is called as those of the kernel library are.
template <class Function>
Tensor scan_with(std::string_view name, Function function, Tensor& x, int axis, DType dtype, Prefix prefix) {
  constexpr int kScratch = 3;  // For totals, and what carries them from one piece to the next.
  Tensor input = converted(std::move(x), dtype);
  Window whole = packed_like(Access::window(input));
  auto run = [=, axis = resolve_axis(name, axis, input.shape())](Call::Inputs in, Call::Outputs out) {
    function(in[0], out[0], axis, kernels::ScanOptions{prefix});
  };
  return defer({name, operands_of(Operand(std::move(input))), {{std::move(whole), dtype}}, std::move(run), kScratch});
}

DType ordered_type(std::string_view name, const Tensor& x, const TensorScanOptions& options) {
  const DType dtype = options.dtype.value_or(x.dtype());
  require_type(name, "the input", dtype, !is_complex(dtype), "a real type");
  return dtype;
}

}  // namespace

Tensor cumulative_sum(Tensor x, int axis, const TensorScanOptions& options) {
  const DType dtype = options.dtype.value_or(type_of_totals(x));
  return scan_with("cumulative_sum", kernels::cumulative_sum, x, axis, dtype, options.prefix);
}

Tensor cumulative_prod(Tensor x, int axis, const TensorScanOptions& options) {
  const DType dtype = options.dtype.value_or(type_of_totals(x));
  return scan_with("cumulative_prod", kernels::cumulative_product, x, axis, dtype, options.prefix);
}

Tensor cumulative_min(Tensor x, int axis, const TensorScanOptions& options) {
  const DType dtype = ordered_type("cumulative_min", x, options);
  return scan_with("cumulative_min", kernels::cumulative_min, x, axis, dtype, options.prefix);
}

Tensor cumulative_max(Tensor x, int axis, const TensorScanOptions& options) {
  const DType dtype = ordered_type("cumulative_max", x, options);
  return scan_with("cumulative_max", kernels::cumulative_max, x, axis, dtype, options.prefix);
}

Tensor scan(Tensor x, int axis, const kernels::Operator& combine, const TensorScanOptions& options) {
  const auto function = [=](const auto& in, const auto& out, int along, kernels::ScanOptions own) {
    kernels::scan(in, out, along, combine, own);
  };
  return scan_with("scan", function, x, axis, options.dtype.value_or(x.dtype()), options.prefix);
}

}  // namespace cubelet
