// Checks a launch as a whole against its device, and finishes its key and its scalars.
#pragma once

#include <cubelet/runtime/device.hpp>

#include "lang/trace.hpp"
#include "runtime/work.hpp"

namespace cubelet::runtime {

/// It lives on the stack, as the Call does.
class Plan {
 public:
  /// Binds the launch's arguments. Throws, with the kernel's name, if one of them or the grid is wrong.
  Plan(const detail::DeviceState& device, const detail::Launch& launch);

  /// What tracing needs, for a specialisation that is new.
  [[nodiscard]] lang::Signature signature() const;

  /// It points into this plan.
  LaunchWork work(const Specialization& specialization);
  [[nodiscard]] unsigned index_bits() const { return wide_index_ ? 64 : 32; }

  detail::Call call;
  std::array<std::uint64_t, 3> cubes{};

 private:
  void bind_indirect_grid();
  /// Whether the kernel reads its grid itself. A device on the host has the counts at hand, and needs no loop.
  [[nodiscard]] bool loops_over_cubes() const;
  void resolve_grid();
  void resolve_buffers();
  [[nodiscard]] std::uint32_t find_same_range(std::uint32_t number) const;
  [[nodiscard]] lang::BufferParameter buffer_parameter(std::uint32_t number) const;
  [[nodiscard]] bool is_flat() const { return cubes[1] == 1 && cubes[2] == 1 && indirect_axes_ <= 1; }
  [[nodiscard]] bool is_split() const;
  void finish_key();

  const detail::DeviceState& device_;
  const detail::Launch& launch_;
  std::array<int, 3> units_{};
  bool wide_index_ = false;
  std::uint32_t indirect_axes_ = 0;
  BufferStorage storage_;
};

}  // namespace cubelet::runtime
