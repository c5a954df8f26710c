// What the runtime asks of a back end: memory, code and queues.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/kernel.hpp"
#include "passes/pipeline.hpp"
#include "runtime/queue.hpp"

namespace cubelet::runtime {

struct CompileOptions {
  passes::Options passes;
  /// Whether profilers should see the kernel's source lines. Such code is not stored.
  bool debug_info = false;
  /// Takes generated source and the extension for its file. It is empty unless dumps were asked for.
  std::function<void(std::string_view extension, std::string_view contents)> dump;
  /// Takes the bytes from which `Backend::load` makes the same program. It is empty if nothing would keep them.
  std::function<void(std::string code)> keep;
};

/// What a back end's code depends on besides the kernel, the options and Cubelet's version.
struct Toolchain {
  std::string target;             // Code runs on every device that has the same.
  std::string compiler;           // Its name and version; empty if it is missing, when code from any version will do.
  bool loading_compiles = false;  // The API takes only source, so that stored code still counts as a compilation.
};

/// How the pool may use a back end's memory.
enum class Pooling : std::uint8_t {
  Split,  // Many buffers share an allocation.
  Whole,  // An allocation is reused, and holds one buffer at a time.
  None,   // Each buffer is a new allocation.
};

/// A step of a graph: a call of the queue's function by that name.
struct GraphNode {
  enum class Kind : std::uint8_t { Launch, Copy, Fill, StartUpload, StartDownload };

  Kind kind = Kind::Launch;
  const Program* program = nullptr;
  Dispatch dispatch;
  Range source;
  Range target;
  std::span<const std::byte> pattern;
};

class NativeGraph : public Resource {
 public:
  /// Gives a launch other scalars and buffers, for the replays that follow.
  virtual void update(std::size_t node, const GraphNode& launch) = 0;
};

/// One open device. Any thread may call any function at any time, and every failure is an Error. The destructor waits
/// for queued work.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual const DeviceProperties& properties() const = 0;

  virtual std::unique_ptr<Allocation> allocate(std::uint64_t bytes) = 0;
  /// Memory on the host that the device copies from and to by itself. The default is ordinary memory.
  virtual std::unique_ptr<Allocation> allocate_host(std::uint64_t bytes);
  [[nodiscard]] virtual Pooling pooling() const { return Pooling::Split; }

  /// Compiles a kernel as traced, which has passed `passes::validate`. It holds up no other call.
  virtual std::unique_ptr<Program> compile(const ir::Kernel& traced, const CompileOptions& options) = 0;
  /// Nothing, if the back end has no code to store.
  [[nodiscard]] virtual std::optional<Toolchain> toolchain() const { return std::nullopt; }
  /// The program of which `CompileOptions::keep` got `code`, for a kernel with the same hash and on the same target.
  /// `traced` has today's name and lines. If it throws, the kernel is compiled.
  virtual std::unique_ptr<Program> load(const ir::Kernel& traced, std::string_view code);

  /// The queue that every back end has.
  virtual CommandQueue& queue() = 0;
  /// Whether it has `open_queue`.
  [[nodiscard]] virtual bool has_more_queues() const { return false; }
  /// Another queue, which may run at the same time as the others. Its destructor waits for its work.
  virtual std::unique_ptr<CommandQueue> open_queue() { return nullptr; }
  /// A graph that runs `nodes` one after the other, or null if the runtime should make those calls itself.
  virtual std::unique_ptr<NativeGraph> make_graph(std::span<const GraphNode> /*nodes*/) { return nullptr; }
};

/// A back end that `Device::open` can name.
struct BackendEntry {
  std::string_view name;
  /// Opens the device that `options` select: the parts of its name after the first, which were separated by colons or
  /// commas, in lower case and without spaces. Throws an Error that says why, if it cannot.
  std::unique_ptr<Backend> (*open)(std::span<const std::string> options);
  /// Whether `Device::best` tries it, and takes it if it turns out to be a real GPU.
  bool may_be_gpu;
};

/// Every back end, with the GPUs in order of preference. src/backends/list.cpp defines it.
std::span<const BackendEntry> backends();

}  // namespace cubelet::runtime
