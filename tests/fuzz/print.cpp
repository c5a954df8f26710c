// Prints a program.
#include <fmt/args.h>
#include <fmt/core.h>

#include "ir/types.hpp"
#include "operations.hpp"

namespace cubelet::fuzz {
namespace {

constexpr std::array<std::string_view, kBindings> kBindingNames{"in_a",  "in_b",        "in_vectors", "out_a",
                                                                "out_b", "out_vectors", "counters",   "checksums"};

constexpr std::array<std::string_view, 11> kAtomicNames{
    "min", "max", "add", "sub", "and", "or", "xor", "load", "store", "exchange", "compare_exchange"};

constexpr std::array<std::string_view, 3> kFloatNames{"tame", "normal", "wild"};

std::string_view text_of(const Node& node) {
  switch (node.kind) {
    case Kind::Literal: return "{type}({literal})";
    case Kind::Variable: return "{name}";
    case Kind::Apply: return operations()[node.number].text;
    case Kind::Read: return "{name}[{0}]";
    case Kind::Size: return "{name}.size()";
    case Kind::Splat: return "splat({0})";
    case Kind::Lane: return "{0}.lane({number})";
    case Kind::LaneMax: return "lane_max({0})";
    case Kind::LaneSum: return "lane_sum({0})";
    case Kind::AndThen: return "and_then({0}, {1})";
    case Kind::OrElse: return "or_else({0}, {1})";
    case Kind::OwnAtomic: return "atomic_{atomic}(counters, own({0}), {1}, {2})";
    case Kind::Block: break;
    case Kind::Let: return "{element} {name} = {0};";
    case Kind::Assign: return "{name} = {0};";
    case Kind::SetLane: return "{name}.lane({number}) = {0};";
    case Kind::Swap: return "swap({name}, {other});";
    case Kind::Note: return "note({0});";
    case Kind::Shared: return "Shared<{element}> {name}({number});";
    case Kind::Local: return "Local<{element}> {name}({number});";
    case Kind::Slice: return "auto {name} = {other}.slice({0}, {1});";
    case Kind::Store: return "{name}[{0}] = {1};";
    case Kind::Contend: return "atomic_{atomic}({name}, {0}, {1});";
    case Kind::If: return "if_ ({0}) {1}";
    case Kind::IfElse: return "if_ ({0}) {1} else_ {2}";
    case Kind::ElseIf: return "if_ ({0}) {1} else_if ({2}) {3} else_ {4}";
    case Kind::Switch: return "switch_ ({0}) case_ (0) {1} case_ (1, 3) {2} default_ {3}";
    case Kind::For: return "for ({name} : range({0}, {1}, {2}).unroll({number})) {3}";
    case Kind::While: return "while_ (({name}++ < {number}) & {0}) {1}";
    case Kind::Break: return "break_if({0});";
    case Kind::Continue: return "continue_if({0});";
    case Kind::Return: return "return_if({0});";
    case Kind::SyncPlane: return "sync_plane();";
    case Kind::SyncCube: return "sync_cube();";
    case Kind::SyncStorage: return "sync_storage();";
  }
  return {};
}

std::string identifier(std::uint64_t name) {
  return name < kBindings ? std::string(kBindingNames[name]) : fmt::format("v{}", name);
}

std::string print(const Node& node, const std::string& indent) {
  if (node.kind == Kind::Block) {
    std::string text = "{\n";
    for (const Node& part : node.parts) text += fmt::format("{}  {}\n", indent, print(part, indent + "  "));
    return text + indent + "}";
  }
  const std::string type(name_of(node.type.dtype));
  fmt::dynamic_format_arg_store<fmt::format_context> fields;
  for (const Node& part : node.parts) fields.push_back(print(part, indent));
  fields.push_back(fmt::arg("type", type));
  fields.push_back(fmt::arg("element", node.type.vector ? "Vector<" + type + ">" : type));
  fields.push_back(fmt::arg("name", identifier(node.name)));
  fields.push_back(fmt::arg("other", identifier(node.number)));
  fields.push_back(fmt::arg("number", node.number));
  fields.push_back(fmt::arg("atomic", std::string(kAtomicNames[node.number % kAtomicNames.size()])));
  if (node.kind == Kind::Literal) fields.push_back(fmt::arg("literal", fuzz::print(node.number, node.type.dtype)));
  return fmt::vformat(text_of(node), fields);
}

}  // namespace

std::string print(std::uint64_t bits, DType dtype) {
  if (is_complex(dtype)) return print(bits, ir::as_real(dtype)) + ", 1";
  if (is_float(dtype)) return fmt::format("{}", detail::decode_float(bits, dtype));
  return is_signed_integer(dtype) ? std::to_string(ir::sign_extend(bits, dtype)) : std::to_string(bits);
}

std::string print(const Program& program) {
  const auto extents = [](Dim3 dim) { return fmt::format("{} x {} x {}", dim.x, dim.y, dim.z); };
  std::string text = fmt::format("// {} cubes of {} units, vectors of {}, {} floats{}{}\n", extents(program.cubes),
                                 extents(program.units), program.width, kFloatNames[static_cast<int>(program.floats)],
                                 program.wide_index ? ", wide index" : "", program.unchecked ? ", unchecked" : "");
  text += fmt::format("// natural = {}, whole = {}, divisor = {}\n", program.natural, program.whole, program.divisor);
  const std::string body = print(program.body, "");
  for (std::size_t binding = 0; binding < kBindings; ++binding) {
    if (binding != kChecksums && body.find(kBindingNames[binding]) == std::string::npos) continue;
    const Argument& argument = program.arguments[binding];
    text += fmt::format("// {}: {} of {} from element {} of allocation {}\n", kBindingNames[binding], argument.count,
                        name_of(program.allocations[argument.allocation].dtype), argument.begin, argument.allocation);
  }
  return text + body + "\n";
}

std::size_t count_nodes(const Node& node) {
  std::size_t count = 1;
  for (const Node& part : node.parts) count += count_nodes(part);
  return count;
}

}  // namespace cubelet::fuzz
