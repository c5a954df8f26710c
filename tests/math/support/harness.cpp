// The kernel behind the math tests, and their inputs.
#include "math/support/harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

#include "ir/types.hpp"
#include "os/os.hpp"
#include "support/devices.hpp"

namespace cubelet::test {
namespace {

Buffer<Any> upload(DType dtype, const Bits& numbers) {
  std::vector<std::byte> bytes(numbers.size() * size_of(dtype));
  for (std::size_t i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * size_of(dtype)], &numbers[i], size_of(dtype));
  Buffer<Any> buffer = device().empty(dtype, numbers.size());
  buffer.upload_bytes(bytes);
  return buffer;
}

/// Stores each result's lower and upper word in a row of their own.
void store(const std::vector<Scalar>& results, const Index& size, const Out<std::uint32_t>& words) {
  Index place = absolute_pos();
  for (const Scalar& result : results) {
    const Scalar bits = result.dtype() == DType::Bool ? result : bit_cast(result, ir::as_unsigned(result.dtype()));
    words[place] = cast<std::uint32_t>(bits);
    if (size_of(bits.dtype()) == 8) words[place + size] = cast<std::uint32_t>(bits >> 32);
    place += 2 * size;
  }
}

Operands all_pairs(const Bits& numbers) {
  Operands operands;
  for (const std::uint64_t a : numbers) {
    operands.a.insert(operands.a.end(), numbers.size(), a);
    operands.b.insert(operands.b.end(), numbers.begin(), numbers.end());
  }
  return operands;
}

Bits special_floats(DType dtype) {
  const int mantissa = ir::format_of(dtype).mantissa_bits;
  const std::uint64_t least_normal = std::uint64_t{1} << mantissa;
  const std::uint64_t one = encode(1, dtype);
  Bits numbers{0, 1, 3, least_normal - 1, least_normal, one - 1, one + 1, ir::largest_bits(dtype)};
  // The large ones are the f32 and the f64 that lie nearest to a multiple of pi / 2.
  for (const double value :
       {0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 8.0, 45.0, 1000.0, std::numbers::pi, std::ldexp(1.0, mantissa) + 1,
        std::ldexp(16367173.0, 72), std::ldexp(6381956970095103.0, 797), std::numeric_limits<double>::infinity(),
        std::numeric_limits<double>::quiet_NaN()}) {
    numbers.push_back(encode(value, dtype));
  }
  for (const std::uint64_t positive : Bits(numbers)) numbers.push_back(positive | ir::sign_bit(dtype));
  return numbers;
}

class FloatSampler {
 public:
  explicit FloatSampler(DType dtype) : dtype_(dtype), format_(ir::format_of(dtype)) {}

  std::uint64_t any() {
    const double sign = random_() % 2 == 0 ? 1 : -1;
    switch (random_() % 9) {
      case 0:
      case 1: return random_() & ir::mask_of(dtype_);
      case 2: return encode(sign * std::exp2(uniform(-30, 45)), dtype_);
      case 3: return encode(uniform(-2, 2), dtype_);
      case 4: return encode(uniform(-12, 12), dtype_);
      case 5: return encode(sign * format_.bias() * 1.25 * uniform(0, 1) * uniform(0.5, 1), dtype_);
      case 6: return encode(std::round(uniform(-4, 4)) + sign * std::exp2(-uniform(0, format_.mantissa_bits)), dtype_);
      case 7: return encode(std::round(uniform(-100, 100)) / 2, dtype_);
      default: return encode(sign * std::round(std::exp2(uniform(0, 30))) * std::numbers::pi / 2, dtype_);
    }
  }

  /// Often a number whose quotient with `a`, or whose power of it, is neither zero nor infinite.
  std::uint64_t beside(std::uint64_t a) {
    const double value = decode(a, dtype_);
    switch (random_() % 4) {
      case 0: return encode(value * uniform(-3, 3), dtype_);
      case 1: return encode(uniform(-1.2, 1.05) * format_.bias() / std::log2(std::abs(value)), dtype_);
      default: return any();
    }
  }

 private:
  double uniform(double low, double high) { return low + (high - low) * std::ldexp(random_(), -64); }

  DType dtype_;
  ir::FloatFormat format_;
  std::mt19937_64 random_{1};
};

}  // namespace

