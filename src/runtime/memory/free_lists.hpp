// Finds a free span that fits, in constant time: the two-level segregated fit of Masmano, Ripoll, Crespo and Real.
#pragma once

#include <array>
#include <cstdint>

namespace cubelet::runtime {

struct Chunk;

/// A part of a chunk, used or free.
struct Span {
  Chunk* chunk = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_free = false;
  Span* before = nullptr;  // Its neighbours in the chunk.
  Span* after = nullptr;
  Span* previous = nullptr;  // Its neighbours in its free list.
  Span* next = nullptr;
};

/// One list for each class of sizes. A power of two has 32 classes, and a bit says of each list whether it has a span.
class FreeLists {
 public:
  void insert(Span& span);
  void remove(Span& span);
  /// A span of at least `bytes`, from the smallest class that has one at hand; or null. Sizes are at least 32.
  [[nodiscard]] Span* find(std::uint64_t bytes) const;

 private:
  static constexpr unsigned kStepBits = 5;
  static constexpr unsigned kSteps = 1U << kStepBits;
  static constexpr unsigned kPowers = 64;

  struct SizeClass {
    unsigned power;
    unsigned step;
  };
  static SizeClass class_of(std::uint64_t bytes);

  std::uint64_t powers_ = 0;
  std::array<std::uint32_t, kPowers> steps_{};
  std::array<std::array<Span*, kSteps>, kPowers> lists_{};
};

}  // namespace cubelet::runtime
