// The search for cubelet.toml. The file can name native code to load, so one that a stranger may have written is
// passed over.
#include "runtime/settings/file.hpp"

#include <atomic>
#include <cstdio>
#include <vector>

#include "ir/fail.hpp"
#include "os/os.hpp"
#include "os/user.hpp"
#include "runtime/settings/values.hpp"

namespace cubelet::runtime::settings {
namespace {

using State = os::UserFile::State;

constexpr std::size_t kMostBytes = std::size_t{64} << 10U;

File decode(const std::string& path, std::string bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  auto text = is_utf16 ? os::decode_utf16(std::move(bytes)) : std::optional(std::move(bytes));
  if (!text || text->find('\0') != std::string::npos) {
    fail(ErrorKind::InvalidArgument, "{} is not text in an encoding that Cubelet reads. Save it as UTF-8.", path);
  }
  return {path, std::move(*text)};
}

std::optional<File> read_named(const std::string& name) {
  if (parse_switch(name) == false) return std::nullopt;
  const std::string path = absolute_path(name).value_or(name);
  os::UserFile file = os::read_user_file(path, os::Writers::Any, kMostBytes);
  if (file.state != State::Read) {
    fail(ErrorKind::InvalidArgument, "CUBELET_CONFIG names '{}', which cannot be read: {}", path, file.reason);
  }
  return decode(path, std::move(file.bytes));
}

std::vector<std::string> places() {
  std::vector<std::string> paths;
  if (auto folder = os::working_folder()) {
    for (; folder->size() > 1; folder->resize(folder->rfind('/'))) paths.push_back(*folder + "/cubelet.toml");
    paths.emplace_back("/cubelet.toml");
  }
  if (const auto folder = os::user_config_folder()) paths.push_back(*folder + "/cubelet/cubelet.toml");
  return paths;
}

void warn_once(const std::string& path, const std::string& reason) {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  std::fprintf(stderr, "cubelet: %s is not read, since %s. If you trust it, name it in CUBELET_CONFIG.\n", path.c_str(),
               reason.c_str());
}

}  // namespace

std::optional<File> find_file() {
  if (const auto named = os::environment("CUBELET_CONFIG")) return read_named(*named);
  for (const std::string& path : places()) {
    os::UserFile file = os::read_user_file(path, os::Writers::Trusted, kMostBytes);
    if (file.state == State::Read) return decode(path, std::move(file.bytes));
    if (file.state == State::Failed) fail(ErrorKind::InvalidArgument, "{} cannot be read: {}", path, file.reason);
    if (file.state == State::Foreign) warn_once(path, file.reason);
  }
  return std::nullopt;
}

}  // namespace cubelet::runtime::settings
