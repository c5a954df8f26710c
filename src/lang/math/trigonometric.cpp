// Sine, cosine and tangent: polynomials in what is left of the angle after whole quarter turns.
#include <algorithm>
#include <bit>
#include <numbers>
#include <vector>

#include "lang/math/coefficients.hpp"
#include "lang/math/functions.hpp"

namespace cubelet::lang {
namespace {

/// `quarters * pi / 2 + rest`. Only the last two bits of the unsigned `quarters` count.
struct Angle {
  Scalar quarters;
  Scalar rest;
};

/// The digits of 2 / pi in words of this type, after one of zeros: as many as the largest exponent reaches.
std::vector<Scalar> digits_of_two_over_pi(DType word) {
  std::vector<Scalar> words{cast(0, word)};
  if (word == DType::U32) {
    for (std::size_t place = 0; place < 7; ++place) words.push_back(cast(kTwoOverPi[place], word));
  } else {
    for (std::size_t place = 0; place < kTwoOverPi.size(); place += 2) {
      words.push_back(cast((std::uint64_t{kTwoOverPi[place]} << 32) | kTwoOverPi[place + 1], word));
    }
  }
  return words;
}

/// Three words of those digits, from bit number `start` on. With no memory to index, each bit of the word's number
/// moves the whole list or leaves it.
std::array<Scalar, 3> window(const Scalar& start) {
  const unsigned width = ir::bits_of(start.dtype());
  std::vector<Scalar> words = digits_of_two_over_pi(start.dtype());
  for (std::size_t step = std::bit_floor(words.size() - 4); step > 0; step /= 2) {
    const Bool moves = (start & (step * width)) != 0;
    const std::size_t needed = std::min(step + 3, words.size() - step);
    for (std::size_t place = 0; place < needed; ++place)
      words[place] = select(moves, words[place + step], words[place]);
  }
  const Scalar shift = start & (width - 1);
  const auto word = [&](int place) { return (words[place] << shift) | (words[place + 1] >> 1 >> (width - 1 - shift)); };
  return {word(0), word(1), word(2)};
}

// Payne and Hanek's reduction, in integers of the float's size. Of 2 / pi, the digits before the window only add whole
// turns to the product, and those after it too little to matter, even for the float nearest to a multiple of pi / 2.
Angle reduce_huge(const Scalar& magnitude) {
  const int mantissa = mantissa_bits(magnitude);
  const int width = static_cast<int>(ir::bits_of(magnitude.dtype()));
  const std::uint64_t hidden = std::uint64_t{1} << mantissa;
  const Scalar significand = (bits(magnitude) & (hidden - 1)) | hidden;
  const auto digits = window((bits(magnitude) >> mantissa) - (exponent_bias(magnitude) + mantissa + 2 - width));

  const Scalar middle = significand * digits[1];
  const Scalar low = middle + mul_hi(significand, digits[2]);
  const Scalar high = significand * digits[0] + mul_hi(significand, digits[1]) + cast(low < middle, low.dtype());

  // The top two bits count quarters. A fraction from a half up counts as negative, and as one quarter more.
  const Scalar fraction = (high << 2) | (low >> (width - 2));
  const Scalar negative = fraction >> (width - 1);
  const Scalar upper = fraction ^ -negative;
  const Scalar lower = (low << 2) ^ -negative;
  const Scalar zeros = leading_zeros(upper | 1);
  const Scalar leading = (upper << zeros) | (lower >> 1 >> (width - 1 - zeros));
  const Scalar radians = cast(mul_hi(leading, kQuarterPiDigits >> (64 - width)), magnitude.dtype());
  const Scalar rest = radians * power_of_two(1 - width - cast(zeros, ir::as_signed(zeros.dtype())));
  return {(high >> (width - 2)) + negative, select(is_finite(magnitude), flip_sign(rest, fraction), kNaN)};
}

/// The reduction of |x|. Three parts of pi / 2 are enough for all but huge angles.
Angle reduce_usual(const Scalar& x) {
  const Scalar n = round(abs(x) * (2 / std::numbers::pi));
  Angle angle{bits(to_integer(n)), abs(x)};
  for (const double part : kHalfPi.of(x)) angle.rest = fma(n, -part, angle.rest);
  return angle;
}

Angle reduce(const Scalar& x) {
  Angle angle = reduce_usual(x);
  if_(is_huge_angle(x), [&] { angle = reduce_huge(abs(x)); });
  return angle;
}

Scalar sine(const Angle& angle) {
  const Scalar square = angle.rest * angle.rest;
  const Scalar even = mad(polynomial(square, kCos), square, 1);
  const Scalar value = select((angle.quarters & 1) != 0, even, odd_polynomial(angle.rest, kSin));
  return flip_sign(value, angle.quarters << (ir::bits_of(value.dtype()) - 2));
}

Scalar cosine(const Angle& angle) { return sine({angle.quarters + 1, angle.rest}); }

}  // namespace

Bool is_huge_angle(const Scalar& x) { return abs(x) > by_type(x, 0x1p16, 0x1p40); }

Scalar usual_sin(const Scalar& x) { return flip_sign(sine(reduce_usual(x)), x); }
Scalar usual_cos(const Scalar& x) { return cosine(reduce_usual(x)); }
Scalar soft_sin(const Scalar& x) { return flip_sign(sine(reduce(x)), x); }
Scalar soft_cos(const Scalar& x) { return cosine(reduce(x)); }

Scalar soft_tan(const Scalar& x) {
  const Angle angle = reduce(x);
  const Scalar tangent = odd_polynomial(angle.rest, kTan);
  return flip_sign(select((angle.quarters & 1) != 0, -1 / tangent, tangent), x);
}

}  // namespace cubelet::lang
