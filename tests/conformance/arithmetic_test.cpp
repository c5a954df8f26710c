// Each operation on each type at its edge values: loaded at run time, beside a constant, and folded altogether.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

using X = const Value<Any>&;
using V = Value<Any>;

struct Operation {
  const char* name;
  int operands;
  V (*trace)(X a, X b);
  std::function<std::optional<Real>(Real a, Real b)> model;
};
using Operations = std::vector<Operation>;

void add_comparisons(Operations& operations) {
  operations.insert(
      operations.end(),
      {
          {"==", 2, [](X a, X b) -> V { return a == b; }, [](Real a, Real b) { return a == b; }},
          {"!=", 2, [](X a, X b) -> V { return a != b; }, [](Real a, Real b) { return a != b; }},
          {"<", 2, [](X a, X b) -> V { return a < b; }, [](Real a, Real b) { return a < b; }},
          {">=", 2, [](X a, X b) -> V { return a >= b; }, [](Real a, Real b) { return a >= b; }},
          {"select", 2, [](X a, X b) { return select(a > b, a, b); }, [](Real a, Real b) { return a > b ? a : b; }},
      });
}

/// Of the bits of `a` in `dtype`, from the lowest on.
std::vector<bool> bits_in(Wide a, DType dtype) {
  std::vector<bool> bits(width_of(dtype));
  for (std::size_t bit = 0; bit < bits.size(); ++bit) bits[bit] = ((a >> bit) & 1) != 0;
  return bits;
}

Wide full_product(Wide a, Wide b) {
  __extension__ using Unsigned = unsigned __int128;
  return static_cast<Wide>(static_cast<Unsigned>(a) * static_cast<Unsigned>(b));
}

