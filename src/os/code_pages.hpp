// Memory for generated code.
#pragma once

#include <cstddef>
#include <span>

namespace cubelet::os {

/// Two areas side by side, so that code reaches its data by short offsets. Pages that are not touched cost nothing.
class CodePages {
 public:
  /// Each area has at least so many bytes. Throws `std::bad_alloc` if the system refuses.
  explicit CodePages(std::size_t bytes);
  CodePages(const CodePages&) = delete;
  CodePages& operator=(const CodePages&) = delete;
  ~CodePages();

  [[nodiscard]] std::span<char> code() const { return {start_, bytes_}; }
  [[nodiscard]] std::span<char> data() const { return {start_ + bytes_, bytes_}; }

  /// Makes the code executable, and no longer writable. It is false if the system refuses.
  [[nodiscard]] bool seal() const;

 private:
  std::size_t bytes_;
  char* start_;
};

}  // namespace cubelet::os
