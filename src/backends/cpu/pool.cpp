// The pool: a list of open jobs, which idle threads join.
#include "backends/cpu/pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "backends/cpu/per_process.hpp"
#include "os/threads.hpp"

namespace cubelet::cpu {
namespace {

/// How long a thread looks for news before it sleeps: about what it costs to be woken, a few times over.
constexpr std::chrono::microseconds kSpinTime{50};
/// A thread claims this fraction of its share of what is left, so that ranges shrink and all finish together.
constexpr std::uint64_t kClaimsPerShare = 8;

template <class Condition>
bool spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    os::spin_hint();
  }
  return true;
}

struct Job {
  Work work;
  Task* task;
  const void* context;
  int seats_taken = 1;          // Under the pool's mutex.
  std::atomic<int> helpers{0};  // Those still at work.
  alignas(64) std::atomic<std::uint64_t> next{0};

  void take_part(int seat) {
    std::uint64_t first = next.load(std::memory_order_relaxed);
    while (first < work.count) {
      const std::uint64_t left = work.count - first;
      const std::uint64_t end = first + std::min(left, std::max(work.grain, left / (kClaimsPerShare * work.threads)));
      if (!next.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
      task(context, seat, first, end);
      first = next.load(std::memory_order_relaxed);
    }
  }

  [[nodiscard]] bool wants_help() const {
    return seats_taken < work.threads && next.load(std::memory_order_relaxed) < work.count;
  }
};

class Pool {
 public:
  void run(Job& job) {
    post(job);
    job.take_part(0);
    std::unique_lock lock(mutex_);
    std::erase(jobs_, &job);
    lock.unlock();
    const auto finished = [&] { return job.helpers.load(std::memory_order_acquire) == 0; };
    if (spin_until(finished)) return;
    lock.lock();
    helper_left_.wait(lock, finished);
  }

  int size() {
    const std::lock_guard lock(mutex_);
    return size_;
  }

 private:
  void post(Job& job) {
    std::unique_lock lock(mutex_);
    try {
      for (; size_ < job.work.threads - 1; ++size_) os::start_thread("cubelet", [this] { serve(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that there are do the job.
    }
    jobs_.push_back(&job);
    const int awake = size_ - sleepers_;
    const int to_wake = std::min(sleepers_, job.work.threads - 1 - (jobs_.size() == 1 ? awake : 0));
    const bool everyone = to_wake == sleepers_;
    posts_.fetch_add(1, std::memory_order_relaxed);
    lock.unlock();
    if (everyone) return posted_.notify_all();
    for (int woken = 0; woken < to_wake; ++woken) posted_.notify_one();
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      const auto open = std::find_if(jobs_.begin(), jobs_.end(), [](const Job* job) { return job->wants_help(); });
      if (open != jobs_.end()) {
        help(**open, lock);
        continue;
      }
      const std::uint64_t seen = posts_.load(std::memory_order_relaxed);
      const auto has_news = [&] { return posts_.load(std::memory_order_relaxed) != seen; };
      lock.unlock();
      if (spin_until([&] { return has_news() && lock.try_lock(); })) continue;
      lock.lock();
      ++sleepers_;
      posted_.wait(lock, has_news);
      --sleepers_;
    }
  }

  void help(Job& job, std::unique_lock<std::mutex>& lock) {
    const int seat = job.seats_taken++;
    job.helpers.fetch_add(1, std::memory_order_relaxed);
    lock.unlock();
    job.take_part(seat);
    if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
    if (job.helpers.fetch_sub(1, std::memory_order_release) == 1) helper_left_.notify_all();  // The job may be gone.
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable helper_left_;
  std::vector<Job*> jobs_;
  int size_ = 0;
  int sleepers_ = 0;
  alignas(64) std::atomic<std::uint64_t> posts_{0};
};

/// It is never destroyed, so that launches from the destructors of static objects work.
Pool& pool() {
  static auto* const instance = std::make_unique<PerProcess<Pool>>().release();
  return instance->get();
}

}  // namespace

void share(Work work, Task* task, const void* context) {
  work.threads = static_cast<int>(std::min<std::uint64_t>(work.threads, work.count / work.grain));
  Job job{work, task, context};
  pool().run(job);
}

int pool_size() { return pool().size(); }

}  // namespace cubelet::cpu
