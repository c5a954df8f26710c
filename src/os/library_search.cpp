// Follows the order of glibc's loader: what is loaded, the search path, and ld.so.cache.
#include "os/library_search.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <vector>

#include "os/files.hpp"

namespace cubelet::os {
namespace {

using Handle = std::unique_ptr<void, int (*)(void*)>;

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

/// With RTLD_NOLOAD the loader goes by name, so that this also finds one that the program opened from anywhere.
std::optional<std::string> find_loaded(const std::string& name) {
  const Handle library(dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
  link_map* map = nullptr;
  if (!library || dlinfo(library.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return std::nullopt;
  return real_path(map->l_name);
}

/// The program's run path, LD_LIBRARY_PATH and the system's folders.
std::vector<std::string> search_path() {
  const Handle program(dlopen(nullptr, RTLD_LAZY), dlclose);
  Dl_serinfo sizes{};
  if (!program || dlinfo(program.get(), RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
  if (dlinfo(program.get(), RTLD_DI_SERINFO, storage.data()) != 0) return {};
  const Dl_serpath* paths = storage.front().dls_serpath;
  std::vector<std::string> folders;
  folders.reserve(sizes.dls_cnt);
  for (unsigned place = 0; place < sizes.dls_cnt; ++place) folders.emplace_back(paths[place].dls_name);
  return folders;
}

/// Each format of that file has held the paths as C strings.
std::optional<std::string> find_in_loader_cache(const std::string& name) {
  std::string cache;
  try {
    const File file = File::open("/etc/ld.so.cache");
    cache = file.read(0, file.size());
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  const std::size_t found = cache.find('/' + name + '\0');
  if (found == std::string::npos) return std::nullopt;
  return real_path(&cache[cache.rfind('\0', found) + 1]);
}

std::optional<std::string> locate(const std::string& name) {
  if (name.find('/') != std::string::npos) return real_path(name);
  if (auto path = find_loaded(name)) return path;
  for (std::string& folder : search_path()) {
    if (auto path = real_path(folder.append("/").append(name))) return path;
  }
  return find_in_loader_cache(name);
}

}  // namespace

std::optional<std::string> locate_library(std::span<const std::string> candidates) {
  for (const std::string& candidate : candidates) {
    if (auto path = locate(candidate)) return path;
  }
  return std::nullopt;
}

}  // namespace cubelet::os
