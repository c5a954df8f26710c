// SharedTile: a matrix in Shared memory, laid out so that its rows and its columns both spread over the banks.
#pragma once

#include <cubelet/lang/async.hpp>
#include <cubelet/lang/layout.hpp>

#include <memory>
#include <optional>

namespace cubelet {

/// How a `SharedTile` is made.
struct SharedTileOptions {
  DType dtype = DType::None;      ///< The type behind `Any`, if the kernel's buffers do not agree on one.
  Order order = Order::RowMajor;  ///< Whether a row or a column lies together, as a *line*.
  int count = 1;                  ///< How many tiles there are, such as one for each stage of a pipeline.
  /// Unused elements after each line. If it is not given, the layout is what suits the device: on NVIDIA's, lines of a
  /// multiple of 32 bytes are swizzled as Hopper needs them, if they come in eights.
  std::optional<int> padding = {};
};

namespace detail {

struct TileView;

/// All of a SharedTile but its element's C++ type.
class TileBase {
 public:
  /// The extents of each tile, and how many there are.
  [[nodiscard]] int rows() const;
  [[nodiscard]] int columns() const;
  [[nodiscard]] int count() const;
  /// The type of the elements.
  [[nodiscard]] DType dtype() const;
  /// Which way its lines run.
  [[nodiscard]] Order order() const;

  friend const TileView& view_of(const TileBase& tile) { return *tile.view_; }

 protected:
  TileBase(int rows, int columns, Form form, const SharedTileOptions& options, Location where);
  explicit TileBase(const TileView& view);

  [[nodiscard]] TileBase one(const Source& number) const;
  [[nodiscard]] TileBase part(const Source& down, const Source& across, int rows, int columns) const;
  [[nodiscard]] TileBase turned() const;
  [[nodiscard]] TileBase overlaid(int rows, int columns, Form form, const SharedTileOptions& options,
                                  Location where) const;
  /// A width of 0 gives a scalar.
  [[nodiscard]] Place place(const Source& row, const Source& column, int width) const;

 private:
  std::shared_ptr<const TileView> view_;
};

}  // namespace detail

/// Like a `Shared`, it is a handle, and is undefined until written. Of several tiles, all but `[]` mean the first.
template <class T>
class SharedTile : public detail::TileBase {
  static_assert(detail::kIsElement<T> && !detail::kIsVector<T>, "a SharedTile holds numbers or Any");

 public:
  /// Declares the memory, whose elements are undefined until written.
  SharedTile(int rows, int columns, const SharedTileOptions& options = {}, Location where = Location::here())
      : TileBase(rows, columns, detail::kFormOf<T>, options, where) {}
  /// Each converts to a `SharedTile<Any>`.
  template <class U>
    requires std::is_same_v<T, Any>
  SharedTile(const SharedTile<U>& typed) : TileBase(typed) {}

  /// One of several tiles. A traced number that is too large gives the last.
  SharedTile operator[](detail::Subscript number) const { return SharedTile(one(number)); }
  /// Of the blocks of this size that it can be cut into, the one that is so many `down` and `across`. Likewise.
  [[nodiscard]] SharedTile block(detail::Subscript down, detail::Subscript across, int rows, int columns) const {
    return SharedTile(part(down, across, rows, columns));
  }
  /// The same memory with rows as columns.
  [[nodiscard]] SharedTile transposed() const { return SharedTile(turned()); }
  /// Other tiles in the memory of all of these, for when they are not in use.
  template <class U>
  [[nodiscard]] SharedTile<U> reused(int rows, int columns, const SharedTileOptions& options = {},
                                     Location where = Location::here()) const {
    return detail::Internals::make<SharedTile<U>>(overlaid(rows, columns, detail::kFormOf<U>, options, where));
  }

  /// An element. It is out of bounds if either coordinate is.
  detail::Element<T> operator()(detail::Subscript row, detail::Subscript column) const {
    return detail::Internals::make<detail::Element<T>>(place(row, column, 0));
  }
  /// `width` elements of a line, of at most 16 bytes together. They start at a multiple of `width`.
  detail::Element<Vector<T>> run(detail::Subscript row, detail::Subscript column, int width) const {
    return detail::Internals::make<detail::Element<Vector<T>>>(place(row, column, width));
  }
  /// As `cubelet::copy_async`, to the element or run that is as wide as those of `source`.
  template <class From>
  void copy_async(detail::Subscript row, detail::Subscript column, const In<From>& source, detail::Subscript from,
                  detail::Expected<bool> valid = {true, {}}) const {
    const detail::Place target = place(row, column, detail::kIsVector<From> ? source.width() : 0);
    detail::copy_async(target, detail::locate(detail::Internals::array(source), from), valid);
  }

 private:
  friend detail::Internals;
  explicit SharedTile(const TileBase& tile) : TileBase(tile) {}
};

}  // namespace cubelet
