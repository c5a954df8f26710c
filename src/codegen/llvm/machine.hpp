// The processors that the LLVM generator writes code for, and which instructions it translates for each.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "passes/pipeline.hpp"

namespace cubelet::codegen::llvm {

enum class Architecture : std::uint8_t { X86, Arm };

/// A level of vector instructions.
struct Machine {
  std::string_view name;  ///< As in the device name "cpu:avx2".
  Architecture architecture;
  std::string_view baseline;  ///< LLVM's name for the plainest processor of this level.
  std::string_view features;  ///< The features, in LLVM's words, by which a processor is known to have it.
  int plane_dim;              ///< The 32-bit lanes in a vector register.
  int registers;
  bool has_fma;
  bool has_half_conversions;
  bool has_rounding;
  int least_masked_load = 16;  ///< The bytes in the smallest scalar whose vectors load quickly under a mask.
  int least_masked_store = 16;
  bool has_fine_estimates = false;  ///< Of reciprocal roots: 14 bits, for subnormals too.
};

/// Every level, with the best of each architecture first.
std::span<const Machine> machines();

/// The level called `name`, or null.
const Machine* find_machine(std::string_view name);

/// The limits of a device with this machine. What depends on the host, such as its cores, is left to the caller.
DeviceProperties properties_of(const Machine& machine);

/// What the passes must lower for `machine`: all that LLVM would turn into a call to a library.
passes::Target target_of(const Machine& machine);

}  // namespace cubelet::codegen::llvm
