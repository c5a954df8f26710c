// Every statistic and strategy beside a plain loop on the host, over seeded shapes, axes, layouts and types.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numeric>

#include "kernels/reduce/schedule.hpp"
#include "kernels/support/cases.hpp"

namespace cubelet::test {
namespace {
namespace seeded {

using kernels::Nans;
using kernels::detail::reducing::Direction;
using kernels::detail::reducing::Plan;
using kernels::detail::reducing::Planner;
using kernels::detail::reducing::Problem;
using kernels::detail::reducing::Request;
using kernels::detail::reducing::Statistic;
using kernels::detail::reducing::Tail;
using Exact = std::complex<long double>;
using Row = std::vector<Exact>;
using enum DType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kLargest = 3;  // Of the parts of elements.

bool is_nan(const Exact& x) { return std::isnan(x.real()) || std::isnan(x.imag()); }

template <class Term>
Exact sum_of(const Row& row, const Term& term) {
  Exact sum = 0;
  for (const Exact& x : row) sum += term(x);
  return sum;
}

Exact mean_of(const Row& row) { return sum_of(row, std::identity()) / static_cast<long double>(row.size()); }

long double variance_of(const Row& row, double correction) {
  const Exact mean = mean_of(row);
  const long double squares = sum_of(row, [&](const Exact& x) { return std::norm(x - mean); }).real();
  return squares / std::max(static_cast<long double>(row.size()) - correction, 0.0L);
}

long double norm_of(const Row& row, double order) {
  if (order == 0) return sum_of(row, [](const Exact& x) { return x != 0.0L ? 1 : 0; }).real();
  if (std::ranges::any_of(row, is_nan)) return kNan;
  if (std::isfinite(order)) {
    return std::pow(sum_of(row, [&](const Exact& x) { return std::pow(std::abs(x), order); }).real(), 1.0L / order);
  }
  long double extreme = order > 0 ? 0 : kInfinity;
  for (const Exact& x : row) extreme = order > 0 ? std::max(extreme, std::abs(x)) : std::min(extreme, std::abs(x));
  return extreme;
}

/// The place of the first NaN that counts, or else of the first greatest `sign * x`.
std::size_t first_extreme(const Row& row, int sign, Nans nans) {
  std::size_t best = 0;
  for (std::size_t place = 0; place < row.size(); ++place) {
    if (is_nan(row[place]) && nans == Nans::Propagate) return place;
    if (is_nan(row[place])) continue;
    if (is_nan(row[best]) || sign * row[place].real() > sign * row[best].real()) best = place;
  }
  return best;
}

Exact product_of(const Row& row, DType dtype) {
  if (!is_integer(dtype)) return std::accumulate(row.begin(), row.end(), Exact(1), std::multiplies());
  std::uint64_t product = 1;
  for (const Exact& x : row) product *= static_cast<std::uint64_t>(static_cast<std::int64_t>(x.real()));
  return product;
}

Exact expected_of(const Request& request, Row row, DType output) {
  const auto is_set = [](const Exact& x) { return x != 0.0L; };
  switch (request.statistic) {
    case Statistic::Min: return row[first_extreme(row, -1, request.nans)];
    case Statistic::Max: return row[first_extreme(row, 1, request.nans)];
    case Statistic::ArgMin: return first_extreme(row, -1, request.nans);
    case Statistic::ArgMax: return first_extreme(row, 1, request.nans);
    case Statistic::Any: return std::ranges::any_of(row, is_set) ? 1 : 0;
    case Statistic::All: return std::ranges::all_of(row, is_set) ? 1 : 0;
    default: break;
  }
  if (request.nans == Nans::Omit) std::erase_if(row, is_nan);
  switch (request.statistic) {
    case Statistic::Sum: return sum_of(row, std::identity());
    case Statistic::Product: return product_of(row, output);
    case Statistic::Mean: return row.empty() ? Exact(kNan, kNan) : mean_of(row);
    case Statistic::Variance: return variance_of(row, request.parameter);
    case Statistic::StandardDeviation: return std::sqrt(variance_of(row, request.parameter));
    case Statistic::Norm: return norm_of(row, request.parameter);
    case Statistic::LogSumExp: return std::log(sum_of(row, [](const Exact& x) { return std::exp(x.real()); }).real());
    default: break;
  }
  std::int64_t bits = 0;
  for (const Exact& x : row) bits ^= static_cast<std::int64_t>(x.real());
  return bits;
}

/// One call, and what it should give.
class Trial {
 public:
  Trial(Case& random, Statistic statistic, std::int64_t size) : random_(random), request_{statistic} {
    choose_request();
    const int rank = static_cast<int>(random.one_in(8) ? random.between(0, 7) : random.between(1, 3));
    shape_ = random.shape(rank, random.one_in(4) ? size / 16 : size);
    const bool keeps_axes = random.one_in(2);
    for (int axis = 0; axis < rank; ++axis) {
      const bool is_reduced = random.between(1, 5) <= 3;
      if (is_reduced)
        axes_.insert(axes_.begin() + random.between(0, std::ssize(axes_)), axis - (random.one_in(2) ? rank : 0));
      if (is_reduced) count_ *= shape_[axis];
      with_ones_.push_back(is_reduced ? 1 : shape_[axis]);
      if (!is_reduced || keeps_axes) output_shape_.push_back(with_ones_.back());
    }
    choose_types();
  }

