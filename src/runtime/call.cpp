// Checks each launch argument by itself, and turns it into scalars and pieces of the key.
#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/runtime/detail/call.hpp>
#include <cubelet/runtime/detail/comptime.hpp>

#include "ir/fail.hpp"
#include "ir/types.hpp"
#include "lang/numbers.hpp"

namespace cubelet::detail {
namespace {

[[gnu::noinline]] void check_buffer(const Region& region, Form form, std::size_t struct_bytes, int width,
                                    std::uint32_t parameter) {
  const bool is_any = form.dtype == DType::None && struct_bytes == 0;
  const bool matches = is_any
                           ? region.dtype != DType::None
                           : region.dtype == form.dtype && (struct_bytes == 0 || region.element_bytes == struct_bytes);
  if (!matches && region.block) {
    const auto word = [](DType dtype) { return dtype == DType::None ? "other structs" : name_of(dtype); };
    fail(ErrorKind::InvalidArgument, "argument {} is a buffer of {}, and the parameter takes {}", parameter,
         word(region.dtype), is_any ? "numbers" : word(form.dtype));
  }
  if (!lang::is_vector_width(width)) {
    fail(ErrorKind::InvalidArgument, "argument {} has vectors of width {}, which must be a power of two up to {}",
         parameter, width, kMaxVectorWidth);
  }
}

}  // namespace

void fail_too_many(const char* things, std::size_t limit) {
  fail(ErrorKind::LimitExceeded, "a launch may have at most {} {}", limit, things);
}

void require_fit(const Number& number, DType dtype) {
  if (lang::fit(number, dtype)) return;
  fail(ErrorKind::InvalidArgument, "a launch gives {} to a comptime parameter, and that does not fit {}",
       lang::to_string(number), name_of(dtype));
}

std::uint32_t Call::add_buffer(const Region& region, Form form, std::size_t struct_bytes, int width, bool writable) {
  if (region.dtype != form.dtype || form.dtype == DType::None || width != 1) {
    check_buffer(region, form, struct_bytes, width, parameter_);
  }
  note_size(region.count);
  return buffers.add({&region, form.vector ? width : 0, writable, add_word(region.count), parameter_}, "buffers");
}

std::uint32_t Call::convert_scalar(const Number& number, Form form, ScalarState* source) {
  DType dtype = form.dtype;
  if (form.index) dtype = is_signed_integer(dtype) ? DType::I64 : DType::U64;
  if (dtype == DType::None) {
    dtype = number.dtype;
    add_key(static_cast<std::uint64_t>(dtype));
  }
  const auto bits = lang::fit(number, dtype);
  if (!bits) {
    const std::string_view index = is_signed_integer(dtype) ? "an Offset" : "an Index";
    fail(ErrorKind::InvalidArgument, "argument {} is {}, which does not fit {}", parameter_, lang::to_string(number),
         form.index ? index : name_of(dtype));
  }
  const auto [real, imaginary] = *bits;
  if (form.index) note_size(is_signed_integer(dtype) && ir::sign_extend(real, dtype) < 0 ? -real : real);
  const std::uint32_t first = add_word(real);
  if (is_complex(dtype)) add_word(imaginary);
  if (source != nullptr) changing.add({source, dtype, form.index, false, first, parameter_}, "graph scalars");
  return first;
}

std::uint32_t Call::add_divisor(const Number& number, ScalarState* source) {
  const std::uint32_t first = add_scalar(number, kFormOf<IndexElement>, source);
  if (source != nullptr) changing.all().back().is_divisor = true;
  for (std::uint32_t rest = 1; rest < kDivisorScalars; ++rest) add_word(0);
  divisors.add(first, "divisors");
  return first;
}

}  // namespace cubelet::detail
