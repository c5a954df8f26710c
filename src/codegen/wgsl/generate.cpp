// Writes a shader's declarations, and then its body a line for each instruction.
#include "codegen/wgsl/generate.hpp"

#include <algorithm>

#include "codegen/wgsl/accesses.hpp"
#include "codegen/wgsl/expressions.hpp"
#include "codegen/wgsl/rounding.hpp"
#include "passes/lower_narrow_types.hpp"
#include "passes/lowest_bit.hpp"

namespace cubelet::wgsl {
namespace {

using ir::Family;
using ir::Id;
using ir::Op;
using ir::Space;

std::string parameter_name(std::uint64_t number) {
  if (number < passes::kFirstSkewParameter) return fmt::format("scalar{}", number);
  return fmt::format("skew{}", number - passes::kFirstSkewParameter);
}

class Generator {
 public:
  Generator(const ir::Kernel& kernel, const Features& features, Variant variant)
      : kernel_(kernel),
        features_(features),
        storage_(plan_storage(kernel, features, variant)),
        hazards_(storage_hazards(kernel)),
        hide_(results_to_hide(kernel)),
        lanes_(kernel.size()) {
    for (const ir::Instruction& instruction : kernel.body) {
      const Op op = instruction.op;
      uses_f16_ |= instruction.type == DType::F16;
      uses_planes_ |= ir::family_of(op) == Family::Plane || op == Op::PlaneDim || op == Op::PlanePos ||
                      op == Op::UnitPosInPlane || op == Op::SyncPlane;
    }
  }

  Shader run() {
    shader_.entry_point = ir::identifier(kernel_);
    if (uses_f16_) text_.line("enable f16;");
    write_arguments();
    write_arrays();
    write_helpers();
    open_entry_point();
    for (Id id = 0; id < kernel_.size(); ++id) write(id);
    text_.close();
    shader_.source = text_.take();
    return std::move(shader_);
  }

 private:
  void add_argument(Argument::Kind kind, std::uint32_t number, DType type, const std::string& name) {
    const auto size = static_cast<std::uint32_t>(size_of(type));
    shader_.arguments.push_back({kind, number, type, shader_.argument_bytes});
    shader_.argument_bytes += size;
    text_.line("{}: {},", name, type_name(type));
  }

  void write_arguments() {
    text_.open("struct Launch");
    std::vector<ir::Parameter> parameters = ir::used_parameters(kernel_);
    // With the widest first there is no padding between them.
    std::sort(parameters.begin(), parameters.end(), [](ir::Parameter a, ir::Parameter b) {
      return std::pair(size_of(b.type), a.number) < std::pair(size_of(a.type), b.number);
    });
    for (const auto [number, type] : parameters) {
      const bool skew = number >= passes::kFirstSkewParameter;
      add_argument(skew ? Argument::Kind::Skew : Argument::Kind::Scalar,
                   skew ? number - passes::kFirstSkewParameter : number, type, parameter_name(number));
    }
    for (const Array& array : storage_.arrays) {
      if (array.space != Space::Buffer) continue;
      add_argument(Argument::Kind::Start, static_cast<std::uint32_t>(shader_.bindings.size()), DType::U32,
                   array.name + "_start");
      shader_.bindings.push_back({array.buffer, array.cell_bytes(), array.writable});
    }
    add_argument(Argument::Kind::CubesX, 0, DType::U32, "cubes_x");
    add_argument(Argument::Kind::Fold, 0, DType::U32, "fold");
    add_argument(Argument::Kind::Zero, 0, DType::U32, "zero");
    text_.close();

    shader_.argument_bytes += shader_.argument_bytes % size_of(shader_.arguments.front().type);
    shader_.pushes_arguments = shader_.argument_bytes <= features_.push_constant_bytes;
    text_.line("{} launch: Launch;",
               shader_.pushes_arguments ? "var<push_constant>" : "@group(1) @binding(0) var<uniform>");
  }

  void write_arrays() {
    int binding = 0;
    for (const Array& array : storage_.arrays) {
      if (array.space == Space::Buffer) {
        text_.line("@group(0) @binding({}) var<storage, {}> {}: {};", binding++, array.writable ? "read_write" : "read",
                   array.name, array.type());
      } else if (array.space == Space::Shared) {
        text_.line("var<workgroup> {}: {};", array.name, array.type());
      }
    }
    text_.blank();
  }