  /// `move` gives the array that the call gets for one on the tests' device.
  void run(const Planner& planner, const std::function<Array(const Array&)>& move = std::identity()) {
    SCOPED_TRACE(fmt::format("{}({}) of {} [{}] over [{}] to {}, nans {}", function_of(request_.statistic),
                             request_.parameter, name_of(input_), fmt::join(shape_, ", "), fmt::join(axes_, ", "),
                             name_of(output_), static_cast<int>(request_.nans)));
    const Table x = elements();
    const Array y = move(random_.blank(output_shape_, output_));
    run_reduction(request_, move(random_.place(x)), y, axes_, planner);
    const auto [relative, absolute] = tolerance();
    EXPECT_TRUE(matches(download(y), expected(x), relative, absolute));
  }

 private:
  [[nodiscard]] bool is(std::initializer_list<Statistic> some) const {
    return std::ranges::count(some, request_.statistic) != 0;
  }

  void choose_request() {
    constexpr std::array kOrders{0.0, 1.0, 2.0, 2.0, 3.5, 0.5, -2.0, kInfinity, -kInfinity};
    if (!is({Statistic::Any, Statistic::All}) && random_.one_in(3)) request_.nans = Nans::Omit;
    if (is({Statistic::Norm})) request_.parameter = kOrders[random_.between(0, kOrders.size() - 1)];
    if (is({Statistic::Variance, Statistic::StandardDeviation})) request_.parameter = random_.one_in(2) ? 1 : 0;
    if (is({Statistic::Custom})) request_.combine.emplace([](auto a, auto b) { return a ^ b; }, 0);
  }

  void choose_types() {
    using enum Statistic;
    std::vector<DType> inputs{F32, F32, F32, F16, BF16, E4M3, F64, I8, U8, I16, I32, U32, I64, Bool};
    if (!is({Min, Max, ArgMin, ArgMax, LogSumExp})) inputs.insert(inputs.end(), {C64, C128});
    output_ = input_ = random_.dtype(is({Custom}) ? std::vector{I8, U16, I32, I64} : inputs);
    const DType fraction = random_.dtype({F32, F32, F64, BF16});
    if (is({ArgMin, ArgMax})) output_ = random_.dtype({I32, U32, I64});
    if (is({Any, All})) output_ = random_.dtype({Bool, Bool, F32});
    if (is({Variance, StandardDeviation, Norm, LogSumExp})) output_ = fraction;
    if (is({Sum, Product, Mean}) && is_float(input_) && (input_ == E4M3 || random_.one_in(2))) output_ = fraction;
    if (is({Mean}) && (is_integer(input_) || input_ == Bool)) output_ = fraction;
    if (is({Sum, Product}) && !is_float(input_) && !is_complex(input_) && random_.one_in(2)) {
      output_ = random_.dtype({I32, I64});
    }
  }

