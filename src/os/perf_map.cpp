// The map has a line for each function: its start and size in hexadecimal, and its name.
#include "os/perf_map.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

#include "os/files.hpp"

namespace cubelet::os {
namespace {

struct Function {
  std::string_view name;
  std::uint64_t offset;
  std::uint64_t bytes;
};

/// Item `place` of the table at `offset`, or zeros if the object ends before it.
template <class T>
T item_of(std::string_view object, std::uint64_t offset, std::uint64_t place) {
  T item{};
  offset += place * sizeof item;
  if (offset + sizeof item <= object.size()) std::memcpy(&item, &object[offset], sizeof item);
  return item;
}

std::vector<Function> functions_of(std::string_view object) {
  std::vector<Function> functions;
  const auto header = item_of<Elf64_Ehdr>(object, 0, 0);
  for (unsigned section = 0; section < header.e_shnum; ++section) {
    const auto table = item_of<Elf64_Shdr>(object, header.e_shoff, section);
    if (table.sh_type != SHT_SYMTAB) continue;
    const auto names = item_of<Elf64_Shdr>(object, header.e_shoff, table.sh_link);
    for (std::uint64_t place = 0; place < table.sh_size / sizeof(Elf64_Sym); ++place) {
      const auto symbol = item_of<Elf64_Sym>(object, table.sh_offset, place);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const std::string_view rest = object.substr(std::min(names.sh_offset + symbol.st_name, object.size()));
      functions.push_back({rest.substr(0, rest.find('\0')), symbol.st_value, symbol.st_size});
    }
  }
  return functions;
}

}  // namespace

void add_to_perf_map(std::string_view object, std::string_view symbol, const void* address) {
  const std::vector<Function> functions = functions_of(object);
  const auto known = std::find_if(functions.begin(), functions.end(), [&](const auto& f) { return f.name == symbol; });
  if (known == functions.end()) return;
  const std::uint64_t start = reinterpret_cast<std::uintptr_t>(address) - known->offset;
  std::string lines;
  for (const Function& function : functions) {
    lines += fmt::format("{:x} {:x} {}\n", start + function.offset, function.bytes, function.name);
  }

  // Anyone may have put something under that name first.
  const File map(open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                      O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
  struct stat status{};
  if (fstat(map.descriptor(), &status) != 0 || status.st_uid != geteuid() || status.st_nlink != 1) return;
  std::ignore = write(map.descriptor(), lines.data(), lines.size());
}

}  // namespace cubelet::os
