// Long division, a bit at a time. The divisor is not 0, as after `make_integers_safe`.
#include "passes/emulate_wide_division.hpp"

#include <cubelet/lang/math.hpp>
#include <cubelet/lang/range.hpp>

#include "lang/expand.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::passes {
namespace {

constexpr unsigned kBits = 64;

U64 divide_unsigned(Op op, const U64& dividend, const U64& divisor) {
  U64 quotient = dividend;
  U64 rest;
  if_((dividend | divisor) <= UINT32_MAX, [&] {
    quotient = cast<U64>(cast<U32>(dividend) / cast<U32>(divisor));
    rest = dividend - quotient * divisor;
  }).else_([&] {
    // The dividend's bits leave `quotient` at the top as the quotient's enter at the bottom.
    for ([[maybe_unused]] const U32 bit : range(kBits).unroll(1)) {
      const Bool carries = (rest >> (kBits - 1)) != 0;
      rest = rest << 1 | quotient >> (kBits - 1);
      const Bool fits = carries | (rest >= divisor);
      rest = select(fits, rest - divisor, rest);
      quotient = quotient << 1 | cast<U64>(fits);
    }
  });
  return op == Op::Div ? quotient : rest;
}

Value<Any> divide(Op op, const Value<Any>& a, const Value<Any>& b) {
  if (is_unsigned_integer(a.dtype())) return divide_unsigned(op, cast<U64>(a), cast<U64>(b));
  const U64 dividend = cast<U64>(abs(a));
  const Value<Any> magnitude = cast<I64>(divide_unsigned(op, dividend, cast<U64>(abs(b))));
  return select((op == Op::Div ? a ^ b : a) < 0, -magnitude, magnitude);
}

}  // namespace

Kernel emulate_wide_division(const Kernel& kernel, const DeviceProperties& properties) {
  return rewrite(kernel, [&](ir::Builder& builder, Instruction instruction) {
    const Op op = instruction.op;
    if ((op != Op::Div && op != Op::Rem) || !is_integer(instruction.type) || size_of(instruction.type) != 8) {
      return builder.append(std::move(instruction));
    }
    return lang::expand(builder, properties, instruction.operands,
                        [op](std::span<const Value<Any>> operands) { return divide(op, operands[0], operands[1]); });
  });
}

}  // namespace cubelet::passes
