// Random tensors.
#pragma once

#include <cubelet/tensor/tensor.hpp>

#include <atomic>

namespace cubelet {

/// Makes random tensors, which are computed within the kernels that read them. Its tensor number `n` has the numbers
/// that the kernel library draws for this seed and stream `first_stream + n`, on every device. Any thread may use it,
/// and copies share the count. A tensor that is made in a captured graph has other numbers after each replay.
class RandomGenerator {
 public:
  /// Its tensors are on `device`.
  RandomGenerator(const Device& device, std::uint64_t seed, std::uint64_t first_stream = 0);

  // There is no move, so that no handle is ever empty.
  RandomGenerator(const RandomGenerator&) = default;
  RandomGenerator& operator=(const RandomGenerator&) = default;

  /// Uniform in [0, 1), of a real float type.
  [[nodiscard]] Tensor uniform(const Dims& shape, DType dtype = DType::F32) const;
  /// Normal, with mean 0 and variance 1. Each part of a complex number has half of that variance.
  [[nodiscard]] Tensor normal(const Dims& shape, DType dtype = DType::F32) const;
  /// Bools that are true with this probability.
  [[nodiscard]] Tensor bernoulli(const Dims& shape, float probability) const;
  /// Integers from `low` up to `high`, which is left out, by default of `default_integer`.
  [[nodiscard]] Tensor integers(const Dims& shape, std::int64_t low, std::int64_t high,
                                std::optional<DType> dtype = {}) const;

 private:
  Device device_;
  std::uint64_t seed_;
  std::shared_ptr<std::atomic<std::uint64_t>> next_stream_;
};

}  // namespace cubelet
