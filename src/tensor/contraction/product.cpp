// Makes a product a call of the library's matmul. Outer and inner products are a formula and a sum instead.
#include "tensor/contraction/product.hpp"

#include <cubelet/lang/language.hpp>
#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/math.hpp>
#include <cubelet/tensor/reduce.hpp>

#include "runtime/deferred.hpp"
#include "tensor/contraction/folding.hpp"
#include "tensor/graph/node.hpp"
#include "tensor/graph/types.hpp"
#include "tensor/operations/axes.hpp"

namespace cubelet::lazy {
namespace {

/// What `x` is the conjugate of, if that is still to be computed.
std::optional<Tensor> conjugated_by(const Tensor& x) {
  const Node& node = *Access::node(x);
  // One from before a capture keeps its value, whatever its operand holds at a replay.
  if (node.formula.name != "conj" || node.recording != runtime::current_recording(node.device)) return std::nullopt;
  const std::lock_guard lock(graph_mutex());
  if (node.kind != Node::Kind::Map || x.size() == 0) return std::nullopt;
  const Operand& source = node.operands.front();
  std::optional<Window> window = compose(Access::window(x), node.whole, source.window);
  return window ? std::optional(Access::make(source.node, std::move(*window))) : std::nullopt;
}

void absorb_conjugates(Product& product) {
  for (const int side : {kLeft, kRight}) {
    while (std::optional<Tensor> source = conjugated_by(product.operands[side])) {
      product.operands[side] = std::move(*source);
      product.conjugates[side] = !product.conjugates[side];
    }
    product.conjugates[side] &= is_complex(product.operands[side].dtype());
  }
}

/// The library mixes floats, or integers, of up to 32 bits by itself.
void convert_operands(Product& product, DType working) {
  if (working == DType::Bool) working = DType::U8;
  for (Tensor& operand : product.operands) {
    const bool serves = size_of(working) <= size_of(DType::F32) && kind_of(operand.dtype()) == kind_of(working);
    if (!serves) operand = converted(std::move(operand), working);
  }
}

StridedAxis axis_of(const Product& product, const Pairing& pairing, int place) {
  StridedAxis axis{1, {}, place};
  for (const int side : {kLeft, kRight}) {
    const int own = side == kLeft ? pairing.left : pairing.right;
    const Tensor& operand = product.operands[side];
    if (own == Pairing::kNone || operand.shape()[own] == 1) continue;
    axis.extent = operand.shape()[own];
    axis.strides[side] = operand.strides()[own];
  }
  return axis;
}

/// The axes whose extent is not 1, the kept ones first.
std::vector<StridedAxis> long_axes(const Product& product) {
  std::vector<StridedAxis> axes;
  axes.reserve(product.kept.size() + product.summed.size());
  for (int place = 0; const Pairing& pairing : product.kept) axes.push_back(axis_of(product, pairing, place++));
  for (const Pairing& pairing : product.summed) axes.push_back(axis_of(product, pairing, StridedAxis::kSummed));
  std::erase_if(axes, [](const StridedAxis& axis) { return axis.extent == 1; });
  return axes;
}

/// An operand, seen along these axes.
Tensor along(Tensor operand, int side, std::span<const StridedAxis> axes) {
  Window window{.offset = Access::window(operand).offset};
  for (const StridedAxis& axis : axes) {
    window.shape.push_back(axis.extent);
    window.strides.push_back(axis.strides[side]);
  }
  Access::window(operand) = std::move(window);
  return operand;
}

/// Nothing is stored for it, and whatever makes the operands fuses.
Tensor multiply_and_sum(Product& product, std::span<const StridedAxis> axes, const ProductTypes& types, Window view) {
  const DType accumulator = accumulator_for(types.working);
  std::vector<Operand> factors;
  for (const int side : {kLeft, kRight}) {
    Tensor factor = along(std::move(product.operands[side]), side, axes);
    require_valid(product.function, factor.shape());
    factors.emplace_back(product.conjugates[side] ? conj(std::move(factor)) : std::move(factor), accumulator);
  }
  Tensor result = map({"multiply", kSimple, [](Given v) { return v[0] * v[1]; }}, accumulator, std::move(factors));
  const int rank = result.rank();
  const int kept = rank - static_cast<int>(std::ranges::count(axes, StridedAxis::kSummed, &StridedAxis::place));
  if (kept < rank) result = sum(std::move(result), axes_from(kept, rank), {.dtype = accumulator});
  result = converted(std::move(result), types.result);
  for (int axis = 0; axis < kept; ++axis) view.strides[axes[axis].place] = result.strides()[axis];
  return Access::make(Access::take_node(result), std::move(view));
}

/// Copies an operand so that its axes fold. Its fastest axis stays in the faster of its two folds.
Tensor pack(Tensor operand, int side, Folding& folding) {
  const auto least_stride = [&](const Fold* fold) {
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (const StridedAxis& axis : fold->axes) least = std::min(least, std::abs(axis.strides[side]));
    return least;
  };
  std::array folds{&folding.lines[side], &folding.depth};
  if (least_stride(folds[0]) < least_stride(folds[1])) std::swap(folds[0], folds[1]);
  std::vector<StridedAxis*> order;
  for (StridedAxis& axis : folding.batches) {
    if (axis.strides[side] != 0) order.push_back(&axis);
  }
  for (Fold* fold : folds) {
    for (StridedAxis& axis : fold->axes) order.push_back(&axis);
  }
  std::vector<StridedAxis> axes;
  axes.reserve(order.size());
  for (const StridedAxis* axis : order) axes.push_back(*axis);
  Tensor result = copy(along(std::move(operand), side, axes));
  for (std::size_t axis = 0; axis < order.size(); ++axis) order[axis]->strides[side] = result.strides()[axis];
  return result;
}

/// An operand as [batches..., rows, depth] or [batches..., depth, columns].
Operand as_matrices(Tensor operand, int side, const Folding& folding) {
  Tensor matrices = along(std::move(operand), side, folding.batches);
  Window& window = Access::window(matrices);
  std::array folds{&folding.lines[side], &folding.depth};
  if (side == kRight) std::swap(folds[0], folds[1]);
  for (const Fold* fold : folds) {
    window.shape.push_back(fold->extent());
    window.strides.push_back(fold->stride(side));
  }
  return {std::move(matrices), Reads::Array};
}

/// Packs the results as [batches..., rows, columns], and gives `view` their strides.
Window lay_out_results(const Folding& folding, Order order, Window& view) {
  Dims shape;
  for (const StridedAxis& axis : folding.batches) shape.push_back(axis.extent);
  for (const Fold& lines : folding.lines) shape.push_back(lines.extent());
  Window whole = packed(shape);
  const std::size_t rows = folding.batches.size();
  if (order == Order::ColumnMajor) {
    whole.strides[rows] = 1;
    whole.strides[rows + 1] = shape[rows];
  }
  for (std::size_t axis = 0; axis < rows; ++axis) view.strides[folding.batches[axis].place] = whole.strides[axis];
  for (const int side : {kLeft, kRight}) {
    std::int64_t stride = whole.strides[rows + side] * shape[rows + side];
    for (const StridedAxis& axis : folding.lines[side].axes) view.strides[axis.place] = stride /= axis.extent;
  }
  return whole;
}

Tensor multiply_matrices(Product& product, Folding& folding, DType dtype, Precision precision, Window view) {
  auto& [left, right] = product.operands;
  const bool is_column_major = folding.lines[kLeft].stride(kLeft) == 1 && folding.depth.stride(kRight) == 1;
  if (is_column_major) std::ranges::reverse(folding.batches);
  if (folding.packs[kLeft]) left = pack(std::move(left), kLeft, folding);
  if (folding.packs[kRight]) right = pack(std::move(right), kRight, folding);
  Window whole = lay_out_results(folding, is_column_major ? Order::ColumnMajor : Order::RowMajor, view);

  const double terms = static_cast<double>(lazy::product(whole.shape)) * static_cast<double>(folding.depth.extent());
  const int operations_in_term = is_complex(left.dtype()) ? 8 : 2;
  const auto run = [conjugates = product.conjugates, precision](Call::Inputs in, Call::Outputs out) {
    kernels::matmul(array_of(in[kLeft]), array_of(in[kRight]), out[0],
                    {.conjugate_a = conjugates[kLeft], .conjugate_b = conjugates[kRight], .precision = precision});
  };
  Tensor result = defer({.name = product.function,
                         .inputs = operands_of(as_matrices(std::move(left), kLeft, folding),
                                               as_matrices(std::move(right), kRight, folding)),
                         .results = {{std::move(whole), dtype}},
                         .run = run,
                         .scratch = 1,
                         .operations = operations_in_term * terms});
  return Access::make(Access::take_node(result), std::move(view));
}

}  // namespace

ProductTypes::ProductTypes(std::string_view function, DType common, const ProductOptions& options)
    : result(options.dtype.value_or(common)), working(promote(function, common, result)) {
  require_castable(function, common, result);
}

DType accumulator_for(DType dtype) {
  if (size_of(dtype) >= size_of(DType::F32)) return dtype;
  if (is_float(dtype)) return DType::F32;
  return is_signed_integer(dtype) ? DType::I32 : DType::U32;
}

Tensor contract(Product product, const ProductOptions& options) {
  const auto& [left, right] = product.operands;
  require_same_device(product.function, left.device(), right.device());
  const ProductTypes types(product.function, promote(product.function, left.dtype(), right.dtype()), options);
  Dims shape;
  for (const Pairing& pairing : product.kept) shape.push_back(axis_of(product, pairing, 0).extent);
  require_valid(product.function, shape);
  if (left.size() == 0 || right.size() == 0) return zeros(left.device(), shape, types.result);

  absorb_conjugates(product);
  convert_operands(product, types.working);
  const std::vector<StridedAxis> axes = long_axes(product);
  Folding folding = fold(axes);
  const bool has_lines = !folding.lines[kLeft].axes.empty() || !folding.lines[kRight].axes.empty();
  if (!has_lines || folding.depth.axes.empty()) return multiply_and_sum(product, axes, types, packed(shape));
  return multiply_matrices(product, folding, types.result, options.precision, packed(shape));
}

}  // namespace cubelet::lazy
