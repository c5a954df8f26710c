// Walks a kernel and writes a statement for each instruction. Control flow and the frame are here.
#include "codegen/cpp/generate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/cpp/memory.hpp"
#include "codegen/cpp/scalars.hpp"
#include "codegen/cpp/writer.hpp"
#include "ir/fail.hpp"
#include "ir/print.hpp"
#include "passes/flatten_branches.hpp"

namespace cubelet::codegen::cpp {
namespace {

using ir::Family;
using ir::Instruction;
using ir::Op;

constexpr std::string_view kTypes = R"(using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
// Narrow floats are held as their bits.
using e4m3 = u8;
using e5m2 = u8;
using f16 = u16;
using bf16 = u16;
)";

bool is_native(const ir::Kernel& kernel, const Instruction& instruction, const Dialect& dialect) {
  switch (ir::family_of(instruction.op)) {
    case Family::Arithmetic:
    case Family::Comparison:
    case Family::Conversion:
    case Family::Math: return scalar_expression(kernel, instruction, dialect).has_value();
    case Family::Atomic: return has_atomic(instruction);
    case Family::Plane: return dialect.on_plane(kernel, instruction).has_value();
    default: return true;
  }
}

class Generator {
 public:
  Generator(const ir::Kernel& kernel, const Dialect& dialect, SourceLines lines)
      : kernel_(kernel), dialect_(dialect), writer_(kernel), lines_(lines) {}

  std::string run() {
    dialect_.write_opening(writer_);
    for (ir::Id id = 0; id < kernel_.size(); ++id) write(id);

    std::vector<std::string> parameters = buffer_parameters(writer_);
    for (const auto [number, type] : ir::used_parameters(kernel_)) {
      parameters.push_back(fmt::format("const {} {}", name_of(type), parameter_name(number, type)));
    }
    for (std::size_t map = 0; map < kernel_.hardware.maps.size(); ++map) {
      parameters.push_back(fmt::format("const __grid_constant__ TensorMap map{}", map));
    }
    return fmt::format("{}{}\n{}extern \"C\" __global__ void {} {}(\n    {}) {{\n{}}}\n", kTypes, dialect_.prelude(),
                       writer_.helpers(), dialect_.attributes(kernel_), ir::identifier(kernel_),
                       fmt::join(parameters, ", "), writer_.body());
  }

 private:
  void write(ir::Id id) {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::Constant || instruction.op == Op::Parameter || instruction.op == Op::Address) return;
    note_line(instruction);
    switch (ir::family_of(instruction.op)) {
      case Family::Source: write_position(id); break;
      case Family::Variable: write_variable(id); break;
      case Family::Memory: write_access(writer_, id); break;
      case Family::Atomic: dialect_.write_atomic(writer_, id); break;
      case Family::Plane: write_expression(id, dialect_.on_plane(kernel_, instruction)); break;
      case Family::Barrier: dialect_.write_barrier(writer_, instruction.op); break;
      case Family::Hardware: dialect_.write_special(writer_, id); break;
      case Family::Control: write_control(id); break;
      default: write_expression(id, scalar_expression(kernel_, instruction, dialect_));
    }
  }

  /// Says which of the user's lines the next statements come from.
  void note_line(const Instruction& instruction) {
    const Op op = instruction.op;
    const Location where = instruction.where;
    if (op == Op::Else || op == Op::EndIf || op == Op::EndLoop || op == Op::Declare || where.line == 0) return;
    if (where.line == noted_.line && where.file == noted_.file) return;
    noted_ = where;
    if (lines_ == SourceLines::Yes) return writer_.attribute_to(where);
    std::string text = describe(where);
    std::replace_if(text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '_');
    writer_.line("// {}", text);
  }

  [[noreturn]] void fail_unprepared(ir::Id id) const {
    fail(ErrorKind::Internal, "the passes left `{}` for the C++ generator", ir::print(kernel_, id));
  }

  void write_position(ir::Id id) {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::UnitPos) return writer_.define(id, dialect_.unit_pos());
    if (instruction.op != Op::CubePos) fail_unprepared(id);
    writer_.define(id, dialect_.cube_pos("xyz"[instruction.immediate]));
  }

  void write_variable(ir::Id id) {
    const Instruction& instruction = kernel_[id];
    const std::string first = writer_.operand(instruction, 0);
    if (instruction.op == Op::Get) return writer_.define(id, first);
    if (instruction.op == Op::Set) return writer_.line("{} = {};", first, writer_.operand(instruction, 1));
    writer_.line("{} {} = {};", name_of(instruction.type), writer_.value(id), first);
  }

  void write_expression(ir::Id id, const MaybeExpression& expression) {
    const Instruction& instruction = kernel_[id];
    if (!expression) fail_unprepared(id);
    if (!expression->helper.empty()) writer_.require(expression->helper);
    std::array<std::string, 3> operands;
    for (std::size_t place = 0; place < instruction.operands.size(); ++place) {
      operands[place] = writer_.operand(instruction, place);
    }
    writer_.define(id, fmt::format(fmt::runtime(expression->pattern), operands[0], operands[1], operands[2]));
  }

  void write_control(ir::Id id) {
    const Instruction& instruction = kernel_[id];
    const Op op = instruction.op;
    const std::string operand = instruction.operands.empty() ? "" : writer_.operand(instruction, 0);
    if (op == Op::Else || op == Op::EndIf || op == Op::EndLoop) writer_.outdent();
    switch (op) {
      case Op::If: writer_.line("if ({}) {{", dialect_.condition(writer_, id)); break;
      case Op::Else: writer_.line("}} else {{"); break;
      case Op::For:
        if (instruction.immediate != 0) writer_.line("#pragma unroll {}", instruction.immediate);
        writer_.line("for ({0} v{1} = 0; v{1} < {2}; ++v{1}) {{", name_of(instruction.type), id, operand);
        break;
      case Op::Loop: writer_.line("while (true) {{"); break;
      case Op::BreakIf: writer_.line("if ({}) break;", operand); break;
      case Op::ContinueIf: writer_.line("if ({}) continue;", operand); break;
      case Op::ReturnIf: writer_.line("if ({}) return;", operand); break;
      default: writer_.line("}}");
    }
    if (op == Op::If || op == Op::Else || op == Op::For || op == Op::Loop) writer_.indent();
  }

  const ir::Kernel& kernel_;
  const Dialect& dialect_;
  Writer writer_;
  SourceLines lines_;
  Location noted_;
};

}  // namespace

passes::Target target(const DeviceProperties& properties, const Dialect& dialect) {
  const auto native = [&dialect](const ir::Kernel& kernel, const Instruction& instruction) {
    return is_native(kernel, instruction, dialect);
  };
  return {properties, native, {{"flatten_branches", passes::flatten_branches}}, /*shares_rare_cases=*/true};
}

std::string generate(const ir::Kernel& prepared, const Dialect& dialect, SourceLines lines) {
  return Generator(prepared, dialect, lines).run();
}

}  // namespace cubelet::codegen::cpp
