// Each function of one operand on every f32. CUBELET_MATH_STRIDE=n takes only every n-th, for a shorter run.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <thread>

#include "math/support/accuracy.hpp"
#include "os/os.hpp"

namespace cubelet::test {
namespace {

constexpr std::uint64_t kCodes = std::uint64_t{1} << 32U;
constexpr std::uint64_t kBatch = 1U << 16U;

/// The worst of every `workers`-th batch, from batch number `worker` on.
Worst sweep(const Function& function, const Evaluator& evaluate, std::uint64_t worker, std::uint64_t workers) {
  const std::uint64_t stride = std::stoul(os::environment("CUBELET_MATH_STRIDE").value_or("1"));
  const std::uint64_t span = kBatch * std::max<std::uint64_t>(stride, 1);
  Worst worst;
  for (std::uint64_t first = worker * span; first < kCodes; first += workers * span) {
    Bits codes;
    for (std::uint64_t code = first; code < std::min(first + span, kCodes); code += span / kBatch)
      codes.push_back(code);
    Worst found = worst_error(function, DType::F32, {codes, codes}, evaluate(codes, codes)[0]);
    if (found.ulps > worst.ulps) worst = std::move(found);
  }
  return worst;
}

std::vector<Function> unary_functions() {
  std::vector<Function> unary;
  std::copy_if(functions().begin(), functions().end(), std::back_inserter(unary),
               [](const Function& function) { return function.operands == 1; });
  return unary;
}

class EveryF32 : public testing::TestWithParam<Function> {};

TEST_P(EveryF32, StaysWithinTheBound) {
  const Function& function = GetParam();
  const Evaluator evaluate(DType::F32, expressions_of({function}));
  std::vector<std::future<Worst>> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::size_t worker = 0; worker < workers.size(); ++worker) {
    workers[worker] =
        std::async(std::launch::async, [&, worker] { return sweep(function, evaluate, worker, workers.size()); });
  }
  Worst worst;
  for (std::future<Worst>& worker : workers) {
    if (Worst found = worker.get(); found.ulps > worst.ulps) worst = std::move(found);
  }
  fmt::print("{:5.2f} ULP  {}\n", worst.ulps, worst.what);
  EXPECT_LE(worst.ulps, function.bound);
}

INSTANTIATE_TEST_SUITE_P(Math, EveryF32, testing::ValuesIn(unary_functions()),
                         [](const testing::TestParamInfo<Function>& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace cubelet::test
