// Checks a launch as a whole against its device, and finishes its key and its scalars.
#pragma once

#include <cubelet/runtime/device.hpp>

#include "lang/trace.hpp"
#include "runtime/backend.hpp"

namespace cubelet::runtime {

/// It lives on the stack, as the Call does.
class Plan {
 public:
  /// Binds the launch's arguments. Throws, with the kernel's name, if one of them or the grid is wrong.
  Plan(const detail::DeviceState& device, const detail::Launch& launch);

  /// What tracing needs, for a specialisation that is new.
  [[nodiscard]] lang::Signature signature() const;

  /// The buffers' ranges, and after them `log` if there is one.
  std::span<const Range> ranges(const Range* log);

  detail::Call call;
  std::array<std::uint64_t, 3> cubes{};

 private:
  void resolve_grid();
  void resolve_buffers();
  [[nodiscard]] std::uint32_t find_same_range(std::uint32_t number) const;
  [[nodiscard]] lang::BufferParameter buffer_parameter(std::uint32_t number) const;
  [[nodiscard]] bool is_flat() const { return cubes[1] == 1 && cubes[2] == 1; }
  [[nodiscard]] bool is_split() const;
  void finish_key();

  /// Storage that is not initialised, since a launch uses little of it.
  union RangeStorage {
    RangeStorage() {}
    std::array<Range, detail::Call::kMaxBuffers + 1> all;
  };

  const detail::DeviceState& device_;
  const detail::Launch& launch_;
  std::array<int, 3> units_{};
  bool wide_index_ = false;
  RangeStorage ranges_;
};

}  // namespace cubelet::runtime
