// The functor that scales a sum, adds the old result, and hands that to the user's functor.
#include "kernels/matmul/epilogue.hpp"

#include <cubelet/lang/language.hpp>

#include <algorithm>
#include <complex>

#include "kernels/job/numbers.hpp"

namespace cubelet::kernels::detail::multiplying {
namespace {

/// Its values are the sum, the operands of `user`, the factors, and then beta and the old result if it adds those.
struct Scaled {
  Values operator()(const Values& values) const {
    const auto own = values.end() - factors - (adds_old ? 2 : 0);
    Value<Any> result = cast(values.front(), dtype);
    for (int factor = 0; factor < factors; ++factor) result *= cast(own[factor], dtype);
    if (adds_old) {
      const Value<Any> beta = cast(own[factors], dtype);
      result = select(beta == 0, result, result + beta * cast(own[factors + 1], dtype));
    }
    Values arguments{result};
    arguments.insert(arguments.end(), values.begin() + 1, own);
    return user(arguments);
  }
  bool operator==(const Scaled&) const = default;
  [[nodiscard]] std::uint64_t hash() const { return hash_of(user.hash(), dtype, factors, adds_old); }

  Functor user;
  DType dtype;
  int factors;
  bool adds_old;
};

/// The number, unless it may change between the replays of a graph.
std::optional<std::complex<double>> constant_of(const Scalar& scalar) {
  if (source_of(scalar) != nullptr) return std::nullopt;
  const auto number = number_of(scalar);
  if (is_float(number.dtype) || is_complex(number.dtype)) return std::complex(number.real, number.imaginary);
  if (is_signed_integer(number.dtype)) return static_cast<double>(static_cast<std::int64_t>(number.integer));
  return static_cast<double>(number.integer);
}

/// A literal such as 0.5 must not bring f64 into a kernel of f32: some devices lack it, and most are slow at it.
Operand narrowed(const Operand& factor, DType dtype) {
  const auto constant = factor.scalar() != nullptr ? constant_of(*factor.scalar()) : std::nullopt;
  if (constant && dtype == DType::F32) return static_cast<float>(constant->real());
  if (constant && dtype == DType::C64) return std::complex<float>(*constant);
  return factor;
}

/// Calls `visit` with the name and the type of each factor.
void for_each_factor(const MatmulOptions& options, const std::function<void(std::string_view, DType)>& visit) {
  visit("alpha", options.alpha.dtype());
  visit("beta", options.beta.dtype());
  if (options.scale_a) visit("scale_a", options.scale_a->dtype());
  if (options.scale_b) visit("scale_b", options.scale_b->dtype());
}

/// Sums of integers are scaled in f32 if a factor is a float, or if beta multiplies floats.
DType scaled_type(const MatmulOptions& options, const Output& c, DType accumulator) {
  if (!is_integer(accumulator)) return accumulator;
  bool has_float = constant_of(options.beta) != 0.0 && is_float(c.dtype());
  for_each_factor(options, [&](std::string_view /*name*/, DType dtype) { has_float |= is_float(dtype); });
  return has_float ? DType::F32 : accumulator;
}

}  // namespace

std::optional<DType> accumulator_for(DType a, DType b) {
  if (is_integer(a) && is_integer(b)) {
    const bool is_wide = std::max(size_of(a), size_of(b)) > size_of(DType::I32);
    if (is_unsigned_integer(a) && is_unsigned_integer(b)) return is_wide ? DType::U64 : DType::U32;
    return is_wide ? DType::I64 : DType::I32;
  }
  if ((is_float(a) || is_complex(a)) && arithmetic_type(a) == arithmetic_type(b)) return arithmetic_type(a);
  return std::nullopt;
}

void require_factors(std::string_view function, const MatmulOptions& options, const Output& c, DType accumulator) {
  if (is_complex(accumulator)) {
    if (!c.functor()) require_type(function, "the output", c.dtype(), is_complex(c.dtype()), "a complex type");
    return;
  }
  const auto require_real = [&](std::string_view name, DType dtype) {
    require_type(function, name, dtype, !is_complex(dtype), "a real type, as a and b are");
  };
  for_each_factor(options, require_real);
  if (constant_of(options.beta) != 0.0) require_real("an output that beta multiplies", c.dtype());
}

void write_with_factors(Job& job, const Output& c, const MatmulOptions& options, DType accumulator) {
  const int depth_axis = static_cast<int>(job.groups[0].axes.size()) - 1;
  const auto axes_for = [&](Extents shape) {
    return axes_from(depth_axis - static_cast<int>(shape.size()), depth_axis);
  };
  const int port = job.write(c, axes_for(c.shape()));
  Scaled scaled{c.functor(), scaled_type(options, c, accumulator), 0, constant_of(options.beta) != 0.0};
  const auto add_operand = [&](const Operand& operand) {
    job.read(narrowed(operand, scaled.dtype), axes_for(operand.shape()));
    job.ports[port].operands.push_back(job.ports.back().operands.front());
    job.ports.pop_back();
  };
  const auto alpha = constant_of(options.alpha) != 1.0 ? std::optional<Operand>(options.alpha) : std::nullopt;
  for (const std::optional<Operand>* factor : {&alpha, &options.scale_a, &options.scale_b}) {
    if (!*factor) continue;
    add_operand(**factor);
    ++scaled.factors;
  }
  if (scaled.adds_old) {
    add_operand(options.beta);
    add_operand(c.arrays().front());
  }
  const bool hands_on_floats = c.functor() && scaled.dtype != accumulator;
  if (scaled.factors > 0 || scaled.adds_old || hands_on_floats) job.ports[port].functor = scaled;
}

}  // namespace cubelet::kernels::detail::multiplying
