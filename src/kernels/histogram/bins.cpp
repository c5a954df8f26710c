// The three ways to a bin: by number, by an estimate and at most one edge, and by bisection.
#include "kernels/histogram/bins.hpp"

#include "kernels/indexing/places.hpp"

namespace cubelet::kernels::detail::binning {

using indexing::Negative;
using indexing::Place;

Bins::Arguments Bins::arguments(const Tally& tally) {
  Arguments all{std::ssize(tally.sums), tally.first, tally.all, {}, {}};
  if (!tally.edges) return all;
  auto& [count, first, extent, edges, numbers] = all;
  edges.push_back(tally.edges->upload(tally.sums.device()));
  if (const std::optional<Estimate> estimate = tally.edges->estimate()) {
    for (const double number : {estimate->scale, estimate->shift, estimate->doubt}) {
      numbers.push_back(tally.edges->dtype() == DType::F64 ? Scalar(number) : Scalar(static_cast<float>(number)));
    }
  }
  return all;
}

BinFinder::BinFinder(const Bins& bins, DType dtype)
    : bins_(bins),
      least_(bins.edges.empty() ? cast(0, dtype) : Value<Any>(bins.edges[0][0])),
      greatest_(bins.edges.empty() ? cast(0, dtype) : Value<Any>(bins.edges[0][bins.count])),
      stray_(cast(0, dtype)) {}

Index BinFinder::find(const Value<Any>& value) {
  if (bins_.edges.empty()) {
    const Place place(value, bins_.all, Negative::OutOfRange);
    stray_ = select(place.is_in_range(), stray_, value);
    return select(place.is_in_range(), place.value() - bins_.first, bins_.count);
  }
  const Value<Any> compared = cast(value, least_.dtype());
  const Bool inside = (compared >= least_) & (compared <= greatest_);
  return select(inside, bins_.estimate.empty() ? searched(compared) : estimated(compared), bins_.count);
}

void BinFinder::report(std::string_view function) const {
  if (bins_.edges.empty()) Place(stray_, bins_.all, Negative::OutOfRange).require_in_range(function, true);
}

Index BinFinder::estimated(const Value<Any>& value) const {
  const Value<Any>& scale = bins_.estimate[0];
  const Value<Any>& shift = bins_.estimate[1];
  const Value<Any>& doubt = bins_.estimate[2];
  // The difference of two signed integers may only fit an unsigned one.
  DType distance = value.dtype();
  if (is_signed_integer(distance)) distance = distance == DType::I32 ? DType::U32 : DType::U64;
  const Value<Any> position = cast(cast(value - least_, distance), scale.dtype()) * scale + shift;
  Index bin = min(cast<Index>(position), bins_.count - 1);
  if_(position - cast(bin, scale.dtype()) <= doubt, [&] { bin -= cast<Index>(value < bins_.edges[0][bin]); });
  return bin;
}

Index BinFinder::searched(const Value<Any>& value) const {
  Index bin = 0;
  Index left = bins_.count;
  while_([&] { return left > 1; },
         [&] {
           const Index half = left / 2;
           bin = select(value >= bins_.edges[0][bin + half], bin + half, bin);
           left -= half;
         });
  return bin;
}

}  // namespace cubelet::kernels::detail::binning
