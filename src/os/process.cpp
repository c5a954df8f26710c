// The process's hooks on Linux.
#include "os/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>

namespace cubelet::os {
namespace {

using Action = void (*)();

constexpr std::size_t kMaxExitActions = 4;
std::array<std::atomic<Action>, kMaxExitActions> exit_actions{};

struct ExitWatcher {
  ~ExitWatcher() {
    for (const Action action : exit_actions) {
      if (action != nullptr) action();
    }
  }
};

/// `exit` destroys its caller's thread_local objects first of all, while handlers run from the newest back.
bool watch_if_main_thread() {
  if (gettid() != getpid()) return false;
  thread_local const ExitWatcher watcher;
  return true;
}

// The main thread may never call Cubelet, but it nearly always loads it.
[[maybe_unused]] const bool kWatched = watch_if_main_thread();

}  // namespace

void before_exit(void (*action)()) {
  for (std::atomic<Action>& slot : exit_actions) {
    Action known = nullptr;
    if (slot.compare_exchange_strong(known, action) || known == action) break;
  }
  watch_if_main_thread();
  std::atexit(action);
}

void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace cubelet::os
