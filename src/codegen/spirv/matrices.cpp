// The instructions of SPV_KHR_cooperative_matrix.
#include "codegen/spirv/matrices.hpp"

#include "ir/types.hpp"

namespace cubelet::spirv {
namespace {

using ir::Instruction;
using ir::Op;

// Older headers have no names for these.
constexpr auto kCooperativeMatrix = static_cast<spv::Capability>(6022);
constexpr auto kBFloat16Type = static_cast<spv::Capability>(5116);
constexpr auto kBFloat16Matrix = static_cast<spv::Capability>(5118);
constexpr auto kOpTypeMatrix = static_cast<spv::Op>(4456);
constexpr auto kOpLoadMatrix = static_cast<spv::Op>(4457);
constexpr auto kOpStoreMatrix = static_cast<spv::Op>(4458);
constexpr auto kOpMultiplyAdd = static_cast<spv::Op>(4459);
constexpr auto kOpMatrixLength = static_cast<spv::Op>(4460);
constexpr Word kBFloat16Encoding = 0;
constexpr Word kSignedA = 1;
constexpr Word kSignedB = 2;
constexpr Word kSignedSums = 4 | 8;  // Before and after.

}  // namespace

bool MatrixEmitter::takes(const Instruction& instruction) const {
  return ir::family_of(instruction.op) == ir::Family::Hardware || declares_matrix(instruction) ||
         (ir::is_access(instruction.op) && matrices_.contains(instruction.access.memory));
}

void MatrixEmitter::emit(ir::Id id) {
  const Instruction& instruction = out_.kernel()[id];
  switch (instruction.op) {
    case Op::Address: return;
    case Op::Declare: return declare(instruction);
    case Op::Load:
    case Op::Store: return access_element(id);
    case Op::LoadFragment:
    case Op::StoreFragment: return move(instruction);
    case Op::ConvertFragment: return convert(instruction);
    case Op::MultiplyMatrices: return multiply(instruction);
    case Op::FragmentLength:
      return out_.define(id, out_.apply(kOpMatrixLength, DType::U32, {named(instruction, 0).type}));
    default: out_.unexpected(instruction);
  }
}

// A driver finds its matrices by their true types, and not by those that the rest of the module carries numbers in.
Word MatrixEmitter::component_of(DType dtype) {
  const Word carried = out_.type_of(dtype);
  const Word bits = ir::bits_of(dtype);
  if (is_signed_integer(dtype)) return out_.type(spv::OpTypeInt, {bits, /*signedness*/ 1});
  if (dtype == DType::F16) {
    out_.require(spv::CapabilityFloat16);
    return out_.type(spv::OpTypeFloat, {bits});
  }
  if (dtype != DType::BF16) return carried;
  out_.require("SPV_KHR_bfloat16");
  out_.require(kBFloat16Type);
  out_.require(kBFloat16Matrix);
  return out_.type(spv::OpTypeFloat, {bits, kBFloat16Encoding});
}

void MatrixEmitter::declare(const Instruction& declaration) {
  out_.require("SPV_KHR_cooperative_matrix");
  out_.require(kCooperativeMatrix);
  const auto kind = ir::CooperativeMatrix::decode(declaration.immediate);
  const Word component = component_of(kind.dtype);
  const Word type = out_.type(kOpTypeMatrix, {component, out_.u32(spv::ScopeSubgroup), out_.u32(kind.rows),
                                              out_.u32(kind.columns), out_.u32(kind.use)});
  const Word variable = out_.variable(spv::StorageClassFunction, type);
  matrices_[declaration.access.memory] = {kind, component, type, variable};
  const Word zero = out_.constant(spv::OpConstant, component, {0});
  out_.statement(spv::OpStore, {variable, out_.constant(spv::OpConstantComposite, type, {zero})});
}

const MatrixEmitter::Matrix& MatrixEmitter::named(const Instruction& instruction, std::size_t place) const {
  return matrices_.at(out_.kernel()[instruction.operands[place]].access.memory);
}

Word MatrixEmitter::value_of(const Matrix& matrix) { return out_.emit(spv::OpLoad, matrix.type, {matrix.variable}); }

void MatrixEmitter::access_element(ir::Id id) {
  const Instruction& access = out_.kernel()[id];
  const Matrix& matrix = matrices_.at(access.access.memory);
  const Word carried = out_.type_of(access.type);
  const auto as = [&](Word type, Word value) {
    return carried == matrix.component ? value : out_.emit(spv::OpBitcast, type, {value});
  };
  const Word pointer = out_.emit(spv::OpAccessChain, out_.pointer_type(spv::StorageClassFunction, matrix.component),
                                 {matrix.variable, out_.operand(access, 0)});
  if (access.op == Op::Load) return out_.define(id, as(carried, out_.emit(spv::OpLoad, matrix.component, {pointer})));
  out_.statement(spv::OpStore, {pointer, as(matrix.component, out_.operand(access, 2))});
}

// The pointer is to 16 bytes, which tells the driver that it may move as many at once.
void MatrixEmitter::move(const Instruction& instruction) {
  constexpr Piece kChunk{DType::U32, 4};
  const Matrix& matrix = named(instruction, 0);
  const Instruction& first = out_.kernel()[instruction.operands[1]];
  const Direction direction = instruction.op == Op::LoadFragment ? Direction::Load : Direction::Store;
  Words operands{addressing_.pointer(first, kChunk, 0)};
  if (direction == Direction::Store) operands.push_back(value_of(matrix));
  operands.insert(operands.end(), {out_.u32(instruction.immediate), out_.operand(instruction, 2)});
  for (const Word word : addressing_.memory_operands(first, kChunk, direction)) operands.push_back(word);
  if (direction == Direction::Store) return out_.statement(kOpStoreMatrix, operands);
  out_.statement(spv::OpStore, {matrix.variable, out_.emit(kOpLoadMatrix, matrix.type, operands)});
}

void MatrixEmitter::convert(const Instruction& instruction) {
  const Matrix& target = named(instruction, 0);
  const Matrix& source = named(instruction, 1);
  const Word value = value_of(source);
  const Word converted = target.type == source.type ? value : out_.emit(spv::OpFConvert, target.type, {value});
  out_.statement(spv::OpStore, {target.variable, converted});
}

void MatrixEmitter::multiply(const Instruction& instruction) {
  const Matrix& c = named(instruction, 0);
  const Matrix& a = named(instruction, 1);
  const Matrix& b = named(instruction, 2);
  Words operands{value_of(a), value_of(b), value_of(c)};
  const Word signs = (is_signed_integer(a.kind.dtype) ? kSignedA : 0) |
                     (is_signed_integer(b.kind.dtype) ? kSignedB : 0) |
                     (is_signed_integer(c.kind.dtype) ? kSignedSums : 0);
  if (signs != 0) operands.push_back(signs);
  out_.statement(spv::OpStore, {c.variable, out_.emit(kOpMultiplyAdd, c.type, operands)});
}

}  // namespace cubelet::spirv