  [[nodiscard]] bool hides(DType type) const {
    for (Id id = 0; id < kernel_.size(); ++id) {
      if (hide_[id] && kernel_[id].type == type) return true;
    }
    return false;
  }

  void write_helpers() {
    if (hides(DType::F16)) {
      text_.line("fn rounded_f16(x: f16) -> f16 {{ return x * {}; }}", hidden(DType::F16, Float16(1).bits()));
    }
    for (const DType type : {DType::F32, DType::F64}) {
      if (hides(type)) text_.line("fn rounded_{0}(x: {0}) -> {0} {{ return {1}; }}", name_of(type), hide("x", type));
    }
  }

  void open_entry_point() {
    text_.line("@compute @workgroup_size({})", kernel_.units);
    text_.line("fn {}(", shader_.entry_point);
    text_.line("  @builtin(local_invocation_index) unit_pos: u32,");
    text_.line("  @builtin(workgroup_id) group: vec3<u32>,");
    text_.line("  @builtin(num_workgroups) groups: vec3<u32>,");
    if (uses_planes_) {
      text_.line("  @builtin(subgroup_size) plane_dim: u32,");
      text_.line("  @builtin(subgroup_invocation_id) unit_pos_in_plane: u32,");
    }
    text_.open(")");
    text_.line("let piece = group.z & ((1u << launch.fold) - 1u);");
    text_.line("let cube_pos = vec3(piece * groups.x + group.x, group.y, group.z >> launch.fold);");
    text_.line("if cube_pos.x >= launch.cubes_x {{ return; }}");
    if (storage_.releases) text_.line("var completed = 0u;");
    for (const Array& array : storage_.arrays) {
      if (array.space == Space::Local) text_.line("var {}: {};", array.name, array.type());
    }
  }

  void write(Id id) {
    const ir::Instruction& instruction = kernel_[id];
    if (instruction.op == Op::Lane) {
      lanes_[id] = {lanes_[instruction.operands[0]][instruction.immediate]};
      return;
    }
    switch (ir::family_of(instruction.op)) {
      case Family::Source: lanes_[id] = {source(instruction)}; break;
      case Family::Variable: write_variable(id); break;
      case Family::Memory:
      case Family::Atomic:
        if (instruction.op != Op::Declare) lanes_[id] = write_access(text_, kernel_, storage_, id, operands_of(id));
        break;
      case Family::Barrier: write_barrier(id); break;
      case Family::Control: write_control(id); break;
      default: write_expression(id);
    }
  }

  static std::string source(const ir::Instruction& instruction) {
    switch (instruction.op) {
      case Op::Constant: return literal(instruction.type, instruction.immediate);
      case Op::Parameter: return "launch." + parameter_name(instruction.immediate);
      case Op::CubePos: {
        const std::string position = fmt::format("cube_pos.{}", "xyz"[instruction.immediate]);
        return instruction.type == DType::U32 ? position : "u64(" + position + ")";
      }
      case Op::PlanePos: return "(unit_pos / plane_dim)";
      default: return std::string(ir::info(instruction.op).name);
    }
  }

  [[nodiscard]] std::vector<std::string> operands_of(Id id) const {
    std::vector<std::string> operands;
    operands.reserve(kernel_[id].operands.size());
    for (const Id operand : kernel_[id].operands) operands.push_back(lanes_[operand].front());
    return operands;
  }

  void define(std::string_view keyword, Id id, const std::string& value) {
    lanes_[id] = {fmt::format("v{}", id)};
    text_.line("{} v{} = {};", keyword, id, value);
  }

  // Drivers take x + 0 for x, and x * 0 and x - x for 0, which signed zeros, infinities and NaN refute.
  void hide_operands(const ir::Instruction& instruction, std::vector<std::string>& operands) const {
    const Op op = instruction.op;
    if (op != Op::Add && op != Op::Sub && op != Op::Mul && op != Op::Fma) return;
    for (std::size_t place = 0; place < operands.size(); ++place) {
      if (kernel_.constant(instruction.operands[place]) == 0U) operands[place] = hidden(instruction.type, 0);
    }
    const auto magnitude = [&](Id id) { return kernel_[id].op == Op::Neg ? kernel_[id].operands[0] : id; };
    if ((op == Op::Add || op == Op::Sub) && magnitude(instruction.operands[0]) == magnitude(instruction.operands[1])) {
      operands[1] = hide(operands[1], instruction.type);
    }
  }

