// The spelling of WGSL's types, literals and conversions, and indented text.
#pragma once

#include <fmt/core.h>

#include <cubelet/ir/dtype.hpp>

#include <cstdint>
#include <string>

namespace cubelet::wgsl {

/// Such as "f32", or with more lanes "vec4<f32>".
std::string type_name(DType type, unsigned lanes = 1);

/// The constant with these bits. Floats that WGSL cannot spell, or that a driver may misread, come out `hidden`.
std::string literal(DType type, std::uint64_t bits);

/// A float constant whose value is known only at run time.
std::string hidden(DType type, std::uint64_t bits);

/// A bool, f32 or f64 with the same bits, of which a driver knows nothing.
std::string hide(const std::string& value, DType type);

/// `value` reinterpreted as another type of the same size.
std::string bitcast(const std::string& value, DType from, DType to);

class Text {
 public:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

  /// A line that ends in a brace, which it adds, and indents what follows.
  template <class... Arguments>
  void open(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add(fmt::vformat(format, fmt::make_format_args(arguments...)) + " {");
    ++depth_;
  }

  /// Closes a branch and opens its `else`.
  void otherwise();
  void close();
  void blank() { text_ += '\n'; }

  std::string take() { return std::move(text_); }

 private:
  void add(const std::string& line);

  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace cubelet::wgsl
