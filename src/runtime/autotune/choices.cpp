// The table of choices, and the waits for a turn.
#include "runtime/autotune/choices.hpp"

#include <algorithm>
#include <condition_variable>

namespace cubelet::autotune {

/// A thread, as the others see it.
struct Chooser {
  const Choice* awaited = nullptr;
};

namespace {

thread_local Chooser this_thread;

/// One lock for all turns, since a ring of waits may pass through any tuners. It is held only to hand them over.
struct Turns {
  std::mutex mutex;
  std::condition_variable ended;
};

Turns& turns() {
  static Turns shared;
  return shared;
}

std::size_t hash(std::uint64_t device, const TuningKey& key) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  std::uint64_t mixed = device * kGoldenRatio;
  // Buckets are powers of two, so the high bits must come down.
  for (const std::uint64_t value : values_of(key)) mixed = (std::rotl(mixed, 29) ^ value) * kGoldenRatio;
  return (mixed ^ mixed >> 32U) * kGoldenRatio >> 32U;
}

}  // namespace

const Ranking* Choice::make(Ranking ranking) {
  std::call_once(making_, [&] {
    ranking_ = std::move(ranking);
    made_.store(true, std::memory_order_release);
  });
  return &ranking_;
}

void Choice::postpone() {
  constexpr int kLongestPause = 1 << 16;
  calls_to_skip_ = next_pause_;
  next_pause_ = std::clamp(2 * next_pause_, 1, kLongestPause);
}

Turn::Turn(Choice& choice) {
  std::unique_lock lock(turns().mutex);
  while (choice.chooser_ != nullptr) {
    for (const Chooser* other = choice.chooser_; other != nullptr;
         other = other->awaited != nullptr ? other->awaited->chooser_ : nullptr) {
      if (other == &this_thread) return;
    }
    this_thread.awaited = &choice;
    turns().ended.wait(lock);
    this_thread.awaited = nullptr;
  }
  choice.chooser_ = &this_thread;
  held_ = &choice;
}

Turn::~Turn() {
  if (held_ == nullptr) return;
  const std::lock_guard lock(turns().mutex);
  held_->chooser_ = nullptr;
  turns().ended.notify_all();
}

Choices::Choices() {
  constexpr std::size_t kFirstSize = 16;
  current_ = tables_.emplace_back(std::make_unique<Table>(kFirstSize)).get();
}

Choice* Choices::find(std::uint64_t device, const TuningKey& key) const {
  const Table& table = *current_.load(std::memory_order_acquire);
  const auto wanted = values_of(key);
  for (std::size_t at = hash(device, key);; ++at) {
    Choice* choice = table[at & (table.size() - 1)].load(std::memory_order_acquire);
    if (choice == nullptr) return nullptr;
    const auto values = values_of(choice->key);
    if (choice->device == device && std::equal(values.begin(), values.end(), wanted.begin(), wanted.end())) {
      return choice;
    }
  }
}

Choice& Choices::find_or_add(std::uint64_t device, const TuningKey& key) {
  if (Choice* found = find(device, key)) return *found;
  const std::lock_guard lock(mutex_);
  if (Choice* found = find(device, key)) return *found;
  if (const std::size_t size = tables_.back()->size(); 2 * choices_.size() >= size) {
    Table& larger = *tables_.emplace_back(std::make_unique<Table>(2 * size));
    for (const auto& choice : choices_) insert(larger, *choice);
    current_.store(&larger, std::memory_order_release);
  }
  Choice& added = *choices_.emplace_back(std::make_unique<Choice>(device, key));
  insert(*tables_.back(), added);
  return added;
}

void Choices::insert(Table& table, Choice& choice) {
  const std::size_t mask = table.size() - 1;
  std::size_t at = hash(choice.device, choice.key) & mask;
  while (table[at].load(std::memory_order_relaxed) != nullptr) at = (at + 1) & mask;
  table[at].store(&choice, std::memory_order_release);
}

}  // namespace cubelet::autotune

std::string cubelet::detail::TunerState::describe(const TuningKey& key) const {
  std::string values;
  for (const std::uint64_t value : values_of(key)) {
    if (!values.empty()) values += ", ";
    values += std::to_string(static_cast<std::int64_t>(value));
  }
  return "tuner '" + name + "' with key {" + values + "}";
}
