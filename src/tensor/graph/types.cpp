// Promotion as in the Array API, and as in JAX between the kinds that it leaves open.
#include "tensor/graph/types.hpp"

#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/elementwise.hpp>

#include <cmath>

#include "runtime/deferred.hpp"

namespace cubelet {
namespace lazy {
namespace {

DType wider(DType a, DType b) { return size_of(a) >= size_of(b) ? a : b; }

DType promote_integers(std::string_view function, DType a, DType b) {
  if (is_signed_integer(a) == is_signed_integer(b)) return wider(a, b);
  const auto [with_sign, without] = is_signed_integer(a) ? std::pair(a, b) : std::pair(b, a);
  if (without == DType::U64) {
    refuse(function, "no integer type holds both {} and {}. Convert one with astype().", name_of(a), name_of(b));
  }
  if (without == DType::U32) return DType::I64;
  return wider(with_sign, without == DType::U8 ? DType::I16 : DType::I32);
}

DType promote_floats(DType a, DType b) {
  if (size_of(a) != size_of(b)) return wider(a, b);
  return size_of(a) == 1 ? DType::F16 : DType::F32;
}

Scalar as_integer(std::string_view function, long double value, DType dtype) {
  const long double past = std::ldexp(1.0L, 8 * static_cast<int>(size_of(dtype)) - (is_signed_integer(dtype) ? 1 : 0));
  const long double whole = std::trunc(value);
  if (!(whole < past && whole >= (is_signed_integer(dtype) ? -past : 0))) {
    refuse(function, "the number {:.20g} does not fit {}", value, name_of(dtype));
  }
  if (dtype == DType::I64) return static_cast<std::int64_t>(whole);
  if (dtype == DType::U64) return static_cast<std::uint64_t>(whole);
  return is_signed_integer(dtype) ? Scalar(static_cast<std::int32_t>(whole))
                                  : Scalar(static_cast<std::uint32_t>(whole));
}

/// The number in `dtype`, or in the 32 bits that the kernel narrows to that.
Scalar as_type(std::string_view function, std::complex<long double> value, DType dtype) {
  if (is_integer(dtype)) return as_integer(function, value.real(), dtype);
  switch (dtype) {
    case DType::Bool: return value != 0.0L ? 1U : 0U;
    case DType::F64: return static_cast<double>(value.real());
    case DType::C64: return std::complex<float>(value);
    case DType::C128: return std::complex<double>(value);
    default: return static_cast<float>(value.real());
  }
}

}  // namespace

DType default_type(Kind kind, const Device& device) {
  if (kind == Kind::Integer) return default_integer(device);
  if (kind == Kind::Bool) return DType::Bool;
  return kind == Kind::Float ? DType::F32 : DType::C64;
}

DType type_of_totals(const Tensor& x) {
  if (kind_of(x.dtype()) >= Kind::Float) return x.dtype();
  const DType integer = default_integer(x.device());
  if (!is_unsigned_integer(x.dtype())) return integer;
  return integer == DType::I64 ? DType::U64 : DType::U32;
}

DType promote(std::string_view function, DType a, DType b) {
  if (a == DType::None || b == DType::None)
    refuse(function, "a tensor cannot have elements of {}", name_of(DType::None));
  if (a == b) return a;
  if (kind_of(a) < kind_of(b)) std::swap(a, b);
  if (is_complex(a)) return b == DType::F64 || b == DType::C128 ? DType::C128 : a;
  if (kind_of(a) != kind_of(b)) return a;
  return is_float(a) ? promote_floats(a, b) : promote_integers(function, a, b);
}

const Device& device_of(std::string_view function, std::span<TensorOrNumber* const> operands) {
  for (TensorOrNumber* operand : operands) {
    if (!Access::number(*operand)) return Access::tensor(*operand).device();
  }
  refuse(function, "at least one operand must be a tensor");
}

DType promote(std::string_view function, std::span<TensorOrNumber* const> operands) {
  DType dtype = DType::Bool;
  Kind numbers = Kind::Bool;
  for (TensorOrNumber* operand : operands) {
    if (const std::optional<Scalar>& number = Access::number(*operand)) {
      numbers = std::max(numbers, kind_of(number->dtype()));
    } else {
      dtype = promote(function, dtype, Access::tensor(*operand).dtype());
    }
  }
  if (numbers <= kind_of(dtype)) return dtype;
  return promote(function, dtype, default_type(numbers, device_of(function, operands)));
}

std::complex<long double> value_of(const Scalar& number) {
  const detail::Number own = number_of(number);
  if (is_signed_integer(own.dtype)) return static_cast<long double>(static_cast<std::int64_t>(own.integer));
  if (kind_of(own.dtype) < Kind::Float) return static_cast<long double>(own.integer);
  return {own.real, own.imaginary};
}

Operand number_as(std::string_view function, const Scalar& number, DType dtype, const Device& device) {
  if (dtype != DType::Bool) require_castable(function, number.dtype(), dtype);
  if (source_of(number) != nullptr && runtime::current_recording(device) != 0) return {number, dtype};
  return {as_type(function, value_of(number), dtype), dtype};
}

Operand operand_as(std::string_view function, TensorOrNumber& given, DType dtype, const Device& device) {
  if (const std::optional<Scalar>& number = Access::number(given)) return number_as(function, *number, dtype, device);
  return Operand(std::move(Access::tensor(given)), dtype);
}

void require_castable(std::string_view function, DType from, DType to) {
  if (!is_complex(from) || is_complex(to)) return;
  refuse(function, "{} does not convert to {}: take real(), imag() or abs()", name_of(from), name_of(to));
}

Tensor converted(Tensor x, DType dtype) { return x.dtype() == dtype ? std::move(x) : astype(std::move(x), dtype); }

}  // namespace lazy

DType default_integer(const Device& device) { return device.properties().has_int64 ? DType::I64 : DType::I32; }

DType result_type(DType a, DType b) { return lazy::promote("result_type", a, b); }

}  // namespace cubelet
