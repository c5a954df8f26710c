// Adds operations to the graph, and keeps it within bounds.
#include "tensor/graph/node.hpp"

#include <limits>

#include "ir/fail.hpp"
#include "runtime/deferred.hpp"
#include "tensor/run/evaluate.hpp"

namespace cubelet::lazy {
namespace {

/// An operation adds 1 to the backlog of its deepest operand, and more for large arrays, which it may alone keep alive.
constexpr int kMostBacklog = 512;
constexpr std::int64_t kBytesOfBacklog = std::int64_t{4} << 20U;

/// Adds to a list of weak pointers, and drops the dead ones often enough that it stays in proportion to the living.
void add_weakly(std::vector<std::weak_ptr<Node>>& list, const std::shared_ptr<Node>& node) {
  if (!list.empty() && list.back().expired()) {
    list.back() = node;
    return;
  }
  if (list.size() == list.capacity()) {
    std::erase_if(list, [](const std::weak_ptr<Node>& each) { return each.expired(); });
    list.reserve(2 * list.size());
  }
  list.push_back(node);
}

void list_as_read(const std::shared_ptr<Node>& node) {
  if (node->is_exposed && !std::exchange(node->is_listed, true)) add_weakly(exposed_and_read(), node);
}

/// The nodes that a recording has made. They are void unless it comes to its end as a graph.
struct Made {
  Made() = default;
  Made(const Made&) = delete;
  Made& operator=(const Made&) = delete;
  ~Made() {
    if (will_run) return;
    for (const std::weak_ptr<Node>& each : nodes) {
      if (const std::shared_ptr<Node> node = each.lock()) node->is_void = true;
    }
  }