  /// Products stay near 1 or odd, extremes tie often or seldom, and the answer of `any` and `all` hangs on a few.
  Table elements() {
    const bool is_fraction = is_float(input_) || is_complex(input_);
    const bool ties = is({Statistic::ArgMin, Statistic::ArgMax}) && random_.one_in(2);
    Table x = random_.table(shape_, ties && input_ != Bool && !is_unsigned_integer(input_) ? I32 : input_, -kLargest,
                            kLargest);
    x.dtype = input_;
    const int rarely = static_cast<int>(count_) + 1;
    const bool has_nans = is_fraction && random_.one_in(3);
    for (std::int64_t place = 0; place < x.size(); ++place) {
      long double& real = x.real[place];
      long double& imaginary = x.imaginary[place];
      if (is({Statistic::Product}) && input_ != Bool) {
        real = is_fraction ? rounded(1 + real / 100, input_) : 2 * real + 1;
        if (is_fraction) imaginary = rounded(imaginary / 100, input_);
      }
      if (is({Statistic::All})) real = 1;
      if (is({Statistic::Any, Statistic::All}) && random_.one_in(rarely) == is({Statistic::All})) real = imaginary = 0;
      if (has_nans && random_.one_in(rarely)) real = kNan;
      if (std::isnan(real) && is_complex(input_) && request_.nans == Nans::Propagate) imaginary = kNan;
    }
    return x;
  }

  [[nodiscard]] Table expected(const Table& x) const {
    Table y(with_ones_, output_);
    std::vector<Row> rows(y.size());
    for (std::int64_t place = 0; place < x.size(); ++place) {
      rows[y.place_of(x.point_of(place))].emplace_back(x.real[place], x.imaginary[place]);
    }
    for (std::size_t place = 0; place < rows.size(); ++place) {
      const Exact result = expected_of(request_, rows[place], output_);
      y.real[place] = result.real();
      if (is_complex(output_)) y.imaginary[place] = result.imag();
    }
    y.shape = output_shape_;
    return y;
  }

  /// A result goes through at most one rounding for each element, a few in math functions, and one to its own type.
  [[nodiscard]] std::pair<double, double> tolerance() const {
    using enum Statistic;
    if (epsilon_of(output_) == 0 || is({Min, Max, Any, All})) return {0, 0};
    constexpr double kInMath = 16;
    constexpr double kLongestChain = 600;  // Two passes with their most turns, and their trees.
    const auto count = static_cast<double>(count_);
    const double epsilon = std::min({epsilon_of(output_), epsilon_of(F32), input_ == F64 ? epsilon_of(F64) : 1});
    const double error = ((is({Product}) ? 2 * count : std::min(count, kLongestChain)) + kInMath) * epsilon;
    const double terms = is({Sum}) ? count * kLargest : is({Norm, Product}) ? 0 : kLargest;
    return {error + epsilon_of(output_), error * terms};
  }

