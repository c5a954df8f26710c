// What one step of a plan asks of whichever device runs it.
#pragma once

#include "tensor/fusion/plan.hpp"
#include "tensor/offload/calibration.hpp"

namespace cubelet::lazy {

struct Demand {
  Demand(const Snapshot& graph, const Step& step);

  /// Without any transfer. Formulas are `slowdown` times as slow as they were measured.
  [[nodiscard]] double seconds_on(const Calibration& device, double slowdown = 1) const;
  /// What a device lacks for it, such as "f64", or nothing.
  [[nodiscard]] std::string_view lack_of(const DeviceProperties& device) const;

  std::string_view name;
  std::int64_t size = 0;
  std::vector<Node*> arrays;  // The stored nodes that it reads, and the one that it assigns to, each once.
  Node* target = nullptr;
  std::vector<Node*> results;  // Those that it gives new memory, in the order of `Bound::made`.

  double bytes = 0;
  double result_bytes = 0;
  double formula_operations = 0;
  double call_operations = 0;
  int bindings = 0;
  bool uses_f64 = false;
  bool uses_int64 = false;
};

}  // namespace cubelet::lazy
