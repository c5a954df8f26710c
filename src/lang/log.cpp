// Turns a print's record into text.
#include "lang/log.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::lang {
namespace {

using Scalar = std::variant<bool, std::int64_t, std::uint64_t, float, double>;

/// One argument of a print. Its format applies to each of its scalars.
struct Argument {
  Format format;
  std::vector<Scalar> scalars;
};

std::size_t words_in_scalar(DType dtype) { return size_of(ir::as_real(dtype)) == 8 ? 2 : 1; }
std::size_t scalars_in(Format format) { return std::max(format.width, 1) * (is_complex(format.dtype) ? 2 : 1); }

Scalar decode(std::uint64_t bits, DType dtype) {
  if (dtype == DType::Bool) return bits != 0;
  if (is_signed_integer(dtype)) return ir::sign_extend(bits, dtype);
  if (is_unsigned_integer(dtype)) return bits;
  const double value = detail::decode_float(bits, dtype);
  return dtype == DType::F64 ? Scalar(value) : Scalar(static_cast<float>(value));
}

}  // namespace
}  // namespace cubelet::lang

template <>
struct fmt::formatter<cubelet::lang::Argument> {
  std::string scalar_format;

  auto parse(format_parse_context& context) {
    const auto* end = std::find(context.begin(), context.end(), '}');
    scalar_format = "{:" + std::string(context.begin(), end) + "}";
    return end;
  }

  auto format(const cubelet::lang::Argument& argument, format_context& context) const {
    const bool complex = is_complex(argument.format.dtype);
    std::string text;
    for (std::size_t part = 0; part < argument.scalars.size(); ++part) {
      if (part > 0) text += ", ";
      if (complex && part % 2 == 0) text += '(';
      text += std::visit([&](auto scalar) { return fmt::format(fmt::runtime(scalar_format), scalar); },
                         argument.scalars[part]);
      if (complex && part % 2 == 1) text += ')';
    }
    if (argument.format.width > 0) text = '[' + text + ']';
    return std::copy(text.begin(), text.end(), context.out());
  }
};

namespace cubelet::lang {

std::size_t LogSite::words() const {
  std::size_t total = 0;
  for (const Format format : arguments) total += scalars_in(format) * words_in_scalar(format.dtype);
  return total;
}

std::string LogSite::render(std::span<const std::uint32_t> words) const {
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  for (const Format format : arguments) {
    Argument argument{format, {}};
    const std::size_t size = words_in_scalar(format.dtype);
    for (std::size_t part = 0; part < scalars_in(format); ++part, words = words.subspan(size)) {
      const std::uint64_t high = size == 2 ? words[1] : 0;
      argument.scalars.push_back(decode(words[0] | high << 32U, ir::as_real(format.dtype)));
    }
    store.push_back(argument);
  }
  try {
    return fmt::vformat(text, store);
  } catch (const fmt::format_error& error) {
    fail_at(where, ErrorKind::InvalidKernel, "{} cannot use the format \"{}\" with its {} argument(s): {}", caller,
            text, arguments.size(), error.what());
  }
}

}  // namespace cubelet::lang
