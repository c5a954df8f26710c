// An access is cut into the array's scalars, which move a whole cell at a time where its alignment allows.
#include "codegen/wgsl/accesses.hpp"

namespace cubelet::wgsl {
namespace {

using ir::Op;

constexpr std::string_view kLanes = "xyzw";

std::string plus(const std::string& value, std::uint64_t number) {
  return number == 0 ? value : fmt::format("{} + {}u", value, number);
}

std::string_view atomic_function(Op op) {
  switch (op) {
    case Op::AtomicAdd: return "atomicAdd";
    case Op::AtomicMin: return "atomicMin";
    case Op::AtomicMax: return "atomicMax";
    case Op::AtomicAnd: return "atomicAnd";
    case Op::AtomicOr: return "atomicOr";
    case Op::AtomicXor: return "atomicXor";
    default: return "atomicExchange";
  }
}

class AccessWriter {
 public:
  AccessWriter(Text& text, const ir::Kernel& kernel, const Storage& storage, ir::Id id,
               std::span<const std::string> operands)
      : text_(text),
        kernel_(kernel),
        instruction_(kernel[id]),
        access_(instruction_.access),
        array_(storage.arrays[storage.array_of[access_.memory]]),
        operands_(operands),
        name_(fmt::format("v{}", id)),
        tracked_(storage.releases && array_.atomic),
        size_(size_of(array_.scalar)),
        scalars_(access_.lanes * size_of(instruction_.type) / size_),
        step_(access_.alignment >= array_.cell_bytes() && scalars_ >= array_.width ? array_.width : 1) {}

  std::vector<std::string> write() {
    if (never_happens()) return std::vector<std::string>(access_.lanes, literal(instruction_.type, 0));
    locate();
    if (instruction_.op == Op::Load || instruction_.op == Op::AtomicLoad) return load();
    if (instruction_.op == Op::Store || instruction_.op == Op::AtomicStore) {
      guarded([&] { store(); });
      return {};
    }
    text_.line("var {} = {};", name_, literal(array_.scalar, 0));
    guarded([&] { update(); });
    return {bitcast(name_, array_.scalar, instruction_.type)};
  }

 private:
  [[nodiscard]] bool unguarded() const { return kernel_.constant(instruction_.operands[1]) == 1U; }

  // WGSL refuses a constant index past the end of an array, even where it is not reached.
  [[nodiscard]] bool never_happens() const {
    if (kernel_.constant(instruction_.operands[1]) == 0U) return true;
    const auto index = kernel_.constant(instruction_.operands[0]);
    return array_.space != ir::Space::Buffer && index &&
           *index * access_.stride + access_.offset + scalars_ * size_ > kernel_.memory_of(instruction_).bytes;
  }

  template <class Body>
  void guarded(Body body) {
    if (!unguarded()) text_.open("if {}", operands_[1]);
    body();
    if (!unguarded()) text_.close();
  }

  // Splits the address into a part that is known only at run time and a constant one.
  void locate() {
    offset_ = (kernel_.memory_of(instruction_).offset - array_.begin + access_.offset) / size_;
    counts_cells_ = access_.stride % array_.cell_bytes() == 0;
    if (const auto index = kernel_.constant(instruction_.operands[0])) {
      offset_ = static_cast<std::uint32_t>(offset_ + *index * access_.stride / size_);
      counts_cells_ = true;
    } else {
      // No binding has 2^32 bytes, so an index that is in bounds fits.
      base_ = kernel_[instruction_.operands[0]].type == DType::U32 ? operands_[0] : "u32(" + operands_[0] + ")";
      const std::size_t factor = access_.stride / (counts_cells_ ? array_.cell_bytes() : size_);
      if (factor != 1) base_ += fmt::format(" * {}u", factor);
    }
    const bool releases = access_.order == MemoryOrder::Release || access_.order == MemoryOrder::AcquireRelease;
    // An address that depends on the results of earlier accesses is not used before those are complete.
    if (releases) base_ += fmt::format("{}(completed & launch.zero)", base_.empty() ? "" : " + ");
  }

  // The cell that has the access's scalar number `first`.
  [[nodiscard]] std::string cell(std::size_t first) const {
    const std::uint64_t offset = offset_ + first;
    std::string index = array_.space == ir::Space::Buffer ? fmt::format("launch.{}_start + ", array_.name) : "";
    if (!counts_cells_) {
      index += fmt::format("({}) / {}u", plus(base_, offset), array_.width);
    } else {
      index += base_.empty() ? fmt::format("{}u", offset / array_.width) : plus(base_, offset / array_.width);
    }
    return fmt::format("{}[{}]", array_.name, index);
  }

  // What picks that scalar from its cell, unless whole cells move.
  [[nodiscard]] std::string selector(std::size_t first) const {
    if (step_ == array_.width) return "";
    if (counts_cells_) return fmt::format(".{}", kLanes[(offset_ + first) % array_.width]);
    return fmt::format("[({}) % {}u]", plus(base_, offset_ + first), array_.width);
  }

  [[nodiscard]] std::string place(std::size_t first) const { return cell(first) + selector(first); }

  [[nodiscard]] std::string read(std::size_t first) const {
    if (array_.atomic) return fmt::format("atomicLoad(&{})", cell(first));
    const bool broadcast = array_.space == ir::Space::Shared && access_.input;  // See prove_uniformity.hpp.
    return broadcast ? fmt::format("workgroupUniformLoad(&{}){}", cell(first), selector(first)) : place(first);
  }

