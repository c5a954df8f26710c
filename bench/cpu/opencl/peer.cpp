// The calls to OpenCL.
#include "peer.hpp"

#include <array>

#include "ir/fail.hpp"

namespace cubelet::bench {
namespace {

void require(cl_int status, std::string_view call) {
  if (status != CL_SUCCESS) fail(ErrorKind::Device, "OpenCL's {} failed with {}", call, status);
}

/// Calls a function whose last parameter takes the status, and owns what it makes.
template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> make(std::string_view call, cl_int (*release)(Object*), Create create, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Object* object = create(arguments..., &status);
  require(status, call);
  return {object, release};
}

template <class Query, class Object>
std::string text_of(Query query, Object object, cl_uint what) {
  std::array<char, 1024> text{};
  require(query(object, what, text.size() - 1, text.data(), nullptr), "query");
  return text.data();
}

}  // namespace

std::optional<Pocl> Pocl::open(const std::string& source) {
  std::array<cl_platform_id, 16> platforms{};
  if (clGetPlatformIDs(platforms.size(), platforms.data(), nullptr) != CL_SUCCESS) return std::nullopt;
  for (cl_platform_id platform : platforms) {
    cl_device_id device = nullptr;
    if (platform == nullptr ||
        text_of(clGetPlatformInfo, platform, CL_PLATFORM_NAME) != "Portable Computing Language" ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) != CL_SUCCESS) {
      continue;
    }
    Pocl pocl;
    pocl.description_ = fmt::format("{}, on {}", text_of(clGetPlatformInfo, platform, CL_PLATFORM_VERSION),
                                    text_of(clGetDeviceInfo, device, CL_DEVICE_NAME));
    pocl.context_ = make("context", clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
    cl_context context = pocl.context_.get();
    pocl.queue_ = make("queue", clReleaseCommandQueue, clCreateCommandQueue, context, device, 0);
    const char* text = source.c_str();
    pocl.program_ = make("program", clReleaseProgram, clCreateProgramWithSource, context, 1, &text, nullptr);
    require(clBuildProgram(pocl.program_.get(), 1, &device, "", nullptr, nullptr), "build");
    return pocl;
  }
  return std::nullopt;
}

std::function<void()> Pocl::bind(const char* name, const Grid& grid, std::span<float> input, std::span<float> output,
                                 const std::vector<cl_uint>& numbers) const {
  const auto kernel = make("kernel", clReleaseKernel, clCreateKernel, program_.get(), name);
  std::vector<std::shared_ptr<_cl_mem>> buffers;
  cl_uint place = 0;
  for (const std::span<float> memory : {input, output}) {
    buffers.push_back(make("buffer", clReleaseMemObject, clCreateBuffer, context_.get(), CL_MEM_USE_HOST_PTR,
                           memory.size_bytes(), memory.data()));
    cl_mem buffer = buffers.back().get();
    require(clSetKernelArg(kernel.get(), place++, sizeof(cl_mem), static_cast<const void*>(&buffer)), "argument");
  }
  for (const cl_uint number : numbers)
    require(clSetKernelArg(kernel.get(), place++, sizeof number, &number), "argument");

  const std::array local{static_cast<std::size_t>(grid.units.x), static_cast<std::size_t>(grid.units.y)};
  const std::array<std::size_t, 2> global{local[0] * grid.cubes.x, local[1] * grid.cubes.y};
  return [=, queue = queue_, buffers = std::move(buffers)] {
    require(clEnqueueNDRangeKernel(queue.get(), kernel.get(), local[1] == 1 ? 1 : 2, nullptr, global.data(),
                                   local.data(), 0, nullptr, nullptr),
            "launch");
    require(clFinish(queue.get()), "finish");
  };
}

}  // namespace cubelet::bench
