// A unit that returns must still play its part in the next cube, so each return becomes a branch around what follows.
#include "lang/cube_loop.hpp"

#include <cubelet/lang/debug.hpp>
#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/lang/memory.hpp>

#include <algorithm>

namespace cubelet::lang {
namespace {

using detail::Internals;
using ir::Id;
using ir::Op;

/// For each If, For and Loop, whether a return is within it.
std::vector<bool> find_returns(const ir::Kernel& kernel) {
  std::vector<bool> returns(kernel.size());
  std::vector<Id> open;
  for (Id id = 0; id < kernel.size(); ++id) {
    const Op op = kernel[id].op;
    if (op == Op::If || op == Op::For || op == Op::Loop) open.push_back(id);
    if (op == Op::EndIf || op == Op::EndLoop) open.pop_back();
    if (op != Op::ReturnIf) continue;
    for (auto outer = open.rbegin(); outer != open.rend() && !returns[*outer]; ++outer) returns[*outer] = true;
  }
  return returns;
}

class CubeLoop {
 public:
  CubeLoop(const ir::Kernel& traced, ir::Kernel& result, const CubeCounts& counts)
      : traced_(traced), out_(result), counts_(counts), returns_(find_returns(traced)), mapping_(traced.size()) {}

  void run() {
    for (Id id = 0; id <= counts_.total; ++id) copy(id);
    open_loop();
    for (Id id = counts_.total + 1; id < traced_.size(); ++id) {
      out_.set_location(traced_[id].where);
      rewrite(id);
    }
    close_guards();
    const auto is_shared = [](const ir::Memory& memory) { return memory.space == ir::Space::Shared; };
    if (std::any_of(traced_.memories.begin(), traced_.memories.end(), is_shared)) out_.statement(Op::SyncCube);
    out_.statement(Op::EndLoop);
  }

 private:
  /// A branch or loop that is open. Each has a variable of its own, so that a return which only some units take does
  /// not make an earlier one look so too.
  struct Construct {
    Id returned = ir::kNoId;
    bool in_loop = false;
    int guards = 0;  // The branches that returns have opened in it.
  };

  void copy(Id id) {
    ir::Instruction instruction = traced_[id];
    for (Id& operand : instruction.operands) operand = mapping_[operand];
    mapping_[id] = out_.append(std::move(instruction));
  }

  void open_loop() {
    const DType index = traced_.index;
    const Id stride = out_.emit(Op::Parameter, index, {}, detail::kCubeCountScalar);
    const Id first = out_.emit(Op::CubePos, index, {}, 0);
    const Id end = out_.binary(Op::Add, counts_.total, out_.with_constant(Op::Sub, stride, 1));
    const Id turn = out_.emit(Op::For, index, {out_.binary(Op::Div, out_.binary(Op::Sub, end, first), stride)}, 1);
    Id rest = out_.binary(Op::Add, first, out_.binary(Op::Mul, turn, stride));
    for (std::size_t axis = 0; axis < position_.size(); ++axis) {
      const bool is_last = axis + 1 == position_.size() || traced_.constant(counts_.along[axis + 1]);
      position_[axis] = is_last ? rest : out_.binary(Op::Rem, rest, counts_.along[axis]);
      rest = is_last ? out_.constant(index, 0) : out_.binary(Op::Div, rest, counts_.along[axis]);
    }
  }

  /// Takes the place of the instruction `id`.
  void return_if(Id condition, Id id) {
    const bool is_last = id + 1 == traced_.size() || traced_[id + 1].op == Op::EndIf || traced_[id + 1].op == Op::Else;
    Construct& construct = open_.back();
    if (construct.returned != ir::kNoId) out_.set(construct.returned, condition);
    if (construct.in_loop) {
      out_.statement(Op::BreakIf, {condition});
    } else if (!is_last) {
      out_.statement(Op::If, {out_.unary(Op::Not, condition)});
      ++construct.guards;
    }
  }

