// ELF's symbol table, and the line table of DWARF 4 (section 6.2 of its standard).
#include "backends/cpu/object_file.hpp"

#include <elf.h>

#include <algorithm>

#include "runtime/store/bytes.hpp"

namespace cubelet::cpu {
namespace {

using Line = os::GeneratedFunction::Line;

/// Item `place` of a table, or zeros if it ends before that.
template <class T>
T item_of(std::string_view table, std::uint64_t place) {
  T item{};
  if ((place + 1) * sizeof item <= table.size()) std::memcpy(&item, &table[place * sizeof item], sizeof item);
  return item;
}

std::string_view name_at(std::string_view names, std::uint64_t offset) {
  return names.substr(offset, names.find('\0', offset) - offset);
}

/// It is empty if there is none of that name.
std::string_view section_of(std::string_view object, std::string_view name) {
  const auto header = item_of<Elf64_Ehdr>(object, 0);
  const auto section = [&](unsigned place) { return item_of<Elf64_Shdr>(object.substr(header.e_shoff), place); };
  const auto contents = [&](unsigned place) { return object.substr(section(place).sh_offset, section(place).sh_size); };
  for (unsigned place = 0; place < header.e_shnum; ++place) {
    if (name_at(contents(header.e_shstrndx), section(place).sh_name) == name) return contents(place);
  }
  return {};
}

/// Runs a table's program. With one section of code there is one sequence, and it starts at offset 0.
class LineTable {
 public:
  explicit LineTable(std::string_view table) : in_(table) {
    constexpr int kLengthsAndVersionBytes = 10;
    skip(kLengthsAndVersionBytes);
    instruction_bytes_ = byte();
    skip(2);
    line_base_ = in_.number<std::int8_t>();
    line_range_ = byte();
    operand_counts_.resize(byte());
    for (std::size_t opcode = 1; opcode < operand_counts_.size(); ++opcode) operand_counts_[opcode] = byte();

    std::vector<std::string> folders{""};
    for (std::string folder = text(); !folder.empty(); folder = text()) folders.push_back(folder + "/");
    for (std::string file = text(); !file.empty(); file = text()) {
      files_.push_back(folders.at(number()) + file);
      skip_numbers(2);
    }
  }

  std::vector<Line> run() {
    while (!in_.at_end()) step(byte());
    return std::move(lines_);
  }

 private:
  enum Opcode : std::uint8_t {
    Extended = 0,
    Copy = 1,
    AdvanceAddress = 2,
    AdvanceLine = 3,
    SetFile = 4,
    AddConstantToAddress = 8,
    AddFixedToAddress = 9,
    LastSpecial = 255,
  };
  enum class Sign : std::uint8_t { No, Yes };

  void step(std::uint8_t opcode) {
    if (opcode >= operand_counts_.size()) {
      advance_as(opcode);
      line_ += line_base_ + static_cast<int>((opcode - operand_counts_.size()) % line_range_);
      return add_line();
    }
    switch (opcode) {
      case Extended: skip(number()); break;
      case Copy: add_line(); break;
      case AdvanceAddress: offset_ += number() * instruction_bytes_; break;
      case AdvanceLine: line_ += number(Sign::Yes); break;
      case SetFile: file_ = number(); break;
      case AddConstantToAddress: advance_as(LastSpecial); break;
      case AddFixedToAddress: offset_ += in_.number<std::uint16_t>(); break;
      default: skip_numbers(operand_counts_[opcode]);
    }
  }

  void advance_as(std::uint8_t special) {
    offset_ += (special - operand_counts_.size()) / line_range_ * instruction_bytes_;
  }

  /// Line 0 is code that LLVM merged from several lines, which is left with the one before it.
  void add_line() {
    if (line_ != 0) lines_.push_back({offset_, files_.at(file_ - 1), line_});
  }

  std::uint8_t byte() { return in_.number<std::uint8_t>(); }

  /// LEB128: seven bits to a byte, with the top bit set in all but the last.
  std::uint64_t number(Sign sign = Sign::No) {
    std::uint64_t value = 0;
    for (std::uint64_t unit = 1;; unit <<= 7U) {
      const std::uint8_t part = byte();
      value += (part & 0x7FU) * unit;
      if (part < 0x80) return sign == Sign::Yes && part >= 0x40 ? value - (unit << 7U) : value;
    }
  }

  std::string text() {
    std::string result;
    while (const char c = in_.number<char>()) result += c;
    return result;
  }

  void skip(std::uint64_t bytes) {
    for (; bytes != 0; --bytes) byte();
  }
  void skip_numbers(unsigned count) {
    for (; count != 0; --count) number();
  }

  runtime::ByteReader in_;
  std::uint8_t instruction_bytes_ = 1;
  std::int8_t line_base_ = 0;
  std::uint8_t line_range_ = 1;
  std::vector<std::uint8_t> operand_counts_;  // By standard opcode. The special ones follow them.
  std::vector<std::string> files_;

  std::uint64_t offset_ = 0;
  std::uint64_t file_ = 1;
  std::uint32_t line_ = 1;
  std::vector<Line> lines_;
};

}  // namespace

std::vector<os::GeneratedFunction> functions_of(std::string_view object) {
  const std::string_view table = section_of(object, ".debug_line");
  const std::vector<Line> lines = table.empty() ? std::vector<Line>{} : LineTable(table).run();
  const std::string_view symbols = section_of(object, ".symtab");
  const std::string_view names = section_of(object, ".strtab");

  std::vector<os::GeneratedFunction> functions;
  for (std::uint64_t place = 0; place < symbols.size() / sizeof(Elf64_Sym); ++place) {
    const auto symbol = item_of<Elf64_Sym>(symbols, place);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    functions.push_back({std::string(name_at(names, symbol.st_name)), symbol.st_value, symbol.st_size});
    std::copy_if(lines.begin(), lines.end(), std::back_inserter(functions.back().lines), [&](const Line& line) {
      return line.offset >= symbol.st_value && line.offset < symbol.st_value + symbol.st_size;
    });
  }
  return functions;
}

}  // namespace cubelet::cpu
