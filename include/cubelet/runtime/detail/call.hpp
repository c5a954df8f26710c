// A launch's arguments without their C++ types. It lives on the stack, so that a cached launch allocates nothing.
#pragma once

#include <cubelet/lang/detail/number.hpp>
#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/runtime/detail/region.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>

namespace cubelet::detail {

struct ScalarState;

/// The present value of a GraphScalar.
Number value_of(const ScalarState& scalar);

[[noreturn]] void fail_too_many(const char* things, std::size_t limit);

/// A list with its storage inline, which costs nothing until it is used.
template <class T, std::size_t Capacity>
class FixedList {
 public:
  /// `things` names the entries when there are too many.
  std::uint32_t add(const T& entry, const char* things) {
    if (size_ == Capacity) fail_too_many(things, Capacity);
    entries_[size_] = entry;
    return size_++;
  }
  void start_with_zeros(std::uint32_t count) {
    for (std::uint32_t number = 0; number < count; ++number) entries_[number] = {};
    size_ = count;
  }
  [[nodiscard]] std::span<T> all() { return {entries_.data(), size_}; }
  [[nodiscard]] std::span<const T> all() const { return {entries_.data(), size_}; }

 private:
  std::uint32_t size_ = 0;
  std::array<T, Capacity> entries_;
};

/// What the kernel cache does with a comptime argument of some type.
struct ComptimeType {
  bool (*equal)(const void* given, const void* kept);
  std::shared_ptr<const void> (*keep)(const void* value);
};

class Call {
 public:
  static constexpr std::size_t kMaxBuffers = 128;
  static constexpr std::size_t kMaxScalars = 1024;
  static constexpr std::size_t kMaxChangingScalars = 64;
  static constexpr std::size_t kMaxKeys = 512;

  struct BufferArgument {
    const Region* region;
    int width;  // 0 unless it is bound as vectors.
    bool writable;
    std::uint32_t length;     // The scalar that holds it.
    std::uint32_t parameter;  // Counted from 1, as messages do.
  };

  /// One piece of a specialisation's key.
  struct Key {
    std::uint64_t word;  // For a comptime argument, its hash.
    const void* value;   // Null but for a comptime argument.
    const ComptimeType* type;
    std::uint32_t parameter;  // 0 for what belongs to the launch as a whole.
  };

  /// Scalars that came from a GraphScalar.
  struct ChangingScalar {
    ScalarState* source;
    DType dtype;  // That the number has to fit.
    bool is_index;
    bool is_divisor;
    std::uint32_t first;
    std::uint32_t parameter;
  };

  Call() { scalars.start_with_zeros(kReservedScalars); }

  /// What is added from now on belongs to the kernel's next parameter.
  void next_parameter() { ++parameter_; }

  /// Each of these gives the number under which the trace finds what it added.
  std::uint32_t add_buffer(const Region& region, Form form, std::size_t struct_bytes, int width, bool writable);
  /// Throws if the number does not fit. An Any takes the number's own type. `source` is where it came from, if that is
  /// a GraphScalar.
  std::uint32_t add_scalar(const Number& number, Form form, ScalarState* source = nullptr) {
    // The usual cases need no check, and the caller's compiler can tell them from the rest.
    if (source == nullptr && !form.index && number.dtype == form.dtype) {
      if (form.dtype == DType::F32) return add_word(std::bit_cast<std::uint32_t>(static_cast<float>(number.real)));
      if (form.dtype == DType::I32 || form.dtype == DType::U32)
        return add_word(static_cast<std::uint32_t>(number.integer));
    }
    return convert_scalar(number, form, source);
  }
  std::uint32_t add_divisor(const Number& number, ScalarState* source = nullptr);

  /// Makes the specialisation depend on `word`, or on a comptime value that outlives the launch.
  void add_key(std::uint64_t word, const void* value = nullptr, const ComptimeType* type = nullptr) {
    keys.add({word, value, type, parameter_}, "comptime values and buffers");
  }
  /// Makes `Index` wide enough for `size`.
  void note_size(std::uint64_t size) { largest_size = size > largest_size ? size : largest_size; }

  FixedList<BufferArgument, kMaxBuffers> buffers;
  FixedList<std::uint64_t, kMaxScalars> scalars;
  FixedList<std::uint32_t, kMaxScalars> divisors;  // The first scalar of each.
  FixedList<ChangingScalar, kMaxChangingScalars> changing;
  FixedList<Key, kMaxKeys> keys;
  std::uint64_t largest_size = 0;

 private:
  std::uint32_t convert_scalar(const Number& number, Form form, ScalarState* source);
  std::uint32_t add_word(std::uint64_t word) { return scalars.add(word, "scalars"); }

  std::uint32_t parameter_ = 0;
};

}  // namespace cubelet::detail