  // WebGPU makes any index safe, so a scalar needs no branch, and the driver can gather such loads. A vector's load has
  // a branch around it already, for the last one, and a select in there would wait for it before the next is started.
  void load_piece(const std::string& piece, std::size_t first) {
    if (unguarded()) {
      text_.line("let {} = {};", piece, read(first));
    } else if (step_ == 1) {
      text_.line("let {} = select({}, {}, {});", piece, literal(array_.scalar, 0), read(first), operands_[1]);
    } else {
      text_.line("var {} = {}();", piece, type_name(array_.scalar, step_));
      text_.line("if {} {{ {} = {}; }}", operands_[1], piece, read(first));
    }
  }

  std::vector<std::string> load() {
    std::vector<std::string> scalars;
    for (std::size_t first = 0; first < scalars_; first += step_) {
      const std::string piece = scalars_ == step_ ? name_ : fmt::format("{}_{}", name_, first / step_);
      load_piece(piece, first);
      track(piece);
      for (std::size_t lane = 0; lane < step_; ++lane) {
        scalars.push_back(step_ == 1 ? piece : fmt::format("{}.{}", piece, kLanes[lane]));
      }
    }
    return join(scalars);
  }

  void store() {
    const std::vector<std::string> scalars = split(operands_.subspan(2));
    for (std::size_t first = 0; first < scalars_; first += step_) {
      std::string value = scalars[first];
      for (std::size_t lane = 1; lane < step_; ++lane) value += ", " + scalars[first + lane];
      if (tracked_) {
        track(fmt::format("atomicExchange(&{}, {})", place(first), value));
      } else if (array_.atomic) {
        text_.line("atomicStore(&{}, {});", place(first), value);
      } else {
        text_.line("{} = {};", place(first),
                   step_ == 1 ? value : fmt::format("{}({})", type_name(array_.scalar, step_), value));
      }
    }
  }

  void update() {
    const Op op = instruction_.op;
    const std::vector<std::string> values = split(operands_.subspan(2));
    if (op == Op::AtomicCompareExchange) {
      // WGSL's may fail though the values are equal.
      text_.open("loop");
      text_.line("let attempt = atomicCompareExchangeWeak(&{}, {}, {});", place(0), values[0], values[1]);
      text_.line("{} = attempt.old_value;", name_);
      text_.line("if attempt.exchanged || {} != {} {{ break; }}", name_, values[0]);
      text_.close();
    } else if ((op == Op::AtomicMin || op == Op::AtomicMax) && instruction_.type != array_.scalar) {
      // The array's own minimum and maximum have the other sign.
      const std::string best = fmt::format("{}({}, {})", op == Op::AtomicMin ? "min" : "max",
                                           bitcast(name_, array_.scalar, instruction_.type), operands_[2]);
      text_.open("loop");
      text_.line("let attempt = atomicCompareExchangeWeak(&{}, {}, {});", place(0), name_,
                 bitcast(best, instruction_.type, array_.scalar));
      text_.line("if attempt.exchanged {{ break; }}");
      text_.line("{} = attempt.old_value;", name_);
      text_.close();
    } else {
      text_.line("{} = {}(&{}, {});", name_, atomic_function(op), place(0), values[0]);
    }
    track(name_);
  }

  void track(const std::string& result) {
    if (tracked_) text_.line("completed |= {};", bitcast(result, array_.scalar, DType::U32));
  }

  // The access's values from the array's scalars, which have their size or half of it.
  [[nodiscard]] std::vector<std::string> join(const std::vector<std::string>& scalars) const {
    std::vector<std::string> values;
    for (std::size_t lane = 0; lane < access_.lanes; ++lane) {
      if (scalars_ == access_.lanes) {
        values.push_back(bitcast(scalars[lane], array_.scalar, instruction_.type));
      } else {
        const std::string word = fmt::format("(u64({}) | (u64({}) << 32u))", scalars[2 * lane], scalars[2 * lane + 1]);
        values.push_back(bitcast(word, DType::U64, instruction_.type));
      }
    }
    return values;
  }

  [[nodiscard]] std::vector<std::string> split(std::span<const std::string> values) const {
    std::vector<std::string> scalars;
    for (const std::string& value : values) {
      if (scalars_ == access_.lanes) {
        scalars.push_back(bitcast(value, instruction_.type, array_.scalar));
      } else {
        const std::string word = bitcast(value, instruction_.type, DType::U64);
        scalars.push_back(fmt::format("u32({} & 0xfffffffflu)", word));
        scalars.push_back(fmt::format("u32({} >> 32u)", word));
      }
    }
    return scalars;
  }

  Text& text_;
  const ir::Kernel& kernel_;
  const ir::Instruction& instruction_;
  const ir::Access& access_;
  const Array& array_;
  std::span<const std::string> operands_;
  std::string name_;
  bool tracked_;         // Whether a release may have to wait for it.
  std::size_t size_;     // Of the array's scalars.
  std::size_t scalars_;  // How many of them it covers.
  unsigned step_;        // How many of them move at once.

  std::string base_;           // The part of the address that is known at run time, or nothing.
  bool counts_cells_ = false;  // Whether that counts cells or scalars.
  std::uint64_t offset_ = 0;   // The rest, in scalars.
};

}  // namespace

std::vector<std::string> write_access(Text& text, const ir::Kernel& kernel, const Storage& storage, ir::Id id,
                                      std::span<const std::string> operands) {
  return AccessWriter(text, kernel, storage, id, operands).write();
}

}  // namespace cubelet::wgsl
