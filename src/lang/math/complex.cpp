// Operations on complex numbers that mix their parts.
#include "lang/math/complex.hpp"

#include <cubelet/lang/complex.hpp>

#include "lang/tracer.hpp"

namespace cubelet::lang {
namespace {

using Number = Value<Any>;

Number multiply(const Number& a, const Number& b) {
  return make_complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b));
}

/// Smith's method, which divides by the larger part so that no square overflows.
Number divide(const Number& a, const Number& b) {
  const Bool wide = abs(real(b)) >= abs(imag(b));
  const Number large = select(wide, real(b), imag(b));
  const Number small = select(wide, imag(b), real(b));
  const Number ratio = select(small == 0, small, small / large);
  const Number scale = large + small * ratio;
  const Number x = select(wide, real(a) + imag(a) * ratio, real(a) * ratio + imag(a));
  const Number y = select(wide, imag(a) - real(a) * ratio, imag(a) * ratio - real(a));
  return make_complex(x / scale, y / scale);
}

}  // namespace

Number apply_to_complex(detail::Op op, std::span<const Number> operands) {
  using detail::Op;
  const Number& a = operands.front();
  const Number& b = operands.back();
  switch (op) {
    case Op::Mul: return multiply(a, b);
    case Op::Div: return divide(a, b);
    case Op::Abs: return hypot(real(a), imag(a));
    case Op::Eq: return (real(a) == real(b)) & (imag(a) == imag(b));
    case Op::Ne: return (real(a) != real(b)) | (imag(a) != imag(b));
    default:
      fail_at(Tracer::at({}).builder.location(), ErrorKind::InvalidKernel, "{} does not work on {}, which is complex.",
              ir::info(op).name, name_of(a.dtype()));
  }
}

}  // namespace cubelet::lang
