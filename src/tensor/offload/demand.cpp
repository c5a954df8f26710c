// Sums up a step's arrays, types and work.
#include "tensor/offload/demand.hpp"

#include "tensor/graph/types.hpp"
#include "tensor/run/step.hpp"

namespace cubelet::lazy {

Demand::Demand(const Snapshot& graph, const Step& step)
    : bytes(step.bytes_read + step.bytes_written),
      result_bytes(step.bytes_written),
      formula_operations(step.operations) {
  const auto note_type = [&](DType dtype) {
    uses_f64 |= part_type(dtype) == DType::F64;
    uses_int64 |= is_integer(dtype) && size_of(dtype) == sizeof(std::int64_t);
  };
  const auto note_operation = [&](int vertex) {
    note_type(graph.node(vertex).dtype);
    for (const Operand& operand : graph.node(vertex).operands) note_type(operand.as);
  };
  for (const auto* ports : {&step.inputs, &step.outputs}) {
    for (const Port& port : *ports) {
      size = std::max(size, product(port.domain.shape));
      std::ranges::for_each(port.expansion.computed, note_operation);
      std::ranges::for_each(port.members, note_operation);
      for (const Feed& feed : port.expansion.feeds) {
        note_type(feed.dtype);
        if (feed.kind == Operand::Kind::Array) arrays.push_back(graph.vertices[feed.vertex].node);
      }
      for (const Port::Store& store : port.stores) {
        name = graph.node(store.vertex).formula.name;
        if (is_assigned(graph, store.vertex)) {
          arrays.push_back(target = Access::node(*graph.target).get());
        } else {
          results.push_back(graph.vertices[store.vertex].node);
        }
      }
    }
  }
  bindings = static_cast<int>(arrays.size() + results.size());
  std::ranges::sort(arrays);
  arrays.erase(std::unique(arrays.begin(), arrays.end()), arrays.end());
  if (step.call == kNoVertex) return;
  const Call& call = *graph.node(step.call).call;
  name = call.name;
  call_operations = call.operations;
  if (call.launches == Launches::ForEachInput) {
    const auto arrays_in = [](const Port& port) { return port.expansion.footprint.arrays; };
    bindings = arrays_in(*std::ranges::max_element(step.inputs, {}, arrays_in)) + 1;
  }
  bindings += call.scratch;
  for (const Call::Result& result : call.results) note_type(result.dtype);
}

double Demand::seconds_on(const Calibration& device, double slowdown) const {
  const double arithmetic =
      formula_operations * device.formula_seconds * slowdown + call_operations * device.product_seconds;
  return std::max(device.kernel.seconds_for(bytes),
                  device.kernel.seconds_for(0) + arithmetic * (uses_f64 ? device.f64_factor : 1));
}

std::string_view Demand::lack_of(const DeviceProperties& device) const {
  if (uses_f64 && !device.has_f64) return "f64";
  if (uses_int64 && !device.has_int64) return "64-bit integers";
  return bindings > device.max_buffers ? "bindings for so many arrays" : "";
}

}  // namespace cubelet::lazy
