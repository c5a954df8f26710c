// Reductions: sums and argmax against their targets, the other statistics, and a sweep over sizes and shapes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bandwidth.hpp"

namespace cubelet::bench {
namespace {
namespace reduce_rows {

using kernels::Array;
using kernels::Shape;

/// How often each sample occurs among some elements, and where the greatest first does.
class Tally {
 public:
  void add(float x) {
    if (x > greatest) {
      greatest = x;
      place = count;
    }
    ++count;
    ++counts_[static_cast<std::size_t>((x + 1) * kSteps)];
  }
  /// The sum of `term` over the elements.
  [[nodiscard]] double sum(double (*term)(double)) const {
    double total = 0;
    for (int step = 0; step < 2 * kSteps; ++step) total += counts_[step] * term(static_cast<double>(step) / kSteps - 1);
    return total;
  }
  [[nodiscard]] double sum() const {
    return sum([](double x) { return x; });
  }
  [[nodiscard]] double squares() const {
    return sum([](double x) { return x * x; });
  }

  double count = 0;
  double greatest = -2;
  double place = 0;

 private:
  static constexpr int kSteps = 128;  // From 0 to 1.
  std::vector<double> counts_ = std::vector<double>(std::size_t{2} * kSteps);
};

struct Statistic {
  const char* name;
  DType output;
  void (*run)(const Array& x, const Array& y, const kernels::Axes& axes);
  double (*expected)(const Tally& elements);
};

constexpr Statistic kSum{"sum", DType::F32, [](auto& x, auto& y, auto& axes) { kernels::sum(x, y, axes); },
                         [](const Tally& x) { return x.sum(); }};
constexpr Statistic kArgmax{"argmax", DType::U32, [](auto& x, auto& y, auto& axes) { kernels::argmax(x, y, axes); },
                            [](const Tally& x) { return x.place; }};
constexpr Statistic kMax{"max", DType::F32, [](auto& x, auto& y, auto& axes) { kernels::max(x, y, axes); },
                         [](const Tally& x) { return x.greatest; }};
constexpr Statistic kVariance{"variance", DType::F32,
                              [](auto& x, auto& y, auto& axes) { kernels::variance(x, y, axes); },
                              [](const Tally& x) { return x.squares() / x.count - std::pow(x.sum() / x.count, 2); }};
constexpr Statistic kNorm{"norm", DType::F32, [](auto& x, auto& y, auto& axes) { kernels::vector_norm(x, y, axes); },
                          [](const Tally& x) { return std::sqrt(x.squares()); }};
constexpr Statistic kLogSumExp{
    "logsumexp", DType::F32, [](auto& x, auto& y, auto& axes) { kernels::logsumexp(x, y, axes); },
    [](const Tally& x) { return std::log(x.sum([](double each) { return std::exp(each); })); }};

/// A reduction of a packed array.
struct Workload {
  Shape shape;
  std::vector<int> axes;
  Statistic statistic = kSum;
  DType dtype = DType::F32;

  [[nodiscard]] bool reduces(int axis) const { return std::ranges::count(axes, axis) != 0; }
  [[nodiscard]] std::string name() const {
    const std::string over = shape.size() > 1 ? fmt::format(" over {}", fmt::join(axes, ", ")) : "";
    return fmt::format("{} of {} {}{}", statistic.name, fmt::join(shape, " x "), name_of(dtype), over);
  }

