// Memory and launches on an NVIDIA card, all on one stream.
#include "backends/cuda/backend.hpp"

#include <cubelet/runtime/detail/call.hpp>

#include <charconv>
#include <cstring>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/driver.hpp"
#include "ir/fail.hpp"

namespace cubelet::cuda {
namespace {

using runtime::Range;

class Memory final : public runtime::Allocation {
 public:
  enum class Release : std::uint8_t { OnStream, AfterSync };

  Memory(const Context& context, CUdeviceptr address, Release release)
      : address(address), context_(context), release_(release) {}
  ~Memory() override {
    const Context::Use use(context_);
    if (release_ == Release::OnStream) {
      context_.driver.free_on_stream(address, context_.stream());
    } else {
      context_.driver.sync_stream(context_.stream());
      context_.driver.free(address);
    }
  }

  const CUdeviceptr address;

 private:
  const Context& context_;
  Release release_;
};

CUdeviceptr address_of(const Range& range) {
  return static_cast<const Memory*>(range.allocation)->address + range.offset;
}

class Module {
 public:
  Module(const Context& context, const std::vector<char>& image) : context_(context) {
    context.driver.check(context.driver.load_module(&handle, image.data()), "load a kernel");
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() {
    const Context::Use use(context_);
    context_.driver.sync_stream(context_.stream());
    context_.driver.unload_module(handle);
  }

  CUmodule handle = nullptr;

 private:
  const Context& context_;
};

struct Function final : runtime::Program {
  Function(const Context& context, const Compiled& compiled)
      : module(context, compiled.image),
        units(compiled.prepared.units),
        scalars(ir::used_parameters(compiled.prepared)) {
    const Driver& driver = context.driver;
    const ir::Kernel& kernel = compiled.prepared;
    driver.check(driver.module_function(&handle, module.handle, ir::identifier(kernel).c_str()), "find a kernel");
    for (const ir::Memory& memory : kernel.memories) {
      if (memory.space == ir::Space::Buffer) bindings.push_back(memory.binding);
    }
    if (kernel.shared_bytes > codegen::cpp::kMaxStaticSharedBytes) {
      dynamic_shared_bytes = static_cast<unsigned>(kernel.shared_bytes);
      driver.check(driver.set_function_attribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                 static_cast<int>(dynamic_shared_bytes)),
                   "give a kernel its shared memory");
    }
  }

