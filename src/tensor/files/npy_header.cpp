// Reads and writes the header. The dictionary is parsed as the little of Python that NumPy puts there.
#include "tensor/files/npy_header.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>

#include "ir/fail.hpp"

namespace cubelet::lazy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kVersionBytes = 2;

constexpr std::array kNumpyTypes{DType::Bool, DType::I8,  DType::I16, DType::I32, DType::I64, DType::U8,  DType::U16,
                                 DType::U32,  DType::U64, DType::F16, DType::F32, DType::F64, DType::C64, DType::C128};

/// Such as "f4".
std::string code_of(DType dtype) {
  char kind = is_signed_integer(dtype) ? 'i' : 'u';
  if (dtype == DType::Bool) kind = 'b';
  if (is_float(dtype)) kind = 'f';
  if (is_complex(dtype)) kind = 'c';
  return fmt::format("{}{}", kind, size_of(dtype));
}

/// A file's text within a message: quoted, escaped and short.
std::string quoted(std::string_view text) {
  constexpr std::size_t kLongest = 24;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

[[noreturn]] void refuse_type(std::string_view code) {
  if (code.starts_with('O')) {
    fail(ErrorKind::Unsupported, "it is an object array, which only Python can unpickle. Save an array of numbers.");
  }
  std::string_view what = "elements";
  if (code.starts_with('U') || code.starts_with('S')) what = "strings";
  if (code.starts_with('M') || code.starts_with('m')) what = "times";
  if (code == "f12" || code == "f16" || code == "c24" || code == "c32") what = "long doubles";  // It counts bytes.
  if (code.starts_with('V')) what = "raw bytes";
  fail(ErrorKind::Unsupported, "it holds {} of the type {}, which a tensor cannot.", what, quoted(code));
}

class Dictionary {
 public:
  explicit Dictionary(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    for_each_item("}", [&] {
      const std::string_view key = string();
      if (!keys.insert(key).second) fail(ErrorKind::InvalidArgument, "its header has {} twice.", quoted(key));
      expect(":");
      read_value(key);
    });
    skip_spaces();
    if (!rest_.empty()) refuse_text("its end");
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (!keys.contains(key)) fail(ErrorKind::InvalidArgument, "its header has no '{}'.", key);
    }
    return header_;
  }

 private:
  [[noreturn]] void refuse_text(std::string_view wanted) const {
    fail(ErrorKind::InvalidArgument, "its header has {} where {} should be.", quoted(rest_), wanted);
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view word) {
    skip_spaces();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) refuse_text(quoted(word));
  }

  void for_each_item(std::string_view closing, detail::Callback<> read) {
    while (!accept(closing)) {
      read();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string_view string() {
    accept("u");  // As Python 2 wrote it.
    const bool single = accept("'");
    if (!single && !accept("\"")) refuse_text("a string");
    const std::size_t end = rest_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) refuse_text("a whole string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_extent() {
    skip_spaces();
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc() || extent < 0) refuse_text("an extent from 0 to 2^63");
    if (header_.shape.size() == kMaxRank) fail(ErrorKind::LimitExceeded, "it has more than {} axes.", kMaxRank);
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Likewise.
    header_.shape.push_back(extent);
  }

  void read_type() {
    if (accept("[") || accept("(")) {
      fail(ErrorKind::Unsupported, "it is a structured array. Save each field as an array of its own.");
    }
    std::string_view code = string();
    if (code.starts_with('<')) header_.byte_order = std::endian::little;
    if (code.starts_with('>')) header_.byte_order = std::endian::big;
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    const auto* const found = std::ranges::find(kNumpyTypes, code, code_of);
    if (found == kNumpyTypes.end()) refuse_type(code);
    header_.dtype = *found;
  }

  void read_value(std::string_view key) {
    if (key == "descr") {
      read_type();
    } else if (key == "fortran_order") {
      header_.order = accept("True") ? Order::ColumnMajor : Order::RowMajor;
      if (header_.order == Order::RowMajor && !accept("False")) refuse_text("True or False");
    } else if (key == "shape") {
      expect("(");
      for_each_item(")", [&] { read_extent(); });
    } else {
      fail(ErrorKind::InvalidArgument, "its header has the unknown key {}.", quoted(key));
    }
  }

  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

bool numpy_has(DType dtype) { return std::ranges::find(kNumpyTypes, dtype) != kNumpyTypes.end(); }

NpyHeader parse_npy_header(std::string_view start) {
  constexpr int kNewestVersion = 3;
  const auto require_bytes = [&](std::uint64_t count) {
    if (start.size() >= count) return;
    fail(ErrorKind::InvalidArgument, "it is cut short: it ends within its header, after {} bytes.", start.size());
  };
  if (start.starts_with("PK")) fail(ErrorKind::InvalidArgument, "it is a zip archive, as an .npz is. Unzip it first.");
  if (!kMagic.starts_with(start.substr(0, kMagic.size()))) {
    fail(ErrorKind::InvalidArgument, "it is no .npy file: it starts with {}.", quoted(start));
  }
  const std::size_t length_at = kMagic.size() + kVersionBytes;
  require_bytes(length_at);
  const auto byte = [&](std::size_t place) -> std::uint64_t { return static_cast<std::uint8_t>(start[place]); };
  const std::uint64_t major = byte(kMagic.size());
  const std::uint64_t minor = byte(kMagic.size() + 1);
  if (major < 1 || major > kNewestVersion || minor != 0) {
    fail(ErrorKind::Unsupported, "it has version {}.{}, and 1.0 to {}.0 are known.", major, minor, kNewestVersion);
  }
  const std::size_t text_at = length_at + (major == 1 ? 2 : 4);
  require_bytes(text_at);
  std::uint64_t length = 0;
  for (std::size_t place = text_at; place-- > length_at;) length = length << 8U | byte(place);
  if (text_at + length > kMaxNpyHeaderBytes) {
    fail(ErrorKind::LimitExceeded, "its header has {} bytes, and the limit is {}.", text_at + length,
         kMaxNpyHeaderBytes);
  }
  require_bytes(text_at + length);
  NpyHeader header = Dictionary(start.substr(text_at, length)).parse();
  header.bytes = text_at + length;
  return header;
}

std::string print_npy_header(DType dtype, const Dims& shape, Order order) {
  constexpr std::size_t kAlignment = 64;  // Of the elements, so that they can be mapped.
  constexpr std::size_t kTextAt = kMagic.size() + kVersionBytes + 2;
  const char own_order = std::endian::native == std::endian::little ? '<' : '>';
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}{}), }}", size_of(dtype) == 1 ? '|' : own_order,
                  code_of(dtype), order == Order::ColumnMajor ? "True" : "False", fmt::join(shape, ", "),
                  shape.size() == 1 ? "," : "");
  text.append(kAlignment - 1 - (kTextAt + text.size()) % kAlignment, ' ').push_back('\n');
  return std::string(kMagic) +
         std::string{1, 0, static_cast<char>(text.size() & 0xFFU), static_cast<char>(text.size() >> 8U)} + text;
}

}  // namespace cubelet::lazy
