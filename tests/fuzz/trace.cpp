// One function for expressions and one for each family of statements.
#include "trace.hpp"

#include <map>
#include <tuple>

#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::fuzz {
namespace {

using Scalar = Any;
using Lanes = Vector<Any>;

template <class Map>
auto& lookup(Map& map, std::uint64_t name) {
  const auto found = map.find(name);
  if (found == map.end()) fail(ErrorKind::InvalidKernel, "the program does not declare {}", name);
  return found->second;
}

Value<Scalar> literal(std::uint64_t bits, DType dtype) {
  if (dtype == DType::Bool) return cast(bits != 0, dtype);
  if (is_complex(dtype)) return make_complex(literal(bits, ir::as_real(dtype)), 1);
  if (is_signed_integer(dtype)) return cast(ir::sign_extend(bits, dtype), dtype);
  return is_float(dtype) ? cast(detail::decode_float(bits, dtype), dtype) : cast(bits, dtype);
}

Value<Scalar> atomic(Atomic kind, const Out<Scalar>& memory, const Value<Scalar>& index, const Value<Scalar>& value,
                     const Value<Scalar>& other) {
  switch (kind) {
    case Atomic::Min: return atomic_min(memory, index, value);
    case Atomic::Max: return atomic_max(memory, index, value);
    case Atomic::Add: return atomic_add(memory, index, value);
    case Atomic::Sub: return atomic_sub(memory, index, value, {MemoryOrder::AcquireRelease});
    case Atomic::And: return atomic_and(memory, index, value);
    case Atomic::Or: return atomic_or(memory, index, value);
    case Atomic::Xor: return atomic_xor(memory, index, value);
    case Atomic::Load: return atomic_load(memory, index);
    case Atomic::Exchange: return atomic_exchange(memory, index, value);
    case Atomic::CompareExchange: {
      // Chance alone would seldom make it succeed.
      const Value<Scalar> expected =
          select((other & 1) == 0, atomic_load(memory, index, {MemoryOrder::Acquire}), other);
      return atomic_compare_exchange(memory, index, expected, value);
    }
    case Atomic::Store: atomic_store(memory, index, value);
  }
  return value;
}

class Tracer {
 public:
  Tracer(const Program& program, const Buffers& buffers, const Scalars& scalars)
      : program_(program), buffers_(buffers), scalars_(scalars) {
    names<Scalar>().inputs = {{kInA, buffers.in_a}, {kInB, buffers.in_b}};
    names<Lanes>().inputs.emplace(kInVectors, buffers.in_vectors);
    declare(kOutA, buffers.out_a);
    declare(kOutB, buffers.out_b);
    declare(kOutVectors, buffers.out_vectors);
  }

  void run() {
    statement(program_.body);
    store_checksum();
  }

 private:
  template <class T>
  struct Names {
    std::map<std::uint64_t, Value<T>> variables;
    std::map<std::uint64_t, In<T>> inputs;  // Every array.
    std::map<std::uint64_t, Out<T>> outputs;
  };

  template <class T>
  Names<T>& names() {
    return std::get<Names<T>>(names_);
  }

  template <class T>
  void declare(std::uint64_t name, const Out<T>& array) {
    names<T>().inputs.emplace(name, array);
    names<T>().outputs.emplace(name, array);
  }

  void store_checksum() { buffers_.checksums[absolute_pos()] = checksum_; }

  Value<Scalar> scalar(const Node& node) { return value<Scalar>(node); }
  Bool condition(const Node& node) { return cast<bool>(scalar(node)); }
  U32 choice(const Node& node, std::uint32_t choices) { return cast<std::uint32_t>(scalar(node)) % choices; }

  template <class T>
  Value<T> value(const Node& node) {
    if (node.kind == Kind::Variable) return lookup(names<T>().variables, node.name);
    if (node.kind == Kind::Read) return lookup(names<T>().inputs, node.name)[scalar(node.parts[0])];
    if (node.kind == Kind::Apply) return operation<T>(node);
    if constexpr (std::is_same_v<T, Scalar>) {
      return scalar_only(node);
    } else {
      return splat(scalar(node.kind == Kind::Splat ? node.parts[0] : node), program_.width);
    }
  }

  template <class T>
  Value<T> operation(const Node& node) {
    const Operation& row = operations()[node.number];
    Operands<T> operands{{}, node.type.dtype, program_.floats, scalars_};
    for (const Node& part : node.parts) operands.values.push_back(value<T>(part));
    const Value<T> result = std::get<Value<T> (*)(const Operands<T>&)>(row.tracers)(operands);
    const bool makes_new_floats = row.needs == Needs::Wild || row.others != 0;
    return program_.floats == Floats::Normal && makes_new_floats ? flush(result) : result;
  }

  Value<Scalar> scalar_only(const Node& node) {
    const auto second = [&] { return condition(node.parts[1]); };
    switch (node.kind) {
      case Kind::Literal: return literal(node.number, node.type.dtype);
      case Kind::Size: return cast(lookup(names<Scalar>().inputs, node.name).size(), node.type.dtype);
      case Kind::Lane: return value<Lanes>(node.parts[0]).lane(static_cast<int>(node.number));
      case Kind::LaneMax: return lane_max(value<Lanes>(node.parts[0]));
      case Kind::LaneSum: return lane_sum(value<Lanes>(node.parts[0]));
      case Kind::AndThen: return and_then(condition(node.parts[0]), second);
      case Kind::OrElse: return or_else(condition(node.parts[0]), second);
      default: return own_atomic(node);
    }
  }

