// What stands behind a Fragment. Its arguments have been checked.
#pragma once

#include <cubelet/lang/fragment.hpp>

#include "lang/matrix/tile_view.hpp"

namespace cubelet::detail {

/// A matrix in an array.
struct StridedMatrix {
  Array array;
  Index first;
  Index stride;
  Order order;
};

class Fragments {
 public:
  explicit Fragments(FragmentShape shape) : shape(shape) {}
  virtual ~Fragments() = default;

  virtual void fill(const Value<Any>& value) const = 0;
  virtual void load(const TileView& tile) const = 0;
  virtual void store(const TileView& tile) const = 0;
  virtual void load(const StridedMatrix& source) const = 0;
  virtual void store(const StridedMatrix& target) const = 0;
  virtual void transform(const Fragments& other, Callback<Cell, Cell, Cell> function) const = 0;
  [[nodiscard]] virtual std::shared_ptr<const Fragments> converted(FragmentUse use, DType dtype) const = 0;
  virtual void multiply_add(const Fragments& a, const Fragments& b, Precision precision) const = 0;

  FragmentShape shape;
};

/// The step of the device's matrix units that adds products of these types, or null.
const MatrixShape* native_shape(DType a, DType b, DType accumulator, Precision precision);

}  // namespace cubelet::detail
