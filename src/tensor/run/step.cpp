// Binds the ports of a step to the buffers and numbers of a snapshot, and calls the kernel library.
#include "tensor/run/step.hpp"

#include <map>

#include "kernels/elementwise/plan.hpp"

namespace cubelet::lazy {
namespace {

using kernels::detail::Variables;
using kernels::detail::mapping::Limit;

/// About the arithmetic that a GPU does in the time that it takes to load and store an f32.
constexpr int kLongFormula = 4 * kSeries;

void bind_feeds(const Snapshot& graph, const std::vector<Port>& ports, BufferOf buffer_of, Variables& variables) {
  for (const Port& port : ports) {
    for (const auto& [kind, vertex, operand, dtype, window] : port.expansion.feeds) {
      if (kind == Operand::Kind::Array) {
        variables.read.push_back(
            {buffer_of(*graph.vertices[vertex].node), graph.vertices[vertex].offset + window.offset});
      } else if (kind == Operand::Kind::Number) {
        variables.numbers.push_back(&*graph.node(vertex).operands[operand].number);
      }
    }
  }
}

void bind_stores(const Snapshot& graph, const Step& step, const Device& device, BufferOf buffer_of, Bound& bound) {
  std::size_t stores = 0;
  for (const Port& port : step.outputs) stores += port.stores.size();
  bound.made.reserve(stores);  // The variables point into it.
  for (const Port& port : step.outputs) {
    for (const auto& [vertex, window] : port.stores) {
      if (is_assigned(graph, vertex)) {
        const Tensor& target = *graph.target;
        bound.variables.written.push_back(
            {buffer_of(*Access::node(target)), Access::window(target).offset + window.offset});
      } else {
        const Node& node = graph.node(vertex);
        bound.variables.written.push_back(
            {&bound.made.emplace_back(device.empty(node.dtype, node.size)), window.offset});
      }
    }
  }
}

void bind_step(const Snapshot& graph, const Step& step, const Device& device, Bound& bound, BufferOf buffer_of) {
  bound.variables.read.clear();
  bound.variables.written.clear();
  bound.variables.numbers.clear();
  bound.made.clear();
  bind_feeds(graph, step.inputs, buffer_of, bound.variables);
  bind_feeds(graph, step.outputs, buffer_of, bound.variables);
  bind_stores(graph, step, device, buffer_of, bound);
}

/// Makes the arguments of the library's functions, and takes the variables in their order.
class Caller {
 public:
  Caller(const Device& device, const Variables& variables)
      : device_(device),
        read_(variables.read.data()),
        written_(variables.written.data()),
        number_(variables.numbers.data()) {}

  void run(const Snapshot& graph, const Step& step) {
    if (step.call == kNoVertex) {
      const Port& port = step.outputs.front();
      const Limit limit = port.expansion.footprint.cost > kLongFormula ? Limit::Arithmetic : Limit::Memory;
      return kernels::detail::mapping::map(port.functor, operands(port), arrays(port), limit);
    }
    const Node& node = graph.node(step.call);
    std::vector<kernels::Input> inputs;
    std::vector<kernels::Output> outputs;
    inputs.reserve(step.inputs.size());
    outputs.reserve(step.outputs.size());
    for (const Port& port : step.inputs) inputs.push_back(input(port, node.operands[inputs.size()].as));
    for (const Port& port : step.outputs) outputs.push_back(output(port, node.call->results[outputs.size()]));
    node.call->run(inputs, outputs);
  }

 private:
  static kernels::Array array(const Variables::Start& start, const Window& window) {
    return {*start.buffer, window.shape, window.strides, start.offset};
  }

  std::vector<kernels::Operand> operands(const Port& port) {
    std::vector<kernels::Operand> all;
    all.reserve(port.expansion.feeds.size());
    for (const auto& [kind, vertex, operand, dtype, window] : port.expansion.feeds) {
      if (kind == Operand::Kind::Array) {
        all.emplace_back(array(*read_++, window));
      } else if (kind == Operand::Kind::Number) {
        all.emplace_back(**number_++);
      } else {
        all.emplace_back(kernels::Positions(window.shape, window.strides, window.offset, dtype));
      }
    }
    return all;
  }

  std::vector<kernels::Array> arrays(const Port& port) {
    std::vector<kernels::Array> all;
    all.reserve(port.stores.size());
    for (const Port::Store& store : port.stores) all.push_back(array(*written_++, store.window));
    return all;
  }

  kernels::Input input(const Port& port, DType dtype) {
    std::vector<kernels::Operand> all = operands(port);
    const Dims& shape = port.domain.shape;
    // Numbers alone would leave it with no shape. The program ignores a further parameter.
    if (std::ranges::all_of(all, &kernels::Operand::scalar)) {
      all.emplace_back(kernels::Positions(shape, std::vector<std::int64_t>(shape.size())));
    }
    return {port.functor, std::move(all), dtype};
  }

  kernels::Output output(const Port& port, const Call::Result& result) {
    if (!port.members.empty()) return {arrays(port), port.functor, operands(port)};
    const Buffer<Any> unwanted = device_.empty(result.dtype, product(result.whole.shape));
    return array({&unwanted, 0}, result.whole);
  }

  const Device& device_;
  const Variables::Start* read_;
  const Variables::Start* written_;
  const Scalar* const* number_;
};

bool is_worth_repeating(const Snapshot& graph, const Step& step) {
  constexpr double kMostBytes = 16 << 20;  // Beyond it, the work takes longer than the library's planning.
  return step.bytes_read + step.bytes_written <= kMostBytes &&
         (step.call == kNoVertex || graph.node(step.call).call->settings);
}

}  // namespace

void run_step(const Snapshot& graph, const Step& step, const Device& device, Bound& bound) {
  run_step(graph, step, device, bound, [](const Node& node) { return &node.buffer; });
}

void run_step(const Snapshot& graph, const Step& step, const Device& device, Bound& bound, BufferOf buffer_of) {
  bind_step(graph, step, device, bound, buffer_of);
  if (step.repeater.repeat(device, bound.variables)) return;
  const auto call = [&] { Caller(device, bound.variables).run(graph, step); };
  // The first run of a plan is often its only one.
  const bool is_watched = std::exchange(step.has_run, true) && is_worth_repeating(graph, step);
  is_watched ? step.repeater.watch(bound.variables, call) : call();
}

void rehearse_step(const Snapshot& graph, const Step& step, const Device& device) {
  std::map<const Node*, Buffer<Any>> stand_ins;
  Bound bound;
  bind_step(graph, step, device, bound, [&](const Node& node) -> const Buffer<Any>* {
    if (node.kind == Node::Kind::Stored) return &node.buffer;
    if (!stand_ins.contains(&node)) stand_ins[&node] = device.empty(node.dtype, node.size);
    return &stand_ins[&node];
  });
  Caller(device, bound.variables).run(graph, step);
}

}  // namespace cubelet::lazy
