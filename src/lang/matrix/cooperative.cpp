// Records the operations on cooperative matrices, and the way round through Shared for what they lack.
#include "lang/matrix/cooperative.hpp"

#include <cubelet/lang/range.hpp>

#include "ir/cooperative.hpp"
#include "lang/matrix/recording.hpp"

namespace cubelet::detail {
namespace {

using lang::Spot;
using lang::Tracer;

/// The extents of the device's cooperative matrices for a use and a type, if it has any.
std::optional<Spot> cooperative_size(const DeviceProperties& device, FragmentUse use, DType dtype) {
  for (const MatrixShape& step : device.matrix_shapes) {
    if (use == FragmentUse::A && step.input == dtype) return Spot{step.m, step.k};
    if (use == FragmentUse::B && step.input == dtype) return Spot{step.k, step.n};
    if (use == FragmentUse::Accumulator && step.accumulator == dtype) return Spot{step.m, step.n};
  }
  return std::nullopt;
}

Array declare_cooperative(FragmentUse use, Spot size, DType dtype) {
  Tracer& tracer = Tracer::at({});
  const ir::Id declaration = tracer.kernel.size();
  const int share = size.row * size.column / target().min_plane_dim;
  const Array local = declare(Storage::UninitializedLocal, {{dtype}}, share, {}, {});
  tracer.kernel.body[declaration].immediate =
      ir::CooperativeMatrix{dtype, static_cast<std::uint8_t>(use), static_cast<std::uint8_t>(size.row),
                            static_cast<std::uint8_t>(size.column)}
          .encode();
  return local;
}

/// This plane's room for one cooperative matrix. All of a kernel's fragments take turns at it.
TileView staging_tile(Spot size, DType dtype) {
  constexpr int kBytesOfPlane = 1024;  // The largest has 16 x 16 elements of 4 bytes.
  Tracer& tracer = Tracer::at({});
  const int element = static_cast<int>(size_of(dtype));
  const int capacity = cube_dim() / target().min_plane_dim * kBytesOfPlane;
  if (!tracer.staging) tracer.staging = tracer.arrays[declare(Storage::Shared, {{DType::U8}}, capacity, {}, {})].access;
  ir::Memory& memory = tracer.kernel.memories[tracer.staging->memory];
  memory.alignment = kChunkBytes;

  ir::Access access = *tracer.staging;
  access.stride = element;
  access.alignment = static_cast<std::uint8_t>(element);
  const Array array = tracer.arrays.add(
      {.format = {dtype}, .access = access, .size = tracer.builder.constant(DType::U32, capacity / element)});
  const int pitch = std::max(size.column, kChunkBytes / element);
  return {.storage = {array, dtype, capacity, kBytesOfPlane / element / pitch, 1, pitch},
          .lines = size.row,
          .length = size.column,
          .number = plane_pos()};
}

/// Loads or stores the matrix at `address`, from `origin` of a tile on.
void move_cooperative(Op op, ir::Id address, const TileView& tile, Spot origin) {
  const bool by_rows = tile.order == Order::RowMajor;
  const SplitNumber line{0, by_rows ? origin.row : origin.column};
  const SplitNumber in_line{0, by_rows ? origin.column : origin.row};
  const U32 stride = tile.storage.pitch * tile.storage.element_bytes() / kChunkBytes;
  const ir::Id first = tile.address(line, in_line, TileView::Swizzle::Left);
  lang::record(op, {address, first, lang::id_of(stride)}, by_rows ? 0 : 1);
}

Place place_in(const TileView& tile, const U32& row, const U32& column) {
  const bool by_rows = tile.order == Order::RowMajor;
  return tile.place({by_rows ? row : column}, {by_rows ? column : row}, 0, true);
}

Place place_in(const StridedMatrix& matrix, const U32& row, const U32& column) {
  const bool by_rows = matrix.order == Order::RowMajor;
  const Index index = matrix.first + matrix.stride * (by_rows ? row : column) + (by_rows ? column : row);
  return locate(matrix.array, source(index, {}));
}

/// Has the plane copy `size` elements, each from and to its own origin. Neighbouring units go along `order`.
template <class From, class To>
void copy_elements(const From& from, Spot from_origin, const To& to, Spot to_origin, Spot size, Order order) {
  const int plane = target().min_plane_dim;
  const bool by_rows = order == Order::RowMajor;
  for (const U32 turn : range(U32(size.row * size.column / plane)).unroll(1)) {
    const U32 number = turn * plane + unit_pos_in_plane();
    const U32 row = by_rows ? number / size.column : number % size.row;
    const U32 column = by_rows ? number % size.column : number / size.row;
    const Place place = place_in(to, row + to_origin.row, column + to_origin.column);
    const Value<Any> element =
        cast(Internals::adopt<Any>(detail::load(place_in(from, row + from_origin.row, column + from_origin.column))),
             Tracer::at({}).places[place].format.dtype);
    detail::store(place, source(element, {}));
  }
}

/// A driver's conversion means what `cast` does only between these.
bool converts_directly(DType from, DType to) {
  const auto is_ieee = [](DType dtype) { return dtype == DType::F16 || dtype == DType::F32; };
  return from == to || (is_ieee(from) && is_ieee(to));
}

/// A driver knows how many elements a unit has, and keeps them in registers once it has unrolled the loop over them.
auto elements_up_to(const U32& length) {
  constexpr int kMostElements = 64;
  return range(length).unroll(kMostElements);
}

}  // namespace

ir::Id Cooperative::Block::address() const { return lang::address_of(local, lang::id_of(U32(0))); }

Place Cooperative::Block::element(const U32& number) const {
  Tracer& tracer = Tracer::at({});
  const lang::ArrayEntry& array = tracer.arrays[local];
  return tracer.places.add({array.format, array.access, lang::id_of(number), tracer.builder.boolean(true)});
}

U32 Cooperative::Block::length() const {
  return lang::value_of<std::uint32_t>(Tracer::at({}).builder.emit(Op::FragmentLength, DType::U32, {address()}));
}

bool Cooperative::suits(const FragmentShape& shape) {
  if (target().matrix_units != MatrixUnits::Cooperative || cube_dim() % target().min_plane_dim != 0) return false;
  const std::optional<Spot> size = cooperative_size(target(), shape.use, shape.dtype);
  return size && shape.rows % size->row == 0 && shape.columns % size->column == 0;
}

Cooperative::Cooperative(FragmentShape shape)
    : Fragments(shape), block_size_(*cooperative_size(target(), shape.use, shape.dtype)) {
  for (int row = 0; row < shape.rows; row += block_size_.row) {
    for (int column = 0; column < shape.columns; column += block_size_.column) {
      blocks_.push_back({{row, column}, declare_cooperative(shape.use, block_size_, shape.dtype)});
    }
  }
}

Cooperative Cooperative::from(const Fragments& fragments) {
  if (const auto* same = dynamic_cast<const Cooperative*>(&fragments)) return *same;
  Cooperative copy(fragments.shape);
  copy.assign(registers_of(fragments));
  return copy;
}

const Cooperative::Block& Cooperative::block_at(Spot origin) const {
  return blocks_[origin.row / block_size_.row * (shape.columns / block_size_.column) +
                 origin.column / block_size_.column];
}

Registers Cooperative::to_registers() const {
  Registers copy(shape);
  const TileView tile = staging_tile(block_size_, shape.dtype);
  for (const Block& block : blocks_) {
    move_cooperative(Op::StoreFragment, block.address(), tile, {});
    sync_plane();
    copy.part(block.origin, block_size_).load(tile);
    sync_plane();
  }
  return copy;
}

void Cooperative::assign(const Registers& source) const {
  const TileView tile = staging_tile(block_size_, shape.dtype);
  for (const Block& block : blocks_) {
    source.part(block.origin, block_size_).store(tile);
    sync_plane();
    move_cooperative(Op::LoadFragment, block.address(), tile, {});
    sync_plane();
  }
}

template <class Matrix>
void Cooperative::gather(const Matrix& source) const {
  const TileView tile = staging_tile(block_size_, shape.dtype);
  for (const Block& block : blocks_) {
    copy_elements(source, block.origin, tile, {}, block_size_, source.order);
    sync_plane();
    move_cooperative(Op::LoadFragment, block.address(), tile, {});
    sync_plane();
  }
}

template <class Matrix>
void Cooperative::scatter(const Matrix& target) const {
  const TileView tile = staging_tile(block_size_, shape.dtype);
  for (const Block& block : blocks_) {
    move_cooperative(Op::StoreFragment, block.address(), tile, {});
    sync_plane();
    copy_elements(tile, {}, target, block.origin, block_size_, target.order);
    sync_plane();
  }
}

bool Cooperative::moves_directly(const TileView& tile) const {
  const int chunk = kChunkBytes / tile.storage.element_bytes();
  const int length = tile.order == Order::RowMajor ? block_size_.column : block_size_.row;
  return tile.storage.dtype == shape.dtype && tile.widest_run() == chunk && length % chunk == 0;
}

void Cooperative::load(const TileView& tile) const {
  if (!moves_directly(tile)) return gather(tile);
  for (const Block& block : blocks_) move_cooperative(Op::LoadFragment, block.address(), tile, block.origin);
}

void Cooperative::store(const TileView& tile) const {
  const DType dtype = tile.storage.dtype;
  if (dtype != shape.dtype && converts_directly(shape.dtype, dtype) &&
      cooperative_size(target(), shape.use, dtype) == block_size_) {
    return converted(shape.use, dtype)->store(tile);
  }
  if (!moves_directly(tile)) return scatter(tile);
  for (const Block& block : blocks_) move_cooperative(Op::StoreFragment, block.address(), tile, block.origin);
}

// A driver needs more alignment than is known of a strided matrix, and checks no bounds.
void Cooperative::load(const StridedMatrix& source) const { gather(source); }
void Cooperative::store(const StridedMatrix& target) const { scatter(target); }

void Cooperative::fill(const Value<Any>& value) const {
  for (const Block& block : blocks_) {
    for (const U32 number : elements_up_to(block.length())) detail::store(block.element(number), source(value, {}));
  }
}

void Cooperative::transform(const Fragments& other, Callback<Cell, Cell, Cell> function) const {
  const Cooperative second = from(other);
  for (const Block& block : blocks_) {
    for (const U32 number : elements_up_to(block.length())) {
      const Value<Any> x = Internals::adopt<Any>(detail::load(block.element(number)));
      const Value<Any> y = Internals::adopt<Any>(detail::load(second.block_at(block.origin).element(number)));
      const Value<Any> result =
          cast(Internals::adopt<Any>(function(Internals::cell(x), Internals::cell(y))), shape.dtype);
      detail::store(block.element(number), source(result, {}));
    }
  }
}

std::shared_ptr<const Fragments> Cooperative::converted(FragmentUse use, DType dtype) const {
  const FragmentShape wanted{use, shape.rows, shape.columns, dtype};
  if (!suits(wanted)) return to_registers().converted(use, dtype);
  const auto result = std::make_shared<const Cooperative>(wanted);
  if (use == shape.use && result->block_size_ == block_size_ && converts_directly(shape.dtype, dtype)) {
    for (const Block& block : blocks_) {
      lang::record(Op::ConvertFragment, {result->block_at(block.origin).address(), block.address()});
    }
  } else {
    result->assign(to_registers());  // Registers have one layout for all uses here, and cast what they store.
  }
  return result;
}

void Cooperative::multiply_add(const Fragments& a, const Fragments& b, Precision precision) const {
  const MatrixShape* step = native_shape(a.shape.dtype, b.shape.dtype, shape.dtype, precision);
  if (step == nullptr || !suits(a.shape) || !suits(b.shape)) {
    const Registers sums = to_registers();
    sums.multiply_add(a, b, precision);
    return assign(sums);
  }
  const Cooperative left = from(a);
  const Cooperative right = from(b);
  const std::uint64_t product =
      lang::number_in(Tracer::at({}).kernel.hardware.products,
                      ir::Product{a.shape.dtype, b.shape.dtype, shape.dtype, step->m, step->n, step->k});
  for (int k = 0; k < a.shape.columns; k += step->k) {
    for (const Block& block : blocks_) {
      lang::record(Op::MultiplyMatrices,
                   {block.address(), left.block_at({block.origin.row, k}).address(),
                    right.block_at({k, block.origin.column}).address()},
                   product);
    }
  }
}

}  // namespace cubelet::detail
