// The user's folders and files on Linux, where the XDG Base Directory Specification places them.
#include "os/user.hpp"

#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>
#include <system_error>

#include "os/os.hpp"

namespace cubelet::os {
namespace {

using State = UserFile::State;

std::optional<std::string> absolute_path_in(const char* variable) {
  auto path = environment(variable);
  if (path && !path->starts_with('/')) path.reset();
  return path;
}

std::optional<std::string> base_folder(const char* variable, const char* below_home) {
  if (auto named = absolute_path_in(variable)) return named;
  const auto home = home_folder();
  return home ? std::optional(*home + below_home) : std::nullopt;
}

UserFile failure(State state) { return {.state = state, .reason = std::generic_category().message(errno)}; }

std::optional<UserFile> refusal(const struct stat& status) {
  if (status.st_uid != geteuid() && status.st_uid != 0) {
    return UserFile{.state = State::Foreign, .reason = "it belongs to another user"};
  }
  if (!S_ISLNK(status.st_mode) && (status.st_mode & S_IWOTH) != 0) {
    return UserFile{.state = State::Foreign, .reason = "every user may write to it"};
  }
  return std::nullopt;
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

std::optional<std::string> working_folder() {
  std::array<char, PATH_MAX> path{};
  if (getcwd(path.data(), path.size()) == nullptr) return std::nullopt;
  return path.data();
}

std::optional<std::string> home_folder() { return absolute_path_in("HOME"); }
std::optional<std::string> user_cache_folder() { return base_folder("XDG_CACHE_HOME", "/.cache"); }
std::optional<std::string> user_config_folder() { return base_folder("XDG_CONFIG_HOME", "/.config"); }

UserFile read_user_file(const std::string& path, Writers writers, std::size_t limit) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return failure(State::Absent);
  if (auto refused = refusal(status); refused && writers == Writers::Trusted) return *refused;

  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (!file || fstat(fileno(file.get()), &status) != 0) return failure(State::Failed);
  // Again for what was opened, which a link may have led to.
  if (auto refused = refusal(status); refused && writers == Writers::Trusted) return *refused;

  std::string bytes(limit + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) return failure(State::Failed);
  if (bytes.size() > limit) {
    return {.state = State::Failed, .reason = "it has more than " + std::to_string(limit) + " bytes"};
  }
  return {.state = State::Read, .bytes = std::move(bytes)};
}

std::optional<std::string> decode_utf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> owner(converter, iconv_close);

  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  if (unread != 0) return std::nullopt;
  text.resize(text.size() - room);
  return text;
}

}  // namespace cubelet::os
