// Buffers over the application's memory.
#include <cubelet/interop/cpu.hpp>

#include "runtime/fixtures.hpp"

namespace cubelet::test {
namespace {

TEST(CpuInterop, KernelsWorkInPlaceAtAnyElementAndTouchNothingElse) {
  const Device host = Device::open("cpu");
  const Kernel negate{"negate", [](Out<Vector<int>> y) { y[absolute_pos()] = -y[absolute_pos()]; }};
  for (const std::size_t first : {0, 1, 4, 63}) {
    std::vector<int> numbers = ramp(first + 131);
    std::vector<int> expected = numbers;
    for (std::size_t at = first; at < first + 130; ++at) expected[at] = -expected[at];
    host.launch(negate, Grid::cover(1000), cpu::import_buffer(host, &numbers[first], 130, DType::I32).vectorized(4));
    EXPECT_EQ(numbers, expected);
  }
}

TEST(CpuInterop, AnOwnerLivesAsLongAsTheBuffer) {
  const Device host = Device::open("cpu");
  auto numbers = std::make_shared<std::vector<int>>(ramp(9));
  const std::weak_ptr<std::vector<int>> watcher = numbers;
  Buffer<Any> part = cpu::import_buffer(host, numbers->data(), 9, DType::I32, numbers).slice(2, 3);
  EXPECT_EQ(cpu::export_buffer(host, part), numbers->data() + 2);
  numbers.reset();
  EXPECT_EQ(part.as<int>().download(), ramp(3, 2));
  part = {};
  EXPECT_TRUE(watcher.expired());
}

TEST(CpuInterop, AnImportIsSeenToOverlapTheBufferThatItCameFrom) {
  const Device host = Device::open("cpu");
  const Buffer<int> x = host.upload(ramp(8));
  const Buffer<Any> later = cpu::import_buffer(host, static_cast<int*>(cpu::export_buffer(host, x)) + 1, 7, DType::I32);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"overlap in part"}, [&] { host.launch(kAdd, {}, later, x, 1); }));
  host.copy(x.slice(0, 7), later);
  EXPECT_EQ(x.download(), (std::vector{0, 0, 1, 2, 3, 4, 5, 6}));
}

TEST(CpuInterop, WrongImportsAreNamed) {
  const Device host = Device::open("cpu");
  alignas(8) std::array<char, 16> bytes{};
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"f32", "no multiple of 4"},
                     [&] { cpu::import_buffer(host, &bytes[2], 1, DType::F32); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"0x0", "no memory"},
                     [&] { cpu::import_buffer(host, nullptr, 1, DType::F32); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"cpu::import_buffer", "check"},
                     [&] { cpu::import_buffer(Device::open("check"), bytes.data(), 1, DType::U8); }));
  EXPECT_TRUE(cpu::import_buffer(host, nullptr, 0, DType::F32).empty());
}

}  // namespace
}  // namespace cubelet::test
