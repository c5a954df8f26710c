// Both formats are specified in Linux's tools/perf/Documentation. LLVM has a writer of jitdump files too, but it adds
// 64 to each line's address, which perf then shows as it is.
#include "os/perf.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <system_error>
#include <tuple>

#include "os/files.hpp"
#include "os/os.hpp"

namespace cubelet::os {
namespace {

#if defined(__aarch64__)
constexpr std::uint32_t kMachine = EM_AARCH64;
#else
constexpr std::uint32_t kMachine = EM_X86_64;
#endif

std::uint64_t address_of(const char* section, std::uint64_t offset) {
  return reinterpret_cast<std::uintptr_t>(section) + offset;
}

void add_to_map(const char* section, const GeneratedFunction& function) {
  // Anyone may have put something under that name first.
  const File map(open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                      O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
  struct stat status{};
  if (fstat(map.descriptor(), &status) != 0 || status.st_uid != geteuid() || status.st_nlink != 1) return;
  const std::string line =
      fmt::format("{:x} {:x} {}\n", address_of(section, function.offset), function.bytes, function.name);
  std::ignore = write(map.descriptor(), line.data(), line.size());
}

template <class... Numbers>
std::string packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

/// By the clock of `perf record -k 1`.
std::uint64_t timestamp() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec)).count();
}

class JitDump {
 public:
  void add(const char* section, const GeneratedFunction& function) {
    const std::lock_guard lock(mutex_);
    if (process_ != getpid()) start();
    const std::uint64_t address = address_of(section, function.offset);
    if (!function.lines.empty()) {
      std::string lines = packed(address, std::uint64_t{function.lines.size() + 1});
      const auto add_line = [&](std::uint64_t offset, const GeneratedFunction::Line& line) {
        lines += packed(address_of(section, offset), line.number, std::uint32_t{0}) + line.file + '\0';
      };
      for (const GeneratedFunction::Line& line : function.lines) add_line(line.offset, line);
      add_line(function.offset + function.bytes, function.lines.back());  // The table ends at its last address.
      add_record(Record::Lines, lines);
    }
    add_record(Record::Code, packed(process_, gettid(), address, address, function.bytes, ++functions_) +
                                 function.name + '\0' + std::string(section + function.offset, function.bytes));
  }

 private:
  enum class Record : std::uint32_t { Code = 0, Lines = 2 };

  /// `perf inject` writes beside the file, so it gets a folder of its own.
  void start() {
    constexpr std::uint32_t kMagic = 0x4A695444;
    constexpr std::uint32_t kVersion = 1;
    constexpr std::uint32_t kHeaderBytes = 40;
    process_ = getpid();
    file_.reset();
    size_ = 0;
    std::string folder = environment("JITDUMPDIR").value_or("/tmp") + "/cubelet-jit-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) return;
    file_.emplace(open(fmt::format("{}/jit-{}.dump", folder, process_).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                       S_IRUSR | S_IWUSR));
    append(packed(kMagic, kVersion, kHeaderBytes, kMachine, std::uint32_t{0}, process_, timestamp(), std::uint64_t{0}));
    // It is by this mapping that perf learns of the file.
    std::ignore = mmap(nullptr, kHeaderBytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, file_->descriptor(), 0);
  }

  void add_record(Record kind, const std::string& body) {
    constexpr std::size_t kHeaderBytes = 16;
    append(packed(kind, static_cast<std::uint32_t>(kHeaderBytes + body.size()), timestamp()) + body);
  }

  void append(std::string_view bytes) {
    if (file_) file_->write(size_, bytes);
    size_ += bytes.size();
  }

  std::mutex mutex_;
  pid_t process_ = 0;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
  std::uint64_t functions_ = 0;
};

}  // namespace

void tell_perf(const char* section, const GeneratedFunction& function) {
  // It is never destroyed, so that launches from the destructors of static objects work.
  static JitDump& dump = *std::make_unique<JitDump>().release();
  add_to_map(section, function);
  try {
    dump.add(section, function);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the kernel runs all the same.
  }
}

}  // namespace cubelet::os
