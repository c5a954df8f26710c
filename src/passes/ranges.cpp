// The count that is looked for is `begin < end ? (end - begin - 1) / step + 1 : 0`, divided as unsigned numbers. Then
// `turn * step` is below `end - begin`, so nothing wraps. With a step of 1 the quotient is left out.
#include "passes/ranges.hpp"

#include "ir/types.hpp"
#include "passes/intervals.hpp"

namespace cubelet::passes {
namespace {

class Matcher {
 public:
  explicit Matcher(const Kernel& kernel) : kernel_(kernel) {}

  [[nodiscard]] std::optional<Range> match(Id position) const {
    const bool from_zero = kernel_[position].op != Op::Add;
    const Id travelled = from_zero ? position : right(position);
    const bool by_one = kernel_[travelled].op != Op::Mul;
    const Id turn = uncast(by_one ? travelled : left(travelled));
    if (kernel_[turn].op != Op::For) return std::nullopt;

    const Id count = left(turn);
    if (kernel_[count].op != Op::Select || kernel_.constant(kernel_[count].operands[2]) != 0U) return std::nullopt;
    const Id runs = kernel_[left(count)].op == Op::And ? left(left(count)) : left(count);
    if (kernel_[runs].op != Op::Lt || kernel_[left(runs)].type != kernel_[position].type) return std::nullopt;
    const Range range{left(runs), right(runs)};
    if (from_zero ? kernel_.constant(range.begin) != 0U : left(position) != range.begin) return std::nullopt;

    const Id turns = right(count);
    const bool counted = by_one ? is_distance(turns, range) : is_quotient(turns, range, right(travelled));
    return counted ? std::optional(range) : std::nullopt;
  }

 private:
  [[nodiscard]] Id left(Id id) const { return kernel_[id].operands[0]; }
  [[nodiscard]] Id right(Id id) const { return kernel_[id].operands[1]; }
  [[nodiscard]] bool is_with_one(Id id, Op op) const {
    return kernel_[id].op == op && kernel_.constant(right(id)) == 1U;
  }

  // Looks through a cast that changes only the signedness.
  [[nodiscard]] Id uncast(Id id) const {
    if (kernel_[id].op != Op::Cast) return id;
    const DType from = kernel_[left(id)].type;
    return is_integer(from) && size_of(from) == size_of(kernel_[id].type) ? left(id) : id;
  }

  [[nodiscard]] bool is_distance(Id id, Range range) const {
    id = uncast(id);
    return kernel_[id].op == Op::Sub && left(id) == range.end && right(id) == range.begin;
  }

  [[nodiscard]] bool is_quotient(Id id, Range range, Id step) const {
    if (!is_with_one(id, Op::Add) || kernel_[left(id)].op != Op::Div) return false;
    const Id last = left(left(id));
    return is_with_one(last, Op::Sub) && is_distance(left(last), range) && have_same_bits(right(left(id)), step);
  }

  // Of two integers of one size.
  [[nodiscard]] bool have_same_bits(Id a, Id b) const {
    if (uncast(a) == uncast(b)) return true;
    if (kernel_[a].op == Op::Cast && kernel_[b].op == Op::Cast && left(a) == left(b)) {
      return is_integer(kernel_[left(a)].type);
    }
    return literal(a) && literal(a) == literal(b);
  }

  // The bits of an integer constant, or of a cast of one.
  [[nodiscard]] std::optional<std::uint64_t> literal(Id id) const {
    const Instruction& origin = kernel_[kernel_[id].op == Op::Cast ? left(id) : id];
    if (origin.op != Op::Constant || !is_integer(origin.type)) return std::nullopt;
    return static_cast<std::uint64_t>(number_of(origin.immediate, origin.type)) & ir::mask_of(kernel_[id].type);
  }

  const Kernel& kernel_;
};

}  // namespace

std::optional<Range> range_of_position(const Kernel& kernel, Id id) {
  const Instruction& instruction = kernel[id];
  if ((instruction.op != Op::Add && instruction.op != Op::Mul) || !is_integer(instruction.type)) return std::nullopt;
  return Matcher(kernel).match(id);
}

}  // namespace cubelet::passes