  Case& random_;
  Request request_;
  Shape shape_;
  Shape with_ones_;
  Shape output_shape_;
  std::vector<int> axes_;
  std::int64_t count_ = 1;
  DType input_ = F32;
  DType output_ = F32;
};

Statistic any_statistic(Case& random) {
  return static_cast<Statistic>(random.between(0, static_cast<int>(Statistic::Custom)));
}

/// Any plan that is allowed, with turns so short and few that small inputs take several passes.
Planner any_planner(Case& random) {
  return [&random](const Problem& problem, const DeviceProperties& device) {
    const auto power_up_to = [&](int most) {
      return 1 << random.between(0, std::bit_width(static_cast<unsigned>(most)) - 1);
    };
    Plan plan;
    auto& [direction, units, team, width, items, repeats, packet, tail, lockstep, in_streams] = plan.tiling;
    direction = random.one_in(2) ? Direction::Along : Direction::Across;
    units = std::min(device.max_units, 4 * power_up_to(32));
    team = power_up_to(units);
    width = (direction == Direction::Along ? problem.elements : problem.outputs).widest_run;
    width = std::min(width, random.one_in(4) ? power_up_to(width) : 4);
    items = power_up_to(4);
    repeats = problem.state_bytes <= 8 ? power_up_to(2) : 1;
    if (problem.state_bytes > 16) width = std::min(width, 2);
    if (width == 1) packet = power_up_to(static_cast<int>(std::min<std::int64_t>(problem.outputs.line, units / team)));
    tail = random.one_in(3) ? Tail::ItemByItem : Tail::OneTurn;
    lockstep = random.one_in(4);
    in_streams = random.one_in(3);
    plan.turns = is_interpreter() && !random.one_in(3) ? random.between(2, 5) : random.between(6, 64);
    plan.by_lines = random.one_in(2) && problem.elements.line > 1;
    return plan;
  };
}

/// Each specialisation costs the other devices a compilation.
int seeds(int interpreted, int compiled) { return is_interpreter() ? interpreted : compiled; }

class EachStatistic : public testing::TestWithParam<int> {};

TEST_P(EachStatistic, MatchesTheHostInAnyPlan) {
  for_each_case(seeds(20, 1), [](Case& random) {
    for (int skipped = 0; skipped < GetParam(); ++skipped) random.one_in(2);  // So that each has cases of its own.
    Trial(random, static_cast<Statistic>(GetParam()), 2000).run(any_planner(random));
  });
}

INSTANTIATE_TEST_SUITE_P(Reduce, EachStatistic, testing::Range(0, static_cast<int>(Statistic::Custom) + 1),
                         [](const auto& info) { return std::string(function_of(static_cast<Statistic>(info.param))); });

TEST(Reduce, MatchesTheHostInTheHeuristicsPlan) {
  for_each_case(seeds(20, 6), [](Case& random) {
    Trial(random, any_statistic(random), random.one_in(3) ? 100'000 : 5000).run(kernels::detail::reducing::choose_plan);
  });
}

TEST(Reduce, MatchesTheHostInThePlanOfACpu) {
  if (!is_interpreter()) GTEST_SKIP() << "the interpreter checks the accesses of these plans";
  const Planner as_on_a_cpu = [](const Problem& problem, DeviceProperties device) {
    device.kind = DeviceKind::Cpu;
    return kernels::detail::reducing::choose_plan(problem, device);
  };
  for_each_case(20, [&](Case& random) { Trial(random, any_statistic(random), 5000).run(as_on_a_cpu); });
}

TEST(Reduce, SplitsWhatOneBindingCannotHold) {
  if (!is_interpreter()) GTEST_SKIP() << "only the interpreter has bindings that small";
  const Device small = Device::open("check:binding_bytes=4096");
  const auto move = [&](const Array& array) {
    std::vector<std::byte> bytes(array.buffer().size_bytes());
    array.buffer().download_bytes(bytes);
    const Buffer<Any> buffer = small.empty(array.dtype(), array.buffer().size());
    buffer.upload_bytes(bytes);
    return Array(buffer, {array.shape().begin(), array.shape().end()}, {array.strides().begin(), array.strides().end()},
                 array.offset());
  };
  for_each_case(30, [&](Case& random) {
    Trial(random, any_statistic(random), 6000)
        .run(random.one_in(2) ? any_planner(random) : kernels::detail::reducing::choose_plan, move);
  });
}

}  // namespace seeded
}  // namespace
}  // namespace cubelet::test
