// The threads that all cpu devices of a process share. They start when first needed, and again after a fork.
#pragma once

#include <cstdint>

namespace cubelet::cpu {

/// Items to work through, such as cubes.
struct Work {
  std::uint64_t count;
  std::uint64_t grain;  ///< The fewest that are worth another thread's while.
  int threads;          ///< The most threads that may take part, with the caller's.
};

using Task = void(const void* context, int seat, std::uint64_t first, std::uint64_t end);

/// Calls `task` on ranges that cover the items, and returns when all are done. The caller takes part, in seat 0, and
/// never waits for a thread to wake. Ranges start in rising order, so an item may wait for an earlier one.
void share(Work work, Task* task, const void* context);

/// The same for a callable `body(seat, first, end)`, which must not throw. Small work stays on the caller's thread.
template <class Body>
void share(Work work, const Body& body) {
  if (work.threads == 1 || work.count / 2 < work.grain) return body(0, 0, work.count);
  const auto task = [](const void* context, int seat, std::uint64_t first, std::uint64_t end) {
    (*static_cast<const Body*>(context))(seat, first, end);
  };
  share(work, task, &body);
}

/// How many threads the pool has started in this process.
int pool_size();

}  // namespace cubelet::cpu
