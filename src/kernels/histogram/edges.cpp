// Spaces edges as NumPy does, and bounds the error of a kernel's estimate against them.
#include "kernels/histogram/edges.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/job/checks.hpp"

namespace cubelet::kernels::detail::binning {
namespace {

DType compared_type(DType dtype) {
  if (size_of(dtype) >= 4) return dtype;
  if (is_float(dtype)) return DType::F32;
  return is_signed_integer(dtype) ? DType::I32 : DType::U32;
}

/// `numpy.linspace`. The products are stored before they are added to, so that no compiler fuses the two steps.
std::vector<double> spaced(double low, double high, std::int64_t bins) {
  const double step = (high - low) / static_cast<double>(bins);
  std::vector<double> edges(bins + 1);
  for (std::int64_t edge = 0; edge < bins; ++edge) edges[edge] = static_cast<double>(edge) * step;
  for (double& edge : edges) edge += low;
  edges.back() = high;
  return edges;
}

template <class T>
Buffer<Any> upload_as(const Device& device, const std::vector<long double>& numbers) {
  return device.upload(std::vector<T>(numbers.begin(), numbers.end()));
}

}  // namespace

Edges::Edges(DType dtype, double low, double high, std::int64_t bins) : dtype_(compared_type(dtype)) {
  const double largest = dtype_ == DType::F32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  if (!(low <= high && -largest <= low && high <= largest && std::isfinite(high - low))) {
    refuse("histogram", "{} to {} is no finite range of {}, with its low end first", low, high, name_of(dtype));
  }
  const double widening = low == high ? 0.5 : 0;
  const std::vector<double> edges = spaced(low - widening, high + widening, bins);
  numbers_.assign(edges.begin(), edges.end());
  if (dtype_ == DType::F32) std::ranges::copy(std::vector<float>(edges.begin(), edges.end()), numbers_.begin());
  if (std::ranges::adjacent_find(numbers_, std::greater_equal()) != numbers_.end()) {
    refuse("histogram", "{} bins from {} to {} are too narrow for {} to tell their edges apart", bins, low, high,
           dtype_ == DType::F32 ? "f32" : "f64");
  }
  if (is_integer(dtype_)) round_to_integers();
}

void Edges::round_to_integers() {
  const int bits = 8 * static_cast<int>(size_of(dtype_)) - (is_signed_integer(dtype_) ? 1 : 0);
  const long double greatest = std::min(std::floor(numbers_.back()), std::ldexp(1.0L, bits) - 1);
  const long double least = is_signed_integer(dtype_) ? -std::ldexp(1.0L, bits) : 0;
  numbers_.pop_back();
  for (long double& edge : numbers_) edge = std::max(std::ceil(edge), least);
  std::erase_if(numbers_, [&](long double edge) { return edge > greatest; });
  numbers_.push_back(greatest);
}

long double Edges::last_of(std::int64_t bin) const {
  const long double next = numbers_[bin + 1];
  if (bin + 1 == bins()) return next;
  if (is_integer(dtype_)) return next - 1;
  constexpr float kDown = -std::numeric_limits<float>::infinity();
  return dtype_ == DType::F32 ? std::nextafter(static_cast<float>(next), kDown)
                              : std::nextafter(static_cast<double>(next), double{kDown});
}

Edges Edges::window(std::int64_t first, std::int64_t count) const {
  Edges part;
  part.dtype_ = dtype_;
  part.numbers_.assign(numbers_.begin() + first, numbers_.begin() + first + count);
  part.numbers_.push_back(last_of(first + count - 1));
  if (part.numbers_.back() < part.numbers_.front()) part.numbers_.resize(1);
  return part;
}

std::optional<Estimate> Edges::estimate() const {
  const bool doubles = dtype_ == DType::F64;
  const long double least_normal = doubles ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  const long double width = numbers_.back() - numbers_.front();
  if (width <= least_normal * static_cast<long double>(bins()) || width >= 1 / least_normal) return {};
  // Through the first edge and the last, since the last bin of integers may have fewer values than the others.
  const long double span = numbers_[bins() - 1] - numbers_.front();
  const long double scale = span > 0 ? static_cast<long double>(bins() - 1) / span : 1 / width;

  // How far the line is below the number of a bin at its least value, and above that of the next at its greatest.
  long double below = 0;
  long double above = -1;
  for (std::int64_t bin = 0; bin < bins(); ++bin) {
    below = std::max(below, static_cast<long double>(bin) - (numbers_[bin] - numbers_.front()) * scale);
    if (bin + 1 == bins()) break;  // A kernel takes whatever is past the last bin for that one.
    above = std::max(above, (last_of(bin) - numbers_.front()) * scale - static_cast<long double>(bin + 1));
  }
  // The scale, the difference, the product and the sum are each rounded, by half an epsilon at most.
  constexpr int kRoundings = 4;
  const long double epsilon = doubles ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  const long double rounding = kRoundings * epsilon / 2 * static_cast<long double>(bins() + 2);
  const long double doubt = below + above + 2 * rounding;
  if (doubt >= 1 - epsilon) return {};
  return Estimate{static_cast<double>(scale), static_cast<double>(below + rounding), static_cast<double>(doubt)};
}

Buffer<Any> Edges::upload(const Device& device) const {
  switch (dtype_) {
    case DType::I32: return upload_as<std::int32_t>(device, numbers_);
    case DType::U32: return upload_as<std::uint32_t>(device, numbers_);
    case DType::I64: return upload_as<std::int64_t>(device, numbers_);
    case DType::U64: return upload_as<std::uint64_t>(device, numbers_);
    case DType::F32: return upload_as<float>(device, numbers_);
    default: return upload_as<double>(device, numbers_);
  }
}

}  // namespace cubelet::kernels::detail::binning
