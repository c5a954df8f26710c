// Dumps of kernels, for reading what the compiler made.
#include "runtime/dump.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "ir/fail.hpp"
#include "ir/print.hpp"

namespace cubelet::runtime {
namespace {

void write_file(const std::filesystem::path& path, std::string_view contents, std::ios::openmode mode) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (!error) {
    std::ofstream file(path, std::ios::binary | mode);
    file.write(contents.data(), static_cast<std::streamsize>(contents.size()));
    file.close();
    if (file) return;
    error = {errno, std::generic_category()};
  }
  fail(ErrorKind::InvalidArgument, "dump_dir (CUBELET_DUMP_DIR) is set, and '{}' cannot be written: {}", path.string(),
       error.message());
}

}  // namespace

void add_dumps(const std::optional<std::string>& folder, const ir::Kernel& traced, std::string_view backend,
               CompileOptions& options) {
  constexpr std::size_t kHashDigits = 12;
  if (!folder) return;
  const std::string stem = std::filesystem::path(*folder) / fmt::format("{}.{}.{}.", ir::identifier(traced), backend,
                                                                        ir::hash(traced).substr(0, kHashDigits));

  options.dump = [stem](std::string_view extension, std::string_view contents) {
    if (extension.starts_with('.')) extension.remove_prefix(1);
    write_file(stem + std::string(extension), contents, std::ios::trunc);
  };
  options.dump("ir", ir::print(traced));
  options.passes.observe = [stem, observe = options.passes.observe, mode = std::ios::trunc](
                               std::string_view pass, const ir::Kernel& kernel) mutable {
    write_file(stem + "passes.ir", fmt::format("; after {}\n{}\n", pass, ir::print(kernel)), mode);
    mode = std::ios::app;
    if (observe) observe(pass, kernel);
  };
}

}  // namespace cubelet::runtime
