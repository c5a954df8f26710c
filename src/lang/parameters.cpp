// Brings a launch's scalars into a trace, and divides by them.
#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/lang/divisor.hpp>
#include <cubelet/lang/integer.hpp>

#include "lang/tracer.hpp"

namespace cubelet {
namespace {

using detail::IndexElement;
using detail::Internals;

Index index_parameter(std::uint32_t number) {
  return Internals::adopt<IndexElement>(detail::scalar_parameter(number, detail::kFormOf<IndexElement>));
}

}  // namespace

detail::Cell detail::scalar_parameter(std::uint32_t number, Form form) {
  lang::Tracer& tracer = lang::Tracer::at({});
  ir::Builder& builder = tracer.builder;
  lang::Parts parts{{tracer.cells.dtype_of(form)}, {}};
  const DType type = ir::as_real(parts.format.dtype);
  for (int part = 0; part < parts.per_lane(); ++part) {
    // Narrow scalars travel in the low bits of a u32, which every API can pass.
    ir::Id id = builder.emit(Op::Parameter, size_of(type) >= 4 ? type : DType::U32, {}, number + part);
    if (size_of(type) < 4) id = builder.bitcast(builder.cast(id, is_float(type) ? ir::as_unsigned(type) : type), type);
    parts.ids.push_back(id);
  }
  return tracer.cells.define(std::move(parts), form);
}

Divisor::Divisor(std::uint32_t first)
    : value_(index_parameter(first)),
      multiplier_(index_parameter(first + 1)),
      first_shift_(index_parameter(first + 2)),
      second_shift_(index_parameter(first + 3)) {}

// Granlund and Montgomery's unsigned division by an invariant integer, which is exact for every dividend.
Index operator/(detail::Operand<IndexElement> dividend, const Divisor& divisor) {
  const lang::PinnedLocation pinned(dividend.where);
  const Index number = detail::snapshot(dividend);
  const Index high = mul_hi(number, divisor.multiplier_);
  return (high + ((number - high) >> divisor.first_shift_)) >> divisor.second_shift_;
}

Index operator%(detail::Operand<IndexElement> dividend, const Divisor& divisor) {
  const lang::PinnedLocation pinned(dividend.where);
  const Index number = detail::snapshot(dividend);
  return select(divisor.value_ == 0, 0, number - number / divisor * divisor.value_);
}

}  // namespace cubelet
