// Loads, multiplies and stores a plane's fragments.
#include "kernels/matmul/fragments/part.hpp"

#include <algorithm>
#include <array>

namespace cubelet::kernels::detail::multiplying::fragments {
namespace {

constexpr int kStripRows = 16;
/// Four units store eight sums of a row, and so the rows that are stored at once lie side by side in the banks.
constexpr int kPaddingOfSums = 8;

/// `x` or `-x`, in new registers. If the operand of an `mma` has one number twice, ptxas copies all of that operand
/// again for each product. So this one goes through bits that the compiler cannot know to be zeros.
Value<Any> copy_with_sign(const Value<Any>& x, int sign, const Bool& never) {
  const DType bits = x.dtype() == DType::F64 ? DType::U64 : DType::U32;
  const Value<Any> zeros = select(never, ~cast(0, bits), cast(0, bits));
  return bit_cast(bit_cast(x, bits) ^ (zeros ^ bit_cast(cast(sign * 0.0, x.dtype()), bits)), x.dtype());
}

/// The real matrix that stands for a strip of A. With a `sign` of -1, it takes B for its conjugate.
void load_complex_strip(const Fragment<Any>& strip, const SharedTile<Any>& tile, int sign, const Bool& never) {
  const RegisterTile<Any> own(FragmentUse::A, strip.rows(), strip.columns(), kUninitialized, strip.dtype());
  const Value<Any> number = tile(own.first_row(), own.first_column());
  const std::array<Values, 2> quarters{Values{real(number), copy_with_sign(imag(number), -sign, never)},
                                       Values{imag(number), copy_with_sign(real(number), sign, never)}};
  for (int element = 0; element < own.size(); ++element) {
    own.set(element, quarters[own.row_offset(element) / tile.rows()][own.column_offset(element) / tile.columns()]);
  }
  strip.apply(own, [](const Value<Any>& /*old*/, const Value<Any>& loaded) { return loaded; });
}

/// The one that stands for B.
void load_complex_columns(const Fragment<Any>& columns, const SharedTile<Any>& tile) {
  constexpr int kColumnsOfStep = 8;
  const RegisterTile<Any> own(FragmentUse::B, columns.rows(), columns.columns(), kUninitialized, columns.dtype());
  for (int element = 0; element < own.size(); element += 2) {
    const SharedTile<Any> step =
        tile.block(0, own.column_offset(element) / kColumnsOfStep, tile.rows(), kColumnsOfStep);
    const Value<Any> number = step(own.first_row(), own.first_column());
    own.set(element, real(number));
    own.set(element + 1, imag(number));
  }
  columns.apply(own, [](const Value<Any>& /*old*/, const Value<Any>& loaded) { return loaded; });
}

/// `count` neighbours in a row of a tile.
Values read_sums(const SharedTile<Any>& tile, const U32& row, const U32& column, int count) {
  const int width = std::min(count, full_run(tile.dtype()));
  Values sums;
  for (int first = 0; first < count; first += width) {
    const Value<Vector<Any>> run = tile.run(row, column + first, width);
    for (int lane = 0; lane < width; ++lane) sums.push_back(run.lane(lane));
  }
  return sums;
}

}  // namespace

const MatrixShape* step_for(const DeviceProperties& device, DType input, DType accumulator) {
  const auto found = std::ranges::find_if(device.matrix_shapes, [&](const MatrixShape& step) {
    return step.input == component_of(input) && step.accumulator == component_of(accumulator);
  });
  return found == device.matrix_shapes.end() ? nullptr : &*found;
}

Part::Part(const Tiling& tiling, const Block& block, const Panel& a, const Panel& b, DType accumulator)
    : tiling_(tiling),
      block_(block),
      a_(a),
      b_(b),
      accumulator_(accumulator),
      components_(is_complex(accumulator) ? 2 : 1),
      strip_rows_(kStripRows / components_),
      slab_depth_(step_for(target(), a.stage().dtype(), accumulator)->k / components_),
      down_(plane_pos() / (tiling.columns / tiling.part_columns)),
      across_(plane_pos() % (tiling.columns / tiling.part_columns)) {
  for (int row = 0; row < tiling.part_rows; row += strip_rows_) {
    sums_.emplace_back(FragmentUse::Accumulator, kStripRows, tiling.part_columns, component_of(accumulator));
  }
}

std::size_t Part::bytes_to_write(const Tiling& tiling, int planes, DType accumulator) {
  return size_of(component_of(accumulator)) * planes * kStripRows * (tiling.part_columns + kPaddingOfSums);
}

Slab Part::make_slab() const {
  const int depth = slab_depth_ * components_;
  Slab slab{{}, Fragment<Any>(FragmentUse::B, depth, tiling_.part_columns, component_of(b_.stage().dtype()))};
  while (slab.strips.size() < sums_.size()) {
    slab.strips.emplace_back(FragmentUse::A, kStripRows, depth, component_of(a_.stage().dtype()));
  }
  return slab;
}

void Part::load(const Slab& slab, int number) const {
  const SharedTile<Any> columns = b_.stage().block(across_, number, tiling_.part_columns, slab_depth_).transposed();
  const SharedTile<Any> rows = a_.stage().block(down_, number, tiling_.part_rows, slab_depth_);
  if (components_ == 1) {
    slab.columns.load(columns);
  } else {
    load_complex_columns(slab.columns, columns);
  }
  for (std::size_t strip = 0; strip < sums_.size(); ++strip) {
    const SharedTile<Any> tile = rows.block(strip, 0, strip_rows_, slab_depth_);
    if (components_ == 1) {
      slab.strips[strip].load(tile);
    } else {
      load_complex_strip(slab.strips[strip], tile, a_.is_conjugate() == b_.is_conjugate() ? 1 : -1,
                         block_.column >= block_.column_end);
    }
  }
}

void Part::add(const Slab& slab, Strips strips) const {
  const std::size_t half = sums_.size() / 2;
  const std::size_t end = strips == Strips::Upper ? half : sums_.size();
  for (std::size_t strip = strips == Strips::Lower ? half : 0; strip < end; ++strip) {
    // No plan has inputs of f32 unless tf32 was asked for, or the matrix units keep all its bits.
    cubelet::multiply_add(sums_[strip], slab.strips[strip], slab.columns, Precision::Tf32);
  }
}

Values Part::read_results(const SharedTile<Any>& strip, const U32& row, const U32& column, int count) const {
  Values reals = read_sums(strip, row, column, count);
  if (components_ == 1) return reals;
  const Values imaginaries = read_sums(strip, row + strip_rows_, column, count);
  Values numbers;
  for (int lane = 0; lane < count; ++lane) {
    numbers.push_back(make_complex(reals[lane], a_.is_conjugate() ? 0 - imaginaries[lane] : imaginaries[lane]));
  }
  return numbers;
}

void Part::write(const Results& results) const {
  const int plane = target().min_plane_dim;
  const int columns = tiling_.part_columns;
  const int width = std::min({results.width, columns, strip_rows_ * columns / plane});
  const SharedTile<Any> tiles(
      kStripRows, columns,
      {.dtype = component_of(accumulator_), .count = cube_dim() / plane, .padding = kPaddingOfSums});
  const SharedTile<Any> tile = tiles[plane_pos()];
  Index first_row = block_.row + down_ * tiling_.part_rows;
  const Index first_column = block_.column + across_ * columns;
  for (const Fragment<Any>& strip : sums_) {
    strip.store(tile);
    sync_plane();
    for (const U32 turn : range(U32(strip_rows_ * columns / width / plane)).unroll(4)) {
      const U32 place = (turn * plane + unit_pos_in_plane()) * width;
      const U32 row = place / columns;
      const U32 column = place % columns;
      results.write(block_, first_row + row, first_column + column, read_results(tile, row, column, width));
    }
    sync_plane();
    first_row += strip_rows_;
  }
}

}  // namespace cubelet::kernels::detail::multiplying::fragments
