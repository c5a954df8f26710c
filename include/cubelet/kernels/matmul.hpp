// Products of matrices.
//
// The operands are two floats of up to 32 bits, two integers, or both of f64 or of one complex type. Products are
// summed in f32, in integers of at least 32 bits, or in that wider type.
#pragma once

#include <cubelet/ir/properties.hpp>
#include <cubelet/kernels/operands.hpp>

namespace cubelet::kernels {

using cubelet::Precision;

/// Makes the result `alpha * scale_a * scale_b * (a b) + beta * c`, which is what an output's functor gets.
struct MatmulOptions {
  Scalar alpha = 1;
  Scalar beta = 0;  ///< With 0, what `c` held does not matter, even if it was NaN.
  bool conjugate_a = false;
  bool conjugate_b = false;
  std::optional<Operand> scale_a = {};  ///< A number, or an array that broadcasts to [..., M, 1].
  std::optional<Operand> scale_b = {};  ///< A number, or an array that broadcasts to [..., 1, N].
  Precision precision = Precision::Full;
};

/// Multiplies `a` of [..., M, K] by `b` of [..., K, N] into `c` of [..., M, N]. The leading axes of `a` and `b` are
/// broadcast to those of `c`.
void matmul(const Array& a, const Array& b, const Output& c, const MatmulOptions& options = {});

/// Multiplies each group of the rows of `a` [M, K] by its own matrix of `b` [G, K, N], into those rows of `c` [M, N].
///
/// Group `g` has the rows from `ends[g - 1]`, or 0, up to `ends[g]`. The G integers of `ends` are read on the device,
/// and should not fall. Rows past the last group are not written. `scale_b` broadcasts to [G, 1, N].
void grouped_matmul(const Array& a, const Array& b, const Array& ends, const Output& c,
                    const MatmulOptions& options = {});

}  // namespace cubelet::kernels
