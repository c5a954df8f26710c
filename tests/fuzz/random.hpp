// A source of random choices that is the same with every compiler and standard library, so that a seed names one
// program everywhere. For the same reason, no call in this folder has two arguments that both draw from it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace cubelet::fuzz {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

  std::uint64_t below(std::uint64_t limit) { return bits() % limit; }
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  bool one_in(std::uint64_t chances) { return below(chances) == 0; }

  template <class Choices>
  auto pick(const Choices& choices) {
    return *std::next(std::begin(choices), below(std::size(choices)));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace cubelet::fuzz
