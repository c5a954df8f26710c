// Arithmetic and math functions on complex numbers, written in the language on their parts.
#pragma once

#include <cubelet/lang/value.hpp>

#include <span>

namespace cubelet::lang {

/// `op` on complex scalars of one type. The tracer does the linear operations itself. Throws if `op` has no meaning.
Value<Any> apply_to_complex(detail::Op op, std::span<const Value<Any>> operands);

}  // namespace cubelet::lang
