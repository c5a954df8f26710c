// What the examples share: their command line, their clock, and the way they report.
#pragma once

#include <cubelet/cubelet.hpp>

#include <charconv>
#include <chrono>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>

namespace example {

/// The words after the program's name.
using Arguments = std::span<char* const>;

/// Ends the example with `failure` unless `holds`.
inline void require(bool holds, const char* failure) {
  if (!holds) throw std::runtime_error(failure);
}

/// Calls `body` with the best device, and turns an exception into a message and an exit code.
inline int run(int argc, char** argv, void (*body)(const cubelet::Device&, Arguments)) {
  try {
    body(cubelet::Device::best(), Arguments(argv, argc).subspan(1));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}

/// The number from 1 to `most` that `text` spells.
inline int number(const std::string& text, int most) {
  int value = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < 1 || value > most) {
    throw std::runtime_error("'" + text + "' is not a whole number from 1 to " + std::to_string(most));
  }
  return value;
}

struct Sizes {
  int usual;
  int in_software;  ///< For a device that only imitates a GPU.
  int most;
};

/// The size of the problem: the first argument if there is one, and otherwise one that suits the device.
inline int size(const cubelet::Device& device, Arguments arguments, Sizes sizes) {
  if (!arguments.empty()) return number(arguments[0], sizes.most);
  return device.properties().kind == cubelet::DeviceKind::Software ? sizes.in_software : sizes.usual;
}

/// The seconds of one call of `launch`, whose kernels are already compiled. Launches are asynchronous, so it times
/// ever larger batches of them, each with one wait at its end.
template <class Launch>
double seconds_per_launch(const cubelet::Device& device, const Launch& launch) {
  constexpr std::chrono::milliseconds kLongEnough(100);
  device.sync();
  for (int batch = 1;; batch *= 2) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; ++i) launch();
    device.sync();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (elapsed >= kLongEnough) return elapsed.count() / batch;
  }
}

/// Prints the time of some work, and its `amount` per second in billions of `unit`.
inline void report(const cubelet::Device& device, const std::string& work, double seconds, double amount,
                   const char* unit) {
  std::printf("%-28s %9.3f ms %8.2f G%-15s on %s (%s)\n", work.c_str(), seconds * 1e3, amount / seconds / 1e9, unit,
              device.properties().backend.c_str(), device.properties().name.c_str());
}

}  // namespace example
