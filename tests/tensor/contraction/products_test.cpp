// dot_general and the functions over it: values, errors, and the kernels that they become.
#include <cmath>
#include <complex>

#include "tensor/contraction/reference.hpp"

namespace cubelet::test {
namespace {

constexpr ErrorKind kInvalid = ErrorKind::InvalidArgument;

/// A seeded dot_general, with its labels for the reference.
struct SeededProduct {
  explicit SeededProduct(Case& choices) {
    const auto add_labels = [&] {
      Labels added;
      for (std::int64_t count = choices.between(0, 2); count > 0; --count) {
        added.push_back(static_cast<int>(extents.size()));
        extents.push_back(choices.one_in(40) ? 0 : choices.between(1, 4));
      }
      return added;
    };
    const Labels contracting = add_labels();
    const Labels batch = add_labels();
    config.batch_axes = choices.one_in(2) ? BatchAxes::First : BatchAxes::Last;
    const auto make_side = [&](std::vector<int>& contracting_axes, std::vector<int>& batch_axes) {
      Labels all = contracting;
      all.insert(all.end(), batch.begin(), batch.end());
      const std::size_t paired = all.size();
      for (const int label : add_labels()) all.push_back(label);
      Labels own;
      contracting_axes.resize(contracting.size());
      batch_axes.resize(batch.size());
      for (const std::size_t from : choices.permutation(static_cast<int>(all.size()))) {
        const int axis = static_cast<int>(own.size());
        own.push_back(all[from]);
        if (from >= paired) {
          output.push_back(all[from]);
        } else {
          (from < contracting.size() ? contracting_axes[from] : batch_axes[from - contracting.size()]) = axis;
        }
      }
      labels.push_back(own);
    };
    make_side(config.lhs_contracting, config.lhs_batch);
    make_side(config.rhs_contracting, config.rhs_batch);
    output.insert(config.batch_axes == BatchAxes::First ? output.begin() : output.end(), batch.begin(), batch.end());
    config.conjugate_lhs = choices.one_in(2);
    config.conjugate_rhs = choices.one_in(2);
  }

  [[nodiscard]] Shape shape_of(int side) const {
    Shape shape;
    for (const int label : labels[side]) shape.push_back(extents[label]);
    return shape;
  }
  [[nodiscard]] Table expected(const Table& lhs, const Table& rhs, DType dtype) const {
    return naive_einsum({config.conjugate_lhs ? conjugate(lhs) : lhs, config.conjugate_rhs ? conjugate(rhs) : rhs},
                        labels, output, dtype);
  }

