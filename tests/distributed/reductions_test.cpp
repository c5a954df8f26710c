// Reductions, of every type that they take.
#include <complex>

#include "distributed/ranks.hpp"

namespace cubelet::test {
namespace {

constexpr int kLength = 131;

/// Small enough that sums and products are exact in bf16, and so is the mean of up to four ranks.
double operand(int rank, int i, DType dtype) {
  return 3 * ((i + 2 * rank) % 3) - (is_unsigned_integer(dtype) ? 0 : 3) * (i % 2);
}

double joined(int ranks, int i, DType dtype, Reduction reduction) {
  double result = operand(0, i, dtype);
  for (int rank = 1; rank < ranks; ++rank) {
    const double other = operand(rank, i, dtype);
    if (reduction == Reduction::Sum || reduction == Reduction::Mean) result += other;
    if (reduction == Reduction::Product) result *= other;
    if (reduction == Reduction::Min) result = std::min(result, other);
    if (reduction == Reduction::Max) result = std::max(result, other);
  }
  return reduction == Reduction::Mean ? result / ranks : result;
}

/// Numbers of a type that is known only at run time, so that the tests are compiled once. Integers are little-endian.
Buffer<Any> numbers_on(const Device& device, DType dtype, int count, const std::function<double(int)>& element) {
  std::vector<std::byte> bytes(count * size_of(dtype));
  for (int i = 0; i < count; ++i) {
    const auto bits = is_float(dtype) ? detail::encode_float(element(i), dtype)
                                      : static_cast<std::uint64_t>(static_cast<std::int64_t>(element(i)));
    std::memcpy(&bytes[i * size_of(dtype)], &bits, size_of(dtype));
  }
  Buffer<Any> buffer = device.empty(dtype, count);
  buffer.upload_bytes(bytes);
  return buffer;
}

std::vector<std::byte> bytes_in(const Buffer<Any>& buffer) {
  std::vector<std::byte> bytes(buffer.size_bytes());
  buffer.download_bytes(bytes);
  return bytes;
}

void expect_numbers(const Buffer<Any>& buffer, const std::function<double(int)>& element) {
  const int count = static_cast<int>(buffer.size());
  EXPECT_EQ(bytes_in(buffer), bytes_in(numbers_on(buffer.device(), buffer.dtype(), count, element)));
}

TEST_P(AnyTransport, AllReduceTakesEachTypeAndReduction) {
  for (const DType dtype : {DType::I8, DType::U8, DType::I16, DType::U16, DType::I32, DType::U32, DType::I64,
                            DType::U64, DType::F16, DType::BF16, DType::F32, DType::F64}) {
    for (const Reduction how : {Reduction::Sum, Reduction::Product, Reduction::Min, Reduction::Max, Reduction::Mean}) {
      if (how == Reduction::Mean && !is_float(dtype)) continue;
      SCOPED_TRACE(std::string(name_of(dtype)) + ", reduction " + std::to_string(static_cast<int>(how)));
      const auto own = [&](int i) { return operand(rank, i, dtype); };
      const Buffer<Any> source = numbers_on(device, dtype, kLength, own);
      const Buffer<Any> target = device.zeros(dtype, kLength);
      ranks().all_reduce(source, target, how);
      expect_numbers(target, [&](int i) { return joined(size, i, dtype, how); });
      expect_numbers(source, own);
    }
  }
}

TEST_P(AnyTransport, ReductionsWorkInPlace) {
  for (const DType dtype : {DType::F32, DType::BF16}) {
    const auto fresh = [&](int count) {
      return numbers_on(device, dtype, count, [&](int i) { return operand(rank, i, dtype); });
    };
    const auto mean_from = [&](int first) {
      return [=, this](int i) { return joined(size, first + i, dtype, Reduction::Mean); };
    };
    const Buffer<Any> everywhere = fresh(kLength);
    ranks().all_reduce(everywhere, everywhere, Reduction::Mean);
    expect_numbers(everywhere, mean_from(0));

    const Buffer<Any> at_root = fresh(kLength);
    ranks().reduce(at_root, at_root, size - 1, Reduction::Mean);
    if (rank == size - 1) {
      expect_numbers(at_root, mean_from(0));
    } else {
      EXPECT_EQ(bytes_in(at_root), bytes_in(fresh(kLength)));
    }

    const Buffer<Any> parts = fresh(size * kLength);
    ranks().reduce_scatter(parts, parts.slice(rank * kLength, kLength), Reduction::Mean);
    expect_numbers(parts.slice(rank * kLength, kLength), mean_from(rank * kLength));
  }
}

TEST_P(AnyTransport, ReduceNeedsATargetOnlyAtTheRoot) {
  for (int root = 0; root < size; ++root) {
    const Buffer<int> target = rank == root ? device.zeros<int>(kLength) : Buffer<int>();
    ranks().reduce(device.upload(labels(rank, kLength)), target, root, Reduction::Max);
    EXPECT_EQ(target.download(), labels(size - 1, rank == root ? kLength : 0));
  }
}

TEST_P(AnyTransport, ReduceScatterGivesEachRankItsPart) {
  for (const int length : {1, kLength}) {
    const Buffer<int> target = device.zeros<int>(length);
    ranks().reduce_scatter(device.upload(labels(rank, size * length)), target, Reduction::Min);
    EXPECT_EQ(target.download(), labels(0, length, rank * length));
  }
}

TEST_P(AnyTransport, IntegersWrapAndKeepTheirSign) {
  for (const DType dtype : {DType::I8, DType::U8, DType::I16, DType::U16}) {
    const double large = size_of(dtype) == 1 ? 127 : 32'767;
    const Buffer<Any> numbers = numbers_on(device, dtype, kLength, [&](int) { return large; });
    ranks().all_reduce(numbers, numbers);
    expect_numbers(numbers, [&](int) { return large * size; });
  }
  for (const DType dtype : {DType::U8, DType::U16, DType::U32, DType::U64}) {
    const Buffer<Any> numbers = numbers_on(device, dtype, kLength, [&](int) { return rank == 0 ? -1 : 1; });
    ranks().all_reduce(numbers, numbers, Reduction::Max);
    expect_numbers(numbers, [](int) { return -1; });
  }
}

TEST_P(AnyTransport, ComplexNumbersAddAndBoolsCompare) {
  using Complex = std::complex<float>;
  const Buffer<Complex> numbers = device.upload(std::vector{Complex(static_cast<float>(2 * rank), -6)});
  ranks().all_reduce(numbers, numbers, Reduction::Mean);
  EXPECT_EQ(numbers.download()[0], Complex(static_cast<float>(size - 1), -6));

  const Buffer<bool> flags = device.upload(std::vector{false, rank == 0, true});
  const Buffer<bool> result = device.empty<bool>(3);
  ranks().all_reduce(flags, result, Reduction::Max);
  EXPECT_EQ(result.download(), (std::vector{false, true, true}));
  ranks().all_reduce(flags, result, Reduction::Min);
  EXPECT_EQ(result.download(), (std::vector{false, size == 1, true}));
}

TEST(Mpi, HalvesAreAddedInF32AndRoundedOnce) {
  // Two of the first overflow an f16. To the second, adding 1 and rounding would add nothing.
  const Buffer<Float16> halves = rank_device().upload(std::vector<Float16>{60'000, world_rank() == 0 ? 2048.0 : 1.0});
  const Buffer<Float16> result = rank_device().empty<Float16>(2);
  const Communicator ranks = through_mpi(kUsual);
  ranks.all_reduce(halves, result, Reduction::Mean);
  EXPECT_EQ(float{result.download()[0]}, 60'000);
  ranks.all_reduce(halves, result);
  EXPECT_EQ(result.download()[1].bits(), Float16(2048 + world_size() - 1).bits());
}

}  // namespace
}  // namespace cubelet::test
