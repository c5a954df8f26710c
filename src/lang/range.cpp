// Records a loop over a range as a counted loop. With the count worked out first, no bounds or step can wrap it around.
#include <cubelet/lang/range.hpp>

#include "lang/tracer.hpp"

namespace cubelet::detail {
namespace {

using lang::Tracer;

/// Whole steps of `stride` that start in [low, high), as a `type`. It is 0 if the stride is.
ir::Id count_steps(ir::Builder& builder, ir::Id low, ir::Id high, ir::Id stride, DType type) {
  const std::optional<std::uint64_t> known_stride = builder.kernel().constant(stride);
  const DType own = builder.type_of(low);
  if (known_stride == 1 && builder.kernel().constant(low) == 0) {
    return builder.cast(is_signed_integer(own) ? builder.binary(Op::Max, high, low) : high, type);
  }
  const ir::Id distance = builder.cast(builder.cast(builder.binary(Op::Sub, high, low), ir::as_unsigned(own)), type);
  ir::Id runs = builder.binary(Op::Lt, low, high);
  ir::Id count = distance;
  if (known_stride != 1) {
    const DType wide = size_of(builder.type_of(stride)) > size_of(type) ? DType::U64 : type;
    const ir::Id last = builder.cast(builder.with_constant(Op::Sub, distance, 1), wide);
    count = builder.with_constant(Op::Add,
                                  builder.cast(builder.binary(Op::Div, last, builder.cast(stride, wide)), type), 1);
  }
  if (!known_stride) runs = builder.binary(Op::And, runs, builder.with_constant(Op::Ne, stride, 0));
  return builder.select(runs, count, builder.constant(type, 0));
}

ir::Id count_turns(ir::Builder& builder, ir::Id begin, ir::Id end, ir::Id step) {
  const DType type = size_of(builder.type_of(begin)) == 8 ? DType::U64 : DType::U32;
  const DType step_type = builder.type_of(step);
  if (is_unsigned_integer(step_type)) return count_steps(builder, begin, end, step, type);

  const DType stride_type = ir::as_unsigned(step_type);
  if (const auto known = builder.kernel().constant(step)) {
    const bool down = ir::sign_extend(*known, step_type) < 0;
    const ir::Id stride = builder.constant(stride_type, down ? -*known : *known);
    return count_steps(builder, down ? end : begin, down ? begin : end, stride, type);
  }
  const ir::Id down = builder.with_constant(Op::Lt, step, 0);
  const ir::Id low = builder.select(down, end, begin);
  const ir::Id high = builder.select(down, begin, end);
  return count_steps(builder, low, high, builder.cast(builder.unary(Op::Abs, step), stride_type), type);
}

}  // namespace

Bounds measure_range(Form form, const Source& begin, const Source& end, const Source& step) {
  Tracer& tracer = Tracer::at(begin.where);
  ir::Builder& builder = tracer.builder;
  const Format format = tracer.cells.unify(form, std::array{begin, end});
  if (!is_integer(format.dtype)) {
    fail_at(builder.location(), ErrorKind::InvalidKernel, "a range runs over integers, and this is {}.",
            name_of(format.dtype));
  }
  const ir::Id first = tracer.cells.read(begin, format, form).ids[0];
  const ir::Id limit = tracer.cells.read(end, format, form).ids[0];
  const ir::Id stride = tracer.cells.read_integer(step, "the step of a range");
  if (!step.cell && tracer.kernel.constant(stride) == 0) {
    fail_at(builder.location(), ErrorKind::InvalidKernel, "the step of this range is 0.");
  }
  const ir::Id count = tracer.kernel.constant(stride) == 0 ? builder.constant(DType::U32, 0)
                                                           : count_turns(builder, first, limit, stride);
  return {tracer.cells.define(first), tracer.cells.define(stride), tracer.cells.define(count), 0, builder.location()};
}

OpenLoop open_range(const Bounds& bounds) {
  Tracer& tracer = Tracer::at(bounds.where);
  ir::Builder& builder = tracer.builder;
  const auto read = [&](Cell cell) { return tracer.cells.read({cell, {}, {}}).ids[0]; };
  const ir::Id begin = read(bounds.begin);
  const ir::Id step = read(bounds.step);
  const ir::Id count = read(bounds.count);

  const ir::Id turn = builder.emit(Op::For, builder.type_of(count), {count}, bounds.unroll);
  const lang::ScopeId scope = tracer.scopes.open(turn);
  const DType type = builder.type_of(begin);
  ir::Id position = builder.cast(turn, type);
  if (tracer.kernel.constant(step) != 1) position = builder.binary(Op::Mul, position, builder.cast(step, type));
  if (tracer.kernel.constant(begin) != 0) position = builder.binary(Op::Add, begin, position);
  return {tracer.cells.define(position), scope};
}

void close_range(OpenLoop& loop) { Tracer::at({}).scopes.close(std::exchange(loop.scope, 0)); }

}  // namespace cubelet::detail