Wide floor_quotient(Wide a, Wide b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Operations integer_operations(DType dtype) {
  Operations operations;
  const auto add = [&](const char* name, int operands, V (*trace)(X, X), Wide (*exact)(Wide, Wide, DType)) {
    operations.push_back({name, operands, trace, [=](Real a, Real b) {
                            return wrap(exact(static_cast<Wide>(a), static_cast<Wide>(b), dtype), dtype);
                          }});
  };
  using W = Wide;
  // clang-format off
  add("+", 2, [](X a, X b) { return a + b; }, [](W a, W b, DType) { return a + b; });
  add("-", 2, [](X a, X b) { return a - b; }, [](W a, W b, DType) { return a - b; });
  add("*", 2, [](X a, X b) { return a * b; }, [](W a, W b, DType) { return full_product(a, b); });
  add("/", 2, [](X a, X b) { return a / b; }, [](W a, W b, DType) { return b == 0 ? 0 : a / b; });
  add("%", 2, [](X a, X b) { return a % b; }, [](W a, W b, DType) { return b == 0 ? 0 : a % b; });
  add("&", 2, [](X a, X b) { return a & b; }, [](W a, W b, DType) { return a & b; });
  add("|", 2, [](X a, X b) { return a | b; }, [](W a, W b, DType) { return a | b; });
  add("^", 2, [](X a, X b) { return a ^ b; }, [](W a, W b, DType) { return a ^ b; });
  add("<<", 2, [](X a, X b) { return a << b; }, [](W a, W b, DType type) { return a << (b & (width_of(type) - 1)); });
  add(">>", 2, [](X a, X b) { return a >> b; }, [](W a, W b, DType type) { return a >> (b & (width_of(type) - 1)); });
  add("min", 2, [](X a, X b) { return min(a, b); }, [](W a, W b, DType) { return std::min(a, b); });
  add("max", 2, [](X a, X b) { return max(a, b); }, [](W a, W b, DType) { return std::max(a, b); });
  add("floor_div", 2, [](X a, X b) { return floor_div(a, b); }, [](W a, W b, DType) { return floor_quotient(a, b); });
  add("floor_mod", 2, [](X a, X b) { return floor_mod(a, b); },
      [](W a, W b, DType) { return b == 0 ? 0 : a - floor_quotient(a, b) * b; });
  add("mul_hi", 2, [](X a, X b) { return mul_hi(a, b); },
      [](W a, W b, DType type) { return full_product(a, b) >> width_of(type); });
  add("saturating_add", 2, [](X a, X b) { return saturating_add(a, b); },
      [](W a, W b, DType type) { return std::clamp(a + b, W(lowest(type)), W(highest(type))); });
  add("saturating_sub", 2, [](X a, X b) { return saturating_sub(a, b); },
      [](W a, W b, DType type) { return std::clamp(a - b, W(lowest(type)), W(highest(type))); });
  add("negation", 1, [](X a, X) { return -a; }, [](W a, W, DType) { return -a; });
  add("~", 1, [](X a, X) { return ~a; }, [](W a, W, DType) { return ~a; });
  add("!", 1, [](X a, X) -> V { return !a; }, [](W a, W, DType) -> W { return a == 0 ? 1 : 0; });
  add("abs", 1, [](X a, X) { return abs(a); }, [](W a, W, DType) { return a < 0 ? -a : a; });
  // clang-format on
  add(
      "popcount", 1, [](X a, X) { return popcount(a); },
      [](W a, W, DType type) -> W {
        const auto bits = bits_in(a, type);
        return std::count(bits.begin(), bits.end(), true);
      });
  add(
      "leading_zeros", 1, [](X a, X) { return leading_zeros(a); },
      [](W a, W, DType type) -> W {
        const auto bits = bits_in(a, type);
        return std::find(bits.rbegin(), bits.rend(), true) - bits.rbegin();
      });
  add(
      "trailing_zeros", 1, [](X a, X) { return trailing_zeros(a); },
      [](W a, W, DType type) -> W {
        const auto bits = bits_in(a, type);
        return std::find(bits.begin(), bits.end(), true) - bits.begin();
      });
  add(
      "reverse_bits", 1, [](X a, X) { return reverse_bits(a); },
      [](W a, W, DType type) {
        W reversed = 0;
        for (const bool bit : bits_in(a, type)) reversed = 2 * reversed + (bit ? 1 : 0);
        return reversed;
      });
  add_comparisons(operations);
  return operations;
}

double smaller(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

/// A double has over twice the digits of the narrower floats, so rounding its result again gives the nearest.
Operations float_operations(DType dtype) {
  Operations operations;
  const auto add = [&](const char* name, int operands, V (*trace)(X, X), double (*exact)(double, double)) {
    operations.push_back({name, operands, trace, [=](Real a, Real b) {
                            return round_to(exact(static_cast<double>(a), static_cast<double>(b)), dtype);
                          }});
  };
  using D = double;
  // clang-format off
  add("+", 2, [](X a, X b) { return a + b; }, [](D a, D b) { return a + b; });
  add("-", 2, [](X a, X b) { return a - b; }, [](D a, D b) { return a - b; });
  add("*", 2, [](X a, X b) { return a * b; }, [](D a, D b) { return a * b; });
  add("/", 2, [](X a, X b) { return a / b; }, [](D a, D b) { return a / b; });
  add("min", 2, [](X a, X b) { return min(a, b); }, smaller);
  add("max", 2, [](X a, X b) { return max(a, b); }, [](D a, D b) { return -smaller(-a, -b); });
  // Either zero may come of -0 and +0, and adding 0 makes both +0.
  add("fmin", 2, [](X a, X b) { return fmin(a, b) + 0; }, [](D a, D b) { return std::fmin(a, b) + 0; });
  add("fmax", 2, [](X a, X b) { return fmax(a, b) + 0; }, [](D a, D b) { return std::fmax(a, b) + 0; });
  add("copysign", 2, [](X a, X b) { return copysign(a, b); }, [](D a, D b) { return std::copysign(a, b); });
  add("negation", 1, [](X a, X) { return -a; }, [](D a, D) { return -a; });
  add("abs", 1, [](X a, X) { return abs(a); }, [](D a, D) { return std::abs(a); });
  add("floor", 1, [](X a, X) { return floor(a); }, [](D a, D) { return std::floor(a); });
  add("ceil", 1, [](X a, X) { return ceil(a); }, [](D a, D) { return std::ceil(a); });
  add("trunc", 1, [](X a, X) { return trunc(a); }, [](D a, D) { return std::trunc(a); });
  add("round", 1, [](X a, X) { return round(a); }, [](D a, D) { return std::nearbyint(a); });
  add("sqrt", 1, [](X a, X) { return sqrt(a); }, [](D a, D) { return std::sqrt(a); });
  // clang-format on
  add_comparisons(operations);
  return operations;
}

Operations bool_operations() {
  return {
      {"&", 2, [](X a, X b) { return a & b; }, [](Real a, Real b) { return a + b == 2; }},
      {"|", 2, [](X a, X b) { return a | b; }, [](Real a, Real b) { return a + b > 0; }},
      {"^", 2, [](X a, X b) { return a ^ b; }, [](Real a, Real b) { return a != b; }},
      {"==", 2, [](X a, X b) -> V { return a == b; }, [](Real a, Real b) { return a == b; }},
      {"!=", 2, [](X a, X b) -> V { return a != b; }, [](Real a, Real b) { return a != b; }},
      {"select", 2, [](X a, X b) { return select(a, b, a); }, [](Real a, Real b) { return a + b == 2; }},
      {"!", 1, [](X a, X) -> V { return !a; }, [](Real a, Real) { return a == 0; }},
  };
}

class Arithmetic : public OnType {
 protected:
  struct Operand {
    V value;
    PerUnit numbers;
  };

  void expect(Probe& p, const Operation& operation, const Operand& a, const Operand& b, const std::string& note = {}) {
    const auto model = [&operation, a = a.numbers, b = b.numbers, this](int unit) -> std::optional<Real> {
      const std::optional<Real> result = operation.model(*a(unit), *b(unit));
      const bool exempt = is_exempt(*a(unit), dtype) || is_exempt(*b(unit), dtype) || is_exempt(*result, dtype);
      return exempt ? std::nullopt : result;
    };
    p.expect(operation.trace(a.value, b.value), model, {operation.name + note});
  }

  Operand load(Probe& p, const PerUnit& numbers) { return {p.load(dtype, numbers), numbers}; }
  Operand operand(Probe& p, Real number) { return {p.operand(dtype, number), number}; }

  /// The constants that a compiler has rules for.
  [[nodiscard]] Reals special_values() const {
    if (dtype == DType::Bool) return {0, 1};
    if (is_float(dtype)) return {0, -0.0L, 1, 3, kNaN};
    return {0, 1, wrap(-1, dtype), 7, is_signed_integer(dtype) ? lowest(dtype) : 8};
  }

  const Operations operations =
      is_float(dtype) ? float_operations(dtype) : (is_integer(dtype) ? integer_operations(dtype) : bool_operations());
  const Reals edges = edge_values(dtype);
  const int count = static_cast<int>(edges.size());
  // The checks of a probe's own accesses would be most of what there is to compile.
  const ProbeOptions unchecked{.launch = {.unchecked = true}};
};

TEST_P(Arithmetic, OnEveryPairOfEdgeValues) {
  probe({.cubes = count, .units = count}, unchecked, [&](Probe& p) {
    const Operand a = load(p, [&](int unit) { return edges[unit / count]; });
    const Operand b = load(p, [&](int unit) { return edges[unit % count]; });
    for (const Operation& operation : operations) {
      expect(p, operation, a, b);
      if (operation.operands == 2) expect(p, operation, b, b, " with itself");
    }
  });
}

TEST_P(Arithmetic, BesideAConstant) {
  probe({.cubes = 1, .units = count}, unchecked, [&](Probe& p) {
    const Operand a = load(p, [&](int unit) { return edges[unit]; });
    p.form = Form::Constant;
    for (const Operation& operation : operations) {
      if (operation.operands == 1) continue;
      for (const Real number : special_values()) {
        expect(p, operation, a, operand(p, number), fmt::format(" with {} on the right", number));
      }
      expect(p, operation, operand(p, 0), a, " with 0 on the left");
    }
  });
}

TEST_P(Arithmetic, OnConstantAndUniformOperands) {
  Reals numbers{0, 1};
  if (is_integer(dtype)) numbers = {wrap(-1, dtype), highest(dtype) - 6, lowest(dtype)};
  if (is_float(dtype)) numbers = {-0.0L, 2.5, kNaN};
  probe(kOneUnit, unchecked, [&](Probe& p) {
    for (const Operation& operation : operations) {
      p.form = Form::Constant;
      for (const Real a : numbers) {
        for (const Real b : operation.operands == 1 ? Reals{a} : numbers) {
          expect(p, operation, operand(p, a), operand(p, b), fmt::format(" of {} and {}", a, b));
        }
      }
      p.form = Form::Uniform;
      expect(p, operation, operand(p, numbers[1]), operand(p, numbers[0]));
    }
  });
}

std::vector<DType> types_with_operations() {
  std::vector<DType> types = arithmetic_types();
  types.push_back(DType::Bool);
  return types;
}
CUBELET_TEST_TYPES(Arithmetic, types_with_operations());

using Floats = OnType;

TEST_P(Floats, FmaRoundsOnce) {
  const Real step = spacing(1, dtype);
  probe_forms([&](Probe& p) {
    const auto x = [&](Real number) { return p.operand(dtype, number); };
    p.expect(fma(x(1 + 8 * step), x(1 - 8 * step), x(-1)), -64 * step * step);
    // Where fma has to be emulated with no wider float, the product may overflow.
    if (!has_loose_floats() || dtype == DType::F16 || (has(DType::F64) && dtype != DType::F64)) {
      p.expect(fma(x(highest(dtype)), x(2), x(lowest(dtype))), highest(dtype));
    }
    p.expect(fma(x(-0.0L), x(3), x(-0.0L)), -0.0L);
    p.expect(fma(x(kInfinity), x(0), x(1)), kNaN);
    p.expect(fma(x(2), x(3), x(-kInfinity)), -kInfinity);
  });
}

TEST_P(Floats, SumsAreNotReassociated) {
  const Real large = 4 / spacing(1, dtype);
  probe_forms([&](Probe& p) {
    const V one = p.operand(dtype, 1);
    p.expect((one + static_cast<double>(large)) - static_cast<double>(large), 0);
    p.expect((p.operand(dtype, large) + 1) + 2, large);
    p.expect(p.operand(dtype, highest(dtype)) * 2 * 0.5, kInfinity);
    p.expect(clamp(p.operand(dtype, kNaN), 0, 1), kNaN);
    p.expect(clamp(p.operand(dtype, -7), -2, one), -2);
  });
}

CUBELET_TEST_TYPES(Floats, float_types());

}  // namespace
}  // namespace cubelet::test
