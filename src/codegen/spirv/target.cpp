// Which instructions Vulkan does as the IR means them. The passes rewrite the rest.
#include <algorithm>

#include "codegen/spirv/generate.hpp"
#include "passes/emulate_fma.hpp"
#include "passes/emulate_planes.hpp"
#include "passes/emulate_wide_division.hpp"
#include "passes/flatten_branches.hpp"
#include "passes/lower_narrow_types.hpp"

namespace cubelet::spirv {
namespace {

using ir::Family;
using ir::Instruction;
using ir::Op;

bool is_wide_float(DType dtype) { return dtype == DType::F32 || dtype == DType::F64; }

// Vulkan has these on 32 bits only.
bool is_native_integer(const Instruction& instruction) {
  return size_of(instruction.type) == 4 && instruction.op != Op::AddSat && instruction.op != Op::SubSat;
}

bool is_native_f16(const Features& features, Op op) {
  return features.f16 && (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg || op == Op::Abs ||
                          ir::family_of(op) == Family::Comparison);
}

bool is_native_float(const Features& features, const Instruction& instruction) {
  const bool fast = instruction.precision == ir::Precision::Fast;
  const bool fast_f32 = fast && instruction.type == DType::F32;
  switch (instruction.op) {
    case Op::FMin:
    case Op::FMax: return true;
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return instruction.type == DType::F32 || !features.misrounds_f64;
    case Op::Min:
    case Op::Max: return fast;
    case Op::Rsqrt: return instruction.type == DType::F32;  // Vulkan's bound, 2 ULP, is within the language's.
    case Op::Div:
    case Op::Sqrt:
    case Op::Exp:
    case Op::Exp2:
    case Op::Log:
    case Op::Log2:
    case Op::Sin:
    case Op::Cos: return fast_f32;
    default: return false;
  }
}

// Drivers may take any other way to f16 through f32, and round twice.
bool is_native_cast(const Features& features, DType from, DType to) {
  if (from == DType::F16 || to == DType::F16) return features.f16 && (from == DType::F32 || to == DType::F32);
  if (is_integer(to) && size_of(to) < 4 && !features.keeps_narrow_types()) return false;
  return (is_wide_float(from) || !is_float(from)) && (is_wide_float(to) || !is_float(to));
}

bool is_native_float_atomic(const Features& features, const ir::Kernel& kernel, const Instruction& instruction) {
  if (instruction.op != Op::AtomicAdd) return instruction.op != Op::AtomicMin && instruction.op != Op::AtomicMax;
  if (kernel.memory_of(instruction).space == ir::Space::Shared && !features.explicit_layout) return false;
  return instruction.type == DType::F32 ? features.f32_atomic_add : features.f64_atomic_add;
}

bool is_native_plane(const Features& features, const ir::Kernel& kernel, const Instruction& instruction) {
  const Op op = instruction.op;
  if (features.plane_dim == 0) return true;  // They reach `emulate_planes` whole.
  if (op == Op::PlaneAll || op == Op::PlaneAny) return true;
  if (size_of(instruction.type) != 4) return false;
  if (op == Op::PlaneShuffleXor) return kernel.constant(instruction.operands[1]).has_value();
  const bool skips_nan = (op == Op::PlaneMin || op == Op::PlaneMax) && is_float(instruction.type);
  return !skips_nan || instruction.precision == ir::Precision::Fast;
}

bool is_native(const Features& features, const ir::Kernel& kernel, const Instruction& instruction) {
  const DType from = kernel[instruction.operands[0]].type;
  switch (ir::family_of(instruction.op)) {
    case Family::Conversion: return is_native_cast(features, from, instruction.type);
    case Family::Atomic: return is_native_float_atomic(features, kernel, instruction);
    case Family::Plane: return is_native_plane(features, kernel, instruction);
    default:
      if (is_integer(from)) return is_native_integer(instruction);
      if (from == DType::F16) return is_native_f16(features, instruction.op);
      return is_wide_float(from) && is_native_float(features, instruction);
  }
}

// Without an explicit layout, Shared memory is one array of words.
ir::Kernel lower_narrow_types(const Features& features, const ir::Kernel& kernel) {
  const auto is_narrow_shared = [&](const Instruction& instruction) {
    return ir::is_access(instruction.op) && size_of(instruction.type) < 4 &&
           kernel.memory_of(instruction).space == ir::Space::Shared;
  };
  if (features.narrow_integers && std::none_of(kernel.body.begin(), kernel.body.end(), is_narrow_shared)) return kernel;
  return passes::lower_narrow_types(kernel, [](DType) { return true; });
}

}  // namespace

passes::Target make_target(const DeviceProperties& properties, const Features& features) {
  passes::Target target{properties, [features](const ir::Kernel& kernel, const Instruction& instruction) {
                          return is_native(features, kernel, instruction);
                        }};
  target.shares_rare_cases = features.fused_fma;
  target.lowerings.push_back({"flatten_branches", passes::flatten_branches});
  if (features.plane_dim == 0) target.lowerings.push_back({"emulate_planes", passes::emulate_planes});
  if (features.has_nvidia_faults) {
    target.lowerings.push_back({"emulate_wide_division", [properties](const ir::Kernel& kernel) {
                                  return passes::emulate_wide_division(kernel, properties);
                                }});
  }
  if (!features.fused_fma) {
    target.lowerings.push_back(
        {"emulate_fma", [properties](const ir::Kernel& kernel) { return passes::emulate_fma(kernel, properties); }});
  }
  if (!features.keeps_narrow_types()) {
    target.lowerings.push_back(
        {"lower_narrow_types", [features](const ir::Kernel& kernel) { return lower_narrow_types(features, kernel); }});
  }
  return target;
}

}  // namespace cubelet::spirv
