// The public reductions.
#include <cubelet/kernels/reduce.hpp>

#include "kernels/reduce/schedule.hpp"

namespace cubelet::kernels {

using detail::reducing::run_reduction;
using detail::reducing::Statistic;

void sum(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::Sum, options.nans}, x, y, axes);
}

void product(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::Product, options.nans}, x, y, axes);
}

void mean(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::Mean, options.nans}, x, y, axes);
}

void min(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::Min, options.nans}, x, y, axes);
}

void max(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::Max, options.nans}, x, y, axes);
}

void argmin(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::ArgMin, options.nans}, x, y, axes);
}

void argmax(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::ArgMax, options.nans}, x, y, axes);
}

void any(const Input& x, const Output& y, const Axes& axes) { run_reduction({Statistic::Any}, x, y, axes); }

void all(const Input& x, const Output& y, const Axes& axes) { run_reduction({Statistic::All}, x, y, axes); }

void variance(const Input& x, const Output& y, const Axes& axes, VarianceOptions options) {
  run_reduction({Statistic::Variance, options.nans, options.correction}, x, y, axes);
}

void standard_deviation(const Input& x, const Output& y, const Axes& axes, VarianceOptions options) {
  run_reduction({Statistic::StandardDeviation, options.nans, options.correction}, x, y, axes);
}

void vector_norm(const Input& x, const Output& y, const Axes& axes, VectorNormOptions options) {
  run_reduction({Statistic::Norm, options.nans, options.order}, x, y, axes);
}

void logsumexp(const Input& x, const Output& y, const Axes& axes, ReduceOptions options) {
  run_reduction({Statistic::LogSumExp, options.nans}, x, y, axes);
}

void reduce(const Input& x, const Output& y, const Operator& combine, const Axes& axes, ReduceOptions options) {
  run_reduction({.statistic = Statistic::Custom, .nans = options.nans, .combine = combine}, x, y, axes);
}

}  // namespace cubelet::kernels
