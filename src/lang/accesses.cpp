// Records loads and stores, with the care that a last vector needs if it is not whole.
#include <cubelet/lang/memory.hpp>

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

/// Past this width, a last vector is walked by a loop: compilers take more than linear time over guarded accesses.
constexpr int kWidestUnrolledTail = 16;

/// Traces a loop over the lanes that a last vector has. `body` gets the lane's place and access, and its number.
void for_each_tail_lane(Tracer& tracer, const PlaceEntry& place,
                        Callback<void, const PlaceEntry&, const Run&, ir::Id> body) {
  ir::Builder& builder = tracer.builder;
  const DType index = builder.type_of(place.index);
  const ir::Id count = builder.select(place.guard, place.tail_lanes, builder.constant(index, 0));
  const ir::Id first = builder.with_constant(Op::Mul, place.index, place.format.width);
  const ir::Id number = builder.emit(Op::For, index, {count}, 1);
  const lang::ScopeId scope = tracer.scopes.open(number);
  PlaceEntry lane = place;
  lane.index = builder.binary(Op::Add, first, number);
  Run run = lane_of_tail(builder, place, 0);
  run.access.stride = static_cast<std::uint32_t>(size_of(place.format.dtype));
  run.access.guard = ir::Guard::Mask;
  body(lane, run, number);
  tracer.scopes.close(scope);
}

void load_tail(Tracer& tracer, const PlaceEntry& place, std::span<const ir::Id> variables) {
  ir::Builder& builder = tracer.builder;
  const bool unrolled = place.format.width <= kWidestUnrolledTail;
  std::vector<ir::Id> scalars;
  for (int lane = 0; lane < (unrolled ? place.format.width - 1 : 1); ++lane) {
    load_run(builder, place, lane_of_tail(builder, place, lane), scalars);
  }
  for (std::size_t part = 0; part < scalars.size(); ++part) builder.set(variables[part], scalars[part]);
  if (unrolled) return;
  for_each_tail_lane(tracer, place, [&](const PlaceEntry& lane, const Run& run, ir::Id number) {
    scalars.clear();
    load_run(builder, lane, run, scalars);
    for (std::size_t part = scalars.size(); part < variables.size(); ++part) {
      const ir::Id is_this = builder.with_constant(Op::Eq, number, part / scalars.size());
      builder.set(variables[part],
                  builder.select(is_this, scalars[part % scalars.size()], builder.get(variables[part])));
    }
  });
}

void store_tail(Tracer& tracer, const PlaceEntry& place, const Parts& parts) {
  ir::Builder& builder = tracer.builder;
  const bool unrolled = place.format.width <= kWidestUnrolledTail;
  for (int lane = 0; lane < (unrolled ? place.format.width - 1 : 1); ++lane) {
    store_run(builder, place, lane_of_tail(builder, place, lane), parts.lane(lane));
  }
  if (unrolled) return;
  for_each_tail_lane(tracer, place, [&](const PlaceEntry& lane, const Run& run, ir::Id number) {
    std::vector<ir::Id> scalars(parts.lane(0).begin(), parts.lane(0).end());
    for (std::size_t part = scalars.size(); part < parts.ids.size(); ++part) {
      ir::Id& chosen = scalars[part % scalars.size()];
      chosen = builder.select(builder.with_constant(Op::Eq, number, part / scalars.size()), parts.ids[part], chosen);
    }
    store_run(builder, lane, run, scalars);
  });
}

std::vector<ir::Id> load_with_tail(Tracer& tracer, const PlaceEntry& place) {
  ir::Builder& builder = tracer.builder;
  const Run run = whole(builder, place);
  const ir::Id zero = builder.constant(lang::stored_as(place.format.dtype), 0);
  std::vector<ir::Id> variables(run.access.lanes);
  for (ir::Id& variable : variables) variable = builder.variable(zero);
  const auto load_whole = [&] {
    std::vector<ir::Id> scalars;
    load_run(builder, place, run, scalars);
    for (std::size_t part = 0; part < scalars.size(); ++part) builder.set(variables[part], scalars[part]);
  };
  split_at_tail(tracer, place, load_whole, [&] { load_tail(tracer, place, variables); });
  for (ir::Id& variable : variables) variable = builder.get(variable);
  return variables;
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
  split_at_tail(tracer, entry, store_whole, [&] { store_tail(tracer, entry, parts); });
}

}  // namespace cubelet::detail
