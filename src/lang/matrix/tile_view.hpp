// Where the elements of a SharedTile are.
//
// A swizzled tile is cut into panels, in each of which every line has 32, 64 or 128 bytes. Within a line, the chunks of
// 16 bytes are permuted by bits 7 and up of the address, so that one chunk from each of eight lines meets every bank
// once. That is the layout of Hopper's copy engine and of `wgmma`. A padded tile is one panel.
#pragma once

#include <cubelet/lang/shared_tile.hpp>

#include "ir/kernel.hpp"

namespace cubelet::detail {

inline constexpr int kChunkBytes = 16;
/// After so many lines a swizzle repeats.
inline constexpr int kSwizzleLines = 8;

/// A declaration's tiles. Sizes count elements.
struct TileStorage {
  Array array;
  DType dtype = DType::None;
  int capacity_bytes = 0;  // Of the memory.
  int lines = 0;
  int panels = 1;
  int pitch = 0;  // From one line of a panel to the next.
  int swizzle_bytes = 0;

  [[nodiscard]] int element_bytes() const { return static_cast<int>(size_of(dtype)); }
  [[nodiscard]] int panel_size() const { return lines * pitch; }
  [[nodiscard]] int tile_size() const { return panels * panel_size(); }
};

/// A traced number and one that is known at comptime, which are kept apart so that the second can become a constant
/// in the instruction.
struct SplitNumber {
  U32 traced = 0;
  int known = 0;
};

/// Some of the lines of a storage's tiles, and a stretch of each.
struct TileView {
  /// Whether a position has the swizzle applied, or the hardware will do that.
  enum class Swizzle : std::uint8_t { Applied, Left };

  TileStorage storage;
  Order order = Order::RowMajor;
  int count = 1;
  int lines = 0;
  int length = 0;
  U32 number = 0;  // Of its first tile.
  SplitNumber first_line = {};
  SplitNumber first_in_line = {};
  int line_multiple = 0;  // What those two are sure to be multiples of. It is 0 if they are.
  int in_line_multiple = 0;

  /// Where a run of `width` elements is, counted in such runs.
  [[nodiscard]] SplitNumber position(const SplitNumber& line, const SplitNumber& in_line, int width,
                                     Swizzle swizzle = Swizzle::Applied) const;
  /// The same as an Address, for a chunk.
  [[nodiscard]] ir::Id address(const SplitNumber& line, const SplitNumber& in_line, Swizzle swizzle) const;
  /// And as a place, under `guard`. A width of 0 is a scalar.
  [[nodiscard]] Place place(const SplitNumber& line, const SplitNumber& in_line, int width, const Bool& guard) const;

  /// The most elements, up to a chunk, that every line can be taken in runs of.
  [[nodiscard]] int widest_run() const;
  [[nodiscard]] int bytes() const { return lines * length * storage.element_bytes(); }
  /// Has the memory start where the hardware's swizzle and this one agree.
  void place_for_hopper() const;
};

}  // namespace cubelet::detail
