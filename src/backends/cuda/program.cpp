// Loads code into the driver.
#include "backends/cuda/program.hpp"

namespace cubelet::cuda {

Module::Module(const Context& context, const void* image) : context_(context) {
  context.driver.check(context.driver.load_module(&handle, image), "load a kernel");
}

Module::~Module() {
  const Context::Use use(context_);
  context_.driver.sync_context();
  context_.driver.unload_module(handle);
}

Function::Function(const Context& context, const Compiled& compiled)
    : module(context, compiled.image.data()),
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

ProgramFactory::ProgramFactory(const Context& context, const DeviceProperties& properties, Capability capability)
    : context_(context), properties_(properties), capability_(capability) {
  open_nvrtc(context.driver.version);
}

std::unique_ptr<Function> ProgramFactory::compile(const ir::Kernel& traced,
                                                  const runtime::CompileOptions& options) const {
  const Compiled compiled = cuda::compile(traced, properties_, capability_, options);
  const Context::Use use(context_);
  return std::make_unique<Function>(context_, compiled);
}

}  // namespace cubelet::cuda
