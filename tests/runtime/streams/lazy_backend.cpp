// Each queue keeps a list of steps, and runs them only when something waits for them.
#include "lazy_backend.hpp"

#include <deque>
#include <functional>
#include <list>
#include <mutex>

#include "os/os.hpp"
#include "runtime/device_access.hpp"
#include "support/devices.hpp"

namespace cubelet::test {
namespace {

using runtime::GraphNode;
using runtime::Range;

struct Steps {
  std::deque<std::function<void()>> waiting;
  std::uint64_t done = 0;

  [[nodiscard]] std::uint64_t end() const { return done + waiting.size(); }
  void run_to(std::uint64_t point) {
    while (done < point) {
      const std::function<void()> step = std::move(waiting.front());
      waiting.pop_front();
      ++done;
      step();
    }
  }
};

struct Machine {
  std::shared_ptr<LazyControls> controls;
  std::unique_ptr<runtime::Backend> inner = runtime::open_backend("check");
  std::mutex mutex;
  std::list<Steps> queues;

  /// Every call of the runtime's starts here.
  std::unique_lock<std::mutex> enter() {
    if (controls->calls++ == controls->failing_call) throw Error(ErrorKind::Device, "an injected failure");
    return std::unique_lock(mutex);
  }
};

class Counted {
 public:
  explicit Counted(Machine& machine) : machine_(machine) { ++machine.controls->live_objects; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --machine_.controls->live_objects; }

 protected:
  Machine& machine_;
};

struct Memory final : runtime::Allocation, Counted {
  Memory(Machine& machine, std::shared_ptr<Allocation> memory, std::uint64_t size)
      : Counted(machine), inner(std::move(memory)), bytes(size) {}
  ~Memory() override { machine_.controls->free_bytes += bytes; }
  [[nodiscard]] std::byte* host_address() const override { return inner->host_address(); }

  std::shared_ptr<Allocation> inner;
  std::uint64_t bytes;
};

struct Code final : runtime::Program, Counted {
  Code(Machine& machine, std::shared_ptr<Program> program) : Counted(machine), inner(std::move(program)) {}

  std::shared_ptr<Program> inner;
};

/// A command on the inner back end that owns all that it needs.
std::function<void()> step_of(Machine& machine, GraphNode node) {
  std::vector<std::shared_ptr<runtime::Resource>> kept;
  const auto unwrap = [&](Range& range) {
    if (range.allocation == nullptr) return;
    const auto& inner = static_cast<Memory*>(range.allocation)->inner;
    kept.push_back(inner);
    range.allocation = inner.get();
  };
  std::vector<Range> buffers(node.dispatch.buffers.begin(), node.dispatch.buffers.end());
  for (Range& range : buffers) unwrap(range);
  unwrap(node.source);
  unwrap(node.target);
  return [&queue = machine.inner->queue(), node, kept, buffers,
          program = node.program != nullptr ? static_cast<const Code*>(node.program)->inner : nullptr,
          scalars = std::vector(node.dispatch.scalars.begin(), node.dispatch.scalars.end()),
          pattern = std::vector(node.pattern.begin(), node.pattern.end())] {
    switch (node.kind) {
      case GraphNode::Kind::Launch: return queue.launch(*program, {node.dispatch.cubes, buffers, scalars});
      case GraphNode::Kind::Copy: return queue.copy(node.source, node.target);
      case GraphNode::Kind::Fill: return queue.fill(node.target, pattern);
      case GraphNode::Kind::StartUpload: return queue.start_upload(node.source, node.target);
      case GraphNode::Kind::StartDownload: return queue.start_download(node.source, node.target);
    }
  };
}

struct Point final : runtime::Fence, Counted {
  Point(Machine& machine, Steps& queue) : Counted(machine), steps(queue), point(queue.end()) {}

  [[nodiscard]] bool is_done() override {
    const auto lock = machine_.enter();
    return steps.done >= point;
  }
  void wait() override {
    const auto lock = machine_.enter();
    steps.run_to(point);
  }
  [[nodiscard]] double seconds_since(Fence& earlier) override {
    return 1e-6 * static_cast<double>(point - static_cast<Point&>(earlier).point);
  }

  Steps& steps;
  std::uint64_t point;
};

struct Chain final : runtime::NativeGraph, Counted {
  using Counted::Counted;

  void update(std::size_t node, const GraphNode& launch) override {
    const auto lock = machine_.enter();
    ++machine_.controls->graph_updates;
    steps.at(node) = step_of(machine_, launch);
  }

  std::vector<std::function<void()>> steps;
};

class Queue final : public runtime::CommandQueue, Counted {
 public:
  explicit Queue(Machine& machine) : Counted(machine), steps_(machine.queues.emplace_back()) {
    ++machine.controls->queues;
  }