  Shape extents;
  std::vector<Labels> labels;
  Labels output;
  DotGeneralConfig config;
};

Tensor placed(Case& choices, const Table& table) {
  return choices.one_in(2) ? tensor_of(table) : Tensor(choices.place(table));
}

TEST(DotGeneral, SeededProductsAgreeWithTheHost) {
  for_each_case(is_check() ? 200 : 10, [](Case& choices) {
    const SeededProduct product(choices);
    const auto any_type = [&] {
      return choices.dtype({DType::F32, DType::C64, DType::C128, DType::F64, DType::F16, DType::I32, DType::U8});
    };
    const Table lhs = small_integers(choices, product.shape_of(0), any_type());
    const Table rhs = small_integers(choices, product.shape_of(1), choices.one_in(3) ? any_type() : lhs.dtype);
    const Tensor result = dot_general(placed(choices, lhs), placed(choices, rhs), product.config);
    EXPECT_EQ(result.dtype(), result_type(lhs.dtype, rhs.dtype));
    EXPECT_TRUE(matches(table_of(result), product.expected(lhs, rhs, result.dtype())));
  });
}

TEST(DotGeneral, SeededProductsAreScaledIntoAnyView) {
  for_each_case(is_check() ? 60 : 4, [](Case& choices) {
    const SeededProduct product(choices);
    const DType dtype = choices.dtype({DType::F32, DType::C64, DType::I32});
    const Table lhs = small_integers(choices, product.shape_of(0), dtype);
    const Table rhs = small_integers(choices, product.shape_of(1), dtype);
    Table expected = product.expected(lhs, rhs, dtype);
    const Table old = small_integers(choices, expected.shape, dtype);
    const Tensor output = placed(choices, old);
    dot_general_into(placed(choices, lhs), placed(choices, rhs), product.config, output, {.alpha = 3, .beta = -2});
    for (std::int64_t place = 0; place < old.size(); ++place) {
      expected.real[place] = 3 * expected.real[place] - 2 * old.real[place];
      expected.imaginary[place] = 3 * expected.imaginary[place] - 2 * old.imaginary[place];
    }
    EXPECT_TRUE(matches(table_of(output), expected));
  });
}

TEST(DotGeneral, BatchAxesComeLastUnlessAskedFirst) {
  DotGeneralConfig config{.lhs_contracting = {1}, .rhs_contracting = {0}, .lhs_batch = {2}, .rhs_batch = {-1}};
  EXPECT_EQ(dot_general(counting({2, 3, 5}), counting({3, 4, 5}), config).shape(), (Dims{2, 4, 5}));
  config.batch_axes = BatchAxes::First;
  EXPECT_EQ(dot_general(counting({2, 3, 5}), counting({3, 4, 5}), config).shape(), (Dims{5, 2, 4}));
}

TEST(DotGeneral, EmptyListsMultiplyAndALengthOfZeroGivesZeros) {
  EXPECT_TRUE(holds(dot_general(counting({2}) + 1, counting({3}), {}), {2, 3}, {0, 1, 2, 0, 2, 4}));
  EXPECT_TRUE(holds(dot_general(counting({2, 0}), counting({0, 1}), {{1}, {0}}), {2, 1}, {0, 0}));
}

TEST(DotGeneral, NamesEachMistake) {
  const auto fails = [](const DotGeneralConfig& config, const std::string& text) {
    return throws(kInvalid, {"dot_general: ", text}, [&] { dot_general(counting({2, 3}), counting({3, 4}), config); });
  };
  EXPECT_TRUE(fails({{2}, {0}}, "contracting axis 2 is out of range for the left operand, of the shape [2, 3]"));
  EXPECT_TRUE(fails({{}, {}, {0}, {-3}}, "batch axis -3 is out of range for the right operand"));
  EXPECT_TRUE(fails({{1, -1}, {0, 1}}, "contracting axis 1 of the left operand is repeated"));
  EXPECT_TRUE(fails({{1}, {0}, {0}, {0}}, "axis 0 of the right operand is both a contracting and a batch axis"));
  EXPECT_TRUE(fails({{1}, {}}, "the contracting axes [1] on the left and [] on the right differ in number"));
  EXPECT_TRUE(fails({{0}, {1}},
                    "contracting axis 0 of the left shape [2, 3] has the extent 2, and axis 1 of the right "
                    "shape [3, 4] has 4"));
  EXPECT_TRUE(fails({{1}, {0}, {0}, {1}}, "batch axis 0 of the left shape [2, 3] has the extent 2"));
  EXPECT_TRUE(throws(kInvalid, {"dot_general_into", "the target", "[2, 2]", "[2, 4]"},
                     [] { dot_general_into(counting({2, 3}), counting({3, 4}), {{1}, {0}}, counting({2, 2})); }));
  const Tensor deep = counting(Shape(20, 1));
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"at most 32 axes", "40"}, [&] { dot_general(deep, deep, {}); }));
  const Tensor elsewhere = ones(Device::open("check"), {3});
  if (elsewhere.device() == device()) return;
  EXPECT_TRUE(throws(kInvalid, {"matmul", "two devices"}, [&] { matmul(counting({3}), elsewhere); }));
}

TEST(DotGeneral, WritesIntoAnOutputWithOneKernel) {
  const Tensor a = counting({2, 2});
  const Tensor output = tensor_of({2, 2}, DType::F32, {NAN, NAN, NAN, NAN});
  const DotGeneralConfig config{{1}, {0}};
  EXPECT_EQ(stats_of([&] { dot_general_into(a, a, config, output, {.alpha = 2}); }).launches, 1);
  EXPECT_TRUE(holds(output, {2, 2}, {4, 6, 12, 22}));
  EXPECT_EQ(stats_of([&] { dot_general_into(a, a, config, matrix_transpose(output), {.beta = 0.5}); }).launches, 1);
  EXPECT_TRUE(holds(output, {2, 2}, {4, 9, 9, 22}));
  dot_general_into(a, a, config, a, {.beta = 1});
  EXPECT_TRUE(holds(a, {2, 2}, {2, 4, 8, 14}));
}

