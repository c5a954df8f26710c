// Operations on values, split into one instruction for each lane.
#include <cubelet/lang/complex.hpp>
#include <cubelet/lang/integer.hpp>
#include <cubelet/lang/vector.hpp>

#include "lang/math/complex.hpp"
#include "lang/tracer.hpp"

namespace cubelet {
namespace detail {
namespace {

using lang::Parts;
using lang::Tracer;

void require_accepts(const Tracer& tracer, Op op, DType dtype) {
  if (ir::accepts(op, dtype)) return;
  const bool storage = is_float(dtype) && size_of(dtype) == 1;
  fail_at(tracer.builder.location(), ErrorKind::InvalidKernel, "{} does not work on {}{}. Convert it with cast().",
          ir::info(op).name, name_of(dtype), storage ? ", which is only for storage" : "");
}

/// Whether `op` treats the parts of a complex number each by itself.
bool is_linear(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::PlaneSum || op == Op::PlaneInclusiveSum ||
         op == Op::PlaneExclusiveSum;
}

Parts apply_to_complex(Tracer& tracer, Op op, const std::vector<Parts>& operands) {
  const lang::PinnedLocation pinned({});
  Parts result{operands[0].format, {}};
  for (int lane = 0; lane < operands[0].lanes(); ++lane) {
    std::vector<Value<Any>> scalars;
    scalars.reserve(operands.size());
    for (const Parts& operand : operands) {
      const auto ids = operand.lane(lane);
      scalars.push_back(Internals::adopt<Any>(tracer.cells.define({{operand.format.dtype}, {ids.begin(), ids.end()}})));
    }
    const Parts value = tracer.cells.read(source(lang::apply_to_complex(op, scalars), {}));
    result.format.dtype = value.format.dtype;
    result.ids.insert(result.ids.end(), value.ids.begin(), value.ids.end());
  }
  return result;
}

Parts apply_to_parts(Tracer& tracer, Op op, const std::vector<Parts>& operands) {
  Parts result{operands[0].format, {}};
  if (is_complex(result.format.dtype) && !is_linear(op)) return apply_to_complex(tracer, op, operands);

  DType type = ir::as_real(result.format.dtype);
  require_accepts(tracer, op, type);
  if (ir::family_of(op) == ir::Family::Comparison) type = result.format.dtype = DType::Bool;
  for (std::size_t part = 0; part < operands[0].ids.size(); ++part) {
    std::vector<ir::Id> ids;
    ids.reserve(operands.size());
    for (const Parts& operand : operands) ids.push_back(operand.ids[part]);
    result.ids.push_back(tracer.builder.emit(op, type, std::move(ids)));
  }
  return result;
}

Parts cast_parts(Tracer& tracer, const Parts& from, DType to) {
  ir::Builder& builder = tracer.builder;
  if (is_complex(from.format.dtype) && !is_complex(to)) {
    fail_at(builder.location(), ErrorKind::InvalidKernel,
            "a cast from {} to {} would drop the imaginary part. Use real(), imag() or abs().",
            name_of(from.format.dtype), name_of(to));
  }
  Parts result{{to, from.format.width}, {}};
  for (const ir::Id id : from.ids) {
    result.ids.push_back(builder.cast(id, ir::as_real(to)));
    if (result.per_lane() > from.per_lane()) result.ids.push_back(builder.constant(ir::as_real(to), 0));
  }
  return result;
}

Parts bitcast_parts(Tracer& tracer, Parts parts, DType to) {
  const DType from = parts.format.dtype;
  if (from == to) return parts;
  if (size_of(from) != size_of(to) || !ir::accepts(Op::Bitcast, from) || !ir::accepts(Op::Bitcast, to)) {
    fail_at(tracer.builder.location(), ErrorKind::InvalidKernel,
            "bit_cast from {} to {} is not possible: it needs integers or real floats of one size.", name_of(from),
            name_of(to));
  }
  for (ir::Id& id : parts.ids) id = tracer.builder.bitcast(id, to);
  parts.format.dtype = to;
  return parts;
}

}  // namespace

Cell copy(Form form, const Source& source) { return Tracer::at(source.where).cells.copy(form, source); }

void assign(Cell target, Form form, const Source& source) {
  Tracer::at(source.where).cells.assign(target, form, source);
}

Format format_of(Cell cell) {
  const Format format = Tracer::at({}).cells.settle(cell);
  return {format.dtype, std::max(format.width, 1)};
}

Cell apply(Op op, Form form, std::initializer_list<Source> operands) {
  Tracer& tracer = Tracer::at(operands.begin()->where);
  const Format format = tracer.cells.unify(form, operands);
  std::vector<Parts> parts;
  parts.reserve(operands.size());
  for (const Source& operand : operands) parts.push_back(tracer.cells.read(operand, format, form));
  return tracer.cells.define(apply_to_parts(tracer, op, parts), form);
}

Cell select(Form form, const Source& condition, const Source& a, const Source& b) {
  Tracer& tracer = Tracer::at(condition.where);
  Format format = tracer.cells.unify(form, std::array{a, b});
  format = {format.dtype, tracer.cells.unify({format.dtype}, std::array{condition, a, b}).width};
  const Parts conditions = tracer.cells.read(condition, {DType::Bool, format.width});
  Parts result = tracer.cells.read(a, format, form);
  const Parts otherwise = tracer.cells.read(b, format, form);
  for (std::size_t part = 0; part < result.ids.size(); ++part) {
    result.ids[part] =
        tracer.builder.select(conditions.ids[part / result.per_lane()], result.ids[part], otherwise.ids[part]);
  }
  return tracer.cells.define(std::move(result), form);
}

Cell convert(Op op, Form to, const Source& source) {
  Tracer& tracer = Tracer::at(source.where);
  const DType dtype = tracer.cells.dtype_of(to);
  if (dtype == DType::None) return tracer.cells.copy(to, source);
  const Parts from = source.cell ? tracer.cells.read(source) : tracer.cells.read(source, {dtype});
  return tracer.cells.define(op == Op::Cast ? cast_parts(tracer, from, dtype) : bitcast_parts(tracer, from, dtype), to);
}

Cell divide_down(Op op, Form form, const Source& a, const Source& b) {
  const lang::PinnedLocation pinned(a.where);
  const auto result = Internals::adopt<Vector<Any>>(apply(op, form, {a, b}));
  const DType dtype = Tracer::at({}).cells.unify(form, std::array{a, b}).dtype;
  if (!is_integer(dtype)) {
    fail_at(a.where, ErrorKind::InvalidKernel, "floor_div and floor_mod work on integers, and this is {}.",
            name_of(dtype));
  }
  if (is_unsigned_integer(dtype)) return Internals::cell(result);
  const auto rest = Internals::adopt<Vector<Any>>(apply(Op::Rem, form, {a, b}));
  const auto divisor = Internals::adopt<Vector<Any>>(copy({dtype, false, form.vector}, b));
  const Value<Vector<Any>> corrected = op == Op::Div ? result - 1 : result + divisor;
  return copy(form, source(cubelet::select((rest != 0) & ((rest ^ divisor) < 0), corrected, result), {}));
}

Cell splat(Form form, const Source& scalar, int width) {
  Tracer& tracer = Tracer::at(scalar.where);
  lang::require_vector_width(tracer.builder.location(), width);
  return tracer.cells.define(tracer.cells.read(scalar, {tracer.cells.unify(form, {&scalar, 1}).dtype, width}, form));
}

Cell reduce_lanes(Op op, Form form, const Source& vector) {
  Tracer& tracer = Tracer::at(vector.where);
  // Conditions that are the same in every lane need no width, and scalar code has none to offer.
  if (op != Op::And && op != Op::Or) tracer.cells.settle(vector.cell);
  Parts parts = tracer.cells.read(vector, tracer.cells.unify(form, {&vector, 1}));
  while (parts.lanes() > 1) {
    const auto middle = parts.ids.begin() + static_cast<std::ptrdiff_t>(parts.ids.size() / 2);
    const Format half{parts.format.dtype, parts.format.width / 2};
    parts = apply_to_parts(tracer, op, {{half, {parts.ids.begin(), middle}}, {half, {middle, parts.ids.end()}}});
  }
  parts.format.width = 0;
  return tracer.cells.define(std::move(parts));
}

Cell complex_part(Part part, Form form, const Source& value) {
  Tracer& tracer = Tracer::at(value.where);
  Parts z = tracer.cells.read(value);
  const bool complex = is_complex(z.format.dtype);
  if (part == Part::Conjugate) {
    for (int lane = 0; complex && lane < z.lanes(); ++lane) {
      z.ids[2 * lane + 1] = tracer.builder.unary(Op::Neg, z.ids[2 * lane + 1]);
    }
    return tracer.cells.define(std::move(z), form);
  }
  Parts result{{ir::as_real(z.format.dtype), z.format.width}, {}};
  for (int lane = 0; lane < z.lanes(); ++lane) {
    if (part == Part::Real) {
      result.ids.push_back(z.lane(lane)[0]);
    } else {
      result.ids.push_back(complex ? z.lane(lane)[1] : tracer.builder.constant(z.format.dtype, 0));
    }
  }
  return tracer.cells.define(std::move(result), form);
}

Cell make_complex(Form form, const Source& real, const Source& imaginary) {
  Tracer& tracer = Tracer::at(real.where);
  const Format format = tracer.cells.unify(form, std::array{real, imaginary});
  if (format.dtype != DType::F32 && format.dtype != DType::F64) {
    fail_at(tracer.builder.location(), ErrorKind::InvalidKernel,
            "the parts of a complex number are f32 or f64, and these are {}.", name_of(format.dtype));
  }
  const Parts reals = tracer.cells.read(real, format);
  const Parts imaginaries = tracer.cells.read(imaginary, format);
  Parts result{{format.dtype == DType::F32 ? DType::C64 : DType::C128, format.width}, {}};
  for (int lane = 0; lane < reals.lanes(); ++lane)
    result.ids.insert(result.ids.end(), {reals.ids[lane], imaginaries.ids[lane]});
  return tracer.cells.define(std::move(result), form);
}

}  // namespace detail

void fast_math(detail::Callback<> body, Location where) {
  const lang::PrecisionScope fast(ir::Precision::Fast, where);
  body();
}

}  // namespace cubelet
