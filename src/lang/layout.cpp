// Layouts and views. The test of an element's coordinates joins the guard of its access and leaves its position alone,
// so that a unit stride stays visible to the generators and an unchecked launch drops the test.
#include <fmt/format.h>

#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/lang/math.hpp>
#include <cubelet/lang/view.hpp>

#include <algorithm>
#include <functional>
#include <numeric>

#include "lang/tracer.hpp"

namespace cubelet {

using detail::Internals;
using detail::LayoutState;
using lang::PinnedLocation;
using lang::Tracer;

struct detail::LayoutState {
  struct Axis {
    Index extent;
    std::optional<Divisor> divisor = {};
  };
  struct Position {
    Index at;
    Bool inside = true;
  };

  std::vector<Axis> axes;
  /// For coordinates within the shape. The result is outside if a layout underneath says so.
  std::function<Position(const Coordinates&)> map;

  static const LayoutState& of(const Layout& layout) { return *layout.state_; }
  static Layout make(LayoutState state) { return Layout(std::make_shared<const LayoutState>(std::move(state))); }
};

namespace {

using Axis = LayoutState::Axis;
using Position = LayoutState::Position;

Location pinned_line() { return Tracer::at({}).builder.location(); }

std::vector<Axis> axes_of(const Coordinates& shape) {
  const PinnedLocation pinned({});
  std::vector<Axis> axes;
  axes.reserve(shape.size());
  for (const Index& extent : shape) axes.push_back({extent});
  return axes;
}

void require_one_for_each_axis(std::size_t rank, std::size_t count, std::string_view things) {
  if (count == rank) return;
  fail_at(pinned_line(), ErrorKind::InvalidKernel, "a layout of rank {} needs as many {}, and is given {}.", rank,
          things, count);
}

void require_axis(int rank, int axis) {
  if (axis >= 0 && axis < rank) return;
  fail_at(pinned_line(), ErrorKind::InvalidKernel, "there is no axis {} in a layout of rank {}.", axis, rank);
}

Position checked_position(const Layout& layout, const Coordinates& at) {
  const LayoutState& state = LayoutState::of(layout);
  require_one_for_each_axis(state.axes.size(), at.size(), "coordinates");
  Position position = state.map(at);
  for (std::size_t axis = 0; axis < at.size(); ++axis) position.inside &= at[axis] < state.axes[axis].extent;
  return position;
}

detail::Place guarded_place(detail::Array array, const Position& position) {
  Tracer& tracer = Tracer::at({});
  const ir::Id inside = tracer.cells.read_scalar(detail::source(position.inside, {}), {DType::Bool});
  const detail::Place place = detail::locate(array, detail::source(position.at, {}));
  ir::Id& guard = tracer.places[place].guard;
  guard = tracer.builder.binary(ir::Op::And, guard, inside);
  return place;
}

Offset offset_parameter(std::uint32_t number) {
  return Internals::adopt<detail::OffsetElement>(
      detail::scalar_parameter(number, detail::kFormOf<detail::OffsetElement>));
}

std::uint32_t divisor_scalar(detail::StridedScalars scalars, int axis) {
  return scalars.first + 1 + axis * (detail::kDivisorScalars + 1);
}

}  // namespace

Layout::Layout(const Coordinates& shape, detail::CoordinateMap<Index> map)
    : Layout(LayoutState::make({axes_of(shape), [map](const Coordinates& at) { return Position{map(at)}; }})) {}

Layout Layout::row_major(const Coordinates& shape, Location where) {
  const PinnedLocation pinned(where);
  return {shape, [shape](const Coordinates& at) {
            Index position;
            for (std::size_t axis = 0; axis < at.size(); ++axis) position = position * shape[axis] + at[axis];
            return position;
          }};
}

Layout Layout::strided(const Coordinates& shape, const std::vector<Offset>& strides, const Index& offset,
                       Location where) {
  const PinnedLocation pinned(where);
  require_one_for_each_axis(shape.size(), strides.size(), "strides");
  // Unsigned arithmetic wraps, so a negative stride subtracts.
  return {shape, [strides, offset](const Coordinates& at) {
            Index position = offset;
            for (std::size_t axis = 0; axis < at.size(); ++axis) position += at[axis] * cast<Index>(strides[axis]);
            return position;
          }};
}

Layout Layout::tiled(const Coordinates& shape, const std::vector<int>& tile, Location where) {
  const PinnedLocation pinned(where);
  require_one_for_each_axis(shape.size(), tile.size(), "extents of a tile");
  if (std::any_of(tile.begin(), tile.end(), [](int extent) { return extent < 1; })) {
    fail_at(pinned_line(), ErrorKind::InvalidKernel, "the tile [{}] has an extent below 1.", fmt::join(tile, ", "));
  }
  return {shape, [shape, tile](const Coordinates& at) {
            Index position;
            for (std::size_t axis = 0; axis < at.size(); ++axis) {
              position = position * ((shape[axis] + (tile[axis] - 1)) / tile[axis]) + at[axis] / tile[axis];
            }
            for (std::size_t axis = 0; axis < at.size(); ++axis)
              position = position * tile[axis] + at[axis] % tile[axis];
            return position;
          }};
}

Layout Layout::permuted(const std::vector<int>& axes, Location where) const {
  const PinnedLocation pinned(where);
  std::vector<int> in_order(state_->axes.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (!std::is_permutation(axes.begin(), axes.end(), in_order.begin(), in_order.end())) {
    fail_at(pinned_line(), ErrorKind::InvalidKernel, "[{}] does not name each axis of a layout of rank {} once.",
            fmt::join(axes, ", "), rank());
  }
  LayoutState result{{}, [inner = state_, axes](const Coordinates& at) {
                       Coordinates original(at.size());
                       for (std::size_t axis = 0; axis < at.size(); ++axis) original[axes[axis]] = at[axis];
                       return inner->map(original);
                     }};
  for (const int axis : axes) result.axes.push_back(state_->axes[axis]);
  return LayoutState::make(std::move(result));
}

Layout Layout::window(const Coordinates& begin, const Coordinates& shape, Location where) const {
  const PinnedLocation pinned(where);
  require_one_for_each_axis(state_->axes.size(), begin.size(), "coordinates");
  require_one_for_each_axis(state_->axes.size(), shape.size(), "extents");
  return remapped(shape, [begin](Coordinates at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] += begin[axis];
    return at;
  });
}

Layout Layout::swizzled(Swizzle swizzle, Location where) const {
  constexpr int kIndexBits = 32;
  const PinnedLocation pinned(where);
  const auto [bits, from, to] = swizzle;
  if (std::min({bits, from, to}) < 0 || std::max(from, to) > kIndexBits - bits || std::abs(from - to) < bits) {
    fail_at(pinned_line(), ErrorKind::InvalidKernel,
            "a swizzle of {} bits from bit {} to bit {} needs two separate runs within a position's low {} bits.", bits,
            from, to, kIndexBits);
  }
  return LayoutState::make({state_->axes, [inner = state_, swizzle](const Coordinates& at) {
                              Position position = inner->map(at);
                              position.at ^= (position.at >> swizzle.from & ((1U << swizzle.bits) - 1)) << swizzle.to;
                              return position;
                            }});
}

Layout Layout::remapped(const Coordinates& shape, detail::CoordinateMap<Coordinates> map) const {
  return LayoutState::make(
      {axes_of(shape), [inner = *this, map](const Coordinates& at) { return checked_position(inner, map(at)); }});
}

int Layout::rank() const { return static_cast<int>(state_->axes.size()); }

Index Layout::shape(int axis, Location where) const {
  const PinnedLocation pinned(where);
  require_axis(rank(), axis);
  return state_->axes[axis].extent;
}

Index Layout::size(Location where) const {
  const PinnedLocation pinned(where);
  Index product = 1;
  for (const Axis& axis : state_->axes) product *= axis.extent;
  return product;
}

Coordinates Layout::coordinates(detail::Subscript index) const {
  const PinnedLocation pinned(index.where);
  Coordinates at(state_->axes.size());
  if (at.empty()) return at;
  at[0] = detail::to_coordinate(index);
  for (std::size_t number = at.size() - 1; number > 0; --number) {
    const Axis& axis = state_->axes[number];
    const Index quotient = axis.divisor ? at[0] / *axis.divisor : at[0] / axis.extent;
    at[number] = at[0] - quotient * axis.extent;
    at[0] = quotient;
  }
  return at;
}

Index Layout::position(const Coordinates& at, Location where) const {
  const PinnedLocation pinned(where);
  const Position found = checked_position(*this, at);
  return select(found.inside, found.at, ~Index());
}

Index detail::to_coordinate(const Source& integer) {
  const PinnedLocation pinned(integer.where);
  Tracer& tracer = Tracer::at({});
  const auto given = Internals::adopt<Any>(tracer.cells.define(tracer.cells.read_integer(integer, "a coordinate")));
  if (size_of(given.dtype()) <= size_of(tracer.kernel.index)) return cast<Index>(given);
  return cast<Index>(min(cast<std::uint64_t>(given), ir::mask_of(tracer.kernel.index)));
}

detail::Place detail::locate(Array array, const Layout& layout, const Coordinates& at, Location where) {
  const PinnedLocation pinned(where);
  return guarded_place(array, checked_position(layout, at));
}

detail::Place detail::locate_flat(Array array, const Layout& layout, const Source& index) {
  const PinnedLocation pinned(index.where);
  const Index flat = to_coordinate(index);
  Position position = LayoutState::of(layout).map(layout.coordinates(flat));
  position.inside &= flat < layout.size();
  return guarded_place(array, position);
}

Offset detail::stride_of(StridedScalars scalars, int axis, Location where) {
  const PinnedLocation pinned(where);
  require_axis(scalars.rank, axis);
  if (scalars.contiguous && axis == scalars.rank - 1) return 1;
  return offset_parameter(divisor_scalar(scalars, axis) + kDivisorScalars);
}

Layout detail::strided_parameter(StridedScalars scalars) {
  const PinnedLocation pinned({});
  std::vector<Axis> axes;
  Coordinates shape;
  std::vector<Offset> strides;
  for (int axis = 0; axis < scalars.rank; ++axis) {
    const auto divisor = Internals::make<Divisor>(divisor_scalar(scalars, axis));
    axes.push_back({divisor.value(), divisor});
    shape.push_back(divisor.value());
    strides.push_back(stride_of(scalars, axis, {}));
  }
  const Layout plain = Layout::strided(shape, strides, cast<Index>(offset_parameter(scalars.first)));
  return LayoutState::make({std::move(axes), LayoutState::of(plain).map});
}

detail::Array detail::whole_vectors(Array array) {
  Tracer& tracer = Tracer::at({});
  lang::ArrayEntry entry = tracer.arrays[array];
  if (entry.whole_vectors == ir::kNoId) return array;
  entry.size = tracer.builder.binary(Op::Min, entry.size, entry.whole_vectors);
  entry.whole_vectors = entry.tail_lanes = ir::kNoId;
  return tracer.arrays.add(entry);
}

}  // namespace cubelet
