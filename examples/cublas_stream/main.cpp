// Three layers of a network on the application's own CUDA stream: cuBLAS multiplies, and a Cubelet kernel adds the bias
// and activates. Each side works on memory that the other allocated, and the host waits only at the end.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cubelet/cubelet.hpp>
#include <cubelet/interop/cuda.hpp>

#include <algorithm>
#include <cstdio>
#include <vector>

using namespace cubelet;

namespace {

constexpr int kWidth = 64;
constexpr int kBatch = 33;
constexpr int kLayers = 3;
constexpr std::size_t kCount = std::size_t{kBatch} * kWidth;

const Kernel activate{"activate", [](In<float> products, In<float> bias, Out<float> y) {
                        const Index i = absolute_pos();
                        y[i] = max(products[i] + bias[i % kWidth], 0);
                      }};

void require(int status, const char* what) {
  if (status != 0) throw std::runtime_error(std::string("could not ") + what + ": status " + std::to_string(status));
}

/// What the application had before it met Cubelet.
struct Application {
  Application() {
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
    require(cudaMalloc(&products, kCount * sizeof(float)), "allocate");
    require(cublasCreate(&blas), "start cuBLAS");
    require(cublasSetStream(blas, stream), "give cuBLAS the stream");
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() {
    cublasDestroy(blas);
    cudaFree(products);
    cudaStreamDestroy(stream);
  }

  /// `products = x * weights`, with all three in rows.
  void multiply(const void* x, const void* weights) const {
    const float one = 1;
    const float zero = 0;
    require(
        cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kWidth, kBatch, kWidth, &one, static_cast<const float*>(weights),
                    kWidth, static_cast<const float*>(x), kWidth, &zero, static_cast<float*>(products), kWidth),
        "multiply");
  }

  cudaStream_t stream = nullptr;
  void* products = nullptr;
  cublasHandle_t blas = nullptr;
};

/// Small whole numbers, so that no sum rounds and any order gives the same result.
std::vector<float> pattern(std::size_t count, std::size_t step) {
  std::vector<float> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = static_cast<float>(i * i / step % 3) - 1;
  return numbers;
}

std::vector<float> on_host(std::vector<float> x, const std::vector<float>& weights, const std::vector<float>& bias) {
  for (int layer = 0; layer < kLayers; ++layer) {
    std::vector<float> y(kCount);
    for (std::size_t i = 0; i < kCount; ++i) {
      float sum = bias[i % kWidth];
      for (std::size_t k = 0; k < kWidth; ++k) sum += x[i - i % kWidth + k] * weights[k * kWidth + i % kWidth];
      y[i] = std::max(sum, 0.0F);
    }
    x = y;
  }
  return x;
}

bool run() {
  const Device device = Device::open("cuda");  // The card's primary context, which the CUDA runtime uses too.
  const Application application;
  const Stream::Scope scope(cubelet::cuda::import_stream(device, application.stream));

  const std::vector<float> input = pattern(kCount, 5);
  const std::vector<float> weights = pattern(std::size_t{kWidth} * kWidth, 7);
  const std::vector<float> bias = pattern(kWidth, 2);
  const Buffer<float> x = device.upload(input);
  const Buffer<float> device_weights = device.upload(weights);
  const Buffer<float> device_bias = device.upload(bias);
  const Buffer<Any> products = cubelet::cuda::import_buffer(device, application.products, kCount, DType::F32);

  for (int layer = 0; layer < kLayers; ++layer) {
    application.multiply(cubelet::cuda::export_buffer(device, x), cubelet::cuda::export_buffer(device, device_weights));
    device.launch(activate, Grid::cover(kCount), products, device_bias, x);
  }
  const std::vector<float> result = x.download();
  const bool right = result == on_host(input, weights, bias);
  std::printf("%d layers of cuBLAS and Cubelet in turn, with a largest output of %g: %s\n", kLayers,
              *std::max_element(result.begin(), result.end()), right ? "the same as on the host" : "WRONG");
  return right;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
