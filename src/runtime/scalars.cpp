// Divisors, and graph scalars.
#include "runtime/scalars.hpp"

#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/runtime/graph.hpp>

#include <algorithm>
#include <bit>

#include "ir/fail.hpp"
#include "ir/types.hpp"
#include "lang/numbers.hpp"

namespace cubelet {

std::shared_ptr<detail::ScalarState> detail::make_scalar(const Number& value) {
  auto scalar = std::make_shared<ScalarState>();
  scalar->value = value;
  return scalar;
}

void detail::set_scalar(ScalarState& scalar, const Number& value) {
  const std::lock_guard lock(scalar.mutex);
  scalar.value = value;
  ++scalar.version;
}

detail::Number detail::value_of(const ScalarState& scalar) {
  const std::lock_guard lock(scalar.mutex);
  return scalar.value;
}

namespace runtime {

void prepare_divisor(std::span<std::uint64_t> scalars, unsigned bits) {
  __extension__ using Wide = unsigned __int128;
  const std::uint64_t divisor = scalars[0];
  if (divisor == 0) {  // Shifting everything out gives the 0 that division by zero means.
    scalars[1] = 0;
    scalars[2] = scalars[3] = bits - 1;
    return;
  }
  const auto log = static_cast<unsigned>(std::bit_width(divisor - 1));
  scalars[1] = static_cast<std::uint64_t>((((Wide{1} << log) - divisor) << bits) / divisor) + 1;
  scalars[2] = std::min(log, 1U);
  scalars[3] = log - scalars[2];
}

bool ChangingScalar::refresh(std::span<std::uint64_t> scalars) {
  const std::uint64_t version = source_->version;
  if (version == version_) return false;
  const detail::Number number = detail::value_of(*source_);
  const auto bits = lang::fit(number, place_.dtype);
  if (!bits) {
    fail(ErrorKind::InvalidArgument, "argument {} is now {}, which does not fit {}", place_.parameter,
         lang::to_string(number), name_of(place_.dtype));
  }
  const auto [real, imaginary] = *bits;
  const std::uint64_t size = is_signed_integer(place_.dtype) && static_cast<std::int64_t>(real) < 0 ? -real : real;
  if (place_.is_index && index_bits_ == 32 && size >= kLeastWideSize) {
    fail(ErrorKind::LimitExceeded,
         "argument {} is now {}, and the launch was captured with a 32-bit Index. Give it the option wide_index.",
         place_.parameter, lang::to_string(number));
  }
  scalars[place_.first] = real;
  if (is_complex(place_.dtype)) scalars[place_.first + 1] = imaginary;
  if (place_.is_divisor) prepare_divisor(scalars.subspan(place_.first, detail::kDivisorScalars), index_bits_);
  version_ = version;
  return true;
}

}  // namespace runtime
}  // namespace cubelet