TEST(DotGeneral, PacksAnOperandOnlyIfItsAxesWillNotFold) {
  const Tensor a = counting({4, 3, 5});
  const Tensor b = counting({3, 5, 2});
  EXPECT_EQ(count_steps(tensordot(a, b, {2, 1}, {1, 0})), 1);
  EXPECT_EQ(count_steps(tensordot(flip(a, {1, 2}), b[{kEllipsis, Slice{.step = -1}}])), 1);
  // The contracted axes are in opposite orders, and the smaller operand gives way.
  EXPECT_TRUE(explains(tensordot(a, counting({5, 3, 2}), {1, 2}, {1, 0}), {"copy", "[3, 5, 2]", "step 2: tensordot"}));
  // Free axes on both sides of the depth are batches, unless that leaves only tiny matrices of a large product.
  EXPECT_EQ(count_steps(tensordot(counting({4, 3, 32}), counting({3, 32}), {1}, {0})), 1);
  EXPECT_EQ(count_steps(tensordot(a, counting({3, 2}), {1}, {0})), 1);
  const Tensor packed = tensordot(counting({2, 3, 2}), ones(device(), {3, 32}) * counting({32}), {1}, {0});
  EXPECT_TRUE(explains(packed, {"copy", "tensordot on [4, 3]"}));
  EXPECT_TRUE(holds(packed[{kEllipsis, 2}], {2, 2}, {12, 18, 48, 54}));
}

TEST(Matmul, KeepsTheOrderOfItsOperands) {
  EXPECT_TRUE(matmul(counting({2, 3, 4}), counting({2, 4, 5})).is_contiguous());
  const auto by_columns = [](const Dims& shape) { return empty(device(), shape, DType::F32, Order::ColumnMajor); };
  const Tensor result = dot_general(by_columns({3, 4, 2, 6}), by_columns({4, 5, 2, 6}), {{1}, {0}, {2, 3}, {2, 3}});
  EXPECT_TRUE(result.is_contiguous(Order::ColumnMajor));
}

TEST(Matmul, TakesVectorsAndBroadcastsBatches) {
  EXPECT_TRUE(holds(matmul(counting({3}), counting({3})), {}, {5}));
  EXPECT_TRUE(holds(matmul(counting({2, 3}), counting({3})), {2}, {5, 14}));
  EXPECT_TRUE(holds(matmul(counting({2}), counting({2, 2, 3})), {2, 3}, {3, 4, 5, 9, 10, 11}));
  const Tensor a = counting({2, 1, 3, 4});
  const Tensor b = counting({3, 4, 2});
  const Table expected = naive_einsum({table_of(a), table_of(b)}, {{0, 1, 2, 3}, {1, 3, 4}}, {0, 1, 2, 4}, DType::F32);
  EXPECT_TRUE(matches(table_of(matmul(a, b)), expected));
  EXPECT_TRUE(throws(kInvalid, {"matmul", "[] and [3]"}, [] { matmul(counting({}), counting({3})); }));
  EXPECT_TRUE(throws(kInvalid, {"contracting axis 1", "[2, 1]"}, [] { matmul(counting({2, 1}), counting({3, 2})); }));
  EXPECT_TRUE(throws(kInvalid, {"batch axis 0", "[3, 4, 2]"}, [&] { matmul(counting({2, 3, 4}), b); }));
}

TEST(Matmul, SumsInATypeAsWideAsTheResult) {
  const Tensor bytes = tensor_of({2, 2}, DType::I8, {100, 100, -100, 1});
  EXPECT_TRUE(holds(matmul(bytes, bytes, {.dtype = DType::I32}), {2, 2}, {0, 10100, -10100, -9999}));
  EXPECT_TRUE(holds(matmul(bytes, bytes), {2, 2}, {0, 116, -116, -15}));
  const Tensor halves = tensor_of({3}, DType::F16, {300, 300, 1});
  EXPECT_TRUE(holds(vecdot(halves, tensor_of({3}, DType::F16, {300, -300, 1})), {}, {1}));
  const Tensor edges = tensor_of({2, 2}, DType::Bool, {1, 1, 0, 1});
  EXPECT_EQ(matmul(edges, edges).dtype(), DType::Bool);
  EXPECT_TRUE(holds(matmul(edges, edges), {2, 2}, {1, 1, 0, 1}));
  const Tensor complex = counting({2}, DType::C64);
  EXPECT_TRUE(throws(kInvalid, {"c64 does not convert to f32"}, [&] { matmul(complex, complex, {DType::F32}); }));
}

