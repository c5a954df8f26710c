// From an object file to code that can be called. Any thread may link.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace cubelet::cpu {

/// Makes the process's linker, if that has not been done. It takes longer than linking several kernels.
void prepare_linker();

/// Whether `perf` is told of some code. If so it is never freed, since its addresses must keep their names.
enum class Profiled : std::uint8_t { No, Yes };

/// An object file in executable memory, which is freed with this.
class LinkedCode {
 public:
  LinkedCode(std::string_view object, const std::string& symbol, Profiled profiled = Profiled::No);

  /// The address of the symbol.
  [[nodiscard]] void* address() const { return address_; }

 private:
  std::shared_ptr<void> library_;
  void* address_ = nullptr;
};

}  // namespace cubelet::cpu
