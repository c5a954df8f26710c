// Types, constructors, random tensors and the calls of the kernel library.
#include <cubelet/kernels/random.hpp>

#include <cmath>

#include "tensor/support/tensors.hpp"

namespace cubelet::test {
namespace {

using enum DType;
constexpr ErrorKind kRefused = ErrorKind::InvalidArgument;

TEST(Types, PromoteAsTheArrayApiSays) {
  const std::vector<std::array<DType, 3>> rows{{I8, U8, I16},    {I16, U8, I16},    {I8, U16, I32},  {I32, U32, I64},
                                               {U8, U64, U64},   {Bool, I8, I8},    {F32, F64, F64}, {I64, F16, F16},
                                               {F16, BF16, F32}, {E4M3, E5M2, F16}, {F32, C64, C64}, {F64, C64, C128}};
  for (const auto& [a, b, both] : rows) {
    EXPECT_EQ(result_type(a, b), both);
    EXPECT_EQ(result_type(b, a), both);
  }
  EXPECT_TRUE(throws(kRefused, {"u64", "i8"}, [] { result_type(U64, I8); }));
}

TEST(Types, ANumberTakesTheTensorsUnlessItIsOfAHigherKind) {
  const auto of = [](DType dtype) { return zeros(device(), {1}, dtype); };
  EXPECT_EQ((of(F16) * 0.1).dtype(), F16);
  EXPECT_EQ((2 + of(U8)).dtype(), U8);
  EXPECT_EQ((of(I8) * 0.5).dtype(), F32);
  EXPECT_EQ((of(I8) / 2).dtype(), F32);
  EXPECT_EQ((of(Bool) + 1).dtype(), default_integer(device()));
  EXPECT_EQ((of(F32) * std::complex(0.0, 1.0)).dtype(), C64);
  EXPECT_EQ((of(F64) * std::complex(0.0F, 1.0F)).dtype(), C128);
  EXPECT_EQ(abs(of(C64)).dtype(), F32);
  EXPECT_EQ(where(of(Bool), 1.0, 0).dtype(), F32);
  EXPECT_EQ(sum(of(I8)).dtype(), default_integer(device()));
  EXPECT_EQ(mean(of(I8)).dtype(), F32);
  EXPECT_TRUE(throws(kRefused, {"add", "300", "u8"}, [&] { of(U8) + 300; }));
  EXPECT_TRUE(throws(kRefused, {"less", "c64"}, [&] { less(of(C64), 1); }));
  EXPECT_TRUE(throws(kRefused, {"bitwise_and", "f32"}, [&] { of(F32) & 1; }));
  EXPECT_TRUE(throws(kRefused, {"where", "condition", "f32"}, [&] { where(of(F32), 1, 0); }));
  EXPECT_TRUE(throws(kRefused, {"astype", "real()"}, [&] { astype(of(C64), F32); }));
  EXPECT_TRUE(throws(kRefused, {"nextafter", "e4m3"}, [&] { nextafter(of(E4M3), 1); }));
  EXPECT_TRUE(throws(kRefused, {"must be a tensor"}, [&] { add(1, 2); }));
  EXPECT_TRUE(throws(kRefused, {"multiply", "[2]", "[3]"}, [&] { counting({2}) * counting({3}); }));
}

TEST(Types, EachWorksAndRoundsAfterEachOperation) {
  for (const DType dtype : {Bool, I8, U16, I64, E4M3, E5M2, F16, BF16, F64, C128}) {
    if (!is_supported(dtype) || (compiles_slowly() && dtype != E4M3 && dtype != Bool)) continue;
    const Tensor x = tensor_of({2}, dtype, {0, 1});
    EXPECT_TRUE(holds(x * x + x * true, {2}, {0, dtype == Bool ? 1.0L : 2.0L})) << name_of(dtype);
  }
  EXPECT_TRUE(holds(counting({2}, BF16) + 256 - 256, {2}, {0, 0}));
}

TEST(Constructors, GiveTheirNumbers) {
  EXPECT_TRUE(holds(full(device(), {2}, 2.5) + ones(device(), {}), {2}, {3.5, 3.5}));
  EXPECT_TRUE(holds(arange(device(), 3), {3}, {0, 1, 2}));
  EXPECT_TRUE(holds(arange(device(), 200, 0, -90, U8), {3}, {200, 110, 20}));
  EXPECT_TRUE(holds(arange(device(), 0, 1, 0.375), {3}, {0, 0.375, 0.75}));
  EXPECT_TRUE(holds(arange(device(), 5, 0), {0}, {}));
  EXPECT_EQ(arange(device(), 0, 1.1, 0.1).size(), 11);
  EXPECT_EQ(arange(device(), 0, 0.3F, 0.1F).size(), 3);
  EXPECT_EQ(arange(device(), 0, (1 << 24) + 1, 1.0F).size(), (1 << 24) + 1);
  EXPECT_TRUE(holds(asarray(device(), {1, 2}, Dims{2, 1}), {2, 1}, {1, 2}));
  EXPECT_TRUE(holds(linspace(device(), 0.1, 0.7, 4), {4}, {0.1, 0.3, 0.5, 0.7}, 1e-7));
  EXPECT_EQ(linspace(device(), 0.1, 0.7, 1001).download<float>().back(), 0.7F);
  EXPECT_TRUE(holds(linspace(device(), 0, 1, 4, F32, Endpoint::Excluded), {4}, {0, 0.25, 0.5, 0.75}));
  EXPECT_TRUE(holds(eye(device(), 2, 3, 1), {2, 3}, {0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(holds(eye(device(), 2, 3, -7), {2, 3}, {0, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(throws(kRefused, {"arange", "steps of 0"}, [] { arange(device(), 0, 1, 0); }));
  EXPECT_TRUE(throws(kRefused, {"[-1]", "negative"}, [] { empty(device(), {-1}); }));
}

TEST(Random, HasTheLibrarysNumbersAndFuses) {
  constexpr std::uint64_t kSeed = 0x123456789;
  const RandomGenerator random(device(), kSeed, 5);
  const auto drawn = [](DType dtype, const auto& draw) {
    const Array array(device().empty(dtype, 15), {3, 5});
    draw(array);
    return download(array);
  };
  const Table uniform = drawn(F32, [](const Array& y) { kernels::random_uniform(y, {kSeed, 5}); });
  const Table normal = drawn(F32, [](const Array& y) { kernels::random_normal(y, {kSeed, 6}); });
  const Table dice = drawn(I32, [](const Array& y) { kernels::random_integers(y, -2, 5, {kSeed, 7}); });
  const Table coins = drawn(Bool, [](const Array& y) { kernels::random_bernoulli(y, 0.5F, {kSeed, 8}); });
  const std::vector<Tensor> all{random.uniform({3, 5}), random.normal({3, 5}), random.integers({3, 5}, -2, 5, I32),
                                random.bernoulli({3, 5}, 0.5F)};
  const Tensor column = all[0][{kAll, 2}] + 0;
  EXPECT_TRUE(holds(column, {3}, {uniform({0, 2}), uniform({1, 2}), uniform({2, 2})}));
  EXPECT_EQ(stats_of([&] { evaluate(all); }).launches, 1);
  for (int number = 0; const Table& expected : {uniform, normal, dice, coins}) {
    EXPECT_TRUE(matches(table_of(all[number++]), expected));
  }
  EXPECT_TRUE(throws(kRefused, {"299", "u8"}, [&] { (void)random.integers({1}, 0, 300, U8); }));
}

TEST(Random, ComplexNormalsHaveVarianceOne) {
  const Tensor z = RandomGenerator(device(), 1).normal({1024}, C64);
  evaluate(z);
  EXPECT_TRUE(holds(var(z) * 1, {}, {1}, 0.05));
}

TEST(Reductions, GiveTheirNumbers) {
  const Tensor x = tensor_of({2, 3}, F32, {1, 5, 3, 4, 0, 6});
  EXPECT_TRUE(holds(sum(x, 0, {.keepdims = true}), {1, 3}, {5, 5, 9}));
  EXPECT_TRUE(holds(argmax(x, -1) + 10, {2}, {11, 12}));
  EXPECT_TRUE(holds(sum(full(device(), {300}, 1, I8)), {}, {300}));
  if (compiles_slowly()) return;
  EXPECT_TRUE(holds(prod(x, 1), {2}, {15, 0}));
  EXPECT_TRUE(holds(min(x, 1) + max(x, 1), {2}, {6, 6}));
  EXPECT_TRUE(holds(argmin(x), {}, {4}));
  EXPECT_TRUE(holds(all(x, 1) ^ any(x > 5, 1), {2}, {1, 1}));
  EXPECT_TRUE(holds(count_nonzero(x), {}, {5}));
  EXPECT_TRUE(holds(var(x, 1, {.correction = 1}), {2}, {4, 28 / 3.0}, 1e-6));
  EXPECT_TRUE(holds(standard_deviation(x, 0), {3}, {1.5, 2.5, 1.5}, 1e-6));
  EXPECT_TRUE(holds(vector_norm(x, 1, {.order = 1, .keepdims = true}), {2, 1}, {9, 10}));
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"any", "cannot omit"}, [&] { (void)any(x, 0, {.nans = Nans::Omit}); }));
  EXPECT_TRUE(holds(logsumexp(x[{kAll, 1}]), {}, {std::log(std::exp(5) + 1)}, 1e-6));
  EXPECT_TRUE(holds(mean(x / x, 1, {.nans = Nans::Omit}), {2}, {1, 1}));
  EXPECT_TRUE(holds(reduce(astype(x, I32), {[](auto a, auto b) { return a | b; }, 0}, 1), {2}, {7, 6}));
  EXPECT_TRUE(holds(mean(full(device(), {1000}, 100, F16)), {}, {100}));
  EXPECT_TRUE(holds(sum(ones(device(), {4096}, F16)) / 2, {}, {2048}));
  EXPECT_TRUE(holds(sum(x, Axes::none()), {2, 3}, {1, 5, 3, 4, 0, 6}));
}

TEST(Reductions, KeepNanAndTheFirstOfTies) {
  const Tensor x = tensor_of({3, 4}, F32, {1, NAN, 3, NAN, 5, 9, 9, 2, -40000, -50000, -60000, -40000});
  EXPECT_TRUE(holds(max(x, 1), {3}, {NAN, 9, -40000}));
  EXPECT_TRUE(holds(argmax(x, 1) + 10, {3}, {11, 11, 10}));
}

TEST(Reductions, OverAnAxisOfOneGiveTheInput) {
  if (is_interpreter()) GTEST_SKIP() << "it has half a million outputs";
  const Tensor x = counting({1, 524'281});
  EXPECT_EQ(sum(x, 0).download<float>(), x.download<float>());
}

TEST(Reductions, OfNoElements) {
  const Tensor none = (counting({2, 3}) + 1)[{kAll, Slice{0, 0}}];
  EXPECT_TRUE(holds(sum(none, 1) + 1, {2}, {1, 1}));
  EXPECT_TRUE(holds(sum(none, 0) + 1, {0}, {}));
  EXPECT_TRUE(none.download<float>().empty());
  EXPECT_TRUE(throws(kRefused, {"max", "[2, 0]", "no elements"}, [&] { max(none, 1); }));
  EXPECT_TRUE(throws(kRefused, {"sum", "no axis 2"}, [&] { sum(none, 2); }));
}

TEST(Scans, FuseOnBothSides) {
  const Tensor x = tensor_of({2, 3}, F32, {1, 5, 3, 4, 0, 6});
  const Tensor y = cumulative_sum(x * 2, 1, {.prefix = Prefix::Exclusive}) + x;
  EXPECT_EQ(count_steps(y), 1);
  EXPECT_TRUE(holds(y, {2, 3}, {1, 7, 15, 4, 8, 14}));
  if (compiles_slowly()) return;
  EXPECT_TRUE(holds(cumulative_prod(x, 0), {2, 3}, {1, 5, 3, 4, 0, 18}));
  EXPECT_TRUE(holds(cumulative_max(x, 1) - cumulative_min(x, 1), {2, 3}, {0, 4, 4, 0, 4, 6}));
  EXPECT_TRUE(holds(scan(x[1], 0, {[](auto a, auto b) { return select(b != 0, b, a); }, 0}), {3}, {4, 4, 6}));
}

TEST(Norms, FuseOnBothSides) {
  const Tensor x = tensor_of({2, 2}, F32, {1, 3, 8, 4});
  const Tensor weight = tensor_of({2}, F32, {10, 20});
  const Tensor y = layer_norm(x + 1, -1, {.weight = weight, .bias = weight / 10, .epsilon = 0}) + x;
  EXPECT_EQ(count_steps(y), 1);
  EXPECT_TRUE(holds(y, {2, 2}, {-8, 25, 19, -14}, 1e-6));
  EXPECT_TRUE(throws(kRefused, {"softmax", "i32"}, [&] { softmax(astype(x, I32)); }));
  EXPECT_TRUE(throws(kRefused, {"weight", "[3]"}, [&] { rms_norm(x, -1, {.weight = counting({3})}); }));
  if (compiles_slowly()) return;
  EXPECT_TRUE(holds(softmax(log(x)), {2, 2}, {0.25, 0.75, 2 / 3.0, 1 / 3.0}, 1e-6));
  EXPECT_TRUE(holds(exp(log_softmax(log(x), 0)), {2, 2}, {1 / 9.0, 3 / 7.0, 8 / 9.0, 4 / 7.0}, 1e-6));
  EXPECT_TRUE(holds(square(rms_norm(x, -1, {.epsilon = 0})), {2, 2}, {0.2, 1.8, 1.6, 0.4}, 1e-6));
}

}  // namespace
}  // namespace cubelet::test
