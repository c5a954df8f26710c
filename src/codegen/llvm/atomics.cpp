// Atomics, made by one active lane after another. A cube has its thread to itself, so those on Shared memory are plain
// loads and stores.
#include <fmt/core.h>

#include "codegen/llvm/addresses.hpp"
#include "codegen/llvm/memory.hpp"

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

/// The operation with which an atomic combines the old value and its operand, if it does.
std::optional<Op> combination(Op op) {
  switch (op) {
    case Op::AtomicAdd: return Op::Add;
    case Op::AtomicMin: return Op::Min;
    case Op::AtomicMax: return Op::Max;
    case Op::AtomicAnd: return Op::And;
    case Op::AtomicOr: return Op::Or;
    case Op::AtomicXor: return Op::Xor;
    default: return std::nullopt;
  }
}

/// LLVM's ordering for an access that can acquire, release, or both.
std::string_view ordering(MemoryOrder order, MemoryOrder possible) {
  const auto has = [&](MemoryOrder half) {
    return (order == half || order == MemoryOrder::AcquireRelease) &&
           (possible == half || possible == MemoryOrder::AcquireRelease);
  };
  if (has(MemoryOrder::Acquire)) return has(MemoryOrder::Release) ? "acq_rel" : "acquire";
  return has(MemoryOrder::Release) ? "release" : "monotonic";
}

class Atomic {
 public:
  Atomic(Packet& packet, Id id)
      : packet_(packet),
        out_(packet.out),
        id_(id),
        instruction_(packet.kernel[id]),
        type_(type_of(instruction_.type)),
        size_(type_.bytes()) {}

  void write() {
    const Addresses addresses(packet_, instruction_);
    const Value mask = packet_.active_and(instruction_.operands[1]);
    std::vector<Value> operands;
    for (std::size_t place = 2; place < instruction_.operands.size(); ++place) {
      operands.push_back(packet_.vector(instruction_.operands[place]));
    }
    const auto op = combination(instruction_.op);
    if (op && addresses.step() == 0 && !packet_.plan.used[id_]) {
      const Value address = addresses.first();
      return out_.when(out_.any(mask), [&] {
        once(address, {packet_.arithmetic(id_).reduce(*op, instruction_.type, operands[0], mask)});
      });
    }
    const bool is_shared = packet_.kernel.memory_of(instruction_).space == ir::Space::Shared;
    if (op && is_shared && mask.is_true() && !packet_.plan.used[id_]) return in_a_row(addresses, operands[0]);
    const Value olds = for_each_lane(addresses.all(), mask, operands);
    if (packet_.plan.used[id_]) packet_.define(id_, olds);
  }

 private:
  /// With every lane active, there is no need for a loop over the mask.
  void in_a_row(const Addresses& addresses, const Value& operand) {
    const Value all = addresses.all();
    for (int lane = 0; lane < packet_.width; ++lane) once(out_.extract(all, lane), {out_.extract(operand, lane)});
  }

  Value for_each_lane(const Value& addresses, const Value& mask, const std::vector<Value>& operands) {
    const Variable olds = out_.variable("olds", out_.constant(type_.with_lanes(packet_.width), 0));
    const Variable waiting = out_.variable("waiting", out_.bits(mask));
    // Reading a lane whose number is not a constant goes through memory, and this way only once for each vector.
    const Value address_list = spill(addresses, 0);
    std::vector<Value> operand_lists(operands.size());
    for (std::size_t place = 0; place < operands.size(); ++place)
      operand_lists[place] = spill(operands[place], 1 + place);

    const std::string head = out_.label("each.lane");
    const std::string done = out_.label("last.lane");
    out_.start(head);
    const Value lanes = out_.get(waiting);
    out_.jump_if(out_.compare("eq", lanes, 0), done);
    const Value lane = out_.convert("zext", out_.overloaded("cttz", {lanes, out_.constant(kBool, 1)}), kInt64);
    out_.set(waiting, out_.binary("and", lanes, out_.binary("sub", lanes, 1)));
    std::vector<Value> scalars(operands.size());
    for (std::size_t place = 0; place < operands.size(); ++place) {
      scalars[place] = out_.load(type_, out_.address(operand_lists[place], lane, size_), size_);
    }
    const Value old = once(out_.load(kPointer, out_.address(address_list, lane, 8), 8), scalars);
    if (packet_.plan.used[id_]) {
      const Value here = out_.compare("eq", Function::ramp(kInt32.with_lanes(packet_.width)),
                                      out_.splat(out_.convert("trunc", lane, kInt32), packet_.width));
      out_.set(olds, out_.select(here, out_.splat(old, packet_.width), out_.get(olds)));
    }
    out_.jump(head);
    out_.start(done);
    return out_.get(olds);
  }

