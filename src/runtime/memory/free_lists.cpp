// The lists, and the bits that index them.
#include "runtime/memory/free_lists.hpp"

#include <bit>

namespace cubelet::runtime {

FreeLists::SizeClass FreeLists::class_of(std::uint64_t bytes) {
  const auto power = static_cast<unsigned>(std::bit_width(bytes)) - 1;
  return {power, static_cast<unsigned>(bytes >> (power - kStepBits)) % kSteps};
}

void FreeLists::insert(Span& span) {
  const auto [power, step] = class_of(span.bytes);
  Span*& head = lists_[power][step];
  span.is_free = true;
  span.previous = nullptr;
  span.next = head;
  if (head != nullptr) head->previous = &span;
  head = &span;
  steps_[power] |= 1U << step;
  powers_ |= std::uint64_t{1} << power;
}

void FreeLists::remove(Span& span) {
  const auto [power, step] = class_of(span.bytes);
  span.is_free = false;
  if (span.next != nullptr) span.next->previous = span.previous;
  (span.previous != nullptr ? span.previous->next : lists_[power][step]) = span.next;
  if (lists_[power][step] == nullptr) steps_[power] &= ~(1U << step);
  if (steps_[power] == 0) powers_ &= ~(std::uint64_t{1} << power);
}

Span* FreeLists::find(std::uint64_t bytes) const {
  // Its own class may have smaller spans too. A few are tried, so that a size that was just freed is found again.
  constexpr int kTries = 4;
  auto [power, step] = class_of(bytes);
  Span* span = lists_[power][step];
  for (int tries = 0; span != nullptr && tries < kTries; ++tries, span = span->next) {
    if (span->bytes >= bytes) return span;
  }
  std::uint32_t steps = steps_[power] & (~1U << step);
  if (steps == 0) {
    const std::uint64_t powers = powers_ & (~std::uint64_t{1} << power);
    if (powers == 0) return nullptr;
    power = static_cast<unsigned>(std::countr_zero(powers));
    steps = steps_[power];
  }
  return lists_[power][static_cast<unsigned>(std::countr_zero(steps))];
}

}  // namespace cubelet::runtime
