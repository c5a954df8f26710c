// Records atomics.
#include <cubelet/lang/atomic.hpp>

#include "lang/tracer.hpp"

namespace cubelet::detail {
namespace {

using lang::PlaceEntry;
using lang::Tracer;

void require_atomic(const Tracer& tracer, Op op, const PlaceEntry& place, MemoryOrder order) {
  const DType dtype = place.format.dtype;
  if (tracer.kernel.memories[place.access.memory].space == ir::Space::Local) {
    fail_at(place.where, ErrorKind::InvalidKernel, "a Local belongs to one unit, and has no atomics. Assign to it.");
  }
  if (size_of(dtype) < 4 || is_complex(dtype) || (op != Op::AtomicCompareExchange && !ir::accepts(op, dtype))) {
    fail_at(place.where, ErrorKind::InvalidKernel,
            "{} does not work on {}: atomics need 32 or 64 bits, and the bitwise ones an integer.", ir::info(op).name,
            name_of(dtype));
  }
  const MemoryOrder only = op == Op::AtomicLoad ? MemoryOrder::Acquire : MemoryOrder::Release;
  if ((op == Op::AtomicLoad || op == Op::AtomicStore) && order != MemoryOrder::Relaxed && order != only) {
    fail_at(place.where, ErrorKind::InvalidKernel, "the order of {} is Relaxed or {}.", ir::info(op).name,
            op == Op::AtomicLoad ? "Acquire" : "Release");
  }
}

}  // namespace

Cell atomic(Op op, Array array, const Source& index, std::initializer_list<Source> operands, Ordering ordering) {
  Tracer& tracer = Tracer::at(index.where);
  ir::Builder& builder = tracer.builder;
  const PlaceEntry& place = tracer.places[locate(array, index)];
  const bool negate = op == Op::Sub;
  if (negate) op = Op::AtomicAdd;
  require_atomic(tracer, op, place, ordering.order);

  const DType dtype = place.format.dtype;
  const DType type = op == Op::AtomicCompareExchange && is_float(dtype) ? ir::as_unsigned(dtype) : dtype;
  std::vector<ir::Id> ids{place.index, place.guard};
  for (const Source& operand : operands) {
    const ir::Id value = builder.bitcast(tracer.cells.read_scalar(operand, {dtype}), type);
    ids.push_back(negate ? builder.unary(Op::Neg, value) : value);
  }
  ir::Access access = place.access;
  access.order = ordering.order;
  access.scope = tracer.kernel.memories[access.memory].space == ir::Space::Shared ? MemoryScope::Cube : ordering.scope;
  const ir::Id old = builder.access(op, type, access, std::move(ids));
  return op == Op::AtomicStore ? Cell{} : tracer.cells.define(builder.bitcast(old, dtype));
}

}  // namespace cubelet::detail
