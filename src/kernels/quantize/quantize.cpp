// Quantises and dequantises, as functors of reductions and of elementwise work.
#include <cubelet/kernels/elementwise.hpp>
#include <cubelet/kernels/reduce.hpp>
#include <cubelet/lang/language.hpp>

#include <algorithm>

#include "kernels/job/numbers.hpp"
#include "kernels/quantize/expand.hpp"
#include "kernels/quantize/regions.hpp"

namespace cubelet::kernels {
namespace detail::quantizing {
namespace {

constexpr std::uint32_t kSignOfF32 = 0x80000000;
constexpr std::uint32_t kNanOfF32 = 0x7FC00000;

// How far an element reaches from 0, as the bits of an f32. Those order as the magnitudes do, with NaN above all, also
// on a driver that assumes finite floats.
U32 reach_of(F32 x) { return bit_cast<std::uint32_t>(x) & ~kSignOfF32; }
U32 reach_below(F32 x) { return select(signbit(x), reach_of(x), 0); }
U32 reach_above(F32 x) { return select(signbit(x), 0, reach_of(x)); }

/// The least number of `dtype` that is not below `x`, which is not negative. A scale so rounded clips nothing.
F32 rounded_up(const F32& x, DType dtype) {
  if (dtype == DType::F32) return x;
  const Value<Any> nearest = cast(x, dtype);
  const Value<Any> next = bit_cast(bit_cast<std::uint16_t>(nearest) + 1, dtype);
  return cast<float>(select(cast<float>(nearest) < x, next, nearest));
}

/// From a block's reach to its scale; or from its reach above and below 0 to its scale and its zero point.
struct Fit {
  Values operator()(const Values& reaches) const {
    const F32 above = bit_cast<float>(reaches.front());
    const F32 below = bit_cast<float>(reaches.back());
    // In halves, so that the sum does not overflow.
    const F32 exact = coding.has_zeros ? (above * 0.5F + below * 0.5F) / (0.5 * (coding.greatest() - coding.least()))
                                       : above / (coding.greatest() - coding.middle());
    const F32 scale = rounded_up(exact, dtype);
    const Bool is_finite = isfinite(above) & isfinite(below) & isfinite(scale);
    Values fitted{bit_cast<float>(select(is_finite, bit_cast<std::uint32_t>(scale), kNanOfF32))};
    if (coding.has_zeros) {
      const F32 zero = min(round(below / scale) + coding.least(), coding.greatest());
      fitted.push_back(select(is_finite & (scale > 0), zero, coding.middle()));
    }
    return fitted;
  }
  bool operator==(const Fit&) const = default;
  [[nodiscard]] std::uint64_t hash() const { return hash_of(coding.hash(), dtype); }

  Coding coding;
  DType dtype;  // Of the scales.
};

/// The operands of `Encode` and `Decode`, in their order. The shift is that of a packed code.
struct Terms {
  Terms(const Coding& coding, const Values& values)
      : own(values[0]),
        scale(cast<float>(values[1])),
        zero(coding.has_zeros ? cast<float>(values[2]) : F32(coding.middle())),
        shift(coding.is_packed() ? cast<std::uint32_t>(values.back()) : U32(0)) {}

  static std::vector<Operand> operands(const Region& region, const Array& own, const Quantized& q) {
    std::vector<Operand> all{own, region.of_blocks(q.scales)};
    if (q.zeros) all.emplace_back(region.of_blocks(*q.zeros));
    if (Coding(q).is_packed()) all.emplace_back(region.shifts(q.bits));
    return all;
  }

  Value<Any> own;  // The element, or what has its code.
  F32 scale;
  F32 zero;
  U32 shift;
};

/// Gives an element's code, which if it is packed is in its place in the word.
struct Encode {
  Value<Any> operator()(const Values& values) const {
    const Terms terms(coding, values);
    const F32 x = cast<float>(terms.own);
    const Bool has_scale = isfinite(terms.scale) & (terms.scale != 0);
    const auto clamped = [&](const F32& code) { return min(max(code, coding.least()), coding.greatest()); };
    if (is_float(coding.dtype)) return select(has_scale, select(isnan(x), x, clamped(x / terms.scale)), 0);
    // Only the zero point's fraction is added before rounding, so that a whole one changes no tie.
    const F32 steps = select(has_scale & !isnan(x), x / terms.scale, 0);
    const F32 whole = floor(terms.zero);
    const F32 code = clamped(round(steps + (terms.zero - whole)) + whole);
    if (!coding.is_packed()) return code;
    return cast<std::uint32_t>(code) << terms.shift;
  }
  bool operator==(const Encode&) const = default;
  [[nodiscard]] std::uint64_t hash() const { return coding.hash(); }

