// Turns a fault into a sentence that says where, what, by whom, and what to do.
#include "backends/check/report.hpp"

#include <cstdio>
#include <mutex>
#include <set>

#include "backends/check/floats.hpp"
#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::check {
namespace {

using ir::Op;

std::string show(std::uint64_t bits, DType type) {
  if (type == DType::Bool) return bits != 0 ? "true" : "false";
  if (is_float(type)) return fmt::format("{}", float_value(bits, type));
  return is_signed(type) ? std::to_string(ir::sign_extend(bits, type)) : std::to_string(bits);
}

std::string name_of(const ir::Memory& memory) {
  if (memory.space == ir::Space::Buffer) return fmt::format("buffer {}", memory.binding);
  return fmt::format("the {} declared at {}", memory.space == ir::Space::Shared ? "Shared" : "Local",
                     describe(memory.where));
}

std::string_view verb(Op op) {
  switch (op) {
    case Op::Load: return "reads";
    case Op::Store: return "writes";
    case Op::AtomicLoad: return "atomically reads";
    case Op::AtomicStore: return "atomically writes";
    default: return "atomically updates";
  }
}

class Wording {
 public:
  Wording(const Reporter& reporter, const Fault& fault)
      : reporter_(reporter), kernel_(reporter.kernel), fault_(fault), instruction_(kernel_[fault.at.instruction]) {}

  [[nodiscard]] std::string what() const {
    const std::string unit = who(fault_.at);
    switch (fault_.cause) {
      case Cause::Race: return race();
      case Cause::Unwritten:
        return fmt::format("reads unwritten memory: {} {} index {} of {}, which nothing has written.", unit,
                           verb(instruction_.op), element(fault_.number), memory());
      case Cause::OutOfBounds: return out_of_bounds();
      case Cause::DivisionByZero: return fmt::format("divides by zero, in {}.", unit);
      case Cause::OversizedShift:
        return fmt::format("has an oversized shift: {} shifts a value of {} bits by {}.", unit,
                           ir::bits_of(fault_.type), show(fault_.number, fault_.type));
      case Cause::AbsentUnit:
        return fmt::format("shuffles from an absent unit: {} asks for unit {} of a plane that has only {}.", unit,
                           fault_.number, fault_.limit);
      case Cause::FalsePromise: return false_promise();
      case Cause::Missed:
        return fmt::format("has a {}() that some units miss: {} reaches it, and {} goes another way at {}.",
                           ir::info(instruction_.op).name, unit, who(fault_.other), where(fault_.other));
      case Cause::Deadlock: return deadlock();
      case Cause::StepLimit:
        return fmt::format(
            "seems to loop without end: {} is still in this loop after the cube's {} steps. If it only takes long, "
            "raise the limit with check:steps=N.",
            unit, fault_.limit);
    }
    return {};
  }

 private:
  [[nodiscard]] std::string who(const Event& event) const {
    const auto [x, y, z] = reporter_.cubes;
    const std::uint64_t cube = event.cube;
    std::string text = fmt::format("unit {} of cube {}", std::uint32_t{event.unit}, cube);
    if (y * z > 1) text += fmt::format(" (x {}, y {}, z {})", cube % x, cube / x % y, cube / x / y);
    return text;
  }

  [[nodiscard]] std::string where(const Event& event) const { return describe(kernel_[event.instruction].where); }
  [[nodiscard]] std::string memory() const { return name_of(kernel_.memory_of(instruction_)); }

  /// The element that a byte is in. A memory of structs is declared to hold bytes, but its accesses know better.
  [[nodiscard]] std::uint64_t element(std::uint64_t byte) const {
    const DType declared = kernel_.memory_of(instruction_).element;
    const ir::Access& access = instruction_.access;
    const bool of_structs = declared == DType::U8 && instruction_.type != DType::U8 && access.stride != 0;
    return byte / (of_structs ? access.stride : size_of(declared));
  }

  [[nodiscard]] std::string race() const {
    const auto access = [&](const Event& event) {
      return fmt::format("{} {} it at {}", who(event), verb(kernel_[event.instruction].op), where(event));
    };
    return fmt::format("has a race on index {} of {}: {}, and {}. {}", element(fault_.number), memory(),
                       access(fault_.at), access(fault_.other), remedy());
  }

  [[nodiscard]] std::string_view remedy() const {
    const ir::Instruction& other = kernel_[fault_.other.instruction];
    if (ir::family_of(instruction_.op) == ir::Family::Atomic && ir::family_of(other.op) == ir::Family::Atomic) {
      return "Atomics of different cubes need MemoryScope::Device.";
    }
    if (fault_.at.cube != fault_.other.cube) {
      return "Nothing orders the two cubes: use atomics, a release and an acquire, or a second launch.";
    }
    if (fault_.at.instruction == fault_.other.instruction) return "Give each unit its own element, or use atomics.";
    const std::uint32_t apart = fault_.at.unit ^ fault_.other.unit;
    if (apart < reporter_.plane_dim)
      return "Put sync_cube() between them, or sync_plane() if they always share a plane.";
    return "Put sync_cube() between them.";
  }

  [[nodiscard]] std::string out_of_bounds() const {
    return fmt::format("goes out of bounds{}: {} {} index {} of {}, where the size is {}.",
                       kernel_.unchecked ? " in an unchecked launch" : "", who(fault_.at), verb(instruction_.op),
                       show(fault_.number, fault_.type), memory(), fault_.limit);
  }

  [[nodiscard]] std::string false_promise() const {
    const bool assumed = instruction_.op == Op::AssumeUniform;
    return fmt::format("has {}: the value is {} in {}, but {} in {}.",
                       assumed ? "a false assume_uniform()" : "a plane_broadcast() whose source is not uniform",
                       show(fault_.number, fault_.type), who(fault_.at), show(fault_.limit, fault_.type),
                       who(fault_.other));
  }

  [[nodiscard]] std::string deadlock() const {
    std::string text = fmt::format(
        "has a deadlock: {} cannot leave this loop, since no running unit will change what it tests. The other units "
        "of its plane run only with it or after it.",
        who(fault_.at));
    if (fault_.number != 0) {
      text += fmt::format(" {} cubes cannot start while {} are waiting.", fault_.number, fault_.limit);
    }
    return text;
  }

  const Reporter& reporter_;
  const ir::Kernel& kernel_;
  const Fault& fault_;
  const ir::Instruction& instruction_;
};

}  // namespace

void Reporter::raise(const Fault& fault, ir::Id use) const {
  std::string what = Wording(*this, fault).what();
  if (use != ir::kNoId) what += fmt::format(" The value is used at {}.", describe(kernel[use].where));
  const std::string line = describe(kernel[fault.at.instruction].where);
  throw Report(fmt::format("{}: kernel '{}' {}", line, kernel.name, what), fault.cause);
}

void warn_of_empty_branches(const ir::Kernel& kernel) {
  static std::mutex mutex;
  static std::set<std::string> warned;
  for (ir::Id id = 1; id < kernel.size(); ++id) {
    const ir::Instruction& opener = kernel[id - 1];
    if (opener.op != Op::If && opener.op != Op::Else) continue;
    if (kernel[id].op != Op::Else && kernel[id].op != Op::EndIf) continue;
    const std::string warning = fmt::format(
        "{}: warning: a branch of kernel '{}' does nothing. A plain `return` there leaves only the branch, and a host "
        "variable changes for every unit: use return_if() or a Value.\n",
        describe(opener.where), kernel.name);
    const std::lock_guard lock(mutex);
    if (warned.insert(warning).second) std::fputs(warning.c_str(), stderr);
  }
}

}  // namespace cubelet::check
