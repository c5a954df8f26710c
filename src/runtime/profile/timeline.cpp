// Brackets a device's work with timed fences, and writes it to the trace once they are done.
#include "runtime/profile/timeline.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <thread>

#include "ir/fail.hpp"
#include "os/os.hpp"
#include "os/process.hpp"
#include "runtime/profile/device_clock.hpp"

namespace cubelet::runtime {
namespace {

using namespace std::chrono_literals;

/// To ask a fence may make a back end submit its batch, so fences are asked only after this long or this much work.
constexpr auto kPollTime = 50ms;
constexpr std::size_t kPollSpans = 256;
/// Work past this much that waits on one lane is not timed.
constexpr std::size_t kMostPending = 8192;
/// How long the end of the process waits for work that nobody has waited for.
constexpr auto kExitPatience = 2s;

std::string_view category_of(Activity activity) {
  constexpr std::array kNames{"launch", "copy",  "fill",    "upload", "download",
                              "replay", "trace", "compile", "load",   "tune"};
  static_assert(kNames.size() == static_cast<std::size_t>(Activity::Tune) + 1);
  return kNames[static_cast<std::size_t>(activity)];
}

os::Task invent_task(std::string name) {
  static std::atomic<std::uint32_t> next{os::kTaskIdLimit};
  return {next++, std::move(name)};
}

/// It has no fence if the queue refuses. The work then fails by itself, or does not need to.
Mark try_mark(CommandQueue& queue) {
  Mark mark{.asked = TraceClock::now()};
  try {
    mark.fence = queue.mark(Timestamp::Yes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the work is noted as untimed.
  }
  return mark;
}

class TracedTimeline final : public Timeline {
 public:
  TracedTimeline(TraceFile& file, std::string_view device);
  ~TracedTimeline() override;

  void on_device(CommandQueue& queue, std::uint32_t lane, Activity activity, std::string_view name, std::uint64_t bytes,
                 detail::Callback<> enqueue) override;
  void on_host(Activity activity, std::string_view name, detail::Callback<> work) override;

 private:
  struct Pending {
    Activity activity;
    std::string name;
    std::uint64_t bytes;
    Mark start;
    Mark end;
    DeviceClock::Anchor earlier;
  };

  struct Row {
    Track track;
    std::deque<Pending> pending;  // In the order of their ends.
    DeviceClock::Interval last;
  };

  struct All {
    std::mutex mutex;
    std::set<TracedTimeline*> open;
    std::atomic<bool> exiting{false};
  };

  static All& all();
  static void finish_all();
  void finish(TraceClock::time_point deadline);

  // These are called with the mutex held.
  Row& row_of(std::uint32_t lane);
  void collect();
  bool try_write(Row& row, const Pending& work);
  void write_untimed(Activity activity, std::string_view name, std::uint64_t bytes, TraceClock::time_point asked);

  TraceFile& file_;
  const os::Task device_;
  std::mutex mutex_;
  std::uint32_t generation_ = os::fork_generation();
  std::map<std::uint32_t, Row> rows_;
  Track untimed_{device_, invent_task("not timed")};
  DeviceClock clock_;
  TraceClock::time_point next_poll_;
  std::size_t since_poll_ = 0;
};

TracedTimeline::All& TracedTimeline::all() {
  // It is never destroyed, since a device may be a static object.
  static All& timelines = *std::make_unique<All>().release();
  return timelines;
}

TracedTimeline::TracedTimeline(TraceFile& file, std::string_view device)
    : file_(file), device_(invent_task(std::string(device))) {
  // Anew for each device: handlers run in reverse order, and this one must come before those of the device's driver.
  os::before_exit(finish_all);
  const std::lock_guard lock(all().mutex);
  all().open.insert(this);
}

TracedTimeline::~TracedTimeline() {
  {
    const std::lock_guard lock(all().mutex);
    all().open.erase(this);
  }
  if (generation_ == os::fork_generation()) {
    for (auto& [lane, row] : rows_) {
      try {
        if (!row.pending.empty()) row.pending.back().end.fence->wait();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the work is noted as untimed.
      }
    }
    finish(TraceClock::now());
  }
  file_.flush();
}

void TracedTimeline::finish_all() {
  if (all().exiting.exchange(true)) return;
  const TraceClock::time_point deadline = TraceClock::now() + kExitPatience;
  const std::lock_guard lock(all().mutex);
  for (TracedTimeline* timeline : all().open) {
    timeline->finish(deadline);
    timeline->file_.flush();
  }
}

void TracedTimeline::finish(TraceClock::time_point deadline) {
  const auto pause = [&] {
    if (TraceClock::now() >= deadline) return false;
    std::this_thread::sleep_for(1ms);
    return true;
  };
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock()) {
    if (!pause()) return;
  }
  if (generation_ != os::fork_generation()) return;  // The work is the parent's, and so may the driver be.
  const auto is_idle = [](const auto& entry) { return entry.second.pending.empty(); };
  collect();
  while (!std::all_of(rows_.begin(), rows_.end(), is_idle) && pause()) collect();
  for (auto& [lane, row] : rows_) {
    for (const Pending& work : row.pending) write_untimed(work.activity, work.name, work.bytes, work.start.asked);
    row.pending.clear();
  }
}

TracedTimeline::Row& TracedTimeline::row_of(std::uint32_t lane) {
  if (generation_ != os::fork_generation()) {
    generation_ = os::fork_generation();
    for (auto& [number, row] : rows_) row.pending.clear();  // The parent writes these.
  }
  const auto [entry, is_new] = rows_.try_emplace(lane);
  if (is_new) entry->second.track = {device_, invent_task(fmt::format("queue {}", lane))};
  return entry->second;
}

void TracedTimeline::on_device(CommandQueue& queue, std::uint32_t lane, Activity activity, std::string_view name,
                               std::uint64_t bytes, detail::Callback<> enqueue) {
  // The lock keeps the work of other threads from between the two fences, but none may wait behind a transfer.
  const bool may_wait = activity == Activity::Upload || activity == Activity::Download;
  std::unique_lock lock(mutex_);
  Row& row = row_of(lane);
  const Mark start = row.pending.size() < kMostPending ? try_mark(queue) : Mark{.asked = TraceClock::now()};
  if (may_wait) lock.unlock();
  enqueue();
  if (may_wait) lock.lock();

  if (const Mark end = start.fence ? try_mark(queue) : Mark(); end.fence) {
    row.pending.push_back({activity, std::string(name), bytes, start, end, clock_.latest(start)});
  } else {
    write_untimed(activity, name, bytes, start.asked);
  }
  // A download has emptied the queue, and its last fence must not wait in a batch for the work that comes next.
  const bool exiting = all().exiting;
  if (activity == Activity::Download || ++since_poll_ >= kPollSpans || start.asked >= next_poll_ || exiting) collect();
  if (exiting) file_.flush();
}

void TracedTimeline::collect() {
  for (auto& [lane, row] : rows_) {
    while (!row.pending.empty() && try_write(row, row.pending.front())) row.pending.pop_front();
  }
  since_poll_ = 0;
  next_poll_ = TraceClock::now() + kPollTime;
}

bool TracedTimeline::try_write(Row& row, const Pending& work) {
  const bool follows_own = row.last.anchor.fence && row.last.anchor.time >= work.earlier.time;
  const DeviceClock::Anchor& earlier = follows_own ? row.last.anchor : work.earlier;
  try {
    if (!work.end.fence->is_done() || !work.start.fence->is_done() || !earlier.fence->is_done()) return false;
    DeviceClock::Interval interval = clock_.place(work.start, work.end, earlier);
    // The format has no place for spans that overlap on a track, as rounding or a transfer may make them.
    interval.start = std::max(interval.start, row.last.end);
    interval.end = std::max(interval.end, interval.start);
    file_.add(row.track, {category_of(work.activity), work.name, interval.start, interval.end, work.bytes});
    row.last = std::move(interval);
  } catch (const Error&) {
    write_untimed(work.activity, work.name, work.bytes, work.start.asked);
    // The fault may be the anchor's, so later work starts a new chain.
    clock_.forget_anchor();
    row.last.anchor = {};
  }
  return true;
}

void TracedTimeline::write_untimed(Activity activity, std::string_view name, std::uint64_t bytes,
                                   TraceClock::time_point asked) {
  file_.add(untimed_, {category_of(activity), name, asked, asked, bytes});
}

void TracedTimeline::on_host(Activity activity, std::string_view name, detail::Callback<> work) {
  const std::string_view category = category_of(activity);
  const std::string label = fmt::format("{} {}", category, name);
  const TraceClock::time_point start = TraceClock::now();
  const auto note = [&] {
    file_.add({os::this_process(), os::this_thread()}, {category, label, start, TraceClock::now(), 0, device_.name});
    file_.flush();
  };
  try {
    work();
  } catch (...) {
    note();
    throw;
  }
  note();
}

}  // namespace

std::unique_ptr<Timeline> Timeline::open(const Config& config, std::string_view device) {
  if (!config.trace) return nullptr;
  return std::make_unique<TracedTimeline>(TraceFile::at(*config.trace), device);
}

}  // namespace cubelet::runtime