  void close_guards() {
    for (int& guards = open_.back().guards; guards > 0; --guards) out_.statement(Op::EndIf);
  }

  void open(Id id) {
    const bool is_branch = traced_[id].op == Op::If;
    Construct construct{.in_loop = !is_branch || open_.back().in_loop};
    // A break leaves the branches in a loop too, so those tell the loop's variable.
    if (is_branch && construct.in_loop) {
      construct.returned = open_.back().returned;
    } else if (returns_[id]) {
      construct.returned = out_.variable(out_.boolean(false));
    }
    open_.push_back(construct);
    copy(id);
  }

  void close(Id id) {
    close_guards();
    const Id returned = open_.back().returned;
    open_.pop_back();
    copy(id);
    if (returned != ir::kNoId && returned != open_.back().returned) return_if(out_.get(returned), id);
  }

  void rewrite(Id id) {
    const ir::Instruction& instruction = traced_[id];
    const std::uint64_t axis = instruction.immediate - detail::kCubeCountScalar;
    switch (instruction.op) {
      case Op::CubePos: mapping_[id] = position_[instruction.immediate]; return;
      case Op::Parameter:
        if (axis >= counts_.along.size()) return copy(id);
        mapping_[id] = counts_.along[axis];
        return;
      case Op::ReturnIf: return return_if(mapping_[instruction.operands[0]], id);
      case Op::If:
      case Op::For:
      case Op::Loop: return open(id);
      case Op::Else: close_guards(); return copy(id);
      case Op::EndIf:
      case Op::EndLoop: return close(id);
      default: return copy(id);
    }
  }

  const ir::Kernel& traced_;
  ir::Builder out_;
  const CubeCounts& counts_;
  std::vector<bool> returns_;
  std::vector<Id> mapping_;
  std::array<Id, 3> position_{};
  std::vector<Construct> open_{Construct{}};
};

}  // namespace

CubeCounts read_cube_counts(Tracer& tracer) {
  ir::Builder& builder = tracer.builder;
  const DType index = tracer.kernel.index;
  const auto number = static_cast<std::uint32_t>(tracer.signature.buffers.size() - 1);
  const auto buffer = Internals::make<In<std::uint32_t>>(detail::buffer_parameter(number, {DType::U32}));

  CubeCounts counts{};
  Id product = builder.constant(index, 1);
  Id fits = builder.boolean(true);
  for (std::uint32_t axis = 0; axis < counts.along.size(); ++axis) {
    if (axis >= tracer.signature.indirect_axes) {
      counts.along[axis] = builder.constant(index, 1);
      continue;
    }
    const U32 count = buffer[axis];
    const Id along = counts.along[axis] = builder.cast(tracer.cells.read(detail::source(count, {})).ids[0], index);
    const Id overflow = builder.binary(Op::MulHi, product, along);
    fits = builder.binary(Op::Or, builder.with_constant(Op::Eq, along, 0),
                          builder.binary(Op::And, fits, builder.with_constant(Op::Eq, overflow, 0)));
    product = builder.binary(Op::Mul, product, along);
  }
  const std::uint64_t most_units = index == DType::U64 ? std::uint64_t{1} << 62U : (std::uint64_t{1} << 31U) - 1;
  fits = builder.binary(Op::And, fits, builder.with_constant(Op::Le, product, most_units / tracer.kernel.units));
  assert_({Internals::adopt<bool>(tracer.cells.define(fits)), Location{}},
          "its indirect grid has more units than its Index allows. Is the option wide_index missing?");
  counts.total = builder.select(fits, product, builder.constant(index, 0));
  return counts;
}

void loop_over_cubes(ir::Kernel& kernel, const CubeCounts& counts) {
  const ir::Kernel traced = kernel;
  kernel.body.clear();
  CubeLoop(traced, kernel, counts).run();
}

}  // namespace cubelet::lang