  /// Counts the elements of the last output, in order, from one axis on.
  void tally_last(Tally& tally, int axis = 0, std::int64_t outer = 0) const {
    for (std::int64_t at = reduces(axis) ? 0 : shape[axis] - 1; at < shape[axis]; ++at) {
      const std::int64_t position = outer * shape[axis] + at;
      axis + 1 < std::ssize(shape) ? tally_last(tally, axis + 1, position) : tally.add(sample(position));
    }
  }
};

void add(Bandwidth& bandwidth, const std::string& prefix, const Workload& work, Targets targets = {}) {
  if (!bandwidth.wants(prefix + work.name())) return;
  Shape kept;
  std::size_t inputs = 1;
  std::size_t outputs = 1;
  for (int axis = 0; const std::int64_t extent : work.shape) {
    kept.push_back(work.reduces(axis++) ? 1 : extent);
    inputs *= extent;
    outputs *= kept.back();
  }
  const Array x(bandwidth.input(work.dtype, inputs), work.shape);
  const Array y(bandwidth.device().empty(work.statistic.output, outputs), kept);
  const kernels::Axes axes = work.axes;
  const auto run = [&] { work.statistic.run(x, y, axes); };
  run();
  constexpr double kTolerance = 1e-4;                                  // For some hundreds of roundings of f32.
  static std::map<std::pair<Shape, std::vector<int>>, Tally> tallies;  // The longest take a second.
  const auto [tally, is_new] = tallies.try_emplace({work.shape, work.axes});
  if (is_new) work.tally_last(tally->second);
  const double expected = work.statistic.expected(tally->second);
  const double error = std::abs(peek(y.buffer(), outputs - 1, 1)[0] - expected);
  const Checked checked = check(error <= kTolerance * std::max(std::abs(expected), 1.0), work.name());
  const auto bytes = static_cast<double>(x.buffer().size_bytes() + y.buffer().size_bytes());
  bandwidth.add(prefix + work.name(), checked, bytes, run, targets);
}

void rows(Bandwidth& bandwidth) {
  const std::int64_t large = std::int64_t{1} << bandwidth.large();
  const std::int64_t side = std::int64_t{1} << bandwidth.large() / 2;
  const auto row = [&](const Workload& work, Targets targets = {}) { add(bandwidth, "reduce: ", work, targets); };
  const Targets sums{.cuda = 0.97, .portable = 0.85, .cpu = 0.8};
  row({{large}, {0}}, sums);
  row({{side, side}, {0}}, sums);
  row({{side, side}, {1}}, sums);
  row({{large / 8, 8}, {1}}, {.cuda = 0.9, .portable = 0.85});
  for (const Workload& work : {Workload{{large}, {0}}, Workload{{side, side}, {0}}, Workload{{side, side}, {1}}}) {
    row({work.shape, work.axes, kArgmax}, {.cuda = 0.9, .portable = 0.85, .cpu = 0.8});
  }
  for (const Statistic& statistic : {kMax, kVariance, kNorm, kLogSumExp}) row({{side, side}, {1}, statistic});
  row({{side, side}, {0}, kVariance});
  for (const Statistic& statistic : {kSum, kArgmax, kVariance}) row({{side, side}, {1}, statistic, DType::BF16});
}

void sweep(Bandwidth& bandwidth) {
  const std::int64_t large = std::int64_t{1} << bandwidth.large();
  const auto row = [&](const Workload& work) { add(bandwidth, "sweep reduce: ", work); };
  for (std::int64_t size = 1024; size < large; size *= 4) {
    row({{size}, {0}});
    row({{size + size / 2 + 1}, {0}});
  }
  for (const std::int64_t extent : {2, 3, 8, 17, 64, 100, 129, 1000, 4097, 65537}) {
    for (const int axis : {0, 1}) {
      row({{large / extent, extent}, {axis}});
      if (extent <= 100 && axis == 0) row({{extent, large / extent}, {axis}});
    }
  }
  constexpr std::int64_t kChannels = 64;
  for (const std::int64_t pixels : {3, 49, 3136}) {
    const std::int64_t images = large / kChannels / pixels;
    row({{images, kChannels, pixels}, {0, 2}});
    row({{images, kChannels, pixels}, {1}});
    row({{kChannels, images, pixels}, {1}});
  }
  for (const int axis : {0, 1}) row({{large / 4097, 4097}, {axis}, kSum, DType::BF16});
}

const Family kRows("reduce", rows);
const Family kSweep("reduce sweep", sweep);

}  // namespace reduce_rows
}  // namespace
}  // namespace cubelet::bench
