// The numbers behind Values.
//
// A cell names plain SSA values for as long as it can: assigning to it in its own scope just makes it name others. It
// gets IR variables only when an inner branch or loop assigns to it, or when an inner loop reads it and so might still
// assign to it. Those are declared just before that construct, and given up at the next use outside it.
//
// A Value<Any> or Value<Vector<T>> made from a host number leaves its type or width open, and takes it from what it
// meets. Where it must be fixed with nothing to go by, it takes that of the kernel's buffers, if they agree.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "lang/table.hpp"

namespace cubelet::lang {

/// A traced number, taken apart into the IR's scalars.
struct Parts {
  Format format;            // A width of 0 is a scalar, or a vector that has the same in any number of lanes.
  std::vector<ir::Id> ids;  // Lane by lane, with the real part before the imaginary.

  [[nodiscard]] int lanes() const { return std::max(format.width, 1); }
  [[nodiscard]] int per_lane() const { return is_complex(format.dtype) ? 2 : 1; }
  [[nodiscard]] std::span<const ir::Id> lane(int number) const {
    return std::span(ids).subspan(number * per_lane(), per_lane());
  }
};

/// Throws unless `width` is a power of two, up to the limit.
void require_vector_width(Location where, int width);

class Cells {
 public:
  Cells(std::uint32_t trace, ir::Builder& builder, Scopes& scopes)
      : builder_(&builder), scopes_(&scopes), table_("a value", trace, builder, scopes) {}

  /// Notes the format of a parameter whose C++ type leaves it open.
  void offer_default(detail::Form form, Format format);
  /// Fills in what `format` leaves open and `form` needs. Throws if the kernel's parameters do not tell.
  [[nodiscard]] Format complete(detail::Form form, Format format) const;
  /// The type that `form` has in this kernel, or None for Any.
  [[nodiscard]] DType dtype_of(detail::Form form) const;

  /// The format that these operands share, as values of `form`. Its type is never open.
  Format unify(detail::Form form, std::span<const detail::Source> sources);
  /// The operand's number now, in `format`, which `unify` gave or the operand must match.
  Parts read(const detail::Source& source, Format format, detail::Form form = {});
  /// The same in the operand's own format, which for a host number is its C++ type.
  Parts read(const detail::Source& source);
  /// A scalar that is not complex, as a value of `form`.
  ir::Id read_scalar(const detail::Source& source, detail::Form form);
  /// A scalar of any integer type. `role` says what it is for, should it be none. A host number gets 32 bits if it can.
  ir::Id read_integer(const detail::Source& source, std::string_view role);

  /// A new cell. If it is of a vector's form and has a width of 0, its width is open.
  detail::Cell define(Parts parts, detail::Form form = {});
  /// A new cell for a scalar of the IR.
  detail::Cell define(ir::Id scalar) { return define({{builder_->type_of(scalar)}, {scalar}}); }
  detail::Cell copy(detail::Form form, const detail::Source& source);
  void assign(detail::Cell target, detail::Form form, const detail::Source& source);
  /// Fixes whatever is open, and gives the format.
  Format settle(detail::Cell handle);

 private:
  struct Cell {
    Parts parts;             // Stale once `assigned`.
    detail::Number literal;  // Stands in for the parts while the type is open.
    bool vector = false;
    std::vector<ir::Id> variables;
    bool assigned = false;  // Whether the variables have been set.
    ScopeId scope = 0;
    Location where;

    [[nodiscard]] bool type_is_open() const { return parts.format.dtype == DType::None; }
    [[nodiscard]] bool width_is_open() const { return vector && parts.format.width == 0; }
  };

  Parts constant(const detail::Number& number, DType dtype);
  /// The host number that an operand still is, if it has no type yet.
  std::optional<detail::Number> untyped(const detail::Source& source);
  /// Gives a cell the parts of `format` that it leaves open.
  void fix(Cell& cell, Format format);
  void give_variables(Cell& cell);
  Parts current(Cell& cell, Format wanted);

  ir::Builder* builder_;
  Scopes* scopes_;
  Table<detail::Cell, Cell> table_;
  std::optional<DType> default_dtype_;  // None if the parameters disagree.
  std::optional<int> default_width_;    // Likewise 0.
};

}  // namespace cubelet::lang
