// Counting values in bins.
#pragma once

#include <cubelet/kernels/operands.hpp>

namespace cubelet::kernels {

/// What a histogram can be told.
struct HistogramOptions {
  /// What each value adds in place of 1, broadcast to the values' shape. Floats are added in any order.
  std::optional<Input> weights = {};
};

/// Counts all elements of `x` in equal bins from `low` to `high`, one for each element of `counts`, which has one axis.
///
/// The edges are NumPy's. A bin has its lower edge, and the last one also `high`. Other values and NaN are left out.
void histogram(const Input& x, const Output& counts, double low, double high, const HistogramOptions& options = {});

/// Sets `counts[n]` to the number of elements of `x` that are the integer `n`. One that is negative or too large is
/// left out, and makes the next `sync` or `download` throw.
void bincount(const Input& x, const Output& counts, const HistogramOptions& options = {});

}  // namespace cubelet::kernels