  Module module;
  CUfunction handle = nullptr;
  unsigned units;
  unsigned dynamic_shared_bytes = 0;
  std::vector<std::uint32_t> bindings;
  std::vector<ir::Parameter> scalars;
};

int attribute(const Driver& driver, CUdevice device, CUdevice_attribute which) {
  int value = 0;
  driver.check(driver.device_attribute(&value, which, device), "describe the card");
  return value;
}

Capability capability_of(const Driver& driver, CUdevice device) {
  return 10 * attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

DeviceProperties properties_of(const Driver& driver, CUdevice device) {
  DeviceProperties properties = common_properties(capability_of(driver, device));
  std::array<char, 256> name{};
  driver.check(driver.device_name(name.data(), name.size() - 1, device), "name the card");
  std::size_t memory = 0;
  driver.check(driver.device_memory(&memory, device), "describe the card");
  properties.name = name.data();
  properties.memory_bytes = memory;
  properties.processors = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  properties.max_shared_bytes = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  if (attribute(driver, device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0) properties.kind = DeviceKind::IntegratedGpu;
  return properties;
}

class Backend final : public runtime::Backend, public runtime::CommandQueue {
 public:
  Backend(const Driver& driver, CUdevice device)
      : driver_(driver),
        properties_(properties_of(driver, device)),
        capability_(capability_of(driver, device)),
        allocates_on_stream_(attribute(driver, device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0),
        context_(driver, device) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  runtime::CommandQueue& queue() override { return *this; }

  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override {
    const Context::Use use(context_);
    CUdeviceptr address = 0;
    const auto attempt = [&] {
      // The driver's pool would first take all that is free, only to give it back.
      if (bytes > properties_.memory_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
      return allocates_on_stream_ ? driver_.allocate_on_stream(&address, bytes, stream())
                                  : driver_.allocate(&address, bytes);
    };
    CUresult result = attempt();
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      wait();  // Queued work may hold memory that has been released.
      result = attempt();
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      std::size_t free = 0;
      std::size_t total = 0;
      driver_.memory_info(&free, &total);
      fail(ErrorKind::OutOfMemory, "{} cannot allocate {} bytes: {} of its {} are free", properties_.name, bytes, free,
           total);
    }
    driver_.check(result, "allocate memory");
    return std::make_unique<Memory>(context_, address,
                                    allocates_on_stream_ ? Memory::Release::OnStream : Memory::Release::AfterSync);
  }

  void upload(const void* source, Range target) override {
    const Context::Use use(context_);
    driver_.check(driver_.upload(address_of(target), source, target.bytes, stream()), "upload");
    wait();  // If the source is pinned, the copy has yet to read it.
  }

  void download(Range source, void* target) override {
    const Context::Use use(context_);
    driver_.check(driver_.download(target, address_of(source), source.bytes, stream()), "download");
    wait();
  }

  void copy(Range source, Range target) override {
    const Context::Use use(context_);
    driver_.check(driver_.copy(address_of(target), address_of(source), source.bytes, stream()), "copy");
  }

  void fill(Range target, std::span<const std::byte> pattern) override {
    const Context::Use use(context_);
    const auto with = [&](auto function, auto word) {
      std::memcpy(&word, pattern.data(), sizeof word);
      driver_.check(function(address_of(target), word, target.bytes / sizeof word, stream()), "fill a buffer");
    };
    if (pattern.size() == 1) with(driver_.fill8, std::uint8_t{});
    if (pattern.size() == 2) with(driver_.fill16, std::uint16_t{});
    if (pattern.size() == 4) with(driver_.fill32, std::uint32_t{});
  }

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    const Compiled compiled = cuda::compile(traced, properties_, capability_, options);
    const Context::Use use(context_);
    return std::make_unique<Function>(context_, compiled);
  }

  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override {
    constexpr std::size_t kMaxBuffers = detail::Call::kMaxBuffers + 1;  // With the log.
    const auto& function = static_cast<const Function&>(program);
    std::array<CUdeviceptr, kMaxBuffers> addresses;
    std::array<void*, kMaxBuffers + detail::Call::kMaxScalars> arguments;
    std::size_t count = 0;
    for (const std::uint32_t binding : function.bindings) {
      addresses[count] = address_of(dispatch.buffers[binding]);
      arguments[count] = &addresses[count];
      ++count;
    }
    // Every host that CUDA runs on is little-endian, so a word's address is also that of its low half.
    for (const ir::Parameter scalar : function.scalars) {
      arguments[count++] = const_cast<std::uint64_t*>(&dispatch.scalars[scalar.number]);
    }
    const Context::Use use(context_);
    const auto cubes = [&](std::size_t axis) { return static_cast<unsigned>(dispatch.cubes[axis]); };
    driver_.check(driver_.launch(function.handle, cubes(0), cubes(1), cubes(2), function.units, 1, 1,
                                 function.dynamic_shared_bytes, stream(), arguments.data(), nullptr),
                  "launch a kernel");
  }

  void sync() override {
    const Context::Use use(context_);
    wait();
  }

 private:
  [[nodiscard]] CUstream stream() const { return context_.stream(); }
  void wait() const { driver_.check(driver_.sync_stream(stream()), "finish its work"); }

  const Driver& driver_;
  DeviceProperties properties_;
  Capability capability_;
  bool allocates_on_stream_;
  Context context_;
};

int card_number(std::span<const std::string> options) {
  if (options.empty()) return 0;
  const std::string& text = options[0];
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (options.size() > 1 || error != std::errc() || end != text.data() + text.size() || number < 0) {
    fail(ErrorKind::InvalidArgument, "cuda takes only the number of a card, as in cuda:0");
  }
  return number;
}

}  // namespace

std::unique_ptr<runtime::Backend> open(std::span<const std::string> options) {
  const int number = card_number(options);
  const Driver& driver = Driver::get();
  int count = 0;
  driver.check(driver.device_count(&count), "count its cards");
  if (number >= count) fail(ErrorKind::Unavailable, "there is no card {}: CUDA has {}, counted from 0.", number, count);

  CUdevice device = 0;
  driver.check(driver.device(&device, number), "find the card");
  if (const Capability capability = capability_of(driver, device); capability < kOldestCapability) {
    fail(ErrorKind::Unavailable, "card {} is sm_{}, and Cubelet needs sm_{} or later.", number, capability,
         kOldestCapability);
  }
  open_nvrtc(driver.version);
  return std::make_unique<Backend>(driver, device);
}

}  // namespace cubelet::cuda
