// Fills arrays with random numbers. Each function is a copy from a functor of the elements' positions.
#include <cubelet/kernels/random.hpp>
#include <cubelet/lang/language.hpp>

#include <algorithm>
#include <utility>

#include "kernels/elementwise/plan.hpp"

namespace cubelet::kernels {
namespace {

using namespace detail;

enum class Distribution : std::uint8_t { Uniform, Normal, Bernoulli, Integers };

/// Takes a position, the four fields of a `Random`, and then the distribution's parameters.
struct Draw {
  Distribution distribution;
  DType dtype;

  Value<Any> operator()(const Values& given) const {
    const auto word = [&](int place) { return cast<std::uint32_t>(given[place]); };
    const Random random{word(1), word(2), word(3), word(4)};
    const Value<Any>& position = given[0];
    const std::span<const Value<Any>> parameters = std::span(given).subspan(5);
    switch (distribution) {
      case Distribution::Uniform: return random.uniform(position, dtype);
      case Distribution::Normal: return random.normal(position, dtype);
      case Distribution::Bernoulli: return random.bernoulli(position, cast<float>(parameters[0]));
      case Distribution::Integers: break;
    }
    const Value<Any>& low = parameters[0];
    const Value<Any>& count = parameters[1];
    if (count.dtype() == DType::U64) return low + cast(random.wide_integer(position, cast<U64>(count)), dtype);
    return low + cast(random.integer(position, cast<U32>(count)), dtype);
  }
  bool operator==(const Draw&) const = default;
  [[nodiscard]] std::uint64_t hash() const { return hash_of(distribution, dtype); }
};

void draw(std::string_view function, Draw what, const Output& y, RandomOptions options,
          std::initializer_list<Operand> parameters = {}) {
  constexpr std::int64_t kGreatestOffset = std::int64_t{1} << 61U;
  if (options.offset < 0 || options.offset > kGreatestOffset) {
    refuse(function, "the offset is {}, and must be from 0 to 2^61", options.offset);
  }
  const auto low = [](std::uint64_t number) { return static_cast<std::uint32_t>(number); };
  const auto high = [](std::uint64_t number) { return static_cast<std::uint32_t>(number >> 32U); };
  std::vector<Operand> operands{mapping::positions_in(y, options.offset), low(options.seed), low(options.stream),
                                high(options.seed), high(options.stream)};
  operands.insert(operands.end(), parameters);
  mapping::copy_as(function, Input(what, std::move(operands), what.dtype), y);
}

DType float_type(std::string_view function, const Output& y) {
  if (y.functor()) return y.dtype() == DType::F64 ? DType::F64 : DType::F32;
  require_type(function, "the output", y.dtype(), is_float(y.dtype()), "a real float");
  return y.dtype();
}

/// Whether an integer type has every number from `least` to `greatest`.
bool holds(DType dtype, std::int64_t least, std::int64_t greatest) {
  const std::size_t bits = 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  const auto largest = static_cast<std::int64_t>((std::uint64_t{1} << std::min<std::size_t>(bits, 63)) - 1);
  return greatest <= largest && least >= (is_signed_integer(dtype) ? -largest - 1 : 0);
}

/// `low` in the first of i32, u32 and i64 that has all of the range.
Scalar least_of(std::int64_t low, std::int64_t high) {
  if (holds(DType::I32, low, high - 1)) return static_cast<std::int32_t>(low);
  return holds(DType::U32, low, high - 1) ? Scalar(static_cast<std::uint32_t>(low)) : Scalar(low);
}

}  // namespace

void random_uniform(const Output& y, RandomOptions options) {
  draw("random_uniform", {Distribution::Uniform, float_type("random_uniform", y)}, y, options);
}

void random_normal(const Output& y, RandomOptions options) {
  draw("random_normal", {Distribution::Normal, float_type("random_normal", y)}, y, options);
}

void random_bernoulli(const Output& y, float probability, RandomOptions options) {
  if (!(probability >= 0 && probability <= 1)) {
    refuse("random_bernoulli", "the probability is {}, and must be from 0 to 1", probability);
  }
  draw("random_bernoulli", {Distribution::Bernoulli, DType::Bool}, y, options, {probability});
}

void random_integers(const Output& y, std::int64_t low, std::int64_t high, RandomOptions options) {
  constexpr std::string_view kName = "random_integers";
  if (low >= high) refuse(kName, "there is no integer from {} up to {}", low, high);
  if (!y.functor()) {
    require_type(kName, "the output", y.dtype(), is_integer(y.dtype()), "an integer type");
    if (!holds(y.dtype(), low, high - 1)) {
      refuse(kName, "the output is of {}, which does not hold all of {} to {}", name_of(y.dtype()), low, high - 1);
    }
  }
  const std::uint64_t count = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  // 2^32 wraps to 0, which stands for it.
  const Scalar narrowest = std::in_range<std::uint32_t>(count - 1) ? Scalar(static_cast<std::uint32_t>(count)) : count;
  const Scalar least = least_of(low, high);
  draw(kName, {Distribution::Integers, least.dtype()}, y, options, {least, narrowest});
}

}  // namespace cubelet::kernels
