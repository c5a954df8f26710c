// The untyped functions that the language's templates are a skin over. Each records into the calling thread's trace.
#pragma once

#include <cubelet/ir/error.hpp>
#include <cubelet/ir/op.hpp>
#include <cubelet/lang/detail/number.hpp>

#include <cstdint>
#include <initializer_list>

namespace cubelet::detail {

/// Names an entry in one of a trace's tables. Traces count from 1.
template <class Entry>
struct Handle {
  std::uint32_t trace = 0;
  std::uint32_t number = 0;

  explicit operator bool() const { return trace != 0; }
};

using Cell = Handle<struct CellTag>;    // What a Value holds.
using Array = Handle<struct ArrayTag>;  // What an In, Out, Shared or Local holds.
using Place = Handle<struct PlaceTag>;  // Where an element was read from, and would be written.

/// An operand: a cell, or else a host number.
struct Source {
  Cell cell;
  Number number;
  Location where;
};

/// A new cell with the number that `source` has now.
Cell copy(Form form, const Source& source);
void assign(Cell target, Form form, const Source& source);
/// The type and width of a cell, which are settled now if they were open.
Format format_of(Cell cell);

/// An operation on each lane of operands that share `form`.
Cell apply(Op op, Form form, std::initializer_list<Source> operands);
Cell select(Form form, const Source& condition, const Source& a, const Source& b);
/// A Cast or Bitcast. If `to` is Any with no type given, the type stays.
Cell convert(Op op, Form to, const Source& source);

/// The place of one lane of a vector.
Place locate_lane(Cell vector, int lane, Location where);
Cell load(Place place);
void store(Place place, const Source& source);

}  // namespace cubelet::detail