Evaluator::Evaluator(DType dtype, Expressions expressions, KernelOptions options)
    : dtype_(dtype),
      kernel_(
          "expressions",
          [this, expressions = std::move(expressions)](const In<Any>& a, const In<Any>& b,
                                                       const Out<std::uint32_t>& words) {
            return_if(absolute_pos() >= a.size());
            const std::vector<Scalar> results = expressions(a[absolute_pos()], b[absolute_pos()]);
            count_ = results.size();
            store(results, a.size(), words);
          },
          options) {
  // Tracing it tells how many results there are.
  device().launch(kernel_, Grid::cover(1), upload(dtype, {0}), upload(dtype, {0}), device().zeros<std::uint32_t>(1));
}

std::vector<Bits> Evaluator::operator()(const Bits& a, const Bits& b) const {
  const std::size_t size = a.size();
  const Buffer<std::uint32_t> buffer = device().zeros<std::uint32_t>(2 * size * count_);
  device().launch(kernel_, Grid::cover(size), upload(dtype_, a), upload(dtype_, b), buffer);
  const std::vector<std::uint32_t> words = buffer.download();
  std::vector<Bits> results(count_, Bits(size));
  for (std::size_t row = 0; row < count_; ++row) {
    for (std::size_t i = 0; i < size; ++i) {
      results[row][i] = words[2 * row * size + i] | std::uint64_t{words[(2 * row + 1) * size + i]} << 32;
    }
  }
  return results;
}

std::string type_name(const testing::TestParamInfo<DType>& test) { return std::string(name_of(test.param)); }

std::size_t samples() { return std::stoul(os::environment("CUBELET_MATH_SAMPLES").value_or("20000")); }

bool has(DType dtype) {
  const DeviceProperties& properties = device().properties();
  return size_of(dtype) < 8 || (properties.has_int64 && (dtype != DType::F64 || properties.has_f64));
}

bool flushes_subnormals(DType dtype) {
  if (size_of(dtype) < 4) return dtype == DType::BF16 && flushes_subnormals(DType::F32);
  if (device().properties().backend != "vulkan" && device().properties().backend != "webgpu") return false;
  // A driver may flush in some operations only: NVIDIA's keeps subnormals in a product, and not in `rsqrt`.
  const auto probe = [](DType type) {
    const Evaluator evaluate(type, [](const Scalar& a, const Scalar& b) {
      return std::vector<Scalar>{a * b, a + a, fma(a, b, a), rsqrt(a), rsqrt(-a)};
    });
    const std::vector<Bits> results = evaluate({1}, {encode(2, type)});
    return std::any_of(results.begin(), results.end(),
                       [&](const Bits& row) { return row[0] == 0 || std::isinf(decode(row[0], type)); });
  };
  static const bool single = probe(DType::F32);
  static const bool wide = has(DType::F64) && probe(DType::F64);
  return dtype == DType::F32 ? single : wide;
}

double decode(std::uint64_t bits, DType dtype) { return detail::decode_float(bits, dtype); }
std::uint64_t encode(double value, DType dtype) { return detail::encode_float(value, dtype); }

bool is_subnormal(long double value, DType dtype) {
  return value != 0 && std::abs(value) < std::ldexp(1.0, 1 - ir::format_of(dtype).bias());
}

Bits all_codes(DType dtype) {
  Bits codes(ir::mask_of(dtype) + 1);
  std::iota(codes.begin(), codes.end(), 0);
  return codes;
}

Operands float_operands(DType dtype, std::size_t count) {
  Operands operands = all_pairs(special_floats(dtype));
  FloatSampler sampler(dtype);
  while (operands.a.size() < count) {
    operands.a.push_back(sampler.any());
    operands.b.push_back(sampler.beside(operands.a.back()));
  }
  return operands;
}

Operands integer_operands(DType dtype, std::size_t count) {
  const std::uint64_t mask = ir::mask_of(dtype);
  const std::uint64_t sign = ir::sign_bit(dtype);
  Operands operands = all_pairs({0, 1, 2, 0x2F, sign - 2, sign - 1, sign, sign + 1, mask - 1, mask});
  std::mt19937_64 random(1);
  const auto draw = [&] {
    // A few leading bits with a small number added lie on and beside the ties of every float type.
    const std::uint64_t digits = (random() & mask) >> (random() % ir::bits_of(dtype));
    const std::uint64_t number = (digits << (random() % ir::bits_of(dtype))) + random() % 3 - 1;
    return (random() % 2 == 0 ? number : 0 - digits) & mask;
  };
  while (operands.a.size() < count) {
    operands.a.push_back(draw());
    operands.b.push_back(draw());
  }
  return operands;
}

}  // namespace cubelet::test
