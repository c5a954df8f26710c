// Builds the kernel of a copy or a fill, on bytes, and leaves it to the lowering of narrow types to make words of them.
#include "backends/webgpu/transfer_kernel.hpp"

#include "ir/builder.hpp"

namespace cubelet::webgpu {

ir::Kernel transfer_kernel(std::uint32_t chunk, std::uint32_t source_alignment) {
  using ir::Id;
  using ir::Op;
  const bool fills = source_alignment == 0;
  ir::Kernel kernel{.name = fills ? "fill" : "copy", .units = kTransferUnits};
  ir::Builder builder(kernel);
  const Id first = builder.with_constant(Op::Mul, builder.emit(Op::CubePos, DType::U32), kTransferUnits);
  const Id index = builder.binary(Op::Add, first, builder.emit(Op::UnitPos, DType::U32));
  const Id inside = builder.binary(Op::Lt, index, builder.emit(Op::Parameter, DType::U32, {}, 0));

  const DType type = chunk > 1 && source_alignment % 4 == 0 ? DType::U32 : DType::U8;
  const auto lanes = static_cast<std::uint16_t>(chunk / size_of(type));
  const auto add_buffer = [&](std::uint32_t alignment) {
    const auto number = static_cast<std::uint32_t>(kernel.memories.size());
    kernel.memories.push_back({.element = type, .writable = number == 0, .alignment = alignment, .binding = number});
    return ir::Access{
        .memory = number, .stride = chunk, .lanes = lanes, .alignment = static_cast<std::uint8_t>(alignment)};
  };
  const ir::Access target = add_buffer(chunk);

  std::vector<Id> operands{index, inside};
  if (fills) {
    Id value = builder.emit(Op::Parameter, DType::U32, {}, 1);
    if (chunk == 1)
      value = builder.cast(builder.binary(Op::Shr, value, builder.with_constant(Op::Mul, index, 8)), type);
    operands.insert(operands.end(), lanes, value);
  } else {
    const Id load = builder.access(Op::Load, type, add_buffer(source_alignment), {index, inside});
    for (std::uint16_t lane = 0; lane < lanes; ++lane) {
      operands.push_back(lanes == 1 ? load : builder.emit(Op::Lane, type, {load}, lane));
    }
  }
  builder.access(Op::Store, type, target, operands);
  return kernel;
}

}  // namespace cubelet::webgpu
