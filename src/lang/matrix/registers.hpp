// A fragment with a known layout. It lives in a Local that is only indexed by constants, and so in registers.
#pragma once

#include <span>

#include "lang/matrix/fragments.hpp"
#include "lang/matrix/layout.hpp"

namespace cubelet::detail {

class Registers final : public Fragments {
 public:
  using Spot = lang::Spot;
  using Elements = std::vector<Value<Any>>;

  /// Undefined until written. Throws if the shape is not made of the layout's blocks.
  explicit Registers(FragmentShape shape);

  [[nodiscard]] const lang::BlockLayout& layout() const { return layout_; }
  /// A unit's elements go block after block, in row-major order.
  [[nodiscard]] int size() const { return static_cast<int>(first_registers_.size()) * layout_.elements(); }
  /// From a unit's first element to this one.
  [[nodiscard]] Spot offset_of(int element) const;
  /// The number, in the unit that has it, of the element at `spot`.
  [[nodiscard]] int element_at(Spot spot) const;
  /// One coordinate of this unit's first element.
  [[nodiscard]] U32 first(int Spot::* axis) const;
  /// How many elements in a row of numbers are neighbours along an axis.
  [[nodiscard]] int run_along(int Spot::* axis) const;
  [[nodiscard]] Registers part(Spot origin, Spot extents) const;

  [[nodiscard]] Elements read() const;
  [[nodiscard]] Value<Any> read(int element) const;
  /// These cast what they are given.
  void write(const Elements& elements) const;
  void write(int element, const Value<Any>& value) const;
  /// The Address of the register that has an element.
  [[nodiscard]] ir::Id address(int element) const;
  /// That register's place in the Local.
  [[nodiscard]] int register_of(int element) const;

  /// The element at `spot`, moved on by `unit_bits` for the bits of this unit's number, from whichever unit has it.
  /// `own` is what `read` gave.
  [[nodiscard]] Value<Any> fetch(const Elements& own, Spot spot, const std::vector<Spot>& unit_bits) const;

  void fill(const Value<Any>& value) const override;
  void transform(const Fragments& other, Callback<Cell, Cell, Cell> function) const override;
  [[nodiscard]] std::shared_ptr<const Fragments> converted(FragmentUse use, DType dtype) const override;
  // In transfers.cpp.
  void load(const TileView& tile) const override;
  void store(const TileView& tile) const override;
  void load(const StridedMatrix& source) const override;
  void store(const StridedMatrix& target) const override;
  // In multiply.cpp.
  void multiply_add(const Fragments& a, const Fragments& b, Precision precision) const override;

 private:
  [[nodiscard]] int blocks_across() const { return shape.columns / layout_.size.column; }
  [[nodiscard]] Place place_of(int element) const;
  [[nodiscard]] Value<Any> unpack(const Value<Any>& word, int element) const;
  [[nodiscard]] Value<Any> pack(std::span<const Value<Any>> elements) const;

  lang::BlockLayout layout_;
  Array local_;
  std::vector<int> first_registers_;  // Of each block.
};

/// The same fragment or, if its layout is not known, a copy of it.
Registers registers_of(const Fragments& fragments);

}  // namespace cubelet::detail
