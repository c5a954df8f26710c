// Turns a fault into a sentence that says where, what, by whom, and what to do.
#include "backends/check/report.hpp"

#include <cstdio>
#include <mutex>
#include <set>

#include "backends/check/floats.hpp"
#include "backends/check/program.hpp"
#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::check {
namespace {

using ir::Op;

std::string show(std::uint64_t bits, DType type) {
  if (type == DType::Bool) return bits != 0 ? "true" : "false";
  if (is_float(type)) return fmt::format("{}", float_value(bits, type));
  return is_signed_integer(type) ? std::to_string(ir::sign_extend(bits, type)) : std::to_string(bits);
}

/// What orders the work of an engine, or nothing for a unit's own.
std::string_view rule_of(const Event& event) {
  switch (event.engine) {
    case kUnitItself: return "";
    case kCopies:
      return " A copy starts only once earlier readers are behind a barrier. Its unit sees it after commit_copies() "
             "and "
             "wait_copies(), and others after a barrier that follows those.";
    case kStoreReads: return " A bulk store reads its tile until its unit's wait_stores().";
    case kStoreWrites: return " A bulk store writes its array by the end of the launch, and no sooner.";
    case kProducts: return " A product reads its tiles until the wait_multiplies() that sees it out.";
    default:
      return " A stage is read only after the wait for its barrier, and loaded again only after its readers have "
             "released it.";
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
      case Cause::Unfenced:
        return fmt::format(
            "lacks a fence: {} reads index {} of {}, which {} writes at {}. Put fence_shared() after the write, and "
            "before the barrier that hands it over.",
            unit, element(fault_.number), memory(), who(fault_.other), where(fault_.other));
      case Cause::Misuse: break;
    }
    return {};
  }

 private:
  [[nodiscard]] std::string who(const Event& event) const { return reporter_.who(event); }
  [[nodiscard]] std::string where(const Event& event) const { return reporter_.where(event); }
  [[nodiscard]] std::uint32_t memory_number() const { return fault_.memory.value_or(instruction_.access.memory); }
  [[nodiscard]] std::string memory() const { return reporter_.name_of(memory_number()); }

  [[nodiscard]] std::string_view verb(Op op) const {
    switch (op) {
      case Op::Store: return "writes";
      case Op::AtomicLoad: return "atomically reads";
      case Op::AtomicStore: return "atomically writes";
      default: break;
    }
    if (ir::family_of(op) == ir::Family::Atomic) return "atomically updates";
    return writes_to(op, kernel_.memories[memory_number()].space) ? "writes" : "reads";
  }

  /// The element that a byte is in. A memory of structs is declared to hold bytes, but its accesses know better.
  [[nodiscard]] std::uint64_t element(std::uint64_t byte) const {
    const DType declared = kernel_.memories[memory_number()].element;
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

  [[nodiscard]] std::string remedy() const {
    const std::string_view own_rule = rule_of(fault_.at);
    const std::string_view other_rule = rule_of(fault_.other);
    const std::string rules = fmt::format("{}{}", own_rule, other_rule == own_rule ? "" : other_rule);
    if (!rules.empty()) return rules.substr(1);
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

void Reporter::misuse(const Event& at, std::string_view what) const {
  throw Report(fmt::format("{}: kernel '{}' {}", where(at), kernel.name, what), Cause::Misuse);
}

std::string Reporter::who(const Event& event) const {
  const auto [x, y, z] = cubes;
  const std::uint64_t number = event.cube;
  const std::uint32_t unit = event.unit;
  std::string cube = fmt::format("cube {}", number);
  if (y * z > 1) cube += fmt::format(" (x {}, y {}, z {})", number % x, number / x % y, number / x / y);
  switch (event.engine) {
    case kUnitItself: return fmt::format("unit {} of {}", unit, cube);
    case kCopies: return fmt::format("a copy by unit {} of {}", unit, cube);
    case kStoreReads:
    case kStoreWrites: return fmt::format("a bulk store by unit {} of {}", unit, cube);
    case kProducts: return fmt::format("a product by group {} of {}", unit / kUnitsInGroup, cube);
    default: return "a bulk load into " + cube;
  }
}

std::string Reporter::where(const Event& event) const { return describe(kernel[event.instruction].where); }

std::string Reporter::name_of(std::uint32_t memory) const {
  const ir::Memory& it = kernel.memories[memory];
  if (it.space == ir::Space::Buffer) return fmt::format("buffer {}", it.binding);
  return fmt::format("the {} declared at {}", it.space == ir::Space::Shared ? "Shared" : "Local", describe(it.where));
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
