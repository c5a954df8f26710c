// Prints a tensor in nested brackets, with the middle of long axes left out.
#include <fmt/format.h>

#include <cubelet/tensor/print.hpp>

#include <cmath>
#include <cstring>
#include <ostream>

#include "ir/types.hpp"
#include "tensor/graph/types.hpp"

namespace cubelet {

using namespace lazy;

namespace {

constexpr std::string_view kOpening = "tensor(";

/// Which indices of an axis are printed: some from its start, and as many or none from its end.
struct Shown {
  std::int64_t head = 0;
  std::int64_t tail = 0;
  bool has_gap = false;

  [[nodiscard]] std::int64_t count() const { return head + tail; }
};

std::vector<Shown> choose_shown(const Tensor& x) {
  constexpr std::int64_t kMostWhole = 1000;
  constexpr std::int64_t kEdge = 3;
  std::int64_t room = 1296;  // Both edges of four axes. Those before get less.
  std::vector<Shown> shown(x.rank());
  for (int axis = x.rank(); axis-- > 0;) {
    const std::int64_t extent = x.shape()[axis];
    const std::int64_t edge = std::min(kEdge, room / 2);
    if (x.size() <= kMostWhole || extent <= std::max<std::int64_t>(2 * edge, 1)) {
      shown[axis] = {extent};
    } else {
      shown[axis] = {std::max<std::int64_t>(edge, 1), edge, true};
    }
    room /= shown[axis].count();
  }
  return shown;
}

/// A view of those elements.
Tensor edges_of(Tensor x, const std::vector<Shown>& shown) {
  Window window{.offset = Access::window(x).offset};
  const auto add = [&](std::int64_t extent, std::int64_t stride) {
    if (extent == 1) return;
    window.shape.push_back(extent);
    window.strides.push_back(stride);
  };
  for (int axis = 0; axis < x.rank(); ++axis) {
    add(shown[axis].tail > 0 ? 2 : 1, (x.shape()[axis] - shown[axis].tail) * x.strides()[axis]);
    add(shown[axis].head, x.strides()[axis]);
  }
  Access::window(x) = std::move(window);
  return x;
}

std::string print_number(const std::byte* bytes, DType dtype) {
  constexpr int kDigits = 6;
  if (is_complex(dtype)) {
    const DType part = part_type(dtype);
    const std::string imaginary = print_number(bytes + size_of(part), part);
    return fmt::format("{}{}{}j", print_number(bytes, part), imaginary.starts_with('-') ? "" : "+", imaginary);
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, size_of(dtype));
  if (dtype == DType::Bool) return bits != 0 ? "true" : "false";
  if (is_float(dtype)) {
    const double value = detail::decode_float(bits, dtype);
    return std::isnan(value) ? "nan" : fmt::format("{:.{}g}", value, size_of(dtype) < 4 ? 4 : kDigits);
  }
  return is_signed_integer(dtype) ? std::to_string(ir::sign_extend(bits, dtype)) : std::to_string(bits);
}

class Printer {
 public:
  explicit Printer(const Tensor& x) : shown_(choose_shown(x)) {
    const Tensor edges = edges_of(x, shown_);
    const std::size_t element = size_of(x.dtype());
    std::vector<std::byte> bytes(edges.size() * element);
    edges.download_bytes(bytes);
    for (std::size_t at = 0; at < bytes.size(); at += element) {
      numbers_.push_back(print_number(&bytes[at], x.dtype()));
      width_ = std::max(width_, numbers_.back().size());
    }
    print_from(0);
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool is_whole() const { return std::ranges::none_of(shown_, &Shown::has_gap); }

 private:
  void separate(std::size_t axis) {
    constexpr std::size_t kLineLength = 96;
    const std::size_t inner_axes = shown_.size() - 1 - axis;
    text_ += ',';
    if (inner_axes == 0 && text_.size() - line_start_ + width_ < kLineLength) return text_.push_back(' ');
    text_.append(inner_axes > 1 ? 2 : 1, '\n');
    line_start_ = text_.size();
    text_.append(kOpening.size() + axis + 1, ' ');
  }

  void print_from(std::size_t axis) {
    if (axis == shown_.size()) {
      text_ += fmt::format("{:>{}}", numbers_[next_++], width_);
      return;
    }
    text_ += '[';
    for (std::int64_t index = 0; index < shown_[axis].count(); ++index) {
      if (index > 0) separate(axis);
      print_from(axis + 1);
      if (!shown_[axis].has_gap || index + 1 != shown_[axis].head) continue;
      separate(axis);
      text_ += "...";
    }
    text_ += ']';
  }

  std::vector<Shown> shown_;
  std::vector<std::string> numbers_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
  std::string text_{kOpening};
  std::size_t line_start_ = 0;
};

}  // namespace

std::string to_string(const Tensor& x) {
  const std::string kind = fmt::format("{}, {}", name_of(x.dtype()), x.device().properties().backend);
  if (x.size() == 0) return fmt::format("{}[], shape {}, {})", kOpening, show(x.shape()), kind);
  const Printer printer(x);
  return fmt::format("{}, {}{})", printer.text(), printer.is_whole() ? "" : "shape " + show(x.shape()) + ", ", kind);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace cubelet
