// Reductions over any set of axes.
//
// The output has the input's shape without those axes, or with an extent of 1 for each. The same call gives the same
// bits on every run. docs/kernels/reduce.md has the types that results are computed in.
#pragma once

#include <cubelet/kernels/operands.hpp>
#include <cubelet/kernels/operator.hpp>

#include <initializer_list>

namespace cubelet::kernels {

/// One axis, a list of them, which may be empty, or all that there are. A negative axis counts from the end.
class Axes {
 public:
  Axes(int axis) : list_(std::in_place, 1, axis) {}
  template <std::floating_point T>
  Axes(T /*number*/) {
    static_assert(cubelet::detail::kNever<T>,
                  "an axis is an integer: to compare with a number, use maximum() or minimum()");
  }
  /// `{}` could mean either `all()` or `none()`.
  Axes() = delete;
  Axes(std::initializer_list<int> axes) : list_(std::in_place, axes) {}
  Axes(std::vector<int> axes) : list_(std::move(axes)) {}
  /// Every axis, whatever the rank.
  static Axes all() { return Axes(std::nullopt); }

  /// No axis, so that each element is reduced by itself.
  static Axes none() { return std::vector<int>(); }

  /// The axes as they were given, unless they are `all()`.
  [[nodiscard]] const std::optional<std::vector<int>>& list() const { return list_; }

 private:
  explicit Axes(std::nullopt_t /*all*/) {}

  std::optional<std::vector<int>> list_;
};

/// What a reduction does with an element that is NaN, or has a part that is.
enum class Nans : std::uint8_t {
  Propagate,  ///< It counts as any other, which makes the result NaN.
  Omit,       ///< It is left out, and is not counted.
};

/// What most reductions can be told.
struct ReduceOptions {
  Nans nans = Nans::Propagate;
};

/// For `variance` and `standard_deviation`.
struct VarianceOptions {
  double correction = 0;  ///< Is taken from the count in the divisor: 0 for a population, and 1 for a sample.
  Nans nans = Nans::Propagate;
};

/// For `vector_norm`.
struct VectorNormOptions {
  double order = 2;  ///< 0 counts what is not zero. The infinities give the greatest and the least magnitude.
  Nans nans = Nans::Propagate;
};

/// The sum, which of nothing is 0.
void sum(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});
/// The product, which of nothing is 1.
void product(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});
/// The mean, which of nothing is NaN.
void mean(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});

/// The least and the greatest. They throw if the axes have no elements, and give NaN if all are omitted.
void min(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});
void max(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});
/// The row-major index, over the reduced axes alone, of the first NaN or else of the first least or greatest element.
/// They throw if the axes have no elements, and give 0 if all are omitted.
void argmin(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});
void argmax(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});

/// Whether some element, and whether every one, is not zero.
void any(const Input& x, const Output& y, const Axes& axes = Axes::all());
void all(const Input& x, const Output& y, const Axes& axes = Axes::all());

/// The squared distances from the mean, summed and divided by `max(count - correction, 0)`; and the root of that.
void variance(const Input& x, const Output& y, const Axes& axes = Axes::all(), VarianceOptions options = {});
void standard_deviation(const Input& x, const Output& y, const Axes& axes = Axes::all(), VarianceOptions options = {});

/// `sum(abs(x) ^ order) ^ (1 / order)`, scaled so that, from an order of 1 up, no power overflows or vanishes.
void vector_norm(const Input& x, const Output& y, const Axes& axes = Axes::all(), VectorNormOptions options = {});
/// `log(sum(exp(x)))`, shifted so that no exponential overflows. Of nothing it is minus infinity.
void logsumexp(const Input& x, const Output& y, const Axes& axes = Axes::all(), ReduceOptions options = {});

/// Joins the elements with your operator, which must be commutative as well as associative.
void reduce(const Input& x, const Output& y, const Operator& combine, const Axes& axes = Axes::all(),
            ReduceOptions options = {});

}  // namespace cubelet::kernels