TEST(Matmul, KeepsAllBitsOfF32UnlessAskedNotTo) {
  constexpr int kSize = 128;
  const float fine = 1 + 0x1p-20F;
  const Tensor a = full(device(), {kSize, kSize}, fine);
  EXPECT_EQ((matmul(a, eye(device(), kSize))[{-1, -1}].item<float>()), fine);
  if (is_check()) return;
  EXPECT_NEAR((matmul(a, eye(device(), kSize), {.precision = Precision::Tf32})[{0, 0}].item<float>()), fine, 0x1p-10);
}

TEST(Matmul, TakesItsEpilogueIntoTheKernel) {
  const Tensor x = counting({2, 3, 4});
  const Tensor weights = counting({2, 4});
  const Tensor bias = tensor_of({2}, DType::F32, {-14, -39});
  const Tensor residual = counting({2, 3, 2});
  const auto gelu = [](const Tensor& z) { return 0.5 * z * (1 + tanh(0.7978845608 * (z + 0.044715 * z * z * z))); };
  const Tensor y = astype(gelu(matmul(x, matrix_transpose(weights)) + bias) + residual, DType::F16);
  EXPECT_TRUE(explains(y, {"step 1: matmul", "after: add", "tanh", "add, astype", "stores f16 [2, 3, 2]"}));
  EXPECT_EQ(stats_of([&] { evaluate(y); }).launches, 1);
  EXPECT_TRUE(holds(y[{0, Slice{0, 2}}], {2, 2}, {0, 1 - 0.158808, 24 + 2, 87 + 3}, 1e-3));

  const Tensor permuted = dot_general(x, x, {{2}, {2}, {0}, {0}}) + counting({3, 3, 2});
  EXPECT_EQ(count_steps(permuted), 1);
  EXPECT_TRUE(holds(permuted[{0, 1}], {2}, {38 + 2, 950 + 3}));
}

TEST(Matmul, ALazyConjugateOrTransposeCostsNoKernel) {
  using Complex = std::complex<float>;
  const Tensor a = asarray(device(), std::vector<Complex>{{1, 1}, {0, 2}, {3, 0}, {0, -1}}, Dims{2, 2});
  const Tensor gram = matmul(matrix_transpose(conj(a)), a);
  EXPECT_EQ(stats_of([&] { evaluate(gram); }).launches, 1);
  EXPECT_EQ(gram.download<Complex>(), (std::vector<Complex>{{11, 0}, {2, -1}, {2, 1}, {5, 0}}));
  const Tensor twice = dot_general(conj(a), a, {.lhs_contracting = {1}, .rhs_contracting = {0}, .conjugate_lhs = true});
  EXPECT_EQ(count_steps(twice), 1);
  EXPECT_EQ(twice.download<Complex>(), matmul(a, a).download<Complex>());

  const Tensor earlier = conj(a);
  copy_into(0, a);
  EXPECT_EQ(vecdot(earlier[0], earlier[0]).item<Complex>(), Complex(6, 0));
}

TEST(Contraction, TensordotVecdotOuterAndTrace) {
  EXPECT_TRUE(holds(tensordot(counting({2, 2, 2}), counting({2, 2})), {2}, {14, 38}));
  EXPECT_TRUE(holds(tensordot(counting({2}), counting({2}), 0), {2, 2}, {0, 0, 0, 1}));
  EXPECT_TRUE(holds(vecdot(counting({2, 3}), counting({2, 1}), -2), {3}, {3, 4, 5}));
  const Tensor i = asarray(device(), std::vector<std::complex<float>>{{0, 1}, {0, 2}});
  EXPECT_EQ(vecdot(i, i).item<std::complex<float>>(), std::complex<float>(5, 0));
  EXPECT_EQ(count_steps(vecdot(sin(counting({4, 3})), counting({4, 3})) + 1), 1);
  EXPECT_TRUE(holds(outer(counting({2}), counting({3}, DType::I32)), {2, 3}, {0, 0, 0, 0, 1, 2}));
  EXPECT_TRUE(holds(trace(counting({2, 2, 3}), 1), {2}, {6, 18}));
  EXPECT_TRUE(throws(kInvalid, {"tensordot", "cannot contract 2 axes"}, [&] { tensordot(i, i); }));
  EXPECT_TRUE(throws(kInvalid, {"vecdot", "has the extent 2"}, [&] { vecdot(i, counting({1})); }));
  EXPECT_TRUE(throws(kInvalid, {"outer", "two vectors"}, [&] { outer(i, counting({1, 1})); }));
  EXPECT_TRUE(throws(kInvalid, {"trace", "two axes"}, [&] { trace(i); }));
}

}  // namespace
}  // namespace cubelet::test
