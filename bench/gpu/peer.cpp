// The hand-written kernels, and the driver calls around them.
#include "peer.hpp"

#include "backends/cuda/compiler.hpp"

namespace cubelet::bench {

const char* const kPeerSource = R"(
extern "C" __global__ void __launch_bounds__(256)
transpose(const float* __restrict__ x, float* __restrict__ y, unsigned rows, unsigned columns) {
  __shared__ float tile[32][33];
  const unsigned across = threadIdx.x, down = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
#pragma unroll
  for (int step = 0; step < 32; step += 8) {
    if (left + across < columns && top + down + step < rows)
      tile[down + step][across] = x[(top + down + step) * columns + left + across];
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < 32; step += 8) {
    if (top + across < rows && left + down + step < columns)
      y[(left + down + step) * rows + top + across] = tile[across][down + step];
  }
}

extern "C" __global__ void __launch_bounds__(256)
reduction(const float* __restrict__ x, float* __restrict__ sums, unsigned count) {
  __shared__ float partial[256];
  const unsigned unit = threadIdx.x, first = blockIdx.x * 2048 + unit;
  float sum = 0;
#pragma unroll
  for (int item = 0; item < 8; ++item) sum += first + item * 256 < count ? x[first + item * 256] : 0.0f;
  partial[unit] = sum;
  __syncthreads();
#pragma unroll
  for (int stride = 128; stride > 0; stride /= 2) {
    if (unit < stride) partial[unit] += partial[unit + stride];
    __syncthreads();
  }
  if (unit == 0) sums[blockIdx.x] = partial[0];
}

extern "C" __global__ void __launch_bounds__(256)
bodies(const float4* __restrict__ bodies, float4* __restrict__ accelerations, unsigned count) {
  __shared__ float4 tile[256];
  const unsigned i = blockIdx.x * 256 + threadIdx.x;
  const float4 own = i < count ? bodies[i] : float4{};
  float ax = 0, ay = 0, az = 0;
  for (unsigned start = 0; start < count; start += 256) {
    tile[threadIdx.x] = start + threadIdx.x < count ? bodies[start + threadIdx.x] : float4{};
    __syncthreads();
    for (int k = 0; k < 256; ++k) {
      const float4 other = tile[k];
      const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      const float pull = other.w * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    __syncthreads();
  }
  if (i < count) accelerations[i] = float4{ax, ay, az, 0};
}

extern "C" __global__ void __launch_bounds__(256)
stencil(const float* __restrict__ x, float* __restrict__ y, unsigned rows, unsigned columns) {
  const unsigned column = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 8 + threadIdx.y;
  if (column == 0 || row == 0 || column + 1 >= columns || row + 1 >= rows) return;
  const unsigned i = row * columns + column;
  y[i] = 0.2f * (x[i] + x[i - 1] + x[i + 1] + x[i - columns] + x[i + columns]);
}

extern "C" __global__ void scale(const float* __restrict__ x, float* __restrict__ y, float factor, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = x[i] * factor;
}
)";

Peer::Peer(int capability) {
  driver_.check(driver_.load_module(&module_, cuda::run_nvrtc(kPeerSource, "peers", capability).data()),
                "load the peers");
}

Peer::~Peer() {
  for (const CUdeviceptr address : memory_) driver_.free(address);
  driver_.unload_module(module_);
}

CUfunction Peer::function(const char* name) const {
  CUfunction found = nullptr;
  driver_.check(driver_.module_function(&found, module_, name), "find a peer");
  return found;
}

CUdeviceptr Peer::allocate(std::size_t floats) {
  CUdeviceptr address = 0;
  driver_.check(driver_.allocate(&address, floats * sizeof(float)), "allocate");
  return memory_.emplace_back(address);
}

void Peer::upload(std::span<const float> source, CUdeviceptr target) const {
  driver_.check(driver_.upload(target, source.data(), source.size_bytes(), stream()), "upload");
  sync();
}

std::vector<float> Peer::download(CUdeviceptr source, std::size_t floats) const {
  std::vector<float> result(floats);
  driver_.check(driver_.download(result.data(), source, floats * sizeof(float), stream()), "download");
  sync();
  return result;
}

void Peer::copy(CUdeviceptr source, CUdeviceptr target, std::size_t floats) const {
  driver_.check(driver_.copy(target, source, floats * sizeof(float), stream()), "copy");
}

void Peer::sync() const { driver_.check(driver_.sync_stream(stream()), "finish its work"); }

}  // namespace cubelet::bench
