// What the heuristic picks for a layer of a language model on an H100, and what ptxas makes of it. No card is needed.
#ifdef CUBELET_HAS_OFFLINE_CUDA
#include <cstdlib>

#include "backends/cuda/offline/offline_cuda.hpp"
#include "kernels/quantize/model.hpp"
#include "kernels/quantize/plan.hpp"

namespace cubelet::test {
namespace {

using kernels::detail::quantizing::Method;
using kernels::detail::quantizing::Plan;

class QuantizedForH100 : public testing::Test {
 protected:
  void SetUp() override {
    if (device().properties().backend != "cpu") GTEST_SKIP() << "it opens a device of its own, so once is enough";
    if (!OfflineCuda::is_available()) GTEST_SKIP() << "there is no NVRTC";
  }

  /// Compiles the heuristic's plan, or with CUBELET_TEST_LARGE all of its method, and expects one kernel for each.
  static Method compile(std::int64_t rows, DType dtype, const Kind& kind, std::int64_t block, Zeros zeros = Zeros::No) {
    constexpr std::int64_t kColumns = 14336;
    constexpr std::int64_t kDepth = 4096;
    const OfflineCuda h100;
    const auto matrix = [&](DType type, std::int64_t lines, std::int64_t length) {
      return Array(h100.device().empty(type, lines * length), {lines, length});
    };
    Quantized weights{matrix(kind.dtype, kColumns, kDepth / kind.in_element()), matrix(dtype, kColumns, kDepth / block),
                      std::nullopt, kind.bits};
    if (zeros == Zeros::Yes) weights.zeros = matrix(DType::U8, kColumns, kDepth / block);
    std::vector<Plan> all;
    std::size_t rank = 0;
    do {
      kernels::detail::quantizing::multiply(matrix(dtype, rows, kDepth), weights, matrix(dtype, rows, kColumns), {},
                                            [&](const std::vector<Plan>& plans) { return (all = plans)[rank]; });
      EXPECT_TRUE(h100.is_clean()) << describe(all[rank]);
      EXPECT_EQ(h100.kernels().size(), ++rank);
    } while (std::getenv("CUBELET_TEST_LARGE") != nullptr && all[rank].method == all[0].method);
    EXPECT_EQ(h100.uses("mma.sync") && h100.uses("cp.async"), all[0].method == Method::Fragments);
    return all[0].method;
  }
};

TEST_F(QuantizedForH100, OneRowOfBf16TakesTheMatrixUnits) {
  EXPECT_EQ(compile(1, DType::BF16, kU4, 128), Method::Fragments);
}
TEST_F(QuantizedForH100, SoDoSixtyFourWithZeroPoints) {
  EXPECT_EQ(compile(64, DType::F16, kU4, 128, Zeros::Yes), Method::Fragments);
}
TEST_F(QuantizedForH100, SoDoEightBitFloats) { EXPECT_EQ(compile(16, DType::BF16, kE4M3, 4096), Method::Fragments); }
TEST_F(QuantizedForH100, EachPlanForOneRowHasALoadForEachUnit) {
  const OfflineCuda h100;
  const kernels::detail::quantizing::Coding coding(
      Quantized{h100.device().empty<std::int8_t>(1), h100.device().empty<float>(1)});
  for (const Plan& plan :
       kernels::detail::quantizing::plans_for(h100.device().properties(), {1, 14336, 4096, DType::BF16, coding, 0})) {
    EXPECT_GE(plan.tiling.rows * plan.tiling.depth, plan.method == Method::Fragments ? plan.tiling.units : 1)
        << describe(plan);
  }
}
TEST_F(QuantizedForH100, F32TakesOrdinaryArithmetic) { EXPECT_EQ(compile(1, DType::F32, kU4, 128), Method::Lanes); }

}  // namespace
}  // namespace cubelet::test
#endif
