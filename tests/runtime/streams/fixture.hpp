// What the tests of this folder share.
#pragma once

#include "lazy_backend.hpp"
#include "runtime/fixtures.hpp"

namespace cubelet::test {

inline const Kernel kIncrease{"increase", [](Out<int> y, I32 amount) { y[absolute_pos()] += amount; }};
inline const Kernel kRequirePositive{"require_positive", [](In<int> x, Out<int> y) {
                                       assert_(x[0] > 0, "x is positive");
                                       y[0] = x[0];
                                     }};

/// Its functions take the device from their buffers.
inline void increase(const Buffer<int>& y, int amount) {
  y.device().launch(kIncrease, Grid::cover(y.size()), y, amount);
}
inline void add(const Buffer<int>& x, const Buffer<int>& y, int amount) {
  y.device().launch(kAdd, Grid::cover(y.size()), x, y, amount);
}

template <class Work>
void on(const Stream& stream, const Work& work) {
  const Stream::Scope scope(stream);
  work();
}

/// The device under test, with nothing of another test's in its pool or its figures. Opening a GPU takes long, so it is
/// the same one each time.
class OnDevice : public testing::Test {
 protected:
  OnDevice() {
    device.sync();
    device.set_memory_limit(0);
    device.trim();
    device.reset_stats();
  }

  static Device shared() {
    static const Device opened = open_under_test();
    return opened;
  }

  const Device device = shared();
};

/// A lazy device, for what only the model can show. It would be the same for every device under test.
class OnModel : public testing::Test {
 protected:
  const std::shared_ptr<LazyControls> controls = std::make_shared<LazyControls>();
  const Device device = open_lazy(controls);
};

}  // namespace cubelet::test
