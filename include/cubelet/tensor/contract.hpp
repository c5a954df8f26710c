// Sums of products of two tensors: `dot_general`, and the Array API's functions that are cases of it.
//
// Operands are promoted to `result_type`. Narrow floats are summed in f32, integers wrap, and of bools the sum is "or".
// A result has its axes in memory in the order that suits the product.
#pragma once

#include <cubelet/kernels/matmul.hpp>
#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

/// What every product can be told.
struct ProductOptions {
  std::optional<DType> dtype = {};  ///< Of the result, such as i32 for two of i8. Sums are at least as wide.
  Precision precision = Precision::Full;
};

/// Where the batch axes are in the result of `dot_general`.
enum class BatchAxes : std::uint8_t {
  Last,   ///< After the left operand's free axes and the right's.
  First,  ///< Before them, as in StableHLO.
};

/// Pairs axes of the left operand with those at the same places in the right's lists. The other axes are free. The
/// names are StableHLO's.
struct DotGeneralConfig {
  std::vector<int> lhs_contracting = {};  ///< Products are summed along these.
  std::vector<int> rhs_contracting = {};
  std::vector<int> lhs_batch = {};  ///< These are walked together, and stay in the result.
  std::vector<int> rhs_batch = {};
  BatchAxes batch_axes = BatchAxes::Last;
  bool conjugate_lhs = false;
  bool conjugate_rhs = false;
};

/// The general product. Throws if an axis is out of range or listed twice, or if paired extents differ.
Tensor dot_general(Tensor lhs, Tensor rhs, const DotGeneralConfig& config, const ProductOptions& options = {});

/// What `dot_general_into` can be told.
struct AccumulateOptions {
  Scalar alpha = 1;
  Scalar beta = 0;  ///< With 0, what the target held does not matter, even if it was NaN.
  Precision precision = Precision::Full;
};

/// Makes the elements of `target`, which may be any view, `alpha * dot_general(...) + beta * target`. It may overlap
/// the operands.
void dot_general_into(Tensor lhs, Tensor rhs, const DotGeneralConfig& config, const Tensor& target,
                      const AccumulateOptions& options = {});

/// The product of [..., M, K] and [..., K, N], whose leading axes are broadcast. Either may be a vector [K].
Tensor matmul(Tensor a, Tensor b, const ProductOptions& options = {});

/// Contracts the last `count` axes of `a` with the first of `b`.
Tensor tensordot(Tensor a, Tensor b, int count = 2, const ProductOptions& options = {});
/// Contracts these axes of `a` with those of `b`.
Tensor tensordot(Tensor a, Tensor b, const std::vector<int>& a_axes, const std::vector<int>& b_axes,
                 const ProductOptions& options = {});

/// The sum of `conj(a) * b` along an axis of each. Their other axes are broadcast.
Tensor vecdot(Tensor a, Tensor b, int axis = -1, const ProductOptions& options = {});

/// The matrix of each element of one vector times each of another.
Tensor outer(Tensor a, Tensor b);

/// The `sum` along a `diagonal` of the last two axes.
Tensor trace(Tensor x, std::int64_t offset = 0, std::optional<DType> dtype = {});

}  // namespace cubelet
