// Checks a histogram's arguments, and cuts its values and its bins until they fit the device's bindings.
#include <cubelet/kernels/elementwise.hpp>
#include <cubelet/lang/language.hpp>

#include <limits>

#include "kernels/histogram/tally.hpp"
#include "kernels/job/hardware.hpp"
#include "kernels/job/numbers.hpp"

namespace cubelet::kernels {
namespace detail::binning {
namespace {

/// The type that bins are summed in. An output's functor gets it.
DType sum_type(const Input& x, const Output& counts, const HistogramOptions& options) {
  if (!options.weights)
    return product(x.shape()) <= std::numeric_limits<std::uint32_t>::max() ? DType::U32 : DType::U64;
  const DType weights = options.weights->dtype();
  const DType result = counts.functor() ? weights : counts.dtype();
  if (is_float(weights) || is_float(result))
    return weights == DType::F64 || result == DType::F64 ? DType::F64 : DType::F32;
  if (size_of(result) == sizeof(std::int64_t)) return is_signed_integer(weights) ? DType::I64 : DType::U64;
  return is_signed_integer(weights) ? DType::I32 : DType::U32;
}

void check_arguments(std::string_view function, const Input& x, const Output& counts, const HistogramOptions& options) {
  if (counts.shape().size() != 1 || (counts.shape()[0] == 0 && product(x.shape()) != 0)) {
    refuse(function, "the counts have the shape {}, and need one axis with at least one bin", show(counts.shape()));
  }
  if (!options.weights) return;
  const Input& weights = *options.weights;
  require_broadcast(function, "the array of weights", weights.shape(), x.shape());
  require_type(function, "the array of weights", weights.dtype(), !is_complex(weights.dtype()), "a real type");
}

/// A functor that passes a count on, and has the next `sync` throw if the integer type `stored` cannot hold it.
struct CheckedCount {
  Value<Any> operator()(const Value<Any>& count) const {
    const std::size_t bits = 8 * size_of(stored) - (is_signed_integer(stored) ? 1 : 0);
    if (bits < 8 * size_of(count.dtype())) {
      assert_((count >> bits) == 0, fmt::format("{}: a count of {{}} does not fit {}", function, name_of(stored)),
              count);
    }
    return count;
  }
  bool operator==(const CheckedCount&) const = default;
  [[nodiscard]] std::size_t hash() const { return hash_of(stored); }

  std::string_view function;
  DType stored;
};

/// Calls `visit` with parts of the bins that fit a binding, as do their edges.
void for_each_window(const Tally& whole, std::int64_t values, const std::function<void(const Tally&)>& visit) {
  const std::int64_t bins = whole.edges ? whole.edges->bins() : whole.all;
  const std::size_t bytes = std::max(size_of(whole.sums.dtype()), whole.edges ? size_of(whole.edges->dtype()) : 0);
  const auto bound = elements_in_binding(whole.sums.device().properties(), bytes) - 1;
  const std::int64_t most = std::min(bound, bins_at_once(whole.sums, values));
  for (std::int64_t first = 0; first < bins; first += most) {
    const std::int64_t count = std::min(most, bins - first);
    Tally window{whole.sums.slice(first, count), first, whole.all};
    if (whole.edges) window.edges = whole.edges->window(first, count);
    if (!window.edges || window.edges->bins() > 0) visit(window);
  }
}

Job make_job(std::string_view function, const Input& x, const HistogramOptions& options, const Tally& tally) {
  const int rank = static_cast<int>(x.shape().size());
  Shape shape = x.shape();
  shape.push_back(std::ssize(tally.sums));
  Job job(function, shape);
  job.write(tally.sums);
  job.read(x, axes_from(0, rank));
  if (const auto& weights = options.weights)
    job.read(*weights, axes_from(rank - static_cast<int>(weights->shape().size()), rank));
  job.regroup({axes_from(0, rank), std::array{rank}});
  job.straighten(kElements, job.main_track(kValues));
  return job;
}

}  // namespace

void count_by(const std::optional<TallyPlan>& plan, const Input& x, const Output& counts,
              const std::optional<std::pair<double, double>>& range, const HistogramOptions& options) {
  const std::string_view function = range ? "histogram" : "bincount";
  const bool suits = range ? !is_complex(x.dtype()) : is_integer(x.dtype());
  require_type(function, "the input", x.dtype(), suits, range ? "a real type" : "an integer type");
  check_arguments(function, x, counts, options);
  const std::int64_t bins = counts.shape()[0];
  if (bins == 0) return;
  const Device device = counts.arrays().front().buffer().device();
  const DType dtype = sum_type(x, counts, options);
  if (size_of(dtype) == sizeof(std::int64_t) && !device.properties().has_atomics64) {
    fail(ErrorKind::Unsupported, function,
         "these bins are summed in {}, and the device has no 64-bit atomics. Use "
         "32-bit weights and counts, and fewer than 2^32 values, or else scatter_add.",
         name_of(dtype));
  }
  Tally whole{device.zeros(dtype, bins), 0, bins};
  if (range) whole.edges.emplace(x.dtype(), range->first, range->second, bins);
  if (product(x.shape()) != 0) {
    for_each_window(whole, product(x.shape()), [&](const Tally& window) {
      make_job(function, x, options, window).for_each_piece({kElements}, [&](Job piece) {
        add_to_tally(std::move(piece), window, plan);
      });
    });
  }
  const bool may_overflow = !options.weights && !counts.functor() && is_integer(counts.dtype()) &&
                            product(x.shape()) >> std::min<std::size_t>(8 * size_of(counts.dtype()) - 1, 62) != 0;
  copy(may_overflow ? Input(CheckedCount{function, counts.dtype()}, {whole.sums}) : Input(whole.sums), counts);
}

}  // namespace detail::binning

void histogram(const Input& x, const Output& counts, double low, double high, const HistogramOptions& options) {
  detail::binning::count_by({}, x, counts, std::pair(low, high), options);
}

void bincount(const Input& x, const Output& counts, const HistogramOptions& options) {
  detail::binning::count_by({}, x, counts, {}, options);
}

}  // namespace cubelet::kernels
