// Matrices that the units of a plane hold between them in registers, for the device's matrix units.
//
// Whatever moves, converts or multiplies them needs plane-uniform control, and the same arguments in all of the plane.
#pragma once

#include <cubelet/ir/properties.hpp>
#include <cubelet/lang/plane.hpp>
#include <cubelet/lang/shared_tile.hpp>

#include <vector>

namespace cubelet {

/// A fragment's place in `accumulator += a * b`, on which its layout depends.
enum class FragmentUse : std::uint8_t { A, B, Accumulator };

namespace detail {

class Fragments;

struct FragmentShape {
  FragmentUse use;
  int rows;
  int columns;
  DType dtype;
};

enum class LayoutNeeded : std::uint8_t { No, Yes };

/// All of a Fragment but its element's C++ type.
class FragmentBase {
 public:
  /// These four are what it was made with.
  [[nodiscard]] FragmentUse use() const { return shape().use; }
  [[nodiscard]] int rows() const { return shape().rows; }
  [[nodiscard]] int columns() const { return shape().columns; }
  [[nodiscard]] DType dtype() const { return shape().dtype; }

  /// Copies it from and to a tile of its shape. Elements are cast. Other units see a store after a barrier.
  void load(const TileBase& tile, Location where = Location::here()) const;
  void store(const TileBase& tile, Location where = Location::here()) const;

  friend const Fragments& fragments_of(const FragmentBase& matrix) { return *matrix.state_; }

 protected:
  FragmentBase(FragmentShape shape, Form form, LayoutNeeded layout, Storage storage, Location where);
  explicit FragmentBase(std::shared_ptr<const Fragments> state) : state_(std::move(state)) {}

  [[nodiscard]] const FragmentShape& shape() const;
  void fill_with(const Source& value) const;
  void load_from(Array array, const Source& first, const Source& stride, Order order) const;
  void store_to(Array array, const Source& first, const Source& stride, Order order) const;
  void transform(const FragmentBase& other, Callback<Cell, Cell, Cell> function, Location where) const;
  [[nodiscard]] FragmentBase converted_to(FragmentUse use, DType dtype, Location where) const;

  // For a known layout.
  struct Spot {
    int row;
    int column;
    int row_slot;
  };
  [[nodiscard]] int own_size() const;
  [[nodiscard]] int own_rows() const;
  [[nodiscard]] int own_run() const;
  [[nodiscard]] Spot spot(int element) const;
  [[nodiscard]] U32 own_first_row(Location where) const;
  [[nodiscard]] U32 own_first_column(Location where) const;
  [[nodiscard]] std::vector<std::uint32_t> masks_within_row() const;
  [[nodiscard]] Cell element_at(int element, Location where) const;
  void set_element(int element, const Source& value) const;
  [[nodiscard]] FragmentBase part(int down, int across, int rows, int columns, Location where) const;

 private:
  std::shared_ptr<const Fragments> state_;
};

}  // namespace detail

/// A matrix in a layout that is the device's affair. Like a `Local` it is a handle, and starts as zeros.
///
/// Its extents are multiples of those in the device's `matrix_shapes`. Multiples of 16 work on every device, but 8-bit
/// inputs need 32 along the axis that is summed.
template <class T>
class Fragment : public detail::FragmentBase {
  static_assert(detail::kIsElement<T> && !detail::kIsVector<T>, "a Fragment holds numbers or Any");

 public:
  /// `dtype` is the type behind `Any`, if the kernel's buffers do not agree on one.
  Fragment(FragmentUse use, int rows, int columns, DType dtype = DType::None, Location where = Location::here())
      : Fragment({use, rows, columns, dtype}, detail::LayoutNeeded::No, detail::Storage::Local, where) {}
  /// Each converts to a `Fragment<Any>`.
  template <class U>
    requires std::is_same_v<T, Any>
  Fragment(const Fragment<U>& typed) : FragmentBase(typed) {}

  /// Sets every element.
  void fill(detail::Expected<T> value) const { fill_with(value); }

  using FragmentBase::load;
  using FragmentBase::store;
  /// The same for a matrix in an array, from element `first` on, with `stride` elements from one line to the next.
  template <class U>
  void load(const In<U>& source, detail::Subscript first, detail::Subscript stride,
            Order order = Order::RowMajor) const {
    load_from(detail::Internals::array(source), first, stride, order);
  }
  template <class U>
  void store(const Out<U>& target, detail::Subscript first, detail::Subscript stride,
             Order order = Order::RowMajor) const {
    store_to(detail::Internals::array(target), first, stride, order);
  }

  /// Replaces each element `x` by `function(x)`.
  template <class Function>
  void apply(const Function& function, Location where = Location::here()) const {
    apply(*this, [&](const Value<T>& x, const Value<T>& /*same*/) { return function(x); }, where);
  }
  /// Or by `function(x, y)`, with the `y` of another that has the same use, shape and type.
  template <class Function>
  void apply(const Fragment& other, const Function& function, Location where = Location::here()) const {
    using detail::Internals;
    const auto untyped = [&](detail::Cell x, detail::Cell y) {
      return Internals::cell(Value<T>(function(Internals::adopt<T>(x), Internals::adopt<T>(y)), where));
    };
    transform(other, untyped, where);
  }

  /// A new one with these elements cast to `U`, or for `Any` to `dtype`.
  template <class U>
  [[nodiscard]] Fragment<U> converted(FragmentUse use, DType dtype = kDTypeOf<U>,
                                      Location where = Location::here()) const {
    return detail::Internals::make<Fragment<U>>(converted_to(use, dtype, where));
  }

