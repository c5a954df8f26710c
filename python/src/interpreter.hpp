// Living with the interpreter: its lock, its signals and its exceptions.
#pragma once

#include <nanobind/nanobind.h>

#include <cubelet/tensor.hpp>

namespace cubelet::python {

namespace nb = nanobind;

/// Gives up the GIL while it lives. Any call of the library may compile, compute or wait, so each is made under one.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* thread_ = nullptr;
};

/// Has a bound function run under one.
inline constexpr nb::call_guard<Unlocked> kUnlocked;

/// Makes Python's exceptions of Errors, and lets Ctrl-C end an evaluation.
void join_interpreter();

/// Evaluates, and waits for the calling thread's stream in a way that Ctrl-C can end. The GIL is not held.
void await(const Tensor& x);

/// Holds something of Python's for the library, which may drop it on any thread and under its own locks.
std::shared_ptr<const void> keep_for_library(nb::object object);

}  // namespace cubelet::python
