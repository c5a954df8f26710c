// Files and folders on Linux.
#include "os/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <memory>
#include <system_error>
#include <thread>

namespace cubelet::os {
namespace {

constexpr std::string_view kTemporaryPrefix = ".cubelet-";
constexpr std::string_view kTemporarySuffix = ".partial";

[[noreturn]] void throw_error(int code = errno) { throw std::system_error(code, std::generic_category()); }

[[noreturn]] void throw_error(int code, const char* cause) {
  throw std::system_error(code, std::generic_category(), cause);
}

/// Opening a pipe would otherwise wait for its other end.
int open_at(int folder, const std::string& name, int flags, mode_t mode = 0) {
  return openat(folder, name.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode);
}

File checked(int descriptor) {
  if (descriptor < 0) throw_error();
  return File(descriptor);
}

struct stat status_of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) throw_error();
  return status;
}

bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void require_regular(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) throw_error(EISDIR);
  if (!S_ISREG(status.st_mode)) throw_error(EINVAL, "it is not a regular file");
}

/// A name beside `path`. Processes in two containers may have one number, so the time is in it too.
std::string temporary_beside(const std::string& path) {
  static std::atomic<std::uint64_t> count{0};
  return fmt::format("{}{}{:x}-{:x}-{:x}{}", path.substr(0, path.rfind('/') + 1), kTemporaryPrefix, getpid(),
                     std::chrono::system_clock::now().time_since_epoch().count(), ++count, kTemporarySuffix);
}

/// Renaming would put a file in the place of a device, too.
std::string replaceable(std::string path) {
  if (struct stat status{}; stat(path.c_str(), &status) == 0) require_regular(status);
  return path;
}

}  // namespace

std::string absolute_path(const std::string& path) {
  std::array<char, PATH_MAX> current{};
  if (path.starts_with('/') || getcwd(current.data(), current.size()) == nullptr) return path;
  return fmt::format("{}/{}", current.data(), path);
}

std::uint32_t user_id() { return geteuid(); }

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::open(const std::string& path) {
  File file = checked(open_at(AT_FDCWD, path, O_RDONLY));
  require_regular(status_of(file));
  return file;
}

std::uint64_t File::size() const { return static_cast<std::uint64_t>(status_of(*this).st_size); }

std::string File::read(std::uint64_t offset, std::uint64_t bytes) const {
  std::string result(bytes, '\0');
  std::uint64_t done = 0;
  while (done < bytes) {
    const ssize_t got = pread(descriptor_, &result[done], bytes - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) throw_error();
    if (got > 0) done += got;
  }
  result.resize(done);
  return result;
}

void File::write(std::uint64_t offset, std::string_view bytes) const {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes.size() > limit.rlim_cur) {
    throw_error(EFBIG);
  }
  for (std::uint64_t done = 0; done < bytes.size();) {
    const ssize_t put = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (put == 0) throw_error(ENOSPC);
    if (put < 0 && errno != EINTR) throw_error();
    if (put > 0) done += put;
  }
}

void File::touch() const {
  // The kernel's own stamps move in steps of milliseconds, which would leave files that are used together unordered.
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::array times{now, now};
  futimens(descriptor_, times.data());
}

NewFile::NewFile(const std::string& path)
    : folder_(AT_FDCWD),
      name_(replaceable(path)),
      temporary_(temporary_beside(path)),
      file_(checked(open_at(folder_, temporary_, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE))) {
  // Whoever could not read the old file must not read the new one.
  if (struct stat old{}; stat(name_.c_str(), &old) == 0) fchmod(file_.descriptor(), old.st_mode & ACCESSPERMS);
}

NewFile::NewFile(const File& folder, std::string name)
    : folder_(folder.descriptor()),
      name_(std::move(name)),
      temporary_(temporary_beside(name_)),
      file_(checked(open_at(folder_, temporary_, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR))) {}

NewFile::~NewFile() {
  if (!temporary_.empty()) unlinkat(folder_, temporary_.c_str(), 0);
}

void NewFile::commit() {
  if (folder_ == AT_FDCWD && fsync(file_.descriptor()) != 0) throw_error();
  if (renameat(folder_, temporary_.c_str(), folder_, name_.c_str()) != 0) throw_error();
  temporary_.clear();
}

bool NewFile::is_temporary(std::string_view name) {
  return name.starts_with(kTemporaryPrefix) && name.ends_with(kTemporarySuffix);
}

std::optional<PrivateFolder> PrivateFolder::open(const std::string& path) {
  const int descriptor = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (descriptor < 0 && errno == ENOENT) return std::nullopt;
  File folder = checked(descriptor);
  if (!is_private(status_of(folder))) throw_error(EACCES, "another user owns it or may write to it");
  return PrivateFolder(std::move(folder));
}

PrivateFolder PrivateFolder::create(const std::string& path) {
  if (auto folder = open(path)) return std::move(*folder);
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    if (mkdir(path.substr(0, end).c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_error();
  }
  if (auto folder = open(path)) return std::move(*folder);
  throw_error(ENOENT);
}

std::optional<File> PrivateFolder::find(const std::string& name) const {
  File file(open_at(folder_.descriptor(), name, O_RDONLY | O_NOFOLLOW));
  if (file.descriptor() < 0) return std::nullopt;
  const struct stat status = status_of(file);
  if (!S_ISREG(status.st_mode) || !is_private(status)) return std::nullopt;
  return file;
}

File PrivateFolder::find_or_add(const std::string& name) const {
  return checked(open_at(folder_.descriptor(), name, O_RDWR | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR));
}

bool PrivateFolder::remove(const std::string& name) const {
  if (unlinkat(folder_.descriptor(), name.c_str(), 0) == 0) return true;
  if (errno != ENOENT) throw_error();
  return false;
}

std::vector<PrivateFolder::Item> PrivateFolder::list() const {
  const int descriptor = open_at(folder_.descriptor(), ".", O_RDONLY | O_DIRECTORY);
  if (descriptor < 0) throw_error();
  const auto close_stream = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(fdopendir(descriptor), close_stream);
  if (!stream) {
    close(descriptor);
    throw_error(ENOMEM);
  }
  std::vector<Item> items;
  while (const dirent* entry = readdir(stream.get())) {
    struct stat status{};
    if (fstatat(descriptor, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode)) continue;
    items.push_back({entry->d_name, static_cast<std::uint64_t>(status.st_size),
                     std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec)});
  }
  return items;
}

// A file system that has no locks gives another error, and then everyone goes ahead.
PrivateFolder::Lock::Lock(const PrivateFolder& folder, std::chrono::milliseconds patience)
    : descriptor_(folder.folder_.descriptor()) {
  constexpr std::chrono::microseconds kPause{200};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (held_ && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    held_ = std::chrono::steady_clock::now() < deadline;
    std::this_thread::sleep_for(kPause);
  }
}

// Closing would not do, since the child of a fork may have the descriptor too.
PrivateFolder::Lock::~Lock() { flock(descriptor_, LOCK_UN); }

}  // namespace cubelet::os