 protected:
  friend detail::Internals;
  explicit Fragment(const FragmentBase& matrix) : FragmentBase(matrix) {}
  Fragment(detail::FragmentShape shape, detail::LayoutNeeded layout, detail::Storage storage, Location where)
      : FragmentBase(shape, detail::kFormOf<T>, layout, storage, where) {}
};

/// A fragment whose units know which elements they have, for masks, row sums and epilogues. Each unit numbers its own
/// from 0 to `size()`.
///
/// With `MatrixUnits::Cooperative`, it is multiplied by ordinary arithmetic. Where the width of a plane is not fixed,
/// units past `min_plane_dim` have the same elements as earlier ones.
template <class T>
class RegisterTile : public Fragment<T> {
 public:
  /// Zeros.
  RegisterTile(FragmentUse use, int rows, int columns, DType dtype = DType::None, Location where = Location::here())
      : RegisterTile({use, rows, columns, dtype}, detail::Storage::Local, where) {}
  /// Undefined until written.
  RegisterTile(FragmentUse use, int rows, int columns, Uninitialized /*tag*/, DType dtype = DType::None,
               Location where = Location::here())
      : RegisterTile({use, rows, columns, dtype}, detail::Storage::UninitializedLocal, where) {}
  /// Each converts to a `RegisterTile<Any>`.
  template <class U>
    requires std::is_same_v<T, Any>
  RegisterTile(const RegisterTile<U>& typed) : Fragment<T>(typed) {}

  /// How many elements each unit has.
  [[nodiscard]] int size() const { return this->own_size(); }
  /// From any multiple of this on, so many elements are neighbours in a row.
  [[nodiscard]] int run_length() const { return this->own_run(); }
  /// Reads and writes one of them.
  [[nodiscard]] Value<T> get(int element, Location where = Location::here()) const {
    return detail::Internals::adopt<T>(this->element_at(element, where));
  }
  void set(int element, detail::Expected<T> value) const { this->set_element(element, value); }

  /// Where this unit's element 0 is in the matrix.
  [[nodiscard]] U32 first_row(Location where = Location::here()) const { return this->own_first_row(where); }
  [[nodiscard]] U32 first_column(Location where = Location::here()) const { return this->own_first_column(where); }
  /// How far from that another one is, which is the same for every unit.
  [[nodiscard]] int row_offset(int element) const { return this->spot(element).row; }
  [[nodiscard]] int column_offset(int element) const { return this->spot(element).column; }

  /// How many rows a unit has elements in, and in which of those an element is.
  [[nodiscard]] int row_slots() const { return this->own_rows(); }
  [[nodiscard]] int row_slot(int element) const { return this->spot(element).row_slot; }
  /// Joins `value` among the units that share their rows with this one. `combine` is commutative and associative.
  template <class U, class Combine>
  [[nodiscard]] Value<U> across_row(const Value<U>& value, const Combine& combine) const;
  /// For each of this unit's row slots, all of that row joined.
  template <class Combine>
  [[nodiscard]] std::vector<Value<T>> reduce_rows(const Combine& combine) const;

  /// Of the blocks of this size that it can be cut into, the one that is so many `down` and `across`. It is no copy.
  [[nodiscard]] RegisterTile block(int down, int across, int rows, int columns,
                                   Location where = Location::here()) const {
    return RegisterTile(this->part(down, across, rows, columns, where));
  }
  /// As a fragment's. On NVIDIA's cards, no element moves when an accumulator becomes an `A` of 16 bits.
  template <class U>
  [[nodiscard]] RegisterTile<U> converted(FragmentUse use, DType dtype = kDTypeOf<U>,
                                          Location where = Location::here()) const {
    return detail::Internals::make<RegisterTile<U>>(this->converted_to(use, dtype, where));
  }

 private:
  friend detail::Internals;
  explicit RegisterTile(const detail::FragmentBase& matrix) : Fragment<T>(matrix) {}
  RegisterTile(detail::FragmentShape shape, detail::Storage storage, Location where)
      : Fragment<T>(shape, detail::LayoutNeeded::Yes, storage, where) {}
};

/// `accumulator += a * b`. Types that the device's `matrix_shapes` lack are multiplied by ordinary arithmetic.
/// Matrix units add in any order, and may round towards zero.
void multiply_add(const detail::FragmentBase& accumulator, const detail::FragmentBase& a, const detail::FragmentBase& b,
                  Precision precision = Precision::Full, Location where = Location::here());

template <class T>
template <class U, class Combine>
Value<U> RegisterTile<T>::across_row(const Value<U>& value, const Combine& combine) const {
  Value<U> joined = value;
  for (const std::uint32_t mask : this->masks_within_row()) joined = combine(joined, plane_shuffle_xor(joined, mask));
  return joined;
}

template <class T>
template <class Combine>
std::vector<Value<T>> RegisterTile<T>::reduce_rows(const Combine& combine) const {
  std::vector<Value<T>> rows;
  for (int element = 0; element < size(); ++element) {
    const auto slot = static_cast<std::size_t>(row_slot(element));
    if (slot == rows.size()) {
      rows.push_back(get(element));
    } else {
      rows[slot] = combine(rows[slot], get(element));
    }
  }
  for (Value<T>& row : rows) row = across_row(row, combine);
  return rows;
}

}  // namespace cubelet