  Value<Scalar> own_atomic(const Node& node) {
    const U32 first = kContendedCounters + cast<std::uint32_t>(absolute_pos()) * kOwnCounters;
    const U32 index = first + choice(node.parts[0], kOwnCounters);
    const Value<Scalar> operand = scalar(node.parts[1]);
    const Value<Scalar> old =
        atomic(static_cast<Atomic>(node.number), buffers_.counters, index, operand, scalar(node.parts[2]));
    return is_float(node.type.dtype) && program_.floats == Floats::Tame ? tame(old) : old;
  }

  void contend(const Node& node) {
    const bool counters = node.name == kCounters;
    const Value<Scalar> index =
        counters ? Value<Scalar>(node.number * kCountersPerAtomic + choice(node.parts[0], kCountersPerAtomic))
                 : scalar(node.parts[0]);
    const Value<Scalar> operand = scalar(node.parts[1]);
    const Out<Scalar>& memory = counters ? buffers_.counters : lookup(names<Scalar>().outputs, node.name);
    atomic(static_cast<Atomic>(node.number), memory, index, operand, operand);
  }

  void note(const Value<Scalar>& value) { checksum_ = checksum_ * 31 + digest(value, program_.floats); }
  void note(const Value<Lanes>& value) {
    for (int lane = 0; lane < program_.width; ++lane) note(Value<Scalar>(value.lane(lane)));
  }

  template <class T>
  void slice(const Node& node) {
    const Value<Scalar> begin = scalar(node.parts[0]);
    const Value<Scalar> count = scalar(node.parts[1]);
    if (names<T>().outputs.contains(node.number)) {
      return declare(node.name, lookup(names<T>().outputs, node.number).slice(begin, count));
    }
    names<T>().inputs.emplace(node.name, lookup(names<T>().inputs, node.number).slice(begin, count));
  }

  /// The statements that work on scalars and vectors alike.
  template <class T>
  void data(const Node& node) {
    auto& variables = names<T>().variables;
    const Format format{node.type.dtype, program_.width};
    const auto count = static_cast<std::int64_t>(node.number);
    switch (node.kind) {
      case Kind::Let: variables.emplace(node.name, value<T>(node.parts[0])); break;
      case Kind::Assign: lookup(variables, node.name) = value<T>(node.parts[0]); break;
      case Kind::Swap: std::swap(lookup(variables, node.name), lookup(variables, node.number)); break;
      case Kind::Note: note(value<T>(node.parts[0])); break;
      case Kind::Shared: declare<T>(node.name, Shared<T>(count, format)); break;
      case Kind::Local: declare<T>(node.name, Local<T>(count, format)); break;
      case Kind::Slice: slice<T>(node); break;
      default: lookup(names<T>().outputs, node.name)[scalar(node.parts[0])] = value<T>(node.parts[1]);
    }
  }

  /// A body that traces a block. The constant keeps the check device from warning of a branch that recorded nothing.
  auto body(const Node& block) {
    return [this, &block] {
      literal(0, DType::U32);
      statement(block);
    };
  }

  void counted_loop(const Node& node) {
    const Value<Scalar> begin = scalar(node.parts[0]);
    const Value<Scalar> end = scalar(node.parts[1]);
    for (const Value<Scalar> turn : range(begin, end, scalar(node.parts[2])).unroll(node.number)) {
      names<Scalar>().variables.emplace(node.name, turn);
      statement(node.parts[3]);
    }
  }

  void while_loop(const Node& node) {
    Value<Scalar>& turns = lookup(names<Scalar>().variables, node.name);
    while_([&] { return (turns++ < node.number) & condition(node.parts[0]); }, body(node.parts[1]));
  }

  void statement(const Node& node) {
    const std::vector<Node>& parts = node.parts;
    switch (node.kind) {
      case Kind::Block:
        for (const Node& part : parts) statement(part);
        break;
      case Kind::SetLane:
        lookup(names<Lanes>().variables, node.name).lane(static_cast<int>(node.number)) = scalar(parts[0]);
        break;
      case Kind::Contend: contend(node); break;
      case Kind::If: if_(condition(parts[0]), body(parts[1])); break;
      case Kind::IfElse: if_(condition(parts[0]), body(parts[1])).else_(body(parts[2])); break;
      case Kind::ElseIf:
        if_(condition(parts[0]), body(parts[1]))
            .else_if([&] { return condition(parts[2]); }, body(parts[3]))
            .else_(body(parts[4]));
        break;
      case Kind::Switch:
        switch_(scalar(parts[0])).case_(0, body(parts[1])).case_({1, 3}, body(parts[2])).default_(body(parts[3]));
        break;
      case Kind::For: counted_loop(node); break;
      case Kind::While: while_loop(node); break;
      case Kind::Break: break_if(condition(parts[0])); break;
      case Kind::Continue: continue_if(condition(parts[0])); break;
      case Kind::Return:
        store_checksum();
        return_if(condition(parts[0]));
        break;
      case Kind::SyncPlane: sync_plane(); break;
      case Kind::SyncCube: sync_cube(); break;
      case Kind::SyncStorage: sync_storage(); break;
      default: node.type.vector ? data<Lanes>(node) : data<Scalar>(node);
    }
  }

  const Program& program_;
  const Buffers& buffers_;
  const Scalars& scalars_;
  std::tuple<Names<Scalar>, Names<Lanes>> names_;
  U32 checksum_ = 1;
};

}  // namespace

void trace(const Program& program, const Buffers& buffers, const Scalars& scalars) {
  Tracer(program, buffers, scalars).run();
}

}  // namespace cubelet::fuzz
