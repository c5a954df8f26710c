// Reading, copying and assigning the numbers behind Values.
#include "lang/cells.hpp"

#include <bit>

#include "ir/types.hpp"
#include "lang/numbers.hpp"

namespace cubelet::lang {
namespace {

using detail::Form;
using detail::Source;

void broadcast(Parts& parts, int width) {
  const std::vector<ir::Id> lane = parts.ids;
  for (int number = 1; number < width; ++number) parts.ids.insert(parts.ids.end(), lane.begin(), lane.end());
  parts.format.width = width;
}

[[noreturn]] void fail_mixed_widths(Location where, int one, int other) {
  fail_at(where, ErrorKind::InvalidKernel, "vectors of width {} and {} are mixed. Bind their buffers with one width.",
          one, other);
}

}  // namespace

void require_vector_width(Location where, int width) {
  if (is_vector_width(width)) return;
  fail_at(where, ErrorKind::InvalidArgument, "a vector's width is a power of two up to {}, and {} is not.",
          kMaxVectorWidth, width);
}

void Cells::offer_default(Form form, Format format) {
  if (form.dtype == DType::None) {
    default_dtype_ = default_dtype_.value_or(format.dtype) == format.dtype ? format.dtype : DType::None;
  }
  if (form.vector) default_width_ = default_width_.value_or(format.width) == format.width ? format.width : 0;
}

DType Cells::dtype_of(Form form) const {
  if (!form.index) return form.dtype;
  const DType index = builder_->kernel().index;
  return is_signed_integer(form.dtype) ? ir::as_signed(index) : index;
}

Format Cells::complete(Form form, Format format) const {
  if (format.dtype == DType::None) format.dtype = dtype_of(form);
  if (format.dtype == DType::None) format.dtype = default_dtype_.value_or(DType::None);
  if (format.dtype == DType::None) {
    fail_at(
        builder_->location(), ErrorKind::InvalidKernel,
        "nothing tells which type this Any has. Give it one, as in cast(0, x.dtype()) or Shared<Any>(n, x.format()).");
  }
  if (form.vector && format.width == 0) format.width = default_width_.value_or(0);
  if (form.vector && format.width == 0) {
    fail_at(builder_->location(), ErrorKind::InvalidKernel,
            "nothing tells how wide this Vector is. Give it a width, as in splat(0.0F, x.width()) or "
            "Shared<Vector<float>>(n, x.format()).");
  }
  return format;
}

Format Cells::unify(Form form, std::span<const Source> sources) {
  Format format{dtype_of(form)};
  bool needs_width = false;
  for (const Source& source : sources) {
    if (!source.cell) continue;
    const Cell& cell = table_[source.cell];
    const Format own = cell.parts.format;
    if (format.dtype == DType::None) format.dtype = own.dtype;
    if (own.width != 0 && format.width != 0 && own.width != format.width) {
      fail_mixed_widths(builder_->location(), format.width, own.width);
    }
    format.width = std::max(format.width, own.width);
    needs_width |= cell.width_is_open() && scopes_->in_loop_since(cell.scope);
  }
  if (needs_width && format.width == 0) format.width = default_width_.value_or(0);
  return complete({}, format);
}

Parts Cells::constant(const detail::Number& number, DType dtype) {
  const auto bits = fit(number, dtype);
  if (!bits) {
    fail_at(builder_->location(), ErrorKind::InvalidKernel,
            "the host number {} does not fit {}, the type that it has to take here. Change it, or cast the other side.",
            to_string(number), name_of(dtype));
  }
  Parts parts{{dtype}, {}};
  for (int part = 0; part < parts.per_lane(); ++part) {
    parts.ids.push_back(builder_->constant(ir::as_real(dtype), (*bits)[part]));
  }
  return parts;
}

std::optional<detail::Number> Cells::untyped(const Source& source) {
  if (!source.cell) return source.number;
  const Cell& cell = table_[source.cell];
  if (!cell.type_is_open() || scopes_->in_loop_since(cell.scope)) return std::nullopt;
  return cell.literal;
}

void Cells::fix(Cell& cell, Format format) {
  if (cell.type_is_open()) {
    cell.parts = constant(cell.literal, format.dtype);
    for (const ir::Id id : cell.parts.ids) scopes_->hoist(cell.scope, id);
  }
  if (!cell.width_is_open() || format.width == 0) return;
  if (!cell.variables.empty() && scopes_->current() == cell.scope) current(cell, cell.parts.format);
  if (!cell.variables.empty()) {
    fail_at(builder_->location(), ErrorKind::InvalidKernel,
            "the Vector made at {} gets its width, {}, only after this branch or loop has used it. Give it one where "
            "it is made, as in splat(0.0F, x.width()).",
            describe(cell.where), format.width);
  }
  broadcast(cell.parts, format.width);
}

void Cells::give_variables(Cell& cell) {
  if (!cell.variables.empty()) return;
  const Location here = builder_->location();
  builder_->set_location(cell.where);
  for (const ir::Id id : cell.parts.ids) cell.variables.push_back(scopes_->hoist(cell.scope, builder_->variable(id)));
  builder_->set_location(here);
}

Parts Cells::current(Cell& cell, Format wanted) {
  const bool in_loop = scopes_->in_loop_since(cell.scope);
  if (in_loop && cell.variables.empty()) {
    fix(cell, wanted);
    give_variables(cell);
  }
  if (cell.type_is_open()) return constant(cell.literal, wanted.dtype);

  Parts parts = cell.parts;
  if (in_loop || cell.assigned) {
    for (std::size_t part = 0; part < parts.ids.size(); ++part) parts.ids[part] = builder_->get(cell.variables[part]);
  }
  if (scopes_->current() == cell.scope && !cell.variables.empty()) {
    cell.parts = parts;
    cell.variables.clear();
    cell.assigned = false;
  }
  return parts;
}

Parts Cells::read(const Source& source, Format format, Form form) {
  Parts parts = source.cell ? current(table_[source.cell], format) : constant(source.number, format.dtype);
  if (form.index && parts.format.dtype == DType::U32 && format.dtype == DType::U64) {
    for (ir::Id& id : parts.ids) id = builder_->cast(id, DType::U64);
    parts.format.dtype = DType::U64;
  }
  if (parts.format.dtype != format.dtype) {
    fail_at(builder_->location(), ErrorKind::InvalidKernel,
            "mixed types: {} where {} is needed. Convert it with cast().", name_of(parts.format.dtype),
            name_of(format.dtype));
  }
  if (parts.format.width == 0) broadcast(parts, format.width);
  if (parts.format.width != format.width) fail_mixed_widths(builder_->location(), format.width, parts.format.width);
  return parts;
}

Parts Cells::read(const Source& source) {
  return source.cell ? read(source, unify({}, {&source, 1})) : constant(source.number, source.number.dtype);
}

ir::Id Cells::read_scalar(const Source& source, Form form) { return read(source, {dtype_of(form)}, form).ids[0]; }

ir::Id Cells::read_integer(const Source& source, std::string_view role) {
  if (const auto literal = untyped(source)) {
    for (const DType dtype : {DType::U32, DType::I32, DType::U64, DType::I64}) {
      if (fit(*literal, dtype)) return constant(*literal, dtype).ids[0];
    }
  }
  const Parts parts = read(source);
  if (!is_integer(parts.format.dtype)) {
    fail_at(builder_->location(), ErrorKind::InvalidKernel, "{} must be an integer, and this is {}.", role,
            name_of(parts.format.dtype));
  }
  return parts.ids[0];
}

detail::Cell Cells::define(Parts parts, Form form) {
  const bool vector = form.vector || parts.format.width > 0;
  return table_.add({.parts = std::move(parts), .vector = vector});
}

detail::Cell Cells::copy(Form form, const Source& source) {
  const std::optional<detail::Number> literal = form.dtype == DType::None ? untyped(source) : std::nullopt;
  if (literal) return table_.add({.literal = *literal, .vector = form.vector});
  return define(read(source, unify(form, {&source, 1}), form), form);
}

void Cells::assign(detail::Cell target, Form form, const Source& source) {
  Cell& cell = table_[target];
  const bool own_scope = scopes_->current() == cell.scope;
  if (const auto literal = untyped(source); literal && own_scope && cell.type_is_open()) {
    cell.literal = *literal;
    return;
  }
  const std::array<Source, 2> both{Source{target, {}, {}}, source};
  Format format = unify(form, both);
  if (!own_scope && cell.width_is_open() && format.width == 0) format.width = default_width_.value_or(0);
  Parts parts = read(source, format, form);
  if (own_scope) {
    cell.parts = std::move(parts);
    cell.variables.clear();
    cell.assigned = false;
    return;
  }
  fix(cell, format);
  give_variables(cell);
  for (std::size_t part = 0; part < parts.ids.size(); ++part) builder_->set(cell.variables[part], parts.ids[part]);
  cell.assigned = true;
}

Format Cells::settle(detail::Cell handle) {
  Cell& cell = table_[handle];
  fix(cell, complete({.vector = cell.vector}, cell.parts.format));
  return cell.parts.format;
}

}  // namespace cubelet::lang
