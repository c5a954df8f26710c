// Layouts, which map coordinates to positions in an array.
#pragma once

#include <cubelet/lang/divisor.hpp>
#include <cubelet/lang/memory.hpp>

#include <memory>
#include <span>
#include <vector>

namespace cubelet {

/// How elements are packed: with the last axis running fastest, or the first.
enum class Order : std::uint8_t { RowMajor, ColumnMajor };

/// One `Index` for each axis, the slowest first.
using Coordinates = std::vector<Index>;

/// Flips `bits` bits of a position, from bit `to` up, by as many from bit `from` up. The two runs do not overlap.
struct Swizzle {
  int bits = 0;
  int from = 0;
  int to = 0;
};

class Layout;

namespace detail {

struct LayoutState;

/// Owns a function of coordinates, without the cost of compiling <functional>.
template <class Result>
class CoordinateMap {
 public:
  template <class Function>
    requires(!std::is_same_v<Function, CoordinateMap>)
  CoordinateMap(Function function)
      : function_(std::make_shared<const Function>(std::move(function))),
        call_([](const void* erased, const Coordinates& at) -> Result {
          return (*static_cast<const Function*>(erased))(at);
        }) {}

  Result operator()(const Coordinates& at) const { return call_(function_.get(), at); }

 private:
  std::shared_ptr<const void> function_;
  Result (*call_)(const void*, const Coordinates&);
};

/// An integer of any type as a coordinate. One that is negative or too large for an Index is past every extent.
Index to_coordinate(const Source& integer);
Place locate(Array array, const Layout& layout, const Coordinates& at, Location where);
Place locate_flat(Array array, const Layout& layout, const Source& index);

}  // namespace detail

/// A shape, and where each of its elements lies. It is a cheap handle that exists only while a kernel is traced. Its
/// rank is known at comptime; its extents may be traced or not.
class Layout {
 public:
  /// A layout of your own: `map` takes `const Coordinates&` within `shape`, and returns the position.
  Layout(const Coordinates& shape, detail::CoordinateMap<Index> map);

  /// Packed, with the last axis running fastest.
  static Layout row_major(const Coordinates& shape, Location where = Location::here());
  /// `offset` plus each coordinate times its stride.
  static Layout strided(const Coordinates& shape, const std::vector<Offset>& strides, const Index& offset = {},
                        Location where = Location::here());
  /// Tile after tile, with both the tiles and their elements in row-major order. Tiles at the edges take full room.
  static Layout tiled(const Coordinates& shape, const std::vector<int>& tile, Location where = Location::here());

  /// The same elements, with axis `n` being what was axis `axes[n]`.
  [[nodiscard]] Layout permuted(const std::vector<int>& axes, Location where = Location::here()) const;
  /// The box of `shape` that starts at `begin`. What it has outside this layout is out of bounds.
  [[nodiscard]] Layout window(const Coordinates& begin, const Coordinates& shape,
                              Location where = Location::here()) const;
  /// The same shape with its positions shuffled, which spreads a column over the banks of `Shared` memory.
  [[nodiscard]] Layout swizzled(Swizzle swizzle, Location where = Location::here()) const;
  /// A layout of your own over this one: `map` turns `const Coordinates&` within `shape` into this one's.
  [[nodiscard]] Layout remapped(const Coordinates& shape, detail::CoordinateMap<Coordinates> map) const;

  /// The number of axes.
  [[nodiscard]] int rank() const;
  /// The extent of an axis.
  [[nodiscard]] Index shape(int axis, Location where = Location::here()) const;
  /// The product of the extents.
  [[nodiscard]] Index size(Location where = Location::here()) const;
  /// The coordinates of element `index`, counting in row-major order.
  [[nodiscard]] Coordinates coordinates(detail::Subscript index) const;
  /// Where an element lies, or past the end of any array if it is out of bounds.
  [[nodiscard]] Index position(const Coordinates& at, Location where = Location::here()) const;

 private:
  friend detail::LayoutState;
  explicit Layout(std::shared_ptr<const detail::LayoutState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::LayoutState> state_;
};

}  // namespace cubelet
