// The kernels that are timed on every device. Their twins in CUDA C++ and OpenCL C follow them line by line.
#pragma once

#include <cubelet/cubelet.hpp>

namespace cubelet::bench {

/// `y = gelu(x)`, for `T` of float or Vector<float>.
template <class T>
void gelu_body(In<T> x, Out<T> y) {
  const Index i = absolute_pos();
  const Value<T> value = x[i];
  y[i] = value * (erf(value * 0.70710678) + 1) / 2;
}

inline constexpr int kTile = 32;
inline constexpr int kTileRows = 8;

/// Transposes `x`, of `rows` by `columns`, through a padded tile.
inline const Kernel kTranspose{
    "transpose", [](In<float> x, Out<float> y, U32 rows, U32 columns) {
      Shared<float> tile(kTile * (kTile + 1));
      const U32 across = unit_pos_x();
      const U32 down = unit_pos_y();
      const Index left = cube_pos_x() * kTile;
      const Index top = cube_pos_y() * kTile;
      for (int step = 0; step < kTile; step += kTileRows) {
        if_((left + across < columns) & (top + down + step < rows),
            [&] { tile[(down + step) * (kTile + 1) + across] = x[(top + down + step) * columns + left + across]; });
      }
      sync_cube();
      for (int step = 0; step < kTile; step += kTileRows) {
        if_((top + across < rows) & (left + down + step < columns),
            [&] { y[(left + down + step) * rows + top + across] = tile[across * (kTile + 1) + down + step]; });
      }
    }};

inline Grid transpose_grid(int rows, int columns) {
  return {.cubes = {(columns + kTile - 1) / kTile, (rows + kTile - 1) / kTile}, .units = {kTile, kTileRows}};
}

inline constexpr int kReductionUnits = 256;
inline constexpr int kReductionItems = 8;

/// Each cube sums `kReductionUnits * kReductionItems` elements by a tree in shared memory.
inline const Kernel kReduction{"reduction", [](In<float> x, Out<float> sums) {
                                 Shared<float> partial(kReductionUnits);
                                 const U32 unit = unit_pos();
                                 const Index first = cube_pos() * (kReductionUnits * kReductionItems) + unit;
                                 F32 sum = 0;
                                 for (int item = 0; item < kReductionItems; ++item)
                                   sum += x[first + item * kReductionUnits];
                                 partial[unit] = sum;
                                 sync_cube();
                                 for (int stride = kReductionUnits / 2; stride > 0; stride /= 2) {
                                   if_(unit < stride, [&] { partial[unit] += partial[unit + stride]; });
                                   sync_cube();
                                 }
                                 if_(unit == 0, [&] { sums[cube_pos()] = partial[0]; });
                               }};

inline Grid reduction_grid(std::size_t count) {
  constexpr std::size_t kEach = kReductionUnits * kReductionItems;
  return {.cubes = (count + kEach - 1) / kEach, .units = kReductionUnits};
}

inline constexpr int kBodyUnits = 256;
inline constexpr float kSoftening = 0.01F;

/// The acceleration of each body from all. Both buffers are bound with a width of 4: x, y, z, and mass or 0.
inline const Kernel kBodies{"bodies", [](In<Vector<float>> bodies, Out<Vector<float>> accelerations) {
                              Shared<Vector<float>> tile(kBodyUnits);
                              const Value<Vector<float>> own = bodies[absolute_pos()];
                              F32 ax, ay, az;
                              for (Index start : range(0, bodies.size(), kBodyUnits)) {
                                tile[unit_pos()] = bodies[start + unit_pos()];  // Past the end, the mass is 0.
                                sync_cube();
                                for (U32 k : range(unsigned{kBodyUnits})) {
                                  const Value<Vector<float>> other = tile[k];
                                  const F32 dx = other.lane(0) - own.lane(0);
                                  const F32 dy = other.lane(1) - own.lane(1);
                                  const F32 dz = other.lane(2) - own.lane(2);
                                  const F32 inverse = rsqrt(dx * dx + dy * dy + dz * dz + kSoftening);
                                  const F32 pull = other.lane(3) * inverse * inverse * inverse;
                                  ax += dx * pull;
                                  ay += dy * pull;
                                  az += dz * pull;
                                }
                                sync_cube();
                              }
                              accelerations[absolute_pos()] = make_vector(ax, ay, az, 0);
                            }};

inline Grid bodies_grid(std::size_t count) { return Grid::cover(count, kBodyUnits); }

/// The mean of each inner point and its four neighbours. The border is not written.
inline const Kernel kStencil{"stencil", [](In<float> x, Out<float> y, U32 rows, U32 columns) {
                               const Index column = absolute_pos_x();
                               const Index row = absolute_pos_y();
                               return_if((column == 0) | (row == 0) | (column + 1 >= columns) | (row + 1 >= rows));
                               const Index i = row * columns + column;
                               y[i] = 0.2F * (x[i] + x[i - 1] + x[i + 1] + x[i - columns] + x[i + columns]);
                             }};

inline Grid stencil_grid(int rows, int columns) { return Grid::cover({columns, rows}, {kTile, kTileRows}); }

}  // namespace cubelet::bench
