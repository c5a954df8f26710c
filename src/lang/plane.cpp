// Records shuffles, ballots and barriers. Reductions and scans are ordinary operations on each lane.
#include <cubelet/lang/integer.hpp>
#include <cubelet/lang/math.hpp>
#include <cubelet/lang/plane.hpp>
#include <cubelet/lang/topology.hpp>

#include "lang/tracer.hpp"

namespace cubelet {

using ir::Op;
using lang::PinnedLocation;
using lang::Tracer;

namespace {
constexpr int kUnitsInWord = 32;
}  // namespace

detail::Cell detail::shuffle(Op op, Form form, const Source& value, const Source& unit) {
  Tracer& tracer = Tracer::at(unit.where);
  lang::Parts parts = tracer.cells.read(value);
  const ir::Id from = tracer.cells.read_scalar(unit, {DType::U32});
  for (ir::Id& id : parts.ids) id = tracer.builder.emit(op, tracer.builder.type_of(id), {id, from});
  return tracer.cells.define(std::move(parts), form);
}

U32 detail::unit_below(const Source& distance) {
  const PinnedLocation pinned(distance.where);
  const U32 steps = Internals::adopt<std::uint32_t>(copy({DType::U32}, distance));
  const U32 unit = unit_pos_in_plane();
  return cubelet::select(steps <= unit, unit - steps, unit);
}

U32 detail::unit_above(const Source& distance) {
  const PinnedLocation pinned(distance.where);
  const U32 steps = Internals::adopt<std::uint32_t>(copy({DType::U32}, distance));
  const U32 unit = unit_pos_in_plane();
  U32 room = plane_dim() - unit;
  if (cube_dim() % target().max_plane_dim != 0) room = min(room, cube_dim() - unit_pos());
  return cubelet::select(steps < room, unit + steps, unit);
}

detail::Cell detail::assume_uniform(Form form, const Source& value, Uniformity level) {
  Tracer& tracer = Tracer::at(value.where);
  lang::Parts parts = tracer.cells.read(value);
  for (ir::Id& id : parts.ids) {
    id = tracer.builder.emit(Op::AssumeUniform, tracer.builder.type_of(id), {id}, static_cast<std::uint64_t>(level));
  }
  return tracer.cells.define(std::move(parts), form);
}

Ballot plane_ballot(detail::Expected<bool> condition) {
  const PinnedLocation pinned(condition.where);
  Tracer& tracer = Tracer::at({});
  const ir::Id holds = tracer.cells.read_scalar(condition, {DType::Bool});
  Ballot ballot;
  for (int word = 0; word * kUnitsInWord < target().max_plane_dim; ++word) {
    const ir::Id bits = tracer.builder.emit(Op::PlaneBallot, DType::U32, {holds}, word);
    ballot.words_.push_back(detail::Internals::adopt<std::uint32_t>(tracer.cells.define(bits)));
  }
  return ballot;
}

U32 Ballot::word(int number, Location where) const {
  const PinnedLocation pinned(where);
  return number >= 0 && number < std::ssize(words_) ? words_[number] : U32(0);
}

Bool Ballot::test(detail::Expected<std::uint32_t> unit) const {
  const PinnedLocation pinned(unit.where);
  const U32 place = detail::snapshot(unit);
  U32 bits;
  for (int number = 0; number < std::ssize(words_); ++number) {
    bits = select(place / kUnitsInWord == number, words_[number], bits);
  }
  return ((bits >> place % kUnitsInWord) & 1) != 0;
}

U32 Ballot::count(Location where) const {
  const PinnedLocation pinned(where);
  U32 total;
  for (const U32& bits : words_) total += popcount(bits);
  return total;
}

U32 Ballot::count_before(detail::Expected<std::uint32_t> unit) const {
  const PinnedLocation pinned(unit.where);
  const U32 place = detail::snapshot(unit);
  const U32 own_word = place / kUnitsInWord;
  const U32 below = (U32(1) << place % kUnitsInWord) - 1;
  U32 total;
  for (int number = 0; number < std::ssize(words_); ++number) {
    total += popcount(words_[number] & select(own_word > number, ~0U, select(own_word == number, below, 0)));
  }
  return total;
}

Bool plane_elect(Location where) {
  const PinnedLocation pinned(where);
  return unit_pos_in_plane() == 0;
}

void sync_plane(Location where) { Tracer::at(where).builder.statement(Op::SyncPlane); }
void sync_cube(Location where) { Tracer::at(where).builder.statement(Op::SyncCube); }
void sync_storage(Location where) { Tracer::at(where).builder.statement(Op::SyncStorage); }

}  // namespace cubelet
