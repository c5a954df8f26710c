// Traces the keys of integers and floats.
#include "kernels/sort/keys.hpp"

namespace cubelet::kernels::detail::sorting {
namespace {

DType unsigned_of(DType dtype) {
  if (size_of(dtype) == 1) return DType::U8;
  return size_of(dtype) == 2 ? DType::U16 : word_of(dtype);
}

/// The bits of a float type's infinity, or of its greatest number if it has none. Any greater magnitude is a NaN.
std::uint64_t greatest_magnitude(DType dtype) {
  switch (dtype) {
    case DType::E4M3: return 0x7E;
    case DType::E5M2: return 0x7C;
    case DType::F16: return 0x7C00;
    case DType::BF16: return 0x7F80;
    case DType::F32: return 0x7F80'0000;
    default: return 0x7FF0'0000'0000'0000;
  }
}

}  // namespace

Digit::Digit(const Value<Any>& key, const U32& shift, int width) : shift_(shift), width_(width) {
  constexpr int kHalfAWord = 16;  // A digit that starts in the lower half of a word ends within it.
  if (size_of(key.dtype()) > sizeof(std::uint32_t)) shift_ %= kHalfAWord;
  word_ = cast<std::uint32_t>(key >> cast(shift - shift_, key.dtype()));
}

Keys::Keys(DType dtype, const Bool& descending)
    : dtype_(dtype),
      flip_(select(descending, cast(all_bits(), word()), cast(0, word())) ^
            (is_signed_integer(dtype) ? sign_bit() : 0)) {}

Value<Any> Keys::bits_of(const Value<Any>& element) const {
  if (dtype_ == DType::Bool) return cast(element, word());
  return cast(bit_cast(element, unsigned_of(dtype_)), word());
}

Value<Any> Keys::element_of(const Value<Any>& bits) const {
  if (dtype_ == DType::Bool) return cast(bits, dtype_);
  return bit_cast(cast(bits, unsigned_of(dtype_)), dtype_);
}

Value<Any> Keys::key_of(const Value<Any>& bits) const {
  if (!is_float(dtype_)) return bits ^ flip_;
  // Counting from the middle in both directions gives the two zeros one key.
  const Value<Any> magnitude = bits & (sign_bit() - 1);
  const Value<Any> key = select((bits ^ flip_) >= sign_bit(), sign_bit() - magnitude, sign_bit() + magnitude);
  return select(magnitude > greatest_magnitude(dtype_), all_bits(), key);
}

Value<Any> Keys::padding() const { return is_float(dtype_) ? cast(all_bits(), word()) : flip_ ^ all_bits(); }

}  // namespace cubelet::kernels::detail::sorting