  std::vector<std::weak_ptr<Node>> nodes;
  bool will_run = false;
};

/// Has the current capture end with the work of its tensors that are then alive and lazy.
void finish_with_recording(const std::shared_ptr<Node>& node) {
  thread_local std::uint64_t recording = 0;
  thread_local std::weak_ptr<Made> latest;
  std::shared_ptr<Made> made = recording == node->recording ? latest.lock() : nullptr;
  if (!made) {
    latest = made = std::make_shared<Made>();
    recording = node->recording;
    runtime::before_recording_ends(node->device, [made, is_graph = runtime::is_capturing(node->device)] {
      evaluate_held(made->nodes);
      made->will_run = is_graph;
    });
  }
  add_weakly(made->nodes, node);
}

/// What has to be done about a new node at once.
enum class Urgency : std::uint8_t { None, Backlog, Evaluate };

/// Tells a new node's operands of it. It needs the lock.
Urgency link_locked(const std::shared_ptr<Node>& node) {
  bool may_change = false;
  std::int64_t deepest = 0;
  std::int64_t bytes = 0;
  for (const Operand& operand : node->operands) {
    if (!operand.node) continue;
    // One warm-up may go on from another's tensors.
    if (operand.node->is_void && (node->recording == 0 || runtime::is_capturing(node->device)))
      require_elements(*operand.node);
    add_weakly(operand.node->readers, node);
    list_as_read(operand.node);
    may_change |= operand.node->is_volatile;
    deepest = std::max<std::int64_t>(deepest, operand.node->backlog);
    if (operand.node->kind == Node::Kind::Stored) bytes += operand.node->bytes();
  }
  node->backlog = static_cast<int>(std::min<std::int64_t>(deepest + 1 + bytes / kBytesOfBacklog, kMostBacklog));
  // A volatile tensor is overwritten with no notice, so its readers cannot wait.
  if (may_change && node->recording == 0) return Urgency::Evaluate;
  return deepest >= kMostBacklog ? Urgency::Backlog : Urgency::None;
}

Urgency link(const std::shared_ptr<Node>& node) {
  const std::lock_guard lock(graph_mutex());
  return link_locked(node);
}

void settle(const std::shared_ptr<Node>& node, Urgency urgency) {
  if (node->recording != 0) finish_with_recording(node);
  if (urgency == Urgency::Evaluate) evaluate_node(*node);
  if (urgency == Urgency::Backlog) work_off_backlog(*node);
}

std::shared_ptr<Node> make_map(Formula&& formula, DType dtype, std::vector<Operand>&& operands, const Device& device,
                               const Window& whole) {
  for (Operand& operand : operands) {
    if (operand.kind != Operand::Kind::Number) stretch(operand.window, whole.shape);
  }
  auto node = std::make_shared<Node>(Node::Kind::Map, device, dtype, whole);
  node->recording = runtime::current_recording(device);
  node->formula = std::move(formula);
  node->operands = std::move(operands);
  return node;
}

void require_operands_on(std::string_view function, const Device& device, const std::vector<Operand>& operands) {
  for (const Operand& operand : operands) {
    if (operand.node) require_same_device(function, device, operand.node->device);
  }
}

/// Gives a tensor for each of the call's results.
void defer_into(Call&& call, std::span<Tensor> tensors) {
  const auto maker = std::make_shared<Node>(Node::Kind::Call, call.inputs.front().node->device, DType::None, Window());
  const Device& device = maker->device;
  require_operands_on(call.name, device, call.inputs);
  for (Operand& input : call.inputs) {
    if (product(input.window.shape) != 0) continue;
    input = Operand(allocate(device, input.as, packed(input.window.shape)), input.reads);
  }
  maker->recording = runtime::current_recording(device);
  maker->operands = std::move(call.inputs);
  maker->call = std::make_unique<Call>(std::move(call));
  maker->results.resize(tensors.size());
  for (std::size_t number = 0; number < tensors.size(); ++number) {
    const Call::Result& result = maker->call->results[number];
    if (product(result.whole.shape) == 0) {
      tensors[number] = allocate(device, result.dtype, result.whole);
      continue;
    }
    auto node = std::make_shared<Node>(Node::Kind::Result, device, result.dtype, result.whole);
    node->recording = maker->recording;
    node->operands.emplace_back(Access::make(maker, {}));
    maker->results[number] = node;
    maker->readers.push_back(node);
    tensors[number] = Access::make(std::move(node), result.whole);
  }
  const auto for_each_lazy = [&](const auto& visit) {
    for (const Tensor& tensor : tensors) {
      if (Access::node(tensor)->size != 0) visit(Access::node(tensor));
    }
  };
  std::unique_lock lock(graph_mutex());
  const Urgency urgency = link_locked(maker);
  for_each_lazy([&](const std::shared_ptr<Node>& node) { node->backlog = maker->backlog; });
  lock.unlock();
  for_each_lazy([&](const std::shared_ptr<Node>& node) { settle(node, urgency); });
}

}  // namespace

Node::Node(Kind kind, const Device& device, DType dtype, Window whole)
    : device(device), dtype(dtype), whole(std::move(whole)), size(product(this->whole.shape)), kind(kind) {}

// The nodes that die with this one leave their operands to its loop, so that a long chain needs no deep stack.
Node::~Node() {
  thread_local std::vector<std::vector<Operand>>* left = nullptr;
  if (operands.empty()) return;
  if (left != nullptr) {
    left->push_back(std::move(operands));
    return;
  }
  std::vector<std::vector<Operand>> lists;
  left = &lists;
  operands.clear();
  while (!lists.empty()) {
    const std::vector<Operand> dying = std::move(lists.back());
    lists.pop_back();
  }
  left = nullptr;
}

std::mutex& graph_mutex() {
  static constinit std::mutex mutex;
  return mutex;
}

std::vector<std::weak_ptr<Node>>& exposed_and_read() {
  static std::vector<std::weak_ptr<Node>> nodes;
  return nodes;
}

void expose(const std::shared_ptr<Node>& node) {
  node->is_exposed = true;
  if (!node->readers.empty()) list_as_read(node);
}

const std::shared_ptr<Node>& Access::node(const Tensor& x) {
  if (!x.node_) refuse("Tensor", "it was made by default or moved from, and can only be assigned to");
  return x.node_;
}

void require_same_device(std::string_view function, const Device& one, const Device& other) {
  if (one == other) return;
  refuse(function, "its tensors are on two devices: {} (number {}) and {} (number {}). Move one with to_device().",
         one.properties().backend, one.id(), other.properties().backend, other.id());
}

Tensor stored(Buffer<Any> buffer, Window window) {
  auto node = std::make_shared<Node>(Node::Kind::Stored, buffer.device(), buffer.dtype(),
                                     packed({static_cast<std::int64_t>(buffer.size())}));
  node->buffer = std::move(buffer);
  return Access::make(std::move(node), std::move(window));
}

Tensor allocate(const Device& device, DType dtype, Window whole) {
  Buffer<Any> buffer = device.empty(dtype, product(whole.shape));
  return stored(std::move(buffer), std::move(whole));
}

Operand::Operand(Tensor tensor, DType as)
    : kind(Kind::Array),
      as(as == DType::None ? tensor.dtype() : as),
      node(Access::take_node(tensor)),
      window(std::move(Access::window(tensor))) {}

Operand::Operand(Tensor tensor, Reads reads) : Operand(std::move(tensor)) { this->reads = reads; }

Operand::Operand(Scalar number, DType as) : kind(Kind::Number), as(as), number(std::move(number)) {}

Operand::Operand(Window positions) : kind(Kind::Positions), as(DType::U32), window(std::move(positions)) {
  std::int64_t last = window.offset;
  for (std::size_t axis = 0; axis < window.shape.size(); ++axis) {
    last += (window.shape[axis] - 1) * std::max<std::int64_t>(window.strides[axis], 0);
  }
  if (last > std::numeric_limits<std::uint32_t>::max()) as = DType::U64;
}

Formula identity(std::string_view name) {
  return {name, kSimple, [](Given x) { return x[0]; }, Widen::No};
}

Tensor map(Formula formula, DType dtype, std::vector<Operand> operands) {
  Operand* model = nullptr;
  Dims shape;
  for (Operand& operand : operands) {
    if (!operand.node) continue;
    if (model == nullptr) shape = operand.window.shape;
    broadcast_with(formula.name, shape, operand.window.shape);
    if (model == nullptr || distinct_elements(operand.window) > distinct_elements(model->window)) model = &operand;
  }
  if (model == nullptr) refuse(formula.name, "at least one operand must be a tensor");
  stretch(model->window, shape);
  const Device& device = model->node->device;
  Window whole = packed_like(model->window);
  return map(std::move(formula), dtype, std::move(operands), device, std::move(whole));
}

Tensor map(Formula formula, DType dtype, std::vector<Operand> operands, const Device& device, Window whole) {
  if (dtype == DType::None) refuse(formula.name, "a tensor cannot have elements of {}", name_of(dtype));
  require_operands_on(formula.name, device, operands);
  if (product(whole.shape) == 0) return allocate(device, dtype, std::move(whole));
  std::shared_ptr<Node> node = make_map(std::move(formula), dtype, std::move(operands), device, whole);
  settle(node, link(node));
  return Access::make(std::move(node), std::move(whole));
}

Tensor map_now(Formula formula, DType dtype, std::vector<Operand> operands, const Device& device, Window whole) {
  std::shared_ptr<Node> node = make_map(std::move(formula), dtype, std::move(operands), device, whole);
  link(node);
  return Access::make(std::move(node), std::move(whole));
}

Tensor coordinate(const Device& device, const Dims& shape, int axis, DType dtype) {
  Window positions{shape, shape};
  std::ranges::fill(positions.strides, 0);
  positions.strides[resolve_axis("coordinate", axis, shape)] = 1;
  return map(identity("coordinate"), dtype, operands_of(Operand(std::move(positions))), device, packed(shape));
}

std::vector<Tensor> defer_all(Call call) {
  std::vector<Tensor> tensors(call.results.size());
  defer_into(std::move(call), tensors);
  return tensors;
}

Tensor defer(Call call) {
  Tensor tensor;
  defer_into(std::move(call), {&tensor, 1});
  return tensor;
}

void require_elements(const Node& node) {
  if (!node.is_void) return;
  fail(ErrorKind::InvalidArgument,
       "the tensor has no elements: it was made in a warm-up, or in a capture that threw. Make it again outside.");
}

}  // namespace cubelet::lazy
