// The operating system's services on Linux.
#include "os/os.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "ir/fail.hpp"

namespace cubelet::os {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  std::string_view text = value != nullptr ? value : "";
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  if (text.size() >= 2 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front()) {
    text = text.substr(1, text.size() - 2);
  }
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

Library Library::open(std::string_view what, std::span<const std::string> candidates, std::string_view advice) {
  std::string tried;
  for (const std::string& candidate : candidates) {
    if (void* handle = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL)) return {handle, candidate};
    // The loader's own words matter only when the file is there and something else is wrong.
    const std::string_view reason = dlerror();
    const bool absent = reason.starts_with(candidate) && reason.ends_with("No such file or directory");
    tried += (tried.empty() ? "" : ", ") + (absent ? candidate : fmt::format("{} ({})", candidate, reason));
  }
  fail(ErrorKind::Unavailable, "{} was not found: tried {}. {}", what, tried, advice);
}

void* Library::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* Library::require(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr) {
    fail(ErrorKind::Unavailable, "{} has no function {}, so its version is not one that Cubelet supports", name_,
         symbol);
  }
  return address;
}

std::uint32_t fork_generation() {
  static std::atomic<std::uint32_t> generation{0};
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

int core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

std::uint64_t memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

void prefer_huge_pages(void* start, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, start, bytes) != nullptr) madvise(start, bytes / page * page, MADV_HUGEPAGE);
}

}  // namespace cubelet::os
