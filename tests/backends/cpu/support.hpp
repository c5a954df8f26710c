// What the tests of the cpu device share.
#pragma once

#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include <functional>
#include <numeric>

#include "ir/kernel.hpp"

namespace cubelet::cpu {

/// Calls `test` with a device for each level of vector instructions that the host has.
void on_each_level(const std::function<void(const Device&)>& test);

/// The kernels that `launches` starts on the device that it is given, as traced. They do not run.
std::vector<ir::Kernel> trace(const DeviceProperties& properties, const std::function<void(const Device&)>& launches);

/// 0, 1, 2...
template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> numbers(count);
  std::iota(numbers.begin(), numbers.end(), T{0});
  return numbers;
}

}  // namespace cubelet::cpu
