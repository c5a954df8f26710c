// Every call to the operating system that standard C++ does not cover. It stands below all layers but errors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cubelet::os {

/// An environment variable without the spaces and quotes around it, or nothing if it is unset or blank.
std::optional<std::string> environment(const char* name);

/// A shared library. It stays loaded until the process ends, since drivers leave threads and exit handlers behind.
class Library {
 public:
  /// Opens the first of `candidates`, names or paths, that loads. If none does, throws an Error of kind Unavailable
  /// which says that `what` is missing, what was tried, and then `advice`.
  static Library open(std::string_view what, std::span<const std::string> candidates, std::string_view advice);

  /// The name that it was opened under.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// A symbol's address, or null.
  [[nodiscard]] void* find(const char* symbol) const;

  /// Points `function` at a symbol, and throws if the library lacks it.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(require(symbol));
  }

 private:
  Library(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}
  [[nodiscard]] void* require(const char* symbol) const;

  void* handle_;
  std::string name_;
};

/// How many times `fork` has made this process from the one that first called this function. Threads and driver state
/// from an earlier generation are gone. It costs one load.
std::uint32_t fork_generation();

/// The cores that this process may use.
int core_count();

/// The machine's physical memory.
std::uint64_t memory_bytes();

/// Asks for huge pages behind a large block. It is a hint, and cannot fail.
void prefer_huge_pages(void* start, std::size_t bytes);

}  // namespace cubelet::os
