// Lays out a panel and deals out its runs, so that loads take whole sectors and no access to `Shared` meets a bank
// twice.
#include "kernels/matmul/fragments/panel.hpp"

#include <algorithm>

namespace cubelet::kernels::detail::multiplying::fragments {
namespace {

constexpr int kNarrowestCopy = 4;
constexpr int kBankBytes = 128;  // Of all banks together.

/// A tile's own layout suits `ldmatrix` and cooperative matrices. What `ldmatrix` cannot move is loaded one element to
/// a unit, with four neighbouring units along the depth and as many such fours along the lines as fill the banks.
std::optional<int> padding_for(const DeviceProperties& device, const Layout& layout) {
  constexpr int kAlongDepth = 4;
  const auto bytes = static_cast<int>(size_of(layout.dtype));
  if (device.matrix_units != MatrixUnits::Mma) return full_run(layout.dtype);
  if (layout.contiguous == Contiguous::Lines && bytes >= 4) return kBankBytes / kAlongDepth / bytes;
  if (bytes >= 8) return kAlongDepth;
  return std::nullopt;
}

/// The string of the rectangle's row `row`. Two padded strings that are stored at once, and that each take half of the
/// banks, must be four apart.
U32 string_of_row(const U32& row, int rows, const PanelShape& shape) {
  constexpr int kApart = 4;
  const bool are_halves =
      shape.tiles.padding == full_run(shape.tiles.dtype) && 2 * shape.length * size_of(shape.tiles.dtype) == kBankBytes;
  if (!are_halves || rows < 2 * kApart) return row;
  return row / (2 * kApart) * (2 * kApart) + row % 2 * kApart + row / 2 % kApart;
}

}  // namespace

PanelShape::PanelShape(const DeviceProperties& device, const Tiling& tiling, int lines, const Layout& layout,
                       Addresses addresses)
    : strings(layout.contiguous == Contiguous::Lines ? tiling.depth : lines),
      length(lines * tiling.depth / strings),
      width(std::min({layout.width, full_run(layout.dtype), length, lines * tiling.depth / tiling.units})),
      runs(lines * tiling.depth / tiling.units / width),
      has_addresses(addresses == Addresses::Yes),
      is_async(device.has_async_copies && has_addresses && width * size_of(layout.dtype) >= kNarrowestCopy),
      tiles{.dtype = layout.dtype,
            .order = layout.contiguous == Contiguous::Lines ? Order::ColumnMajor : Order::RowMajor,
            .count = is_async ? tiling.stages : std::min(tiling.stages, 2),
            .padding = padding_for(device, layout)} {}

std::size_t PanelShape::bytes() const {
  return size_of(tiles.dtype) * tiles.count * strings * (length + tiles.padding.value_or(0));
}

Panel::Panel(const Source& source, const Tiling& tiling, const Index& first_line, int lines, const Block& block)
    : shape_(target(), tiling, lines, source.layout(), source.has_addresses() ? Addresses::Yes : Addresses::No),
      depth_(tiling.depth),
      is_conjugate_(shape_.is_async && source.layout().conjugate),
      stages_(lines, tiling.depth, shape_.tiles),
      side_by_side_(std::min(shape_.length / shape_.width, cube_dim())),
      string_(string_of_row(unit_pos() % cube_dim() / side_by_side_, cube_dim() / side_by_side_, shape_)),
      in_string_(unit_pos() % side_by_side_ * shape_.width),
      remaining_(block.depth_end - block.depth_begin),
      reading_(shape_.tiles.count - 1) {
  const bool along_depth = shape_.tiles.order == Order::RowMajor;
  const int strings = cube_dim() / side_by_side_;
  const int length = side_by_side_ * shape_.width;
  for (int down = 0; down < shape_.strings / strings; ++down) {
    for (int along = 0; along < shape_.length / length; ++along) {
      const U32 line = along_depth ? string_ + down * strings : in_string_ + along * length;
      const U32 k = along_depth ? in_string_ + along * length : string_ + down * strings;
      runs_.push_back({down, along, k, source.reader(first_line + line, block.depth_begin + k, shape_.width)});
    }
  }
}

SharedTile<Any> Panel::block_of(const Run& run) const {
  const SharedTile<Any> stage = stage_at(filling_);
  return (stage.order() == Order::RowMajor ? stage : stage.transposed())
      .block(run.down, run.along, cube_dim() / side_by_side_, side_by_side_ * shape_.width);
}

void Panel::fetch(int share, int shares) {
  for (int number = 0; number < shape_.runs; ++number) {
    if (share != (shape_.is_async ? number * shares / shape_.runs : 0)) continue;
    Run& run = runs_[number];
    if (shape_.is_async) {
      const Address from = *run.reader->address(run.k < remaining_);
      block_of(run).copy_async(string_, in_string_, from.memory, from.index, from.valid);
    } else {
      run.loaded.clear();
      run.loaded = run.reader->load(run.k < remaining_);
    }
  }
}

void Panel::deliver() {
  for (const Run& run : runs_) {
    if (!shape_.is_async) {
      const Values elements = run.reader->decode(run.loaded);
      Value<Vector<Any>> stored = splat(cast(0, stages_.dtype()), shape_.width);
      for (int lane = 0; lane < shape_.width; ++lane) stored.lane(lane) = elements[lane];
      block_of(run).run(string_, in_string_, shape_.width) = stored;
    }
    run.reader->advance(depth_);
  }
  remaining_ -= min(remaining_, depth_);
  filling_ = after(filling_);
}

}  // namespace cubelet::kernels::detail::multiplying::fragments
