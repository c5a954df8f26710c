// Threads start when there is work and end when there is none, so an idle process has none. An exit or a fork waits for
// the builds that are running, since a compiler survives neither the loss of its globals nor that of its threads.
#include "runtime/warm_up/build_queue.hpp"

#include <condition_variable>
#include <list>
#include <system_error>

#include "os/process.hpp"
#include "os/threads.hpp"
#include "runtime/build.hpp"
#include "runtime/device_state.hpp"

namespace cubelet::runtime {

struct BuildJob {
  enum class State : std::uint8_t { Idle, Queued, Running };

  std::weak_ptr<detail::DeviceState> device;
  std::weak_ptr<Specialization> target;
  State state = State::Idle;
  std::exception_ptr failure;
};

namespace build_queue {
namespace {

using State = BuildJob::State;
using Lock = std::unique_lock<std::mutex>;

thread_local bool is_worker = false;

/// Its owners may have gone meanwhile, so that the device closes here.
std::exception_ptr attempt(const BuildJob& job) {
  const auto device = job.device.lock();
  if (!device) return nullptr;
  try {
    if (const auto target = job.target.lock()) load_or_compile(*device, *target);
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

class Queue {
 public:
  Progress request(detail::DeviceState& device, Specialization& target, Retry retry) {
    Lock lock(mutex_);
    const bool ready = target.ready.load(std::memory_order_acquire);
    if (ready && (!target.job || target.job->state != State::Running)) return {.finished = true};
    if (!target.job) {
      target.job = std::make_shared<BuildJob>(BuildJob{device.weak_from_this(), target.weak_from_this()});
    }
    BuildJob& job = *target.job;
    if (job.state != State::Idle) return {};
    if (job.failure && retry == Retry::No) return {true, job.failure};

    jobs_.push_back(target.job);
    job.state = State::Queued;
    job.failure = nullptr;
    if (threads_ < device.config.compile_threads) start_thread();
    if (threads_ > 0 && !closed_) return {};
    run(job, lock);
    return {true, job.failure};
  }

  void help(Specialization& target) {
    Lock lock(mutex_);
    if (target.job && target.job->state == State::Queued) run(*target.job, lock);
  }

  void withdraw(Specialization& target) {
    Lock lock(mutex_);
    if (!target.job) return;
    changed_.wait(lock, [&] { return target.job->state != State::Running; });
    target.job->state = State::Idle;
  }

  void close() {
    Lock lock(mutex_);
    closed_ = true;
    forget_jobs();
    if (!is_worker) changed_.wait(lock, [&] { return threads_ == 0; });
  }

  /// It leaves the mutex locked, for one of the next two.
  void before_fork() {
    Lock lock(mutex_);
    ++forks_;
    if (!is_worker) changed_.wait(lock, [&] { return running_ == 0; });
    lock.release();
  }

  void after_fork_in_parent() {
    const Lock lock(mutex_, std::adopt_lock);
    --forks_;
    changed_.notify_all();
  }

  /// The child has none of the threads, and queues again what it asks about.
  void after_fork_in_child() {
    const Lock lock(mutex_, std::adopt_lock);
    forget_jobs();
    threads_ = 0;
    forks_ = 0;
    std::construct_at(&changed_);  // The old one counts waiters that are not here.
  }

 private:
  void start_thread() {
    if (closed_) return;
    try {
      os::start_thread("cubelet-compile", [this] { serve(); });
      ++threads_;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that there are do the work.
    }
  }

  void serve() {
    is_worker = true;
    Lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return forks_ == 0; });
      if (jobs_.empty()) break;
      const std::shared_ptr<BuildJob> job = std::move(jobs_.front());
      jobs_.pop_front();
      if (job->state == State::Queued) run(*job, lock);
    }
    --threads_;
    changed_.notify_all();
  }

  void run(BuildJob& job, Lock& lock) {
    job.state = State::Running;
    ++running_;
    lock.unlock();
    std::exception_ptr failure = attempt(job);
    lock.lock();
    --running_;
    job.failure = std::move(failure);
    job.state = State::Idle;
    changed_.notify_all();
  }

  void forget_jobs() {
    for (const auto& job : jobs_) {
      if (job->state == State::Queued) job->state = State::Idle;
    }
    jobs_.clear();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<BuildJob>> jobs_;  // Those that are no longer Queued are passed over.
  int threads_ = 0;
  int running_ = 0;
  int forks_ = 0;        // While there is one, no thread takes a job.
  bool closed_ = false;  // The process is ending.
};

/// It is never destroyed, so that launches from the destructors of static objects work.
Queue& queue() {
  static Queue& instance = *std::make_unique<Queue>().release();
  return instance;
}

void watch_process() {
  static std::once_flag once;
  std::call_once(once, [] {
    os::before_exit([] { queue().close(); });
    os::around_fork([] { queue().before_fork(); }, [] { queue().after_fork_in_parent(); },
                    [] { queue().after_fork_in_child(); });
  });
}

}  // namespace

Progress request(detail::DeviceState& device, Specialization& target, Retry retry) {
  watch_process();
  return queue().request(device, target, retry);
}

void help(Specialization& target) { queue().help(target); }

void withdraw(Specialization& target) { queue().withdraw(target); }

}  // namespace build_queue
}  // namespace cubelet::runtime
