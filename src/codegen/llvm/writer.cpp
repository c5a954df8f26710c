// The text of LLVM's types, constants and instructions.
#include "codegen/llvm/writer.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "ir/types.hpp"

namespace cubelet::codegen::llvm {
namespace {

std::uint64_t truncated(std::uint64_t bits, int width) {
  return width >= 64 ? bits : bits & ((std::uint64_t{1} << width) - 1);
}

std::string integer_literal(std::uint64_t bits, int width) {
  if (width == 1) return (bits & 1U) != 0 ? "true" : "false";
  const int spare = width < 64 ? 64 - width : 0;
  return std::to_string(static_cast<std::int64_t>(bits << spare) >> spare);
}

std::string literal(Type type, std::uint64_t bits) {
  if (!type.is_float()) return integer_literal(bits, type.bits);
  const double number = detail::decode_float(bits, type.bits == 32 ? DType::F32 : DType::F64);
  if (!std::isnormal(number) && (bits << (65 - type.bits)) != 0) {
    return fmt::format("bitcast (i{} {} to {})", type.bits, integer_literal(bits, type.bits), type.text());
  }
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

void append_item(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

}  // namespace

std::string Type::text() const {
  if (lanes != 0) return fmt::format("<{} x {}>", lanes, scalar().text());
  switch (kind) {
    case Kind::Integer: return fmt::format("i{}", bits);
    case Kind::Float: return bits == 16 ? "half" : bits == 32 ? "float" : "double";
    case Kind::Pointer: return "ptr";
    default: return "void";
  }
}

std::string Type::suffix() const {
  if (lanes != 0) return fmt::format("v{}{}", lanes, scalar().suffix());
  return kind == Kind::Pointer ? "p0" : fmt::format("{}{}", is_float() ? 'f' : 'i', bits);
}

Type type_of(DType dtype) {
  const bool real = dtype == DType::F32 || dtype == DType::F64;
  return {real ? Type::Kind::Float : Type::Kind::Integer, static_cast<int>(ir::bits_of(dtype))};
}

std::string Module::loop_property(std::string_view property) {
  const int node = nodes_++;
  metadata_ += fmt::format("!{0} = distinct !{{!{0}, !{{{1}}}}}\n", node, property);
  return fmt::format(", !llvm.loop !{}", node);
}

int Module::node(const std::string& text) {
  const auto [known, is_new] = known_nodes_.try_emplace(text, nodes_);
  if (is_new) metadata_ += fmt::format("!{} = {}\n", nodes_++, text);
  return known->second;
}

int Module::file_node(Location where) {
  std::string name;
  for (const unsigned char c : std::string_view(*where.file != '\0' ? where.file : "<generated>")) {
    name += c < ' ' || c > '~' || c == '"' || c == '\\' ? fmt::format("\\{:02X}", c) : std::string(1, c);
  }
  return node(fmt::format(R"(!DIFile(filename: "{}", directory: ""))", name));
}

void Module::enable_lines(Location start) {
  const int unit =
      node(fmt::format("distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !{}, isOptimized: true, "
                       "emissionKind: LineTablesOnly)",
                       file_node(start)));
  const int version = node(R"(!{i32 2, !"Debug Info Version", i32 3})");
  const int dwarf = node(R"(!{i32 2, !"Dwarf Version", i32 4})");  // The one that the back end reads.
  metadata_ += fmt::format("!llvm.dbg.cu = !{{!{}}}\n!llvm.module.flags = !{{!{}, !{}}}\n", unit, version, dwarf);
  lines_ = {start, unit};
}

std::string Module::describe_function(int scope, std::string_view name) {
  const int file = file_node(lines_->start);
  const int type = node("!DISubroutineType(types: !{})");
  metadata_ += fmt::format(
      "!{0} = distinct !DISubprogram(name: \"{1}\", file: !{2}, line: {3}, scopeLine: {3}, type: !{4}, spFlags: "
      "DISPFlagDefinition | DISPFlagOptimized, unit: !{5})\n",
      scope, name, file, lines_->start.line, type, lines_->unit);
  return fmt::format(" !dbg !{}", scope);
}

std::string Module::attribution(int scope, Location where) {
  if (where.line == 0) where = lines_->start;
  const int block =
      node(fmt::format("!DILexicalBlockFile(scope: !{}, file: !{}, discriminator: 0)", scope, file_node(where)));
  return fmt::format(", !dbg !{}", node(fmt::format("!DILocation(line: {}, scope: !{})", where.line, block)));
}

std::string Module::text(std::string_view attributes) const {
  std::string text = functions_;
  for (const std::string& item : required_) text += item + "\n";
  return text + fmt::format("\nattributes #0 = {{ {} }}\n{}", attributes, metadata_);
}

std::string Function::unique(std::string_view stem) {
  const int uses = uses_of_stem_[std::string(stem)]++;
  return uses == 0 ? std::string(stem) : fmt::format("{}.{}", stem, uses);
}

std::string Function::local(std::string_view stem) { return fmt::format("%{}", unique(stem)); }

Value Function::parameter(Type type, std::string_view name, std::string_view attributes) {
  Value value{type, local(name)};
  append_item(parameters_,
              fmt::format("{} {}{}{}", type.text(), attributes, attributes.empty() ? "" : " ", value.name));
  return value;
}

void Function::finish(std::string_view head, std::string_view tail) {
  const std::string debug = scope_ ? module_->describe_function(*scope_, head.substr(head.find('@') + 1)) : "";
  module_->define(fmt::format("define {}({}) {}{}#0{} {{\nentry:\n{}{}}}\n", head, parameters_, tail,
                              tail.empty() ? "" : " ", debug, entry_, body_));
}

void Function::attribute_to(Location where) {
  if (scope_) attribution_ = module_->attribution(*scope_, where);
}

void Function::comment(std::string_view text) { body_.append("  ; ").append(text).append("\n"); }

void Function::statement(std::string_view text) { body_.append("  ").append(text).append(attribution_).append("\n"); }

Value Function::instruction(Type type, std::string_view text) {
  Value result{type, local(stem_)};
  body_.append("  ").append(result.name).append(" = ").append(text).append(attribution_).append("\n");
  return result;
}

Value Function::constant(Type type, std::uint64_t bits) {
  bits = truncated(bits, type.bits);
  if (type.lanes == 0) return {type, literal(type, bits), bits};
  if (bits == 0) return {type, "zeroinitializer", bits};
  // The short form, `splat (i32 1)`, needs LLVM 18.
  const std::string text =
      fmt::format("shufflevector <1 x {0}> <{0} {1}>, <1 x {0}> poison, <{2} x i32> zeroinitializer",
                  type.scalar().text(), literal(type.scalar(), bits), type.lanes);
  std::string& name = splats_[text];
  if (name.empty()) {
    name = local(type.is_float() ? "real" : fmt::format("all.{}.{}", integer_literal(bits, type.bits), type.suffix()));
    entry_ += fmt::format("  {} = {}\n", name, text);
  }
  return {type, name, bits};
}

Value Function::real(Type type, double number) {
  return constant(type, detail::encode_float(number, type.bits == 32 ? DType::F32 : DType::F64));
}

Value Function::constants(Type type, std::span<const std::int64_t> numbers) {
  const std::string element = type.scalar().text() + " ";
  std::string list;
  for (const std::int64_t number : numbers) append_item(list, element + integer_literal(number, type.bits));
  return {type.with_lanes(static_cast<int>(numbers.size())), "<" + list + ">"};
}

Value Function::ramp(Type type, std::int64_t step) {
  std::vector<std::int64_t> numbers(type.lanes);
  for (std::size_t lane = 0; lane < numbers.size(); ++lane) numbers[lane] = lane * static_cast<std::uint64_t>(step);
  return constants(type, numbers);
}

Value Function::binary(std::string_view operation, const Value& a, const Value& b) {
  return instruction(a.type, fmt::format("{} {}, {}", operation, a.text(), b.name));
}

Value Function::binary(std::string_view operation, const Value& a, std::uint64_t bits) {
  return binary(operation, a, constant(a.type, bits));
}

Value Function::compare(std::string_view predicate, const Value& a, const Value& b) {
  return instruction(a.type.integers(1),
                     fmt::format("{}cmp {} {}, {}", a.type.is_float() ? 'f' : 'i', predicate, a.text(), b.name));
}

Value Function::compare(std::string_view predicate, const Value& a, std::uint64_t bits) {
  return compare(predicate, a, constant(a.type, bits));
}

Value Function::select(const Value& condition, const Value& a, const Value& b) {
  if (condition.constant) return condition.is_true() ? a : b;
  return instruction(a.type, fmt::format("select {}, {}, {}", condition.text(), a.text(), b.text()));
}

Value Function::convert(std::string_view operation, const Value& value, Type type) {
  if (value.type == type) return value;
  return instruction(type, fmt::format("{} {} to {}", operation, value.text(), type.text()));
}

Value Function::call(Type result, std::string_view callee, std::span<const Value> arguments, std::string_view flags) {
  std::string list;
  for (const Value& argument : arguments) append_item(list, argument.text());
  const std::string text = fmt::format("call{} {} @{}({})", flags, result.text(), callee, list);
  if (result != kVoid) return instruction(result, text);
  statement(text);
  return {};
}

Value Function::intrinsic(Type result, std::string_view name, const std::vector<Value>& arguments,
                          std::string_view flags) {
  std::string types;
  for (const Value& argument : arguments) append_item(types, argument.type.text());
  module_->require(fmt::format("declare {} @llvm.{}({})", result.text(), name, types));
  return call(result, fmt::format("llvm.{}", name), arguments, flags);
}

Value Function::overloaded(std::string_view name, const std::vector<Value>& arguments, std::string_view flags) {
  const Type type = arguments[0].type;
  return intrinsic(type, fmt::format("{}.{}", name, type.suffix()), arguments, flags);
}

Value Function::both(const Value& a, const Value& b) {
  if (a.constant) return a.is_true() ? b : a;
  if (b.constant) return b.is_true() ? a : b;
  return binary("and", a, b);
}

Value Function::either(const Value& a, const Value& b) {
  if (a.constant) return a.is_true() ? a : b;
  if (b.constant) return b.is_true() ? b : a;
  return binary("or", a, b);
}

Value Function::negate(const Value& a) { return a.constant ? constant(a.type, ~*a.constant) : binary("xor", a, 1); }

Value Function::bits(const Value& mask) { return convert("bitcast", mask, kBool.integers(mask.type.lanes)); }

Value Function::any(const Value& mask) {
  if (mask.constant) return constant(kBool, *mask.constant);
  return mask.type.lanes == 0 ? mask : compare("ne", bits(mask), 0);
}

Value Function::splat(const Value& value, int lanes) {
  if (value.type.lanes != 0 || lanes == 0) return value;
  const Type type = value.type.with_lanes(lanes);
  if (value.constant) return constant(type, *value.constant);
  const Value first = insert(poison(type), value, constant(kInt32, 0));
  return instruction(
      type, fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer", first.text(), type.text(), lanes));
}

Value Function::extract(const Value& vector, const Value& lane) {
  if (vector.type.lanes == 0) return vector;
  return instruction(vector.type.scalar(), fmt::format("extractelement {}, {}", vector.text(), lane.text()));
}

Value Function::insert(const Value& vector, const Value& element, const Value& lane) {
  return instruction(vector.type, fmt::format("insertelement {}, {}, {}", vector.text(), element.text(), lane.text()));
}

Value Function::shuffle(const Value& a, const Value& b, std::span<const std::int64_t> picks) {
  bool same = static_cast<int>(picks.size()) == a.type.lanes;
  for (int lane = 0; same && lane < a.type.lanes; ++lane) same = picks[lane] == lane;
  if (same) return a;
  return instruction(a.type.with_lanes(static_cast<int>(picks.size())),
                     fmt::format("shufflevector {}, {}, {}", a.text(), b.text(), constants(kInt32, picks).text()));
}

Value Function::half(const Value& vector, int which) {
  std::vector<std::int64_t> picks(vector.type.lanes / 2);
  std::iota(picks.begin(), picks.end(), which * vector.type.lanes / 2);
  return shuffle(vector, picks);
}

Value Function::join(const Value& lower, const Value& upper) {
  std::vector<std::int64_t> picks(2 * static_cast<std::size_t>(lower.type.lanes));
  std::iota(picks.begin(), picks.end(), 0);
  return shuffle(lower, upper, picks);
}

Value Function::address(const Value& pointer, const Value& index, std::uint64_t stride) {
  if (index.constant == 0U && index.type.lanes == 0) return pointer;
  const std::string step = stride == 1 ? "i8" : fmt::format("[{} x i8]", stride);
  return instruction(kPointer.with_lanes(std::max(pointer.type.lanes, index.type.lanes)),
                     fmt::format("getelementptr {}, {}, {}", step, pointer.text(), index.text()));
}

Value Function::address(const Value& pointer, std::int64_t bytes) {
  return address(pointer, constant(kInt64, bytes), 1);
}

Value Function::load(Type type, const Value& pointer, int alignment) {
  return instruction(type, fmt::format("load {}, {}, align {}", type.text(), pointer.text(), alignment));
}

void Function::store(const Value& value, const Value& pointer, int alignment, std::string_view metadata) {
  statement(fmt::format("store {}, {}, align {}{}", value.text(), pointer.text(), alignment, metadata));
}

Value Function::stack_array(std::string_view name, std::uint64_t bytes) {
  Value address{kPointer, local(name)};
  entry_ += fmt::format("  {} = alloca [{} x i8], align 64\n", address.name, bytes);
  return address;
}

Variable Function::variable(std::string_view name, const Value& initial) {
  Variable variable{{kPointer, local(name)}, initial.type};
  entry_ += fmt::format("  {} = alloca {}\n", variable.address.name, initial.type.text());
  set(variable, initial);
  return variable;
}

Value Function::get(const Variable& variable) {
  return instruction(variable.type, fmt::format("load {}, {}", variable.type.text(), variable.address.text()));
}

void Function::set(const Variable& variable, const Value& value) {
  statement(fmt::format("store {}, {}", value.text(), variable.address.text()));
}

void Function::start(const std::string& label) {
  jump(label);
  body_ += label + ":\n";
  block_ = label;
}

void Function::jump(const std::string& label) {
  if (!block_.empty()) statement("br label %" + label);
  block_.clear();
}

void Function::branch(const Value& condition, const std::string& if_true, const std::string& if_false,
                      std::string_view metadata) {
  statement(fmt::format("br {}, label %{}, label %{}{}", condition.text(), if_true, if_false, metadata));
  block_.clear();
}

void Function::jump_if(const Value& condition, const std::string& label) {
  if (condition.constant == 0U) return;
  const std::string next = unique("next");
  branch(condition, label, next);
  start(next);
}

void Function::when(const Value& condition, const std::function<void()>& body) {
  or_zeros(condition, [&] {
    body();
    return std::vector<Value>{};
  });
}

std::vector<Value> Function::or_zeros(const Value& condition, const std::function<std::vector<Value>()>& body) {
  if (condition.is_true()) return body();
  const std::string before = block_;
  const std::string guarded = unique("guarded");
  const std::string after = unique("merge");
  branch(condition, guarded, after);
  start(guarded);
  std::vector<Value> results = body();
  const std::string last = block_;
  start(after);
  for (Value& result : results) {
    result = instruction(result.type, fmt::format("phi {} [{}, %{}], [zeroinitializer, %{}]", result.type.text(),
                                                  result.name, last, before));
  }
  return results;
}

Value Function::choose(const Value& condition, const std::function<Value()>& if_true,
                       const std::function<Value()>& if_false) {
  const std::string first = unique("first.way");
  const std::string second = unique("second.way");
  const std::string after = unique("merge");
  branch(condition, first, second);
  start(first);
  const Value one = if_true();
  const std::string from_first = block_;
  jump(after);
  start(second);
  const Value other = if_false();
  const std::string from_second = block_;
  start(after);
  if (one.type == kVoid) return {};
  return instruction(one.type, fmt::format("phi {} [{}, %{}], [{}, %{}]", one.type.text(), one.name, from_first,
                                           other.name, from_second));
}

void Function::repeat(std::string_view name, const Value& begin, const Value& end,
                      const std::function<void(const Value&)>& body) {
  if (begin.constant && end.constant == *begin.constant + 1) return body(begin);
  const Variable counter = variable(fmt::format("{}.counter", name), begin);
  const std::string head = unique(fmt::format("each.{}", name));
  const std::string done = unique(fmt::format("last.{}", name));
  start(head);
  name_results(std::string(name));
  const Value turn = get(counter);
  body(turn);
  name_results(std::string(name));
  const Value next = binary("add nuw", turn, 1);
  set(counter, next);
  branch(compare("ult", next, end), head, done, module_->loop_property(R"(!"llvm.loop.unroll.disable")"));
  start(done);
}

}  // namespace cubelet::codegen::llvm
