// Records loads, stores and atomics.
#include <cubelet/lang/atomic.hpp>

#include <numeric>

#include "lang/tracer.hpp"

namespace cubelet::detail {
namespace {

using lang::Parts;
using lang::PlaceEntry;
using lang::Tracer;

/// One access to adjacent scalars of an element.
struct Run {
  ir::Access access;
  ir::Id guard;
};

Run whole(ir::Builder& builder, const PlaceEntry& place) {
  // Being among a memory's whole vectors is the stricter test, unless a slice has bounds of its own.
  const bool is_checked = place.whole_vectors != ir::kNoId && !place.in_slice;
  Run run{place.access, is_checked ? builder.boolean(true) : place.guard};
  const Parts shape{place.format, {}};
  run.access.lanes = static_cast<std::uint16_t>(shape.lanes() * shape.per_lane());
  return run;
}

/// One lane of a vector that is not whole. The first is there if the vector is in bounds at all.
Run lane_of_tail(ir::Builder& builder, const PlaceEntry& place, int lane) {
  Run run{place.access, place.guard};
  const auto bytes = static_cast<std::uint32_t>(size_of(place.format.dtype));
  run.access.offset = lane * bytes;
  run.access.lanes = is_complex(place.format.dtype) ? 2 : 1;
  run.access.alignment = static_cast<std::uint8_t>(std::gcd(bytes, std::uint32_t{run.access.alignment}));
  if (lane == 0) return run;
  run.access.guard = ir::Guard::Mask;
  const ir::Id present =
      builder.binary(Op::Lt, builder.constant(builder.type_of(place.tail_lanes), lane), place.tail_lanes);
  run.guard = builder.binary(Op::And, place.guard, present);
  return run;
}

void load_run(ir::Builder& builder, const PlaceEntry& place, const Run& run, std::vector<ir::Id>& scalars) {
  const DType type = lang::stored_as(place.format.dtype);
  const ir::Id loaded = builder.access(Op::Load, type, run.access, {place.index, run.guard});
  for (unsigned lane = 0; lane < run.access.lanes; ++lane) {
    scalars.push_back(run.access.lanes == 1 ? loaded : builder.emit(Op::Lane, type, {loaded}, lane));
  }
}

void store_run(ir::Builder& builder, const PlaceEntry& place, const Run& run, std::span<const ir::Id> scalars) {
  std::vector<ir::Id> operands{place.index, run.guard};
  operands.insert(operands.end(), scalars.begin(), scalars.end());
  builder.access(Op::Store, lang::stored_as(place.format.dtype), run.access, std::move(operands));
}

/// Traces one body for whole vectors and another for a last one that is not and for what is past it.
void split_at_tail(Tracer& tracer, const PlaceEntry& place, Callback<> for_whole, Callback<> for_tail) {
  const ir::Id is_whole = tracer.builder.binary(Op::Lt, place.index, place.whole_vectors);
  const lang::ScopeId branch = tracer.branch(is_whole, for_whole);
  tracer.otherwise(branch, tracer.cells.define(is_whole), for_tail);
}

std::vector<ir::Id> load_with_tail(Tracer& tracer, const PlaceEntry& place) {
  ir::Builder& builder = tracer.builder;
  const ir::Id zero = builder.constant(lang::stored_as(place.format.dtype), 0);
  std::vector<ir::Id> variables(size_of(place.format.dtype) / size_of(builder.type_of(zero)) * place.format.width);
  for (ir::Id& variable : variables) variable = builder.variable(zero);
  const auto keep = [&](const std::vector<ir::Id>& scalars) {
    for (std::size_t part = 0; part < scalars.size(); ++part) builder.set(variables[part], scalars[part]);
  };
  split_at_tail(
      tracer, place,
      [&] {
        std::vector<ir::Id> scalars;
        load_run(builder, place, whole(builder, place), scalars);
        keep(scalars);
      },
      [&] {
        std::vector<ir::Id> scalars;
        for (int lane = 0; lane < place.format.width - 1; ++lane) {
          load_run(builder, place, lane_of_tail(builder, place, lane), scalars);
        }
        keep(scalars);
      });
  for (ir::Id& variable : variables) variable = builder.get(variable);
  return variables;
}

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

Cell load(Place place) {
  Tracer& tracer = Tracer::at({});
  const PlaceEntry& entry = tracer.places[place];
  Parts parts{entry.format, {}};
  if (entry.vector) {
    const Parts vector = tracer.cells.read({entry.vector, {}, {}});
    parts.ids.assign(vector.lane(entry.lane).begin(), vector.lane(entry.lane).end());
    return tracer.cells.define(std::move(parts));
  }
  if (entry.whole_vectors == ir::kNoId) {
    load_run(tracer.builder, entry, whole(tracer.builder, entry), parts.ids);
  } else {
    parts.ids = load_with_tail(tracer, entry);
  }
  for (ir::Id& id : parts.ids) id = tracer.builder.cast(id, ir::as_real(entry.format.dtype));
  return tracer.cells.define(std::move(parts));
}

void store(Place place, const Source& source) {
  const PlaceEntry& entry = Tracer::at(source.where).places[place];
  Tracer& tracer = Tracer::at(source.where.line != 0 ? source.where : entry.where);
  ir::Builder& builder = tracer.builder;
  // Only a lane of a vector of Index can be given a narrower number.
  Parts parts = tracer.cells.read(source, entry.format, {.index = static_cast<bool>(entry.vector)});
  if (entry.vector) {
    Parts vector = tracer.cells.read({entry.vector, {}, {}});
    std::copy(parts.ids.begin(), parts.ids.end(), vector.ids.begin() + entry.lane * parts.per_lane());
    return tracer.cells.assign(entry.vector, {}, {tracer.cells.define(std::move(vector)), {}, {}});
  }

  tracer.builder.set_location(entry.where);
  for (ir::Id& id : parts.ids) id = builder.cast(id, lang::stored_as(entry.format.dtype));
  const auto store_whole = [&] { store_run(builder, entry, whole(builder, entry), parts.ids); };
  if (entry.whole_vectors == ir::kNoId) return store_whole();
  split_at_tail(tracer, entry, store_whole, [&] {
    for (int lane = 0; lane < entry.format.width - 1; ++lane) {
      store_run(builder, entry, lane_of_tail(builder, entry, lane), parts.lane(lane));
    }
  });
}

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
