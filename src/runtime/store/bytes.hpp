// Writes numbers, text and lists as bytes, and reads them back with every length checked.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ir/fail.hpp"

namespace cubelet::runtime {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

template <class T>
concept Storable = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class ByteWriter {
 public:
  template <Storable T>
  void number(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void text(std::string_view text) {
    number<std::uint64_t>(text.size());
    bytes_ += text;
  }
  /// `write` is called with each item.
  template <class Items, class Write>
  void list(const Items& items, Write write) {
    number<std::uint64_t>(std::size(items));
    for (const auto& item : items) write(item);
  }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// It throws an Error where the bytes end too soon.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <Storable T>
  T number() {
    if constexpr (std::is_same_v<T, bool>) {
      return number<std::uint8_t>() != 0;
    } else {
      T value;
      const std::string_view bytes = next(sizeof value);
      std::memcpy(&value, bytes.data(), bytes.size());
      return value;
    }
  }
  std::string_view text() { return next(number<std::uint64_t>()); }
  /// `read` gives each item, and takes at least a byte.
  template <class Read>
  auto list(Read read) {
    std::vector<decltype(read())> items;
    for (auto left = number<std::uint64_t>(); left != 0; --left) items.push_back(read());
    return items;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view next(std::uint64_t bytes) {
    if (bytes > rest_.size()) fail(ErrorKind::InvalidArgument, "it ends {} bytes too soon", bytes - rest_.size());
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace cubelet::runtime
