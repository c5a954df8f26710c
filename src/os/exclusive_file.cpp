// Exclusive files and the names of tasks on Linux.
#include "os/exclusive_file.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace cubelet::os {
namespace {

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

}  // namespace

std::unique_ptr<ExclusiveFile> ExclusiveFile::create(const std::string& path) {
  // Without O_NONBLOCK, a named pipe would hang here.
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  if (descriptor < 0) throw_errno();
  auto file = std::make_unique<ExclusiveFile>(descriptor);
  // Any other failure means that the file system has no locks.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  file->resize(0);
  return file;
}

ExclusiveFile::~ExclusiveFile() { close(descriptor_); }

void ExclusiveFile::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw_errno();
    offset += static_cast<std::uint64_t>(written);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void ExclusiveFile::resize(std::uint64_t bytes) const {
  // A device such as /dev/null has no size.
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0 && errno != EINVAL) throw_errno();
}

Task this_process() { return {static_cast<std::uint32_t>(getpid()), program_invocation_short_name}; }

Task this_thread() {
  std::array<char, 16> name{};  // The most that Linux keeps.
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return {static_cast<std::uint32_t>(gettid()), name.data()};
}

}  // namespace cubelet::os
