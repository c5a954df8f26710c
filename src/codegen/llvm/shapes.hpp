// How each value and each branch differs among the lanes of one packet.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/llvm/stretches.hpp"
#include "ir/kernel.hpp"

namespace cubelet::codegen::llvm {

/// Unless it varies, a value in lane n is that in lane 0 plus `n * stride`, wrapped, and only lane 0 is computed.
struct Shape {
  bool varying = true;
  std::int64_t stride = 0;
  int zeros = 0;  ///< How many low bits are zero in lane 0.
  int bits = 64;  ///< How many low bits may be set in any lane.

  [[nodiscard]] bool is_uniform() const { return !varying && stride == 0; }
  bool operator==(const Shape&) const = default;
};

class Shapes {
 public:
  /// For packets of `width` units.
  Shapes(const ir::Kernel& kernel, const Stretches& stretches, int width);

  [[nodiscard]] int width() const { return width_; }
  const Shape& operator[](ir::Id id) const { return shapes_[id]; }

  /// For an If, For or Loop: whether the lanes that enter may take different ways through it.
  /// For an exit: whether it must clear lanes from the mask, and cannot just jump.
  /// For a Set: whether some lanes that can still read the variable must keep their old value.
  [[nodiscard]] bool diverges(ir::Id id) const { return diverges_[id]; }
  /// For an If, For or Loop: whether some lanes that enter may not come out at its end, while others do.
  [[nodiscard]] bool loses_lanes(ir::Id id) const { return loses_lanes_[id]; }

 private:
  bool sweep();
  bool assign(ir::Id variable, Shape shape);
  void find_masked_exits();
  [[nodiscard]] Shape infer(const ir::Instruction& instruction) const;

  const ir::Kernel* kernel_;
  const Stretches* stretches_;
  int width_;
  std::vector<Shape> shapes_;
  std::vector<bool> assigned_;
  std::vector<bool> diverges_;
  std::vector<bool> loses_lanes_;
};

}  // namespace cubelet::codegen::llvm
