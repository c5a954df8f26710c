// Random kernels, run before and after the passes, and watched for values that contradict the analyses.
#include <algorithm>
#include <random>

#include "passes/flatten_branches.hpp"
#include "passes/intervals.hpp"
#include "passes/machine.hpp"
#include "passes/sketch.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::passes {
namespace {

constexpr std::uint32_t kUnits = 12;
constexpr std::uint32_t kPlaneDim = 4;
constexpr int kKernels = 400;

// It favours small numbers and recent values, so that comparisons go both ways and often bear on one another.
class RandomKernel {
 public:
  explicit RandomKernel(unsigned seed) : random_(seed), shared_(k_.declare(ir::Space::Shared, 10)) {
    constexpr std::array kTypes{DType::U32, DType::I32, DType::U8, DType::I8, DType::I16, DType::U64, DType::I64};
    types_ = {DType::U32, kTypes[below(kTypes.size())], kTypes[below(kTypes.size())]};
    values_ = {k_.unit(), k_.parameter(2), k_.length(Sketch::kIn), k_.emit(Op::PlanePos, DType::U32)};
    fill(0, 5 + seed % 36);
  }

  [[nodiscard]] const Sketch& sketch() const { return k_; }

  Launch launch() {
    Launch launch{.input = Words(below(16)), .output = Words(64), .parameters = {number()}, .plane_dim = kPlaneDim};
    for (std::uint64_t& word : launch.input) word = number();
    return launch;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  Op one_of(Op first, Op last) {
    return static_cast<Op>(static_cast<int>(first) + below(static_cast<int>(last) - static_cast<int>(first) + 1));
  }
  DType type() { return types_[below(types_.size())]; }

  std::uint64_t number() {
    if (below(4) != 0) return below(14);
    return below(2) == 0 ? 0 - below(4) : (std::uint64_t{1} << ((8U << below(4)) - 1)) - below(2);
  }

  Id value(DType type) {
    if (below(4) == 0) return k_.constant(type, number());
    const std::size_t reach = below(2) == 0 ? 4 : values_.size();
    return k_.cast(values_[values_.size() - 1 - below(reach)], type);
  }

  Id condition() {
    if (below(8) == 0) return k_.unary(Op::Not, condition());
    if (below(6) == 0) {
      const Id first = condition();
      const Id second = condition();
      return k_.binary(one_of(Op::And, Op::Xor), first, second);
    }
    if (below(10) == 0) return value(DType::Bool);
    const Id left = value(type());
    const Id right = value(k_.type_of(left));
    return k_.binary(one_of(Op::Eq, Op::Le), left, right);
  }

  Id computation() {
    const Id left = value(type());
    const Id right = value(k_.type_of(left));
    switch (below(12)) {
      case 0: return k_.select(condition(), left, right);
      case 1: return condition();
      case 2: return k_.load(Sketch::kIn, value(DType::U32), k_.type_of(left));
      case 3: return k_.load(shared_, value(DType::U32));
      default: break;
    }
    const Op op = one_of(Op::Add, below(3) == 0 ? Op::ReverseBits : Op::Shr);
    return ir::info(op).operands == 1 ? k_.unary(op, left) : k_.binary(op, left, right);
  }

  void use_variable() {
    if (variables_.empty() || below(5) == 0) return variables_.push_back(k_.variable(value(type())));
    const Id variable = variables_[below(variables_.size())];
    if (below(2) == 0) return k_.set(variable, value(k_.type_of(variable)));
    values_.push_back(k_.get(variable));
  }

  // Each place of the output sums up what was written to it, so that no store hides an earlier one.
  void write() {
    const Id place = below(3) == 0 ? value(DType::U32) : k_.with_constant(Op::Add, k_.unit(), kUnits * below(4));
    if (below(4) == 0) return k_.store(shared_, place, value(DType::U32));
    const Id before = k_.with_constant(Op::Mul, k_.load(Sketch::kOut, place, DType::U64), 31);
    k_.store(Sketch::kOut, place, k_.binary(Op::Add, before, value(DType::U64)));
  }

  void nest(int depth) {
    const auto arm = [&] { fill(depth + 1, below(10)); };
    if (below(5) < 3) return k_.branch(condition(), arm, below(2) == 0 ? Sketch::Body(arm) : nullptr);
    ++loops_;
    const Id turns = k_.with_constant(Op::Rem, value(DType::U32), 4);
    if (below(3) != 0) {
      k_.repeat(turns, [&](Id turn) {
        values_.push_back(turn);
        arm();
        values_.pop_back();
      });
    } else {
      const Id left = k_.variable(turns);
      k_.loop([&] {
        k_.exit(Op::BreakIf, k_.with_constant(Op::Eq, k_.get(left), 0));
        k_.set(left, k_.with_constant(Op::Sub, k_.get(left), 1));
        arm();
      });
    }
    --loops_;
  }

  void fill(int depth, std::size_t statements) {
    const std::size_t values = values_.size();
    const std::size_t variables = variables_.size();
    for (std::size_t statement = 0; statement < statements; ++statement) {
      const std::size_t kind = below(20);
      if (kind < 6) {
        values_.push_back(computation());
      } else if (kind < 12) {
        use_variable();
      } else if (kind < 16) {
        write();
      } else if (kind < 19) {
        if (depth < 4) nest(depth);
      } else if (loops_ > 0 || below(3) == 0) {
        const Id leaves = condition();
        k_.exit(one_of(loops_ > 0 ? Op::BreakIf : Op::ReturnIf, Op::ReturnIf), leaves);
      }
    }
    values_.resize(values);
    variables_.resize(variables);
  }

  std::mt19937 random_;
  Sketch k_{kUnits};
  std::uint32_t shared_;
  std::vector<DType> types_;
  std::vector<Id> values_;
  std::vector<Id> variables_;
  int loops_ = 0;
};

// With --gtest_shuffle and --gtest_repeat, each repetition takes other kernels.
unsigned seed_of(int kernel) {
  const int round = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  return static_cast<unsigned>(round * kKernels + kernel);
}

TEST(RandomKernels, GiveTheSameOutputAfterThePasses) {
  for (int number = 0; number < kKernels; ++number) {
    RandomKernel random(seed_of(number));
    const Kernel& traced = random.sketch().kernel();
    Target target = number % 2 == 0 ? full_target(kPlaneDim, kPlaneDim) : full_target(2, 8);
    if (number % 3 == 0) target.lowerings.push_back({"flatten_branches", flatten_branches});
    const Kernel prepared = random.sketch().prepared(target, number % 8 != 0);
    for (int run = 0; run < 2; ++run) {
      Launch launch = random.launch();
      const Words expected = execute(traced, launch);
      launch.like_hardware = true;
      ASSERT_EQ(execute(prepared, launch), expected) << "seed " << seed_of(number) << "\n"
                                                     << ir::print(traced) << ir::print(prepared);
    }
  }
}

TEST(RandomKernels, StayInTheirIntervalsAndAreAsUniformAsClaimed) {
  for (int number = 0; number < kKernels && !HasFailure(); ++number) {
    RandomKernel random(seed_of(number));
    const Kernel& kernel = random.sketch().kernel();
    const std::vector<Interval> ranges = intervals(kernel, full_target(2, 8).properties);
    const UniformityAnalysis uniformity(kernel);
    const auto together = [](Uniformity level, std::size_t a, std::size_t b) {
      return level <= Uniformity::Cube || (level == Uniformity::Plane && a / kPlaneDim == b / kPlaneDim);
    };
    Launch launch = random.launch();
    launch.watch = [&](Id id, const Words& values, const std::vector<bool>& active) {
      std::size_t previous = kUnits;
      for (std::size_t unit = 0; unit < kUnits; ++unit) {
        const bool parted = unit > 0 && active[unit] != active[unit - 1];
        ASSERT_FALSE(parted && together(uniformity.of_control(id), unit, unit - 1)) << id << "\n" << ir::print(kernel);
        if (!active[unit]) continue;
        const Wide value = number_of(values[unit], kernel[id].type);
        ASSERT_TRUE(ranges[id].contains({value, value})) << id << "\n" << ir::print(kernel);
        const bool differs = previous < unit && values[previous] != values[unit];
        ASSERT_FALSE(differs && together(uniformity.of_value(id), unit, previous)) << id << "\n" << ir::print(kernel);
        previous = unit;
      }
    };
    execute(kernel, launch);
  }
}

}  // namespace
}  // namespace cubelet::passes
