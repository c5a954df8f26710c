// Pooling and resizing of tensors. kernels/pool.hpp and kernels/resize.hpp say what each computes.
#pragma once

#include <cubelet/kernels/pool.hpp>
#include <cubelet/kernels/resize.hpp>
#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

using kernels::Corners;
using kernels::Interpolation;
using kernels::Overhang;
using kernels::PoolPadding;
using kernels::PoolWindow;
using kernels::ResizeOptions;

/// The greatest element of each window, and its mean, for which integers and bools are taken as f32.
Tensor max_pool(Tensor x, const PoolWindow& window);
Tensor average_pool(Tensor x, const PoolWindow& window, PoolPadding padding = PoolPadding::Counted);

/// The same with windows that give one to three axes these extents. By default they are the last ones.
Tensor adaptive_max_pool(Tensor x, const Dims& extents, const std::vector<int>& axes = {});
Tensor adaptive_average_pool(Tensor x, const Dims& extents, const std::vector<int>& axes = {});

/// Resizes such axes, and keeps the type.
Tensor resize(Tensor x, const Dims& extents, const std::vector<int>& axes = {}, ResizeOptions options = {});

}  // namespace cubelet