  Coding coding;
};

struct Decode {
  F32 operator()(const Values& values) const {
    const Terms terms(coding, values);
    return terms.scale * (code_in(coding, terms.own, terms.shift) - terms.zero);
  }
  bool operator==(const Decode&) const = default;
  [[nodiscard]] std::uint64_t hash() const { return coding.hash(); }

  Coding coding;
};

void require_room_for_zeros(const Quantized& q) {
  const Coding coding(q);
  const DType dtype = q.zeros->dtype();
  const bool holds_them =
      coding.dtype == DType::I8 ? !is_unsigned_integer(dtype) : dtype != DType::I8 || coding.bits < 8;
  if (holds_them) return;
  refuse("quantize", "the zero points run from {} to {}, which an array of {} cannot hold", coding.least(),
         coding.greatest(), name_of(dtype));
}

void fit_blocks(const Array& x, const Quantized& q) {
  const Fit fit{Coding(q), q.scales.dtype()};
  for_each_region(x.shape(), q.block, 1, [&](const Region& region) {
    const Array elements = region.of_elements(x);
    const Array scales = region.of_blocks(q.scales);
    const auto find_reach = [&](U32 (*reach)(F32), const Output& output) {
      max(Input(reach, {elements}, DType::U32), output, region.axes_in_block());
    };
    if (!q.zeros) return find_reach(reach_of, Output({scales}, fit));
    const Array below(x.buffer().device().empty(DType::U32, scales.size()), shape_of(scales));
    find_reach(reach_below, below);
    find_reach(reach_above, Output({scales, region.of_blocks(*q.zeros)}, fit, {below}));
  });
}

void write_codes(const Array& x, const Quantized& q) {
  const Coding coding(q);
  const Operator either([](auto a, auto b) { return a | b; }, 0);
  for_each_region(x.shape(), q.block, coding.in_element(), [&](const Region& region) {
    const std::vector<Operand> operands = Terms::operands(region, region.of_elements(x), q);
    if (!coding.is_packed()) return elementwise(Encode{coding}, operands, {region.of_words(q.codes)});
    reduce(Input(Encode{coding}, operands, DType::U32), region.of_words(q.codes), either, -1);
  });
}

}  // namespace
}  // namespace detail::quantizing

void quantize(const Array& x, const Quantized& q, Scaling scaling) {
  using namespace detail;
  using namespace detail::quantizing;
  require_type("quantize", "the input", x.dtype(), is_float(x.dtype()), "a real float");
  Quantized full = checked("quantize", q, x.shape(), x);
  std::vector<Array> outputs = Output(full.codes).arrays();
  if (scaling == Scaling::Given) {
    full.scales = apart_from(full.scales, outputs);
    if (full.zeros) full.zeros = apart_from(*full.zeros, outputs);
  } else {
    if (full.zeros) require_room_for_zeros(full);
    if (full.zeros && full.zeros->buffer().overlaps(full.codes.buffer())) {
      refuse("quantize", "the codes and the zeros are in the same memory");
    }
    const Output parameters(full.zeros ? std::vector{full.scales, *full.zeros} : std::vector{full.scales}, {});
    outputs.insert(outputs.end(), parameters.arrays().begin(), parameters.arrays().end());
  }
  if (x.size() == 0) {
    if (scaling == Scaling::Fit) fill(full.scales, 0);
    if (scaling == Scaling::Fit && full.zeros) fill(*full.zeros, Coding(full).middle());
    return;
  }
  const Array source = apart_from(x, outputs);
  if (scaling == Scaling::Fit) fit_blocks(source, full);
  write_codes(source, full);
}

void dequantize(const Quantized& q, const Array& y) {
  using namespace detail;
  using namespace detail::quantizing;
  require_type("dequantize", "the output", y.dtype(), is_float(y.dtype()), "a real float");
  const Quantized full = apart_from(checked("dequantize", q, y.shape(), y), Output(y).arrays());
  if (y.size() == 0) return;
  if (try_expanding(full, y)) return;
  const Coding coding(full);
  for_each_region(y.shape(), full.block, coding.in_element(), [&](const Region& region) {
    elementwise(Decode{coding}, Terms::operands(region, region.of_words(full.codes), full), {region.of_elements(y)});
  });
}

}  // namespace cubelet::kernels
