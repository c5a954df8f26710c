// Lays out tiles, cuts them into blocks, and finds their elements.
#include <cubelet/lang/shared_tile.hpp>

#include <numeric>

#include "lang/matrix/recording.hpp"
#include "lang/matrix/tile_view.hpp"

namespace cubelet::detail {
namespace {

using lang::refuse;
using lang::Tracer;

constexpr int kWidestSwizzle = 128;
constexpr int kNarrowestSwizzle = 32;

/// A view of new tiles, with no memory yet.
TileView lay_out(int rows, int columns, Form form, const SharedTileOptions& options) {
  const DType dtype =
      Tracer::at({}).cells.complete(form, {form.dtype != DType::None ? form.dtype : options.dtype}).dtype;
  const int padding = options.padding.value_or(0);
  if (std::min({rows, columns, options.count}) < 1 || padding < 0) {
    refuse("a SharedTile cannot be {} of {} x {} with a padding of {}.", options.count, rows, columns, padding);
  }
  const bool by_rows = options.order == Order::RowMajor;
  TileView view{.order = options.order,
                .count = options.count,
                .lines = by_rows ? rows : columns,
                .length = by_rows ? columns : rows};
  const int element = static_cast<int>(size_of(dtype));
  const double bytes = (static_cast<double>(view.length) + padding) * view.lines * view.count * element;
  if (bytes > static_cast<double>(target().max_shared_bytes)) {
    fail_at(Tracer::at({}).builder.location(), ErrorKind::LimitExceeded,
            "this SharedTile needs {:.0f} bytes, and {} has {} of shared memory for a cube.", bytes, target().name,
            target().max_shared_bytes);
  }

  TileStorage& storage = view.storage;
  storage = {.dtype = dtype, .lines = view.lines, .pitch = view.length + padding};
  const int line_bytes = view.length * element;
  if (options.padding || line_bytes % kNarrowestSwizzle != 0 || target().kind == DeviceKind::Cpu) return view;
  if (target().matrix_units == MatrixUnits::Mma && view.lines % kSwizzleLines == 0) {
    storage.swizzle_bytes = std::gcd(line_bytes, kWidestSwizzle);
    storage.pitch = storage.swizzle_bytes / element;
    storage.panels = view.length / storage.pitch;
  } else {
    storage.pitch += kChunkBytes / element;  // An odd number of chunks.
  }
  return view;
}

int bytes_of_all(const TileView& view) { return view.count * view.storage.tile_size() * view.storage.element_bytes(); }

TileView declare_tiles(int rows, int columns, Form form, const SharedTileOptions& options, Location where) {
  Tracer::at(where);
  TileView view = lay_out(rows, columns, form, options);
  TileStorage& storage = view.storage;
  storage.capacity_bytes = bytes_of_all(view);
  storage.array =
      declare(Storage::Shared, {{storage.dtype}}, std::int64_t{view.count} * storage.tile_size(), {}, where);
  return view;
}

/// Moves `first` on by a number of blocks of `size`, within `extent`.
void step_to_block(SplitNumber& first, int& multiple, const Source& number, int size, int extent) {
  const U32 block = lang::one_of(number, extent / size, "such blocks");
  if (number.cell) {
    first.traced += block * size;
    multiple = std::gcd(multiple, size);
  } else {
    const int distance = static_cast<int>(number.number.integer) * size;
    first.known += distance;
    multiple = std::gcd(multiple, distance);
  }
}

/// A coordinate, and whether it is below `extent`.
std::pair<SplitNumber, Bool> coordinate(const Source& given, int extent) {
  Tracer& tracer = Tracer::at(given.where);
  if (!given.cell && given.number.integer < static_cast<std::uint64_t>(extent)) {
    return {SplitNumber{0, static_cast<int>(given.number.integer)}, true};
  }
  const Value<Any> integer = lang::value_of(tracer.cells.read_integer(given, "a coordinate"));
  const Value<Any> wide = cast(integer, size_of(integer.dtype()) == 8 ? DType::U64 : DType::U32);
  return {SplitNumber{cast<std::uint32_t>(wide)}, wide < extent};
}

}  // namespace

SplitNumber TileView::position(const SplitNumber& line, const SplitNumber& in_line, int width, Swizzle swizzle) const {
  const int known_line = first_line.known + line.known;
  const int known_in_line = first_in_line.known + in_line.known;
  const int pitch = storage.pitch / width;
  const int panel = storage.panel_size() / width;
  const U32 tile = number * (storage.tile_size() / width);
  if (storage.swizzle_bytes == 0) {
    return {(first_line.traced + line.traced) * pitch + (first_in_line.traced + in_line.traced) / width + tile,
            known_line * pitch + known_in_line / width};
  }
  // Whole panels and whole eights of lines do not change the swizzle.
  const U32 down = first_line.traced + line.traced + known_line % kSwizzleLines;
  const U32 along = (first_in_line.traced + in_line.traced + known_in_line % storage.pitch) / width;
  U32 within = storage.panels > 1 ? along % pitch : along;
  if (swizzle == Swizzle::Applied) {
    const U32 key = down / (kWidestSwizzle / storage.swizzle_bytes) % (storage.swizzle_bytes / kChunkBytes);
    within ^= key * (kChunkBytes / (width * storage.element_bytes()));
  }
  if (storage.panels > 1) within += along / pitch * panel;
  return {down * pitch + within + tile,
          known_line / kSwizzleLines * kSwizzleLines * pitch + known_in_line / storage.pitch * panel};
}

ir::Id TileView::address(const SplitNumber& line, const SplitNumber& in_line, Swizzle swizzle) const {
  const int width = kChunkBytes / storage.element_bytes();
  const SplitNumber at = position(line, in_line, width, swizzle);
  return lang::address_of(as_vectors(storage.array, width, {}), lang::id_of(at.traced), at.known * kChunkBytes);
}

Place TileView::place(const SplitNumber& line, const SplitNumber& in_line, int width, const Bool& guard) const {
  Tracer& tracer = Tracer::at({});
  const SplitNumber at = position(line, in_line, std::max(width, 1));
  const lang::ArrayEntry& array = tracer.arrays[width == 0 ? storage.array : as_vectors(storage.array, width, {})];
  const ir::Id index = lang::id_of(at.traced + at.known);
  return tracer.places.add({array.format, array.access, index, lang::id_of(guard)});
}

int TileView::widest_run() const {
  return std::gcd(std::gcd(kChunkBytes / storage.element_bytes(), storage.pitch), std::gcd(length, in_line_multiple));
}

void TileView::place_for_hopper() const {
  Tracer& tracer = Tracer::at({});
  ir::Memory& memory = tracer.kernel.memories[tracer.arrays[storage.array].access.memory];
  memory.placement =
      std::max<int>({static_cast<int>(memory.placement), kSwizzleLines * storage.swizzle_bytes, kWidestSwizzle});
}

TileBase::TileBase(const TileView& view) : view_(std::make_shared<const TileView>(view)) {}

TileBase::TileBase(int rows, int columns, Form form, const SharedTileOptions& options, Location where)
    : TileBase(declare_tiles(rows, columns, form, options, where)) {}

int TileBase::rows() const { return order() == Order::RowMajor ? view_->lines : view_->length; }
int TileBase::columns() const { return order() == Order::RowMajor ? view_->length : view_->lines; }
int TileBase::count() const { return view_->count; }
DType TileBase::dtype() const { return view_->storage.dtype; }
Order TileBase::order() const { return view_->order; }

TileBase TileBase::one(const Source& number) const {
  Tracer::at(number.where);
  TileView view = *view_;
  view.number += lang::one_of(number, view.count, "tiles");
  view.count = 1;
  return TileBase(view);
}

TileBase TileBase::part(const Source& down, const Source& across, int rows, int columns) const {
  Tracer::at(down.where);
  if (rows < 1 || columns < 1 || this->rows() % rows != 0 || this->columns() % columns != 0) {
    refuse("a tile of {} x {} cannot be cut into blocks of {} x {}.", this->rows(), this->columns(), rows, columns);
  }
  const bool by_rows = order() == Order::RowMajor;
  TileView view = *view_;
  view.lines = by_rows ? rows : columns;
  view.length = by_rows ? columns : rows;
  step_to_block(view.first_line, view.line_multiple, by_rows ? down : across, view.lines, view_->lines);
  step_to_block(view.first_in_line, view.in_line_multiple, by_rows ? across : down, view.length, view_->length);
  return TileBase(view);
}

TileBase TileBase::turned() const {
  TileView view = *view_;
  view.order = order() == Order::RowMajor ? Order::ColumnMajor : Order::RowMajor;
  return TileBase(view);
}

TileBase TileBase::overlaid(int rows, int columns, Form form, const SharedTileOptions& options, Location where) const {
  Tracer& tracer = Tracer::at(where);
  TileView view = lay_out(rows, columns, form, options);
  TileStorage& storage = view.storage;
  storage.capacity_bytes = view_->storage.capacity_bytes;
  if (bytes_of_all(view) > storage.capacity_bytes) {
    refuse("these tiles need {} bytes, and those that they would reuse have {}.", bytes_of_all(view),
           storage.capacity_bytes);
  }
  lang::ArrayEntry array = tracer.arrays[view_->storage.array];
  ir::Memory& memory = tracer.kernel.memories[array.access.memory];
  array.format = {storage.dtype};
  array.access.stride = storage.element_bytes();
  array.access.alignment = static_cast<std::uint8_t>(storage.element_bytes());
  array.size = tracer.builder.constant(DType::U32, std::int64_t{view.count} * storage.tile_size());
  memory.alignment = std::max<std::uint32_t>(memory.alignment, array.access.alignment);
  storage.array = tracer.arrays.add(array);
  return TileBase(view);
}

Place TileBase::place(const Source& row, const Source& column, int width) const {
  Tracer::at(row.where);
  if (width < 0 || (width > 0 && view_->widest_run() % width != 0)) {
    refuse("the lines of this tile have runs of a power of two up to {} elements, and not of {}.", view_->widest_run(),
           width);
  }
  const bool by_rows = order() == Order::RowMajor;
  const auto [line, has_line] = coordinate(by_rows ? row : column, view_->lines);
  const auto [in_line, has_element] = coordinate(by_rows ? column : row, view_->length);
  return view_->place(line, in_line, width, has_line & has_element);
}

}  // namespace cubelet::detail
