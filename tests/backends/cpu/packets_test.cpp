// Random kernels, rich in what a packet makes hard: indices that are nearly affine, exits under masks, barriers in
// branches and loops, and the edges of buffers. Each must give what the check device gives.
#include <gtest/gtest.h>

#include <random>

#include "backends/check/backend.hpp"
#include "backends/cpu/backend.hpp"
#include "backends/cpu/compiler.hpp"
#include "ir/builder.hpp"
#include "ir/print.hpp"
#include "os/os.hpp"

namespace cubelet::cpu {
namespace {

using ir::Id;
using ir::Op;

constexpr std::uint32_t kInput = 0;
constexpr std::uint32_t kOutput = 1;
constexpr std::uint32_t kShared = 2;
constexpr std::uint32_t kLocal = 3;
constexpr std::uint32_t kLocalSize = 5;
constexpr std::uint32_t kInputSize = 1500;
constexpr std::array<std::uint64_t, 3> kCubes{5, 2, 1};

class RandomKernel {
 public:
  explicit RandomKernel(unsigned seed) : random_(seed), out_(kernel_) {
    kernel_.units = pick({1U, 5U, 16U, 24U, 64U, 64U, 100U, 128U});
    kernel_.index = chance(4) ? DType::U64 : DType::U32;
    kernel_.memories = {{.element = DType::U32, .writable = false, .alignment = 4, .binding = 0},
                        {.element = DType::U32, .alignment = 4, .binding = 1},
                        {.space = ir::Space::Shared, .element = DType::U32, .alignment = 4, .bytes = 4 * kernel_.units},
                        {.space = ir::Space::Local, .element = DType::U32, .alignment = 4, .bytes = 4 * kLocalSize}};
    for (const std::uint32_t memory : {kShared, kLocal}) out_.access(Op::Declare, DType::None, {.memory = memory}, {});
    for (std::uint32_t place = 0; place < kLocalSize; ++place) store(kLocal, number(place), number(0));

    const auto cube_along = [&](int axis) {
      return out_.cast(out_.emit(Op::CubePos, kernel_.index, {}, axis), DType::U32);
    };
    const Id row = out_.with_constant(Op::Mul, cube_along(1), kCubes[0]);
    const Id cube = out_.binary(Op::Add, row, cube_along(0));
    unit_ = out_.emit(Op::UnitPos, DType::U32);
    position_ = out_.binary(Op::Add, out_.with_constant(Op::Mul, cube, kernel_.units), unit_);
    size_ = out_.emit(Op::Parameter, DType::U32);
    Scope scope{.uniforms = {cube, size_, number(3)}, .others = {unit_, position_, position_}};
    block(scope, 14);
  }

  [[nodiscard]] const ir::Kernel& kernel() const { return kernel_; }

 private:
  struct Scope {
    std::vector<Id> uniforms;
    std::vector<Id> others;
    std::vector<Id> variables;
    int depth = 0;
    bool in_loop = false;
    bool together = true;        // Whether all units of a cube get here.
    bool stay_together = false;  // Whether a loop around has barriers, so that no unit may leave it alone.
  };

