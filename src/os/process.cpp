// The process's hooks on Linux.
#include "os/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace cubelet::os {
namespace {

std::atomic<void (*)()> exit_action{nullptr};

struct ExitWatcher {
  ~ExitWatcher() {
    if (const auto action = exit_action.load()) action();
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
  exit_action = action;
  watch_if_main_thread();
  std::atexit(action);
}

void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace cubelet::os
