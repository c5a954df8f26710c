// A set of the units in a plane, each known by its lane: its position in the plane.
#pragma once

#include <bit>
#include <cstdint>

namespace cubelet::check {

class Mask {
 public:
  Mask() = default;
  /// The lanes below `count`, which is at least 1.
  static Mask first(std::uint32_t count) { return Mask(~Bits{0} >> (128 - count)); }

  void insert(std::uint32_t lane) { bits_ |= Bits{1} << lane; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] std::uint32_t size() const { return std::popcount(low()) + std::popcount(high()); }
  [[nodiscard]] Mask without(Mask other) const { return Mask(bits_ & ~other.bits_); }
  Mask& operator|=(Mask other) {
    bits_ |= other.bits_;
    return *this;
  }
  bool operator==(const Mask&) const = default;

  /// These two need a set that is not empty.
  [[nodiscard]] std::uint32_t lowest() const {
    return low() != 0 ? std::countr_zero(low()) : 64 + std::countr_zero(high());
  }
  [[nodiscard]] std::uint32_t highest() const {
    return high() != 0 ? 127 - std::countl_zero(high()) : 63 - std::countl_zero(low());
  }

  // A mask is its own iterator: the lanes that are yet to be visited.
  [[nodiscard]] Mask begin() const { return *this; }
  [[nodiscard]] static Mask end() { return {}; }
  std::uint32_t operator*() const { return lowest(); }
  void operator++() { bits_ &= bits_ - 1; }

 private:
  __extension__ using Bits = unsigned __int128;
  explicit Mask(Bits bits) : bits_(bits) {}
  [[nodiscard]] std::uint64_t low() const { return static_cast<std::uint64_t>(bits_); }
  [[nodiscard]] std::uint64_t high() const { return static_cast<std::uint64_t>(bits_ >> 64); }

  Bits bits_ = 0;
};

}  // namespace cubelet::check
