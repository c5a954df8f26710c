// Running results along an axis, and compaction.
#pragma once

#include <cubelet/kernels/operands.hpp>
#include <cubelet/kernels/operator.hpp>

namespace cubelet::kernels {

/// Which elements a result of a scan joins.
enum class Prefix : std::uint8_t {
  Inclusive,  ///< Its own, and those before it.
  Exclusive,  ///< Those before it. The first result is the operator's identity.
};

/// What a scan can be told.
struct ScanOptions {
  Prefix prefix = Prefix::Inclusive;
};

/// Gives each element of `y`, which has the shape of `x`, the elements of `x` up to it along `axis`, joined by `op`.
/// The operator gets the earlier value first, and need not be commutative. A call gives the same bits on every run.
void scan(const Input& x, const Output& y, int axis, const Operator& op, ScanOptions options = {});

/// Scans with the usual operators. The minimum and the maximum are NaN from the first NaN on.
void cumulative_sum(const Input& x, const Output& y, int axis, ScanOptions options = {});
void cumulative_product(const Input& x, const Output& y, int axis, ScanOptions options = {});
void cumulative_min(const Input& x, const Output& y, int axis, ScanOptions options = {});
void cumulative_max(const Input& x, const Output& y, int axis, ScanOptions options = {});

/// Writes the elements of `x` at which `mask` holds to the start of `y`, in row-major order, and their number to
/// `count`. The mask is of bools and is broadcast to the shape of `x`; `y` has one axis, and `count` is one integer.
///
/// If `y` is too short, it gets as many as fit, and the next `sync` or `download` throws.
void compact(const Input& x, const Input& mask, const Output& y, const Array& count);

}  // namespace cubelet::kernels
