// A box of an array in `Shared` memory, which a cube loads and stores together, for kernels of your own.
#pragma once

#include <cubelet/lang/language.hpp>

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

namespace cubelet::kernels {

/// How a `Tile` lies in `Shared` memory. It is row-major, and either of the first two spreads a column over the banks.
struct TileOptions {
  int padding = 0;            ///< Unused elements after each row.
  Swizzle swizzle = {};       ///< Of the positions. The tile takes whole blocks of those that it mixes.
  DType dtype = DType::None;  ///< The type behind `Any`, if the kernel's buffers do not agree on it.
};

namespace detail {

/// A vector of the array, and its place in the tile.
struct TileRun {
  Bool in_tile;         // False for a unit that has nothing to do at this step.
  Bool in_array;        // It implies the first.
  Coordinates element;  // In the array's view.
  Index position;       // Of its first lane in the tile's memory, before the swizzle.
};

/// What does not depend on a tile's type.
class TileGeometry {
 public:
  TileGeometry(std::vector<int> shape, TileOptions options);

  [[nodiscard]] std::int64_t memory_size() const;
  [[nodiscard]] Layout layout() const;
  /// How many of a run's lanes are one vector in the tile too.
  [[nodiscard]] int shared_width(int width) const;
  [[nodiscard]] Index swizzled(const Index& position) const;
  /// Deals out the box at `begin` of an array with vectors of `width`. `visit` gets several runs at a time.
  void walk(const Layout& array, int width, const Coordinates& begin,
            const std::function<void(const std::vector<TileRun>&)>& visit) const;

 private:
  [[nodiscard]] TileRun run_at(const Layout& array, int width, const Coordinates& begin, const Index& number) const;
  [[nodiscard]] Coordinates padded_shape() const;

  std::vector<int> shape_;
  TileOptions options_;
};

}  // namespace detail

/// A view of `Shared` memory whose shape is known at comptime. `T` is a number or `Any`.
///
/// Every unit of a cube of any size calls `load` or `store`, and neighbouring units move neighbours along the last
/// axis. Neither has a barrier: put `sync_cube()` between a load and the first use, and before a store. Both keep
/// within the array in an unchecked launch too, and cast between its type and the tile's.
///
/// A view of `Vector`s moves whole ones. `begin` still counts single elements, and its last coordinate and the tile's
/// last extent are multiples of the width. It may wrap below zero, as that of a halo does.
template <class T>
class Tile : public View<Shared<T>> {
 public:
  /// Declares the memory, whose elements are undefined until written.
  explicit Tile(std::vector<int> shape, TileOptions options = {}, Location where = Location::here())
      : Tile(detail::TileGeometry(std::move(shape), options), options.dtype, where) {}

  /// Reads the box that starts at `begin`. What hangs over the array's edges becomes `outside`.
  template <class Memory, class Number = int>
  void load(const View<Memory>& array, const Coordinates& begin, const Number& outside = 0) const {
    const int width = array.memory().width();
    const View vectors(array.memory().vectors(width), array.layout());
    geometry_.walk(array.layout(), width, begin, [&](const std::vector<detail::TileRun>& runs) {
      std::vector loaded(runs.size(), splat(converted(outside, this->memory()), width));
      for (std::size_t step = 0; step < runs.size(); ++step) {
        if_(runs[step].in_array, [&] { loaded[step] = converted(vectors(runs[step].element), this->memory()); });
      }
      for (std::size_t step = 0; step < runs.size(); ++step) {
        if_(runs[step].in_tile, [&] { write(runs[step].position, loaded[step]); });
      }
    });
  }

  /// Writes the box that starts at `begin`, as far as the array has it.
  template <class Memory>
  void store(const View<Memory>& array, const Coordinates& begin) const {
    const int width = array.memory().width();
    const View vectors(array.memory().vectors(width), array.layout());
    geometry_.walk(array.layout(), width, begin, [&](const std::vector<detail::TileRun>& runs) {
      for (const detail::TileRun& run : runs) {
        if_(run.in_array, [&] { vectors(run.element) = converted(read(run.position, width), array.memory()); });
      }
    });
  }

 private:
  Tile(detail::TileGeometry geometry, DType dtype, Location where)
      : View<Shared<T>>(Shared<T>(geometry.memory_size(), {.dtype = dtype}, where), geometry.layout()),
        geometry_(std::move(geometry)) {}

  template <class From, class Element>
  static auto converted(const From& value, const In<Element>& memory) {
    if constexpr (std::is_same_v<Element, Any> || std::is_same_v<Element, Vector<Any>>) {
      return cast(value, memory.dtype());
    } else {
      return cast<decltype(memory.lanes()[0])>(value);
    }
  }

  void write(const Index& position, const Value<Vector<T>>& run) const {
    const int width = geometry_.shared_width(run.width());
    for (int first = 0; first < run.width(); first += width) {
      Value<Vector<T>> part = splat(run.lane(first), width);
      for (int lane = 1; lane < width; ++lane) part.lane(lane) = run.lane(first + lane);
      this->memory().vectors(width)[geometry_.swizzled(position + first) / width] = part;
    }
  }

  [[nodiscard]] Value<Vector<T>> read(const Index& position, int lanes) const {
    const int width = geometry_.shared_width(lanes);
    Value<Vector<T>> run = splat(converted(0, this->memory()), lanes);
    for (int first = 0; first < lanes; first += width) {
      const Value<Vector<T>> part = this->memory().vectors(width)[geometry_.swizzled(position + first) / width];
      for (int lane = 0; lane < width; ++lane) run.lane(first + lane) = part.lane(lane);
    }
    return run;
  }

  detail::TileGeometry geometry_;
};

}  // namespace cubelet::kernels
