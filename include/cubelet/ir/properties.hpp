// What a device is and can do, as the host and a kernel at comptime both read it.
#pragma once

#include <cubelet/ir/dtype.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace cubelet {

/// The class of hardware behind a device.
enum class DeviceKind : std::uint8_t {
  Cpu,            ///< The host's vector units.
  DiscreteGpu,    ///< A GPU with memory of its own.
  IntegratedGpu,  ///< A GPU that shares the host's memory.
  VirtualGpu,     ///< A GPU behind a hypervisor.
  Software,       ///< A GPU imitated on the host.
};

/// How exactly f32 operands are multiplied.
enum class Precision : std::uint8_t {
  Full,  ///< With all their bits.
  Tf32,  ///< Matrix units may keep only 10 bits of each fraction. Sums stay in f32.
};

/// What multiplies a device's `Fragment`s.
enum class MatrixUnits : std::uint8_t {
  None,         ///< Ordinary arithmetic.
  Mma,          ///< NVIDIA's `mma.sync`, which serves `RegisterTile`s too.
  Cooperative,  ///< Vulkan's cooperative matrices.
  Mfma,         ///< The matrix cores of AMD's CDNA, which serve `RegisterTile`s too.
  Wmma,         ///< Those of AMD's RDNA, likewise.
};

/// One step of a device's matrix units: an `m` x `k` matrix times a `k` x `n` one, added to an accumulator.
struct MatrixShape {
  DType input = DType::None;  ///< f32 stands for tf32, which has to be asked for.
  DType accumulator = DType::None;
  int m = 0;
  int n = 0;
  int k = 0;

  bool operator==(const MatrixShape&) const = default;
};

/// The limits and capabilities of a device.
struct DeviceProperties {
  std::string backend;       ///< As `Device::open` spells it, such as "cuda".
  std::string name;          ///< The maker's name for the hardware.
  std::string architecture;  ///< What code is generated for, such as "sm_90" or "avx512".
  DeviceKind kind = DeviceKind::Cpu;

  int processors = 1;                        ///< Cores or multiprocessors; 1 where the API does not tell.
  int min_plane_dim = 1;                     ///< The fewest units in a full plane: a power of two.
  int max_plane_dim = 1;                     ///< The most. It equals `min_plane_dim` wherever the width can be fixed.
  int max_units = 1;                         ///< The most units in a cube.
  int default_units = 1;                     ///< The size of cube that `Grid::cover` uses.
  int max_buffers = 0;                       ///< The most buffers in one launch.
  std::array<std::uint64_t, 3> max_cubes{};  ///< The most cubes in one dispatch. Larger grids are split, and still run.

  std::uint64_t max_shared_bytes = 0;   ///< `Shared` memory for one cube.
  std::uint64_t max_local_bytes = 0;    ///< `Local` memory for one unit.
  std::uint64_t max_binding_bytes = 0;  ///< The largest buffer argument.
  std::uint64_t memory_bytes = 0;       ///< All of the device's memory; 0 where the API does not tell.

  bool has_f64 = true;        ///< Whether kernels may use f64 and complex f64.
  bool has_int64 = true;      ///< Whether kernels may use 64-bit integers, and so a wide `Index`.
  bool has_atomics64 = true;  ///< Whether atomics work on 64-bit types.
  /// Whether a cube may wait for any cube that has started, which then goes on whatever the others do.
  bool has_forward_progress = false;
  bool has_prefetch = false;      ///< Whether `prefetch` does anything.
  bool has_async_copies = false;  ///< Whether `copy_async` goes on by itself, or is a plain copy.
  bool has_hopper = false;        ///< Whether kernels may use `cubelet::hopper`.

  int vector_registers = 0;            ///< On a CPU, a core's registers, each of which holds a plane of 32 bits.
  std::uint64_t core_cache_bytes = 0;  ///< On a CPU, the largest cache that a core has to itself, if that is known.

  MatrixUnits matrix_units = MatrixUnits::None;
  std::vector<MatrixShape> matrix_shapes = {};  ///< At most one for each pair of types. Other types are emulated.
};

}  // namespace cubelet