  std::uint32_t below(std::size_t end) { return static_cast<std::uint32_t>(random_() % end); }
  bool chance(int one_in) { return below(one_in) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  Id number(std::uint32_t bits) { return out_.constant(DType::U32, bits); }
  Id small() { return number(pick({1U, 1U, 2U, 3U, 4U, 7U, 8U, 15U, 16U, 31U, 32U, 48U, 64U, ~0U, ~15U})); }
  Id uniform(const Scope& scope) { return scope.uniforms[below(scope.uniforms.size())]; }
  Id any(const Scope& scope) { return chance(5) ? uniform(scope) : scope.others[below(scope.others.size())]; }

  Id operation(Id a, Id b) {
    const Op op = pick({Op::Add, Op::Add, Op::Sub, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::And, Op::Or, Op::Xor,
                        Op::Shl, Op::Shr, Op::Min, Op::Max, Op::SubSat});
    if (chance(5)) std::swap(a, b);
    const DType type = chance(3) ? pick({DType::I32, DType::U8, DType::I16, DType::I64, DType::U64}) : DType::U32;
    a = out_.cast(a, type);
    return out_.cast(out_.binary(op, a, out_.cast(b, type)), DType::U32);
  }

  Id condition(const Scope& scope, bool is_uniform) {
    Id a = is_uniform ? uniform(scope) : any(scope);
    if (chance(2)) a = out_.with_constant(Op::And, a, 3);
    Id b = chance(2) ? small() : uniform(scope);
    if (chance(3)) std::swap(a, b);
    const Id test = out_.binary(pick({Op::Lt, Op::Lt, Op::Le, Op::Eq, Op::Ne}), a, b);
    return chance(5) ? out_.binary(pick({Op::And, Op::Or}), test, condition(scope, is_uniform)) : test;
  }

  Id index_for(std::uint32_t memory, Id index) { return memory < kShared ? out_.cast(index, kernel_.index) : index; }

  Id load(std::uint32_t memory, Id index, Id size, std::uint16_t lanes = 1) {
    const ir::Access access{.memory = memory, .stride = 4U * lanes, .lanes = lanes, .alignment = 4};
    const Id guard = out_.binary(Op::Lt, index, size);
    const Id loaded = out_.access(Op::Load, DType::U32, access, {index_for(memory, index), guard});
    return lanes == 1 ? loaded : out_.emit(Op::Lane, DType::U32, {loaded}, below(lanes));
  }

  void store(std::uint32_t memory, Id index, Id value, Id guard = ir::kNoId) {
    if (guard == ir::kNoId) guard = out_.boolean(true);
    out_.access(Op::Store, DType::U32, {.memory = memory, .stride = 4, .alignment = 4},
                {index_for(memory, index), guard, value});
  }

  void record(Id value) {
    const Id before = load(kOutput, position_, number(kCubes[0] * kCubes[1] * kernel_.units));
    store(kOutput, position_, out_.binary(Op::Add, out_.with_constant(Op::Mul, before, 31), value));
  }

  void block(Scope& scope, int length) {
    for (int step = 0; step < length; ++step) chance(3) ? control(scope) : simple(scope);
    record(scope.others.back());
    for (const Id variable : scope.variables) record(out_.get(variable));
  }

  void simple(Scope& scope) {
    const Id a = any(scope);
    switch (below(10)) {
      case 0: return scope.uniforms.push_back(operation(uniform(scope), small()));
      case 1: return scope.variables.push_back(out_.variable(a));
      case 2:
        if (!scope.variables.empty()) {
          const Id variable = scope.variables[below(scope.variables.size())];
          out_.set(variable, chance(2) ? a : out_.binary(Op::Add, out_.get(variable), uniform(scope)));
          scope.others.push_back(out_.get(variable));
        }
        return;
      case 3:
      case 4: {
        const auto lanes = pick<std::uint16_t>({1, 1, 1, 2, 4});
        const Id index = chance(2) ? operation(a, small()) : a;
        scope.others.push_back(load(kInput, index, out_.with_constant(Op::Div, size_, lanes), lanes));
        return record(scope.others.back());
      }
      case 5: {
        const Id index = out_.with_constant(Op::And, a, 7);
        store(kLocal, index, any(scope), out_.with_constant(Op::Lt, index, kLocalSize));
        return record(load(kLocal, out_.with_constant(Op::And, any(scope), 7), number(kLocalSize)));
      }
      case 6: {
        const Id test = condition(scope, false);
        return scope.others.push_back(out_.select(test, a, any(scope)));
      }
      default:
        scope.others.push_back(operation(a, chance(3) ? any(scope) : small()));
        return record(scope.others.back());
    }
  }

  void control(Scope& scope) {
    const std::uint32_t kind = below(8);
    const bool is_uniform = chance(2);
    if (kind < 2 && scope.depth < 3) return branch(scope, is_uniform);
    if (kind < 4 && scope.depth < 3) return loop(scope, is_uniform);
    if (kind < 6 && scope.together && (scope.stay_together || !scope.in_loop)) return exchange(scope);
    if (scope.depth == 0 && !chance(4)) return;
    Op op = scope.in_loop ? pick({Op::BreakIf, Op::ContinueIf, Op::BreakIf, Op::ReturnIf}) : Op::ReturnIf;
    if (scope.stay_together && !(is_uniform && scope.together)) op = Op::ContinueIf;
    out_.statement(op, {condition(scope, is_uniform)});
    scope.together = scope.together && is_uniform;
  }

  void exchange(Scope& scope) {
    store(kShared, unit_, any(scope));
    out_.statement(Op::SyncCube);
    scope.others.push_back(load(kShared, operation(unit_, small()), number(kernel_.units)));
    out_.statement(Op::SyncCube);
  }

  void branch(Scope& scope, bool is_uniform) {
    out_.statement(Op::If, {condition(scope, is_uniform)});
    bool together = scope.together;
    const int arms = pick({1, 2});
    for (int arm = 0; arm < arms; ++arm) {
      if (arm == 1) out_.statement(Op::Else);
      Scope inner = scope;
      ++inner.depth;
      inner.together = scope.together && is_uniform;
      block(inner, 4);
      together = together && inner.together;
    }
    out_.statement(Op::EndIf);
    scope.together = together || (scope.together && chance(2));
  }

  void loop(Scope& scope, bool is_uniform) {
    Scope inner = scope;
    ++inner.depth;
    inner.in_loop = true;
    inner.stay_together = inner.together = scope.together && is_uniform && chance(2);
    const Id count = out_.with_constant(Op::And, is_uniform ? uniform(scope) : any(scope), 3);
    if (chance(2)) {
      const Id turn = out_.emit(Op::For, DType::U32, {count});
      (is_uniform ? inner.uniforms : inner.others).push_back(turn);
      if (chance(2))
        record(load(kInput, out_.binary(Op::Add, position_, out_.with_constant(Op::Mul, turn, 64)), size_));
    } else {
      const Id turns = out_.variable(number(0));
      out_.statement(Op::Loop);
      const Id turn = out_.get(turns);
      out_.statement(Op::BreakIf, {out_.binary(Op::Lt, count, turn)});
      out_.set(turns, out_.with_constant(Op::Add, turn, 1));
      inner.others.push_back(turn);
    }
    block(inner, 5);
    out_.statement(Op::EndLoop);
  }

  std::mt19937 random_;
  ir::Kernel kernel_;
  ir::Builder out_;
  Id unit_ = 0;
  Id position_ = 0;
  Id size_ = 0;
};

std::vector<std::uint32_t> run(runtime::Backend& backend, const ir::Kernel& kernel) {
  std::vector<std::uint32_t> input(kInputSize);
  std::generate(input.begin(), input.end(), [random = std::mt19937()]() mutable { return random() % 200; });
  std::vector<std::uint32_t> output(kCubes[0] * kCubes[1] * kernel.units);
  const auto input_block = backend.allocate(4 * input.size());
  const auto output_block = backend.allocate(4 * output.size());
  const std::array buffers{runtime::Range{input_block.get(), 0, 4 * input.size()},
                           runtime::Range{output_block.get(), 0, 4 * output.size()}};
  backend.queue().upload(input.data(), buffers[0]);
  backend.queue().upload(output.data(), buffers[1]);
  // The size cuts through the grid, so that some cubes are interior and some are not.
  const std::array<std::uint64_t, 1> scalars{std::min<std::uint64_t>(7 * kernel.units + 3, kInputSize)};
  backend.queue().launch(*backend.compile(kernel, {}), {kCubes, buffers, scalars});
  backend.queue().download(buffers[1], output.data());
  return output;
}

bool is_valid(const ir::Kernel& kernel, const DeviceProperties& properties) {
  try {
    passes::validate(kernel, properties);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::InvalidKernel) throw;
    return false;
  }
}

TEST(Packets, RandomKernelsGiveWhatTheCheckDeviceGives) {
  const unsigned first = std::stoul(os::environment("CUBELET_TEST_FIRST_SEED").value_or("0"));
  const unsigned count = std::stoul(os::environment("CUBELET_TEST_SEEDS").value_or("60"));
  const auto reference = check::open({});
  const std::vector<const Machine*> machines = host_machines();
  unsigned compared = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    const RandomKernel random(seed);
    if (!is_valid(random.kernel(), reference->properties())) continue;
    const std::array options{std::string(machines[seed % 3 % machines.size()]->name)};
    SCOPED_TRACE("seed " + std::to_string(seed) + " on " + options[0]);
    ASSERT_TRUE(run(*open(options), random.kernel()) == run(*reference, random.kernel())) << ir::print(random.kernel());
    ++compared;
  }
  EXPECT_GE(compared, count / 2);
}

}  // namespace
}  // namespace cubelet::cpu
