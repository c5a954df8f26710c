// AMD's matrix instructions: MFMA on CDNA, and WMMA on RDNA 3. ir/amd.hpp says why the factors change places.
#include <fmt/format.h>

#include "codegen/cpp/assembly.hpp"
#include "codegen/cpp/hip.hpp"
#include "ir/fail.hpp"
#include "ir/print.hpp"

namespace cubelet::codegen::cpp {
namespace {

/// The name of a vector of `count` elements.
std::string vector_of(Writer& writer, std::string_view element, int count) {
  writer.require(fmt::format("typedef {0} {0}x{1} __attribute__((ext_vector_type({1}), aligned(4)));", element, count));
  return fmt::format("{}x{}", element, count);
}

/// `count` registers from an Address in a Local on, as one object. Were they gathered one by one, a loop would carry
/// them apart, and the compiler would copy them together in every turn.
std::string run_of_registers(Writer& writer, ir::Id address, int count) {
  std::string first = register_at(writer, address, 0);
  if (count == 1) return first;
  const DType element = writer.kernel.memory_of(writer.kernel[address]).element;
  return fmt::format("*({}*)&{}", vector_of(writer, name_of(element), count), first);
}

/// A factor of which each unit has `count` elements, in the type that the built-in function takes.
std::string factor(Writer& writer, ir::Id address, DType type, int count) {
  if (size_of(type) >= 4) return run_of_registers(writer, address, count);
  const int words = count * static_cast<int>(size_of(type)) / 4;
  std::string taken = fmt::format("i{}", 32 * words);
  if (size_of(type) == 2) {
    taken = vector_of(writer, type == DType::F16 ? "_Float16" : "i16", count);
  } else if (words > 2) {
    taken = vector_of(writer, "i32", words);
  }
  return fmt::format("__builtin_bit_cast({}, {})", taken, run_of_registers(writer, address, words));
}

std::string mfma(const ir::Product& product, const std::string& first, const std::string& second,
                 const std::string& sums) {
  constexpr int kDepthOfNewerBytes = 32;
  std::string input(name_of(product.a));
  if (product.a == DType::BF16) input += "_1k";
  if (product.k == kDepthOfNewerBytes) input.insert(0, "_");
  // The last three ask for no broadcasts between blocks or units.
  return fmt::format("__builtin_amdgcn_mfma_{}_{}x{}x{}{}({}, {}, {}, 0, 0, 0)", name_of(product.accumulator),
                     product.m, product.n, product.k, input, first, second, sums);
}

std::string wmma(const ir::Product& product, const std::string& first, const std::string& second,
                 const std::string& sums) {
  if (is_float(product.a)) {
    return fmt::format("__builtin_amdgcn_wmma_f32_16x16x16_{}_w32({}, {}, {})", name_of(product.a), first, second,
                       sums);
  }
  // The last would saturate the sums.
  return fmt::format("__builtin_amdgcn_wmma_i32_16x16x16_iu8_w32({}, {}, {}, {}, {}, false)",
                     is_signed_integer(product.b), first, is_signed_integer(product.a), second, sums);
}

}  // namespace

void Hip::write_special(Writer& writer, ir::Id id) const {
  const ir::Instruction& instruction = writer.kernel[id];
  if (instruction.op != ir::Op::MultiplyMatrices) {
    fail(ErrorKind::Internal, "HIP has no `{}`", ir::print(writer.kernel, id));
  }
  const ir::Product& product = writer.kernel.hardware.products[instruction.immediate];
  const bool is_wmma = matrix_units_ == MatrixUnits::Wmma;
  // Each half of a plane has all of a factor of WMMA.
  const int in_factor = is_wmma ? product.k : product.m * product.k / plane_dim_;
  const std::string sums = run_of_registers(writer, instruction.operands[0], product.m * product.n / plane_dim_);
  const std::string a = factor(writer, instruction.operands[1], product.a, in_factor);
  const std::string b = factor(writer, instruction.operands[2], product.b, in_factor);
  writer.line("{} = {};", sums, (is_wmma ? wmma : mfma)(product, b, a, sums));
}

}  // namespace cubelet::codegen::cpp
