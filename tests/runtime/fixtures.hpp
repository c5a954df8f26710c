// What the runtime's tests share.
#pragma once

#include <cubelet/cubelet.hpp>

#include <cstdlib>
#include <numeric>
#include <optional>

#include "support/devices.hpp"
#include "support/errors.hpp"

namespace cubelet::test {

inline const Kernel kAdd{"add",
                         [](In<int> x, Out<int> y, I32 amount) { y[absolute_pos()] = x[absolute_pos()] + amount; }};

inline std::vector<int> ramp(std::size_t count, int first = 0) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// Whether `on` still gives right results, as it must after any error.
inline bool works(const Device& on) {
  const Buffer<int> y = on.empty<int>(5);
  on.launch(kAdd, Grid::cover(5), on.upload(ramp(5)), y, 10);
  return y.download() == ramp(5, 10);
}

/// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace cubelet::test
