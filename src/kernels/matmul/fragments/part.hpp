// A plane's part of a block in fragments: its factors for one slab of the depth, and its sums.
//
// A complex product is a real one with twice the rows and twice the depth:
//
//   [Re C]   [Re A  -Im A] [Re B]
//   [Im C] = [Im A   Re A] [Im B]
//
// In one step of `mma`, a unit has the same place in each of those quarters and halves. So it loads whole complex
// numbers, and they land in the registers that the instruction wants. A conjugate A is left to the end:
// conj(A) B is the conjugate of A conj(B).
#pragma once

#include "kernels/matmul/fragments/panel.hpp"

namespace cubelet::kernels::detail::multiplying::fragments {

/// The type of a complex number's components, or a real type itself.
constexpr DType component_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::C64 ? DType::F32 : DType::F64;
}

/// The step of the matrix units that takes these inputs, or their components. It is null if there is none.
const MatrixShape* step_for(const DeviceProperties& device, DType input, DType accumulator);

/// The factors for as much depth as one step of the matrix units takes.
struct Slab {
  std::vector<Fragment<Any>> strips;  // Of A.
  Fragment<Any> columns;              // Of B.
};

enum class Strips : std::uint8_t { All, Upper, Lower };

/// It is kept, and handed to the output, in strips of 16 real rows.
class Part {
 public:
  /// This plane's, with sums of 0.
  Part(const Tiling& tiling, const Block& block, const Panel& a, const Panel& b, DType accumulator);

  /// The `Shared` memory that `write` takes, in a cube of so many planes.
  static std::size_t bytes_to_write(const Tiling& tiling, int planes, DType accumulator);

  /// How many slabs a stage has.
  [[nodiscard]] int slabs() const { return tiling_.depth / slab_depth_; }
  /// Room for one, filled with zeros.
  [[nodiscard]] Slab make_slab() const;
  /// Loads slab `number` of the panels' present stages.
  void load(const Slab& slab, int number) const;
  /// Adds its products to the sums, or to half of them.
  void add(const Slab& slab, Strips strips = Strips::All) const;
  /// Gives the sums to the output. They pass through `Shared`, so that neighbouring units have neighbouring runs.
  void write(const Results& results) const;

 private:
  /// A run of results from a strip of sums that has been stored.
  [[nodiscard]] Values read_results(const SharedTile<Any>& strip, const U32& row, const U32& column, int count) const;

  Tiling tiling_;
  const Block& block_;
  const Panel& a_;
  const Panel& b_;
  DType accumulator_;
  int components_;  // Of a number: 1 or 2.
  int strip_rows_;  // These two count numbers, and not components.
  int slab_depth_;
  U32 down_;  // These two count parts within the block.
  U32 across_;
  std::vector<Fragment<Any>> sums_;
};

}  // namespace cubelet::kernels::detail::multiplying::fragments