  Value spill(const Value& vector, std::size_t place) {
    Value list = packet_.spill_area(place);
    out_.store(vector, list, kCacheLine);
    return list;
  }

  /// Makes the access at one address, and gives the old value.
  Value once(const Value& address, const std::vector<Value>& operands) {
    if (packet_.kernel.memory_of(instruction_).space == ir::Space::Buffer) return among_threads(address, operands);
    Value old = out_.load(type_, address, size_);
    if (instruction_.op != Op::AtomicLoad) out_.store(updated(old, operands), address, size_);
    return old;
  }

  Value updated(const Value& old, const std::vector<Value>& operands) {
    if (const auto op = combination(instruction_.op)) {
      return Arithmetic(out_, packet_.plan.machine, ir::Precision::Exact)
          .apply(*op, instruction_.type, {old, operands[0]});
    }
    if (instruction_.op != Op::AtomicCompareExchange) return operands[0];
    return out_.select(out_.compare("eq", old, operands[0]), operands[1], old);
  }

  Value among_threads(const Value& address, const std::vector<Value>& operands) {
    const Op op = instruction_.op;
    if (op == Op::AtomicLoad) return load(address, order(MemoryOrder::Acquire));
    if (op == Op::AtomicStore) {
      out_.statement(fmt::format("store atomic {}, {} {}, align {}", operands[0].text(), address.text(),
                                 order(MemoryOrder::Release), size_));
      return {};
    }
    if (op == Op::AtomicCompareExchange) return compare_exchange(address, operands[0], operands[1]);
    if (type_.is_float() && op != Op::AtomicExchange) return retry(address, operands);
    const std::string_view name = op == Op::AtomicExchange ? "xchg" : ir::info(*combination(op)).name;
    const bool unsigned_order = (op == Op::AtomicMin || op == Op::AtomicMax) && is_unsigned_integer(instruction_.type);
    return out_.instruction(type_, fmt::format("atomicrmw {}{} {}, {} {}", unsigned_order ? "u" : "", name,
                                               address.text(), operands[0].text(), order(MemoryOrder::AcquireRelease)));
  }

  [[nodiscard]] std::string_view order(MemoryOrder possible) const {
    return ordering(instruction_.access.order, possible);
  }

  Value load(const Value& address, std::string_view order) {
    return out_.instruction(type_,
                            fmt::format("load atomic {}, {} {}, align {}", type_.text(), address.text(), order, size_));
  }

  Value compare_exchange(const Value& address, const Value& expected, const Value& desired) {
    const Value pair =
        out_.instruction(kVoid, fmt::format("cmpxchg {}, {}, {} {} {}", address.text(), expected.text(), desired.text(),
                                            order(MemoryOrder::AcquireRelease), order(MemoryOrder::Acquire)));
    return out_.instruction(expected.type,
                            fmt::format("extractvalue {{ {}, i1 }} {}, 0", expected.type.text(), pair.name));
  }

  Value retry(const Value& address, const std::vector<Value>& operands) {
    const Type bits = type_.integers(type_.bits);
    const std::string head = out_.label("retry");
    out_.start(head);
    Value old = load(address, "monotonic");
    const Value expected = out_.convert("bitcast", old, bits);
    const Value found = compare_exchange(address, expected, out_.convert("bitcast", updated(old, operands), bits));
    out_.jump_if(out_.compare("ne", found, expected), head);
    return old;
  }

  Packet& packet_;
  Function& out_;
  Id id_;
  const ir::Instruction& instruction_;
  Type type_;
  int size_;
};

}  // namespace

void write_atomic(Packet& packet, Id id) { Atomic(packet, id).write(); }

}  // namespace cubelet::codegen::llvm
