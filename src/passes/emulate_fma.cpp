// Both ways rest on rounding to odd: an inexact sum is moved to the neighbour whose last bit is set, so that the
// rounding which follows cannot mistake it for a tie.
#include "passes/emulate_fma.hpp"

#include "ir/types.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::passes {
namespace {

// A number as the exact sum of two floats.
struct Pair {
  Id high;
  Id low;
};

Pair exact_sum(ir::Builder& out, Id a, Id b) {
  const Id sum = out.binary(Op::Add, a, b);
  const Id of_b = out.binary(Op::Sub, sum, a);
  const Id lost_of_a = out.binary(Op::Sub, a, out.binary(Op::Sub, sum, of_b));
  return {sum, out.binary(Op::Add, lost_of_a, out.binary(Op::Sub, b, of_b))};
}

// Halves whose products with each other are exact.
Pair halves(ir::Builder& out, Id value) {
  const DType type = out.type_of(value);
  const std::uint64_t step = std::uint64_t{1} << static_cast<unsigned>(ir::format_of(type).mantissa_bits / 2 + 1);
  const Id bits = out.with_constant(Op::Add, out.bitcast(value, ir::as_unsigned(type)), step / 2);
  const Id high = out.bitcast(out.with_constant(Op::And, bits, ~(step - 1)), type);
  return {high, out.binary(Op::Sub, value, high)};
}

Pair exact_product(ir::Builder& out, Id a, Id b) {
  const Id product = out.binary(Op::Mul, a, b);
  const Pair x = halves(out, a);
  const Pair y = halves(out, b);
  Id error = out.binary(Op::Sub, out.binary(Op::Mul, x.high, y.high), product);
  error = out.binary(Op::Add, error, out.binary(Op::Mul, x.high, y.low));
  error = out.binary(Op::Add, error, out.binary(Op::Mul, x.low, y.high));
  return {product, out.binary(Op::Add, error, out.binary(Op::Mul, x.low, y.low))};
}

// Whether a float is finite and not zero.
Id is_ordinary(ir::Builder& out, Id value) {
  const DType type = out.type_of(value);
  const Id magnitude = out.with_constant(Op::And, out.bitcast(value, ir::as_unsigned(type)), ir::sign_bit(type) - 1);
  return out.with_constant(Op::Lt, out.with_constant(Op::Sub, magnitude, 1), ir::largest_bits(type));
}

Id sum_to_odd(ir::Builder& out, Id a, Id b) {
  const DType type = out.type_of(a);
  const DType word = ir::as_unsigned(type);
  const Pair sum = exact_sum(out, a, b);
  const Id bits = out.bitcast(sum.high, word);
  const Id signs = out.binary(Op::Xor, bits, out.bitcast(sum.low, word));
  const Id toward_zero = out.binary(Op::Sub, bits, out.with_constant(Op::Shr, signs, ir::bits_of(type) - 1));
  return out.select(is_ordinary(out, sum.low), out.bitcast(out.with_constant(Op::Or, toward_zero, 1), type), sum.high);
}

Id fma_through_f64(ir::Builder& out, Id a, Id b, Id c) {
  const Id left = out.cast(a, DType::F64);
  const Id product = out.binary(Op::Mul, left, out.cast(b, DType::F64));
  return out.cast(sum_to_odd(out, product, out.cast(c, DType::F64)), DType::F32);
}

Id fma_in_pairs(ir::Builder& out, Id a, Id b, Id c) {
  const Pair product = exact_product(out, a, b);
  const Pair sum = exact_sum(out, product.high, c);
  const Id rest = sum_to_odd(out, sum.low, product.low);
  // Adding a zero could change a zero's sign, and the rest of a sum that is not finite means nothing.
  return out.select(is_ordinary(out, rest), out.binary(Op::Add, sum.high, rest), sum.high);
}

}  // namespace

Kernel emulate_fma(const Kernel& kernel, const DeviceProperties& properties) {
  return rewrite(kernel, [&](ir::Builder& out, Instruction instruction) {
    if (instruction.op != Op::Fma || instruction.precision == ir::Precision::Fast) {
      return out.append(std::move(instruction));
    }
    out.set_precision(ir::Precision::Exact);
    const auto emulate = instruction.type == DType::F32 && properties.has_f64 ? fma_through_f64 : fma_in_pairs;
    return emulate(out, instruction.operands[0], instruction.operands[1], instruction.operands[2]);
  });
}

}  // namespace cubelet::passes