  // A driver that sees which floats a condition compares turns a select or a branch on it into a minimum, a maximum or
  // one of its arms, and merges it with other conditions, all as if there were no NaN and only one zero. Hiding the
  // condition covers every such use, and takes no float or integer instruction on a GPU.
  [[nodiscard]] bool hides_condition(const ir::Instruction& instruction) const {
    const std::vector<Id>& operands = instruction.operands;
    if (instruction.type != DType::Bool || instruction.precision == ir::Precision::Fast) return false;
    const bool tests_bits = operands.size() == 2 && operands[0] == operands[1];
    return is_float(kernel_[operands[0]].type) && !tests_bits;
  }

  void write_expression(Id id) {
    const ir::Instruction& instruction = kernel_[id];
    std::vector<std::string> operands = operands_of(id);
    if (is_float(instruction.type) && instruction.precision != ir::Precision::Fast)
      hide_operands(instruction, operands);
    if (std::all_of(instruction.operands.begin(), instruction.operands.end(),
                    [&](Id operand) { return kernel_.constant(operand).has_value(); })) {
      // WGSL evaluates an expression of literals as it compiles, and refuses one that overflows.
      text_.line("let c{} = {};", id, operands[0]);
      operands[0] = fmt::format("c{}", id);
    }
    const auto place = features_.has_nvidia_faults ? passes::takes_lowest_bit(kernel_, instruction) : std::nullopt;
    std::string value = place ? fmt::format("{} & {}(launch.zero + 1u)", operands[*place], type_name(instruction.type))
                              : expression(kernel_, instruction, operands);
    if (hides_condition(instruction)) value = hide(value, DType::Bool);
    define("let", id, hide_[id] ? fmt::format("rounded_{}({})", name_of(instruction.type), value) : value);
  }

  void write_variable(Id id) {
    const std::vector<std::string> operands = operands_of(id);
    if (kernel_[id].op == Op::Set) {
      text_.line("{} = {};", operands[0], operands[1]);
    } else {
      define(kernel_[id].op == Op::Variable ? "var" : "let", id, operands[0]);
    }
  }

  void write_barrier(Id id) {
    const Op op = kernel_[id].op;
    if (op == Op::SyncPlane) return text_.line("subgroupBarrier();");
    if (op == Op::SyncStorage || hazards_[id]) text_.line("storageBarrier();");
    text_.line("workgroupBarrier();");
  }

  void write_control(Id id) {
    const ir::Instruction& instruction = kernel_[id];
    const std::vector<std::string> operands = operands_of(id);
    switch (instruction.op) {
      case Op::If: text_.open("if {}", operands[0]); break;
      case Op::Else: text_.otherwise(); break;
      case Op::For:
        lanes_[id] = {fmt::format("v{}", id)};
        text_.open("for (var v{0} = {1}; v{0} < {2}; v{0} += {3})", id, literal(instruction.type, 0), operands[0],
                   literal(instruction.type, 1));
        break;
      case Op::Loop: text_.open("loop"); break;
      case Op::BreakIf: text_.line("if {} {{ break; }}", operands[0]); break;
      case Op::ContinueIf: text_.line("if {} {{ continue; }}", operands[0]); break;
      case Op::ReturnIf: text_.line("if {} {{ return; }}", operands[0]); break;
      default: text_.close();
    }
  }

  const ir::Kernel& kernel_;
  const Features& features_;
  const Storage storage_;
  const std::vector<bool> hazards_;
  const std::vector<bool> hide_;
  bool uses_f16_ = false;
  bool uses_planes_ = false;
  std::vector<std::vector<std::string>> lanes_;  // How each value is spelled. Only a wide load has several.
  Text text_;
  Shader shader_;
};

}  // namespace

Shader generate(const ir::Kernel& kernel, const Features& features, Variant variant) {
  return Generator(kernel, features, variant).run();
}

}  // namespace cubelet::wgsl
