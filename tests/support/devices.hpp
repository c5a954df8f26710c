// The one device that a test program runs on, so that one binary serves every back end and shards as GoogleTest does.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <string>

namespace cubelet {
namespace ir {
struct Kernel;
}

namespace test {

/// The device that CUBELET_DEVICE names, or "cpu". If it is unavailable, the program says why and exits with the code
/// that CTest counts as a skip.
///
/// A name such as "check+nvrtc" runs kernels on the device before the plus, and also hands each to that Inspector.
const Device& device();

/// Another handle of the same name, with buffers and statistics of its own.
Device open_another_device();

/// Whether the device is slow enough that a test should keep to about a million units.
bool is_interpreter();

/// Registers a function that sees every kernel as traced, such as a compiler for hardware that is not here. Define one
/// at namespace scope, in a file given to `cubelet_add_inspector`.
///
/// What it throws fails the running test. It first gets an empty kernel, and an Unavailable error then is a skip.
struct Inspector {
  using Function = void (*)(const ir::Kernel& traced);
  Inspector(const std::string& name, Function inspect);
};

}  // namespace test
}  // namespace cubelet
