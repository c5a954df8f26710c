// What a tuner has chosen, for each device and key, and whose turn it is to choose.
#pragma once

#include <cubelet/runtime/autotune.hpp>

#include <atomic>
#include <mutex>

namespace cubelet::autotune {

/// A candidate's place in a ranking.
struct Standing {
  std::uint32_t candidate = 0;
  std::optional<double> seconds = {};
  std::string why_skipped = {};
};

/// Every candidate, in the order in which a call tries them.
using Ranking = std::vector<Standing>;

struct Chooser;

/// One key on one device. It has nothing of the device's but its id, so it is harmless once that has closed.
class Choice {
 public:
  Choice(std::uint64_t device, const TuningKey& key) : device(device), key(key) {}

  /// Null until it is made. After that it never changes.
  [[nodiscard]] const Ranking* ranking() const { return made_.load(std::memory_order_acquire) ? &ranking_ : nullptr; }
  /// A second call has no effect.
  const Ranking* make(Ranking ranking);

  /// After each time that there was no room for trials, twice as many calls go by before the next try.
  void postpone();
  /// Whether this call is one of those.
  bool is_postponed() {
    if (calls_to_skip_ <= 0) return false;
    return calls_to_skip_-- > 0;
  }

  const std::uint64_t device;
  const TuningKey key;

 private:
  friend class Turn;

  std::atomic<bool> made_{false};
  Ranking ranking_;
  std::once_flag making_;
  std::atomic<int> calls_to_skip_{0};
  int next_pause_ = 0;                // A Turn guards it.
  const Chooser* chooser_ = nullptr;  // The thread that has the turn.
};

/// The right to run trials for a choice. It waits for the thread that has it, unless that would never end: if that is
/// this thread, or waits for it, as can happen when tuners call each other.
class Turn {
 public:
  explicit Turn(Choice& choice);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  [[nodiscard]] bool is_held() const { return held_ != nullptr; }

 private:
  Choice* held_ = nullptr;
};

/// A hash table that only grows. To find what it has takes no lock and writes nothing.
class Choices {
 public:
  Choices();

  [[nodiscard]] Choice* find(std::uint64_t device, const TuningKey& key) const;
  Choice& find_or_add(std::uint64_t device, const TuningKey& key);

 private:
  using Table = std::vector<std::atomic<Choice*>>;  // A power of two of them, and at most half in use.

  static void insert(Table& table, Choice& choice);

  std::atomic<const Table*> current_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Table>> tables_;  // A reader may still be in one that was outgrown.
  std::vector<std::unique_ptr<Choice>> choices_;
};

}  // namespace cubelet::autotune

namespace cubelet::detail {

/// What the handles of one tuner share, but for its functions.
class TunerState {
 public:
  explicit TunerState(std::string name) : name(std::move(name)) {}

  /// How messages refer to a call, such as "tuner 'sum' with key {14, 4096}".
  [[nodiscard]] std::string describe(const TuningKey& key) const;

  const std::string name;
  std::vector<std::string> candidates;
  autotune::Choices choices;
};

}  // namespace cubelet::detail
