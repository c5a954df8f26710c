// The spelling of WGSL's types, literals and conversions.
#include "codegen/wgsl/syntax.hpp"

#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::wgsl {
namespace {

std::string parenthesized_if_negative(const std::string& number) {
  return number.starts_with('-') ? "(" + number + ")" : number;
}

std::string unsigned_literal(std::uint64_t bits, std::string_view suffix) {
  constexpr std::uint64_t kLargestDecimal = 99'999;  // Larger ones are mostly masks.
  return bits <= kLargestDecimal ? fmt::format("{}{}", bits, suffix) : fmt::format("{:#x}{}", bits, suffix);
}

std::string from_hidden_bits(const std::string& bits, DType type) {
  const std::string_view zero = type == DType::F32 ? "launch.zero" : "u64(launch.zero)";
  return bitcast(fmt::format("{} ^ {}", bits, zero), ir::as_unsigned(type), type);
}

std::string signed_literal(DType type, std::uint64_t bits) {
  const std::string_view suffix = type == DType::I32 ? "i" : "li";
  // A minus sign is an operator, and the lowest number has no positive twin.
  if (bits == ir::sign_bit(type)) return fmt::format("(-{0}{1} - 1{1})", bits - 1, suffix);
  return parenthesized_if_negative(fmt::format("{}{}", ir::sign_extend(bits, type), suffix));
}

std::string float_literal(DType type, std::uint64_t bits) {
  const std::uint64_t exponent = bits & ir::infinity_bits(type);
  if (exponent == ir::infinity_bits(type) || (exponent == 0 && bits != 0)) return hidden(type, bits);
  const double value = detail::decode_float(bits, type);
  if (type == DType::F64) return parenthesized_if_negative(fmt::format("{:#}lf", value));
  // Nine digits name an f32 even to a compiler that reads them as f64 first, but they round the largest out of range.
  const bool largest = (bits & ~ir::sign_bit(type)) == ir::largest_bits(type);
  const char suffix = type == DType::F16 ? 'h' : 'f';
  return parenthesized_if_negative(fmt::format("{:.{}g}{}", value, largest ? 17 : 9, suffix));
}

}  // namespace

std::string type_name(DType type, unsigned lanes) {
  const bool exists = type == DType::Bool || type == DType::F16 || (size_of(type) >= 4 && !is_complex(type));
  if (!exists) fail(ErrorKind::Internal, "WGSL has no type for {}, which should have been lowered", name_of(type));
  return lanes == 1 ? std::string(name_of(type)) : fmt::format("vec{}<{}>", lanes, name_of(type));
}

std::string literal(DType type, std::uint64_t bits) {
  if (type == DType::Bool) return bits != 0 ? "true" : "false";
  if (is_float(type)) return float_literal(type, bits);
  if (is_signed_integer(type)) return signed_literal(type, bits);
  return unsigned_literal(bits, type == DType::U32 ? "u" : "lu");
}

std::string hidden(DType type, std::uint64_t bits) {
  if (type == DType::F16) {
    return fmt::format("f16({})",
                       hidden(DType::F32, detail::encode_float(detail::decode_float(bits, type), DType::F32)));
  }
  return from_hidden_bits(literal(ir::as_unsigned(type), bits), type);
}

std::string hide(const std::string& value, DType type) {
  if (type == DType::Bool) return fmt::format("({}) != bool(launch.zero)", value);
  return from_hidden_bits(bitcast(value, type, ir::as_unsigned(type)), type);
}

std::string bitcast(const std::string& value, DType from, DType to) {
  return from == to ? value : fmt::format("bitcast<{}>({})", type_name(to), value);
}

void Text::add(const std::string& line) {
  text_.append(2 * depth_, ' ');
  text_ += line;
  text_ += '\n';
}

void Text::otherwise() {
  --depth_;
  open("}} else");
}

void Text::close() {
  --depth_;
  add("}");
}

}  // namespace cubelet::wgsl
