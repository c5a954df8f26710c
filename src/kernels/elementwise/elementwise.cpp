// The elementwise functions. Each makes a job, which is cut to fit and handed to a strategy.
#include <cubelet/kernels/elementwise.hpp>
#include <cubelet/lang/language.hpp>

#include "kernels/elementwise/plan.hpp"
#include "kernels/job/numbers.hpp"
#include "kernels/reduce/operators.hpp"

namespace cubelet::kernels {
namespace {

using namespace detail;

/// `start + position * step`, computed in `dtype`.
struct Progression {
  DType dtype;

  Value<Any> operator()(const Value<Any>& position, const Value<Any>& start, const Value<Any>& step) const {
    if (is_float(dtype)) return fma(cast(position, dtype), cast(step, dtype), cast(start, dtype));
    return cast(position, dtype) * cast(step, dtype) + cast(start, dtype);
  }
  bool operator==(const Progression&) const = default;
  [[nodiscard]] std::uint64_t hash() const { return hash_of(dtype); }
};

}  // namespace

void mapping::run(Job job, const std::optional<Plan>& plan, Limit limit) {
  job.separate(InPlace::Safe);
  job.straighten(kElements, main_output(job));
  const auto launch = [&](Job piece) {
    piece.groups[kElements].merge();
    Plan chosen = plan ? *plan : plan_for(piece);
    // There is no latency to hide. A loop is compiled once, and what depends only on numbers is computed before it.
    if (limit == Limit::Arithmetic && chosen.strategy == Strategy::Flat && chosen.runs > 1) {
      chosen.runs *= 2;
      chosen.in_turn = true;
    }
    if (chosen.strategy == Strategy::Flat || piece.groups[kElements].axes.size() < 2) {
      return launch_flat(std::move(piece), chosen);
    }
    if (chosen.strategy == Strategy::Rows) return launch_rows(std::move(piece), chosen);
    !plan&& is_worth_tuning(piece) ? launch_tuned_tiles(piece, chosen) : launch_tiles(std::move(piece), chosen);
  };
  job.fits() ? launch(std::move(job)) : job.for_each_piece({kElements}, launch);
}

void mapping::copy_as(std::string_view function, const Input& x, const Output& y, const std::optional<Plan>& plan) {
  require_broadcast(function, "the input", x.shape(), y.shape());
  if (product(y.shape()) == 0) return;
  Job job(function, y.shape());
  job.read(x);
  job.write(y);
  run(std::move(job), plan);
}

Positions mapping::positions_in(const Output& y, std::int64_t first) {
  constexpr std::int64_t kPastU32 = std::int64_t{1} << 32U;
  const DType dtype = first + product(y.shape()) <= kPastU32 ? DType::U32 : DType::U64;
  return {{y.shape().begin(), y.shape().end()}, row_major_strides(y.shape()), first, dtype};
}

void mapping::map(const Functor& functor, std::vector<Operand> operands, std::vector<Array> outputs, Limit limit) {
  if (operands.empty()) refuse("elementwise", "it needs at least one operand");
  if (outputs.empty()) refuse("elementwise", "it needs at least one output");
  for (const Operand& operand : operands) {
    require_broadcast("elementwise", "an operand", operand.shape(), outputs.front().shape());
  }
  const Output output(std::move(outputs), functor, std::move(operands));
  if (product(output.shape()) == 0) return;
  Job job("elementwise", output.shape());
  job.write(output);
  run(std::move(job), {}, limit);
}

void elementwise(const Functor& functor, std::vector<Operand> operands, std::vector<Array> outputs) {
  mapping::map(functor, std::move(operands), std::move(outputs), mapping::Limit::Memory);
}

void copy(const Input& x, const Output& y) { mapping::copy_as("copy", x, y); }

void permute(const Input& x, const Output& y, const std::vector<int>& axes) {
  if (axes.size() != x.shape().size()) {
    refuse("permute", "the axes {} are not one for each of the shape {}", show(axes), show(x.shape()));
  }
  Shape permuted;
  std::vector<int> places(axes.size());
  for (const int axis : resolve_axes("permute", axes, x.shape())) {
    places[axis] = static_cast<int>(permuted.size());
    permuted.push_back(x.shape()[axis]);
  }
  require_shape("permute", "the output", y.shape(), permuted);
  if (product(permuted) == 0) return;
  Job job("permute", permuted);
  job.read(x, places);
  job.write(y);
  mapping::run(std::move(job));
}

void fill(const Output& y, const Scalar& value) { mapping::copy_as("fill", value, y); }

void iota(const Output& y, const Scalar& start, const Scalar& step) {
  const DType own = accumulator_type(accumulator_type(start.dtype(), step.dtype()), DType::I32);
  const DType dtype = accumulator_type(own, y.functor() ? own : y.dtype());
  mapping::copy_as("iota", Input(Progression{dtype}, {mapping::positions_in(y), start, step}, dtype), y);
}

}  // namespace cubelet::kernels
