// A fragment as a grid of the driver's cooperative matrices.
//
// They move to and from aligned tiles of their own type, and multiply in the device's shapes. For all else they pass
// through Shared memory: to and from other memory element by element, or into Registers and back.
#pragma once

#include "lang/matrix/registers.hpp"

namespace cubelet::detail {

class Cooperative final : public Fragments {
 public:
  /// Whether the device has cooperative matrices that make up such a fragment.
  static bool suits(const FragmentShape& shape);

  /// Zeros.
  explicit Cooperative(FragmentShape shape);

  /// A copy with a known layout.
  [[nodiscard]] Registers to_registers() const;

  void fill(const Value<Any>& value) const override;
  void load(const TileView& tile) const override;
  void store(const TileView& tile) const override;
  void load(const StridedMatrix& source) const override;
  void store(const StridedMatrix& target) const override;
  void transform(const Fragments& other, Callback<Cell, Cell, Cell> function) const override;
  [[nodiscard]] std::shared_ptr<const Fragments> converted(FragmentUse use, DType dtype) const override;
  void multiply_add(const Fragments& a, const Fragments& b, Precision precision) const override;

 private:
  /// One cooperative matrix.
  struct Block {
    [[nodiscard]] ir::Id address() const;
    [[nodiscard]] Place element(const U32& number) const;
    [[nodiscard]] U32 length() const;

    lang::Spot origin;
    Array local;
  };

  /// The same fragment, or a copy of it if it is Registers.
  static Cooperative from(const Fragments& fragments);

  [[nodiscard]] const Block& block_at(lang::Spot origin) const;
  [[nodiscard]] bool moves_directly(const TileView& tile) const;
  void assign(const Registers& source) const;
  /// These copy from and to a TileView or a StridedMatrix, and cast.
  template <class Matrix>
  void gather(const Matrix& source) const;
  template <class Matrix>
  void scatter(const Matrix& target) const;

  lang::Spot block_size_;
  std::vector<Block> blocks_;  // In row-major order.
};

}  // namespace cubelet::detail