  void upload(const void* source, Range target) override {
    Memory staged(machine_, machine_.inner->allocate_host(target.bytes), 0);
    std::copy_n(static_cast<const std::byte*>(source), target.bytes, staged.host_address());
    start_upload({&staged, 0, target.bytes}, target);
  }
  void download(Range source, void* target) override {
    const auto lock = machine_.enter();
    steps_.run_to(steps_.end());
    source.allocation = static_cast<Memory*>(source.allocation)->inner.get();
    machine_.inner->queue().download(source, target);
  }
  void start_upload(Range host, Range target) override { add({GraphNode::Kind::StartUpload, {}, {}, host, target}); }
  void start_download(Range source, Range host) override {
    add({GraphNode::Kind::StartDownload, {}, {}, source, host});
  }
  void copy(Range source, Range target) override { add({GraphNode::Kind::Copy, {}, {}, source, target}); }
  void fill(Range target, std::span<const std::byte> pattern) override {
    add({GraphNode::Kind::Fill, {}, {}, {}, target, pattern});
  }
  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override {
    using Gate = LazyControls::Gate;
    std::atomic<Gate>& gate = machine_.controls->next_launch;
    if (Gate closed = Gate::Closed; gate.compare_exchange_strong(closed, Gate::Holding)) {
      gate.notify_all();
      gate.wait(Gate::Holding);
    }
    add({GraphNode::Kind::Launch, &program, dispatch});
  }
  void replay(runtime::NativeGraph& graph) override {
    const auto lock = machine_.enter();
    for (const auto& step : static_cast<Chain&>(graph).steps) steps_.waiting.push_back(step);
  }

  std::unique_ptr<runtime::Fence> mark(runtime::Timestamp /*timestamp*/) override {
    const auto lock = machine_.enter();
    return std::make_unique<Point>(machine_, steps_);
  }
  void wait_for(runtime::Fence& fence) override {
    const auto lock = machine_.enter();
    ++machine_.controls->waits;
    const auto& other = static_cast<Point&>(fence);
    steps_.waiting.emplace_back([&steps = other.steps, point = other.point] { steps.run_to(point); });
  }
  void sync() override {
    const auto lock = machine_.enter();
    steps_.run_to(steps_.end());
    machine_.inner->queue().sync();
  }

 private:
  void add(const GraphNode& node) {
    const auto lock = machine_.enter();
    steps_.waiting.push_back(step_of(machine_, node));
  }

  Steps& steps_;
};

class LazyBackend final : public runtime::Backend {
 public:
  explicit LazyBackend(std::shared_ptr<LazyControls> controls) : machine_{std::move(controls)} {
    properties_.backend = "lazy";
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }

  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override {
    const auto lock = machine_.enter();
    if (bytes > machine_.controls->free_bytes) throw Error(ErrorKind::OutOfMemory, "the model is full");
    auto memory = std::make_unique<Memory>(machine_, machine_.inner->allocate(bytes), bytes);
    machine_.controls->free_bytes -= bytes;
    return memory;
  }
  std::unique_ptr<runtime::Allocation> allocate_host(std::uint64_t bytes) override {
    const auto lock = machine_.enter();
    return std::make_unique<Memory>(machine_, machine_.inner->allocate_host(bytes), 0);
  }
  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    const auto lock = machine_.enter();
    return std::make_unique<Code>(machine_, machine_.inner->compile(traced, options));
  }

  runtime::CommandQueue& queue() override { return queue_; }
  [[nodiscard]] bool has_more_queues() const override { return true; }
  std::unique_ptr<runtime::CommandQueue> open_queue() override {
    const auto lock = machine_.enter();
    return std::make_unique<Queue>(machine_);
  }
  std::unique_ptr<runtime::NativeGraph> make_graph(std::span<const GraphNode> nodes) override {
    const auto lock = machine_.enter();
    auto chain = std::make_unique<Chain>(machine_);
    for (const GraphNode& node : nodes) chain->steps.push_back(step_of(machine_, node));
    return chain;
  }

 private:
  Machine machine_;
  DeviceProperties properties_ = machine_.inner->properties();
  Queue queue_{machine_};
};

}  // namespace

Device open_lazy(const std::shared_ptr<LazyControls>& controls) {
  return runtime::make_device(std::make_unique<LazyBackend>(controls));
}

Stream borrow_stream(const Device& lazy) { return runtime::make_stream(lazy, runtime::backend_of(lazy).open_queue()); }

Device open_under_test() {
  if (os::environment("CUBELET_DEVICE") == "lazy") return open_lazy();
  device();  // It ends the program as skipped if there is none.
  return open_another_device();
}

}  // namespace cubelet::test
