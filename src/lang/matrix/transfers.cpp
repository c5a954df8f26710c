// Loads and stores a fragment with a known layout: by `ldmatrix` and `stmatrix` where they fit, and else run by run.
#include <cubelet/lang/vector.hpp>

#include "lang/matrix/recording.hpp"
#include "lang/matrix/registers.hpp"

namespace cubelet::detail {
namespace {

using lang::Spot;

/// Which of a matrix's axes counts the lines in memory, and which runs along them.
struct LineAxes {
  explicit LineAxes(Order order)
      : across(order == Order::RowMajor ? &Spot::row : &Spot::column),
        along(order == Order::RowMajor ? &Spot::column : &Spot::row) {}

  int Spot::* across;
  int Spot::* along;
};

/// Each register of an `mma` fragment is, over the plane, eight lines of 16 bytes: what `ldmatrix` moves. It can turn
/// them only if the elements have 16 bits.
std::optional<ir::MatrixMove> matrix_move(const Registers& registers, const TileView& tile) {
  const int element = tile.storage.element_bytes();
  const auto own_axis = registers.shape.use == FragmentUse::B ? &Spot::row : &Spot::column;
  const bool transposed = LineAxes(tile.order).along != own_axis;
  if (target().matrix_units != MatrixUnits::Mma || tile.storage.dtype != registers.shape.dtype ||
      tile.widest_run() * element != kChunkBytes || registers.run_along(own_axis) * element != sizeof(std::uint32_t) ||
      (transposed && element != 2)) {
    return std::nullopt;
  }
  return ir::MatrixMove{.transposed = transposed};
}

/// The moves from one register to the next of the most that can go together from `first` on: one for each bit of their
/// number. They are neighbours in the Local, and lie at the corners of a rectangle.
std::vector<Spot> steps_of_batch(const Registers& registers, int first) {
  const int packed = registers.layout().packed;
  const auto step_to = [&](int number) -> std::optional<Spot> {
    const int element = first + number * packed;
    if (element >= registers.size() || registers.register_of(element) != registers.register_of(first) + number)
      return {};
    const Spot step = registers.offset_of(element) - registers.offset_of(first);
    return step.row >= 0 && step.column >= 0 ? std::optional(step) : std::nullopt;
  };
  const std::optional<Spot> low = step_to(1);
  const std::optional<Spot> high = step_to(2);
  if (!low) return {};
  if (!high || step_to(3) != *low + *high) return {*low};
  return {*low, *high};
}

void move_matrices(Op op, const Registers& registers, const TileView& tile, ir::MatrixMove move) {
  const LineAxes axes(tile.order);
  const U32 unit = unit_pos_in_plane();
  for (int first = 0; first < registers.size(); first += move.count * registers.layout().packed) {
    const std::vector<Spot> steps = steps_of_batch(registers, first);
    const Spot origin = registers.offset_of(first);
    move.count = 1 << steps.size();
    // Each eight units give the lines of one matrix.
    const U32 matrix = unit / kSwizzleLines;
    const SplitNumber line{unit % kSwizzleLines + lang::weigh_bits(matrix, steps, axes.across), origin.*axes.across};
    const SplitNumber in_line{lang::weigh_bits(matrix, steps, axes.along), origin.*axes.along};
    const ir::Id lines = tile.address(line, in_line, TileView::Swizzle::Applied);
    lang::record(op, {registers.address(first), lines}, move.encode());
  }
}

/// Calls `visit` with the place of each run of a unit's elements, their first one's number, and the run's width.
void for_each_run(const Registers& registers, const TileView& tile, Callback<void, Place, int, int> visit) {
  const LineAxes axes(tile.order);
  const int width = std::min(registers.run_along(axes.along), tile.widest_run());
  const U32 first_line = registers.first(axes.across);
  const U32 first_in_line = registers.first(axes.along);
  for (int element = 0; element < registers.size(); element += width) {
    const Spot offset = registers.offset_of(element);
    visit(tile.place({first_line, offset.*axes.across}, {first_in_line, offset.*axes.along}, width, true), element,
          width);
  }
}

void for_each_element(const Registers& registers, const StridedMatrix& matrix, Callback<void, Place, int> visit) {
  const LineAxes axes(matrix.order);
  const Index first = matrix.first + matrix.stride * registers.first(axes.across) + registers.first(axes.along);
  for (int element = 0; element < registers.size(); ++element) {
    const Spot offset = registers.offset_of(element);
    const Index index = first + matrix.stride * offset.*axes.across + offset.*axes.along;
    visit(locate(matrix.array, source(index, {})), element);
  }
}

}  // namespace

void Registers::load(const TileView& tile) const {
  if (const auto move = matrix_move(*this, tile)) return move_matrices(Op::LoadMatrices, *this, tile, *move);
  Elements elements;
  elements.reserve(size());
  for_each_run(*this, tile, [&](Place place, int /*first*/, int width) {
    const Value<Vector<Any>> run = Internals::adopt<Vector<Any>>(detail::load(place));
    for (int lane = 0; lane < width; ++lane) elements.push_back(run.lane(lane));
  });
  write(elements);
}

void Registers::store(const TileView& tile) const {
  const DType dtype = tile.storage.dtype;
  if (target().has_hopper) {
    if (const auto move = matrix_move(*this, tile)) return move_matrices(Op::StoreMatrices, *this, tile, *move);
    // An accumulator keeps its layout in a narrower type, which `stmatrix` can then take.
    if (shape.use == FragmentUse::Accumulator && dtype != shape.dtype && size_of(dtype) == 2) {
      return converted(shape.use, dtype)->store(tile);
    }
  }
  const Elements elements = read();
  for_each_run(*this, tile, [&](Place place, int first, int width) {
    Value<Vector<Any>> run = splat(cast(0, dtype), width);
    for (int lane = 0; lane < width; ++lane) run.lane(lane) = cast(elements[first + lane], dtype);
    detail::store(place, source(run, {}));
  });
}

void Registers::load(const StridedMatrix& source) const {
  Elements elements;
  elements.reserve(size());
  for_each_element(*this, source, [&](Place place, int /*element*/) {
    elements.push_back(Internals::adopt<Any>(detail::load(place)));
  });
  write(elements);
}

void Registers::store(const StridedMatrix& target) const {
  const Elements elements = read();
  const DType dtype = format_of(target.array).dtype;
  for_each_element(*this, target, [&](Place place, int element) {
    const Value<Any> value = cast(elements[element], dtype);
    detail::store(place, source(value, {}));
  });
}

}  // namespace cubelet::detail
