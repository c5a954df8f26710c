// Offload, with the tests' device as the GPU. Costs are made up, so that no decision depends on the clock.
#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

#include "runtime/device_access.hpp"
#include "runtime/store/bytes.hpp"
#include "support/backends.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "tensor/offload/placer.hpp"
#include "tensor/support/tensors.hpp"

namespace cubelet::test {
namespace {

using lazy::Curve;

/// For a machine so slow that a few thousand elements are many.
lazy::Placer::Costs made_up(const Curve& cpu, const Curve& gpu, const Curve& link) {
  return {{.kernel = cpu, .formula_seconds = 1e-6}, {.kernel = gpu, .upload = link, .download = link}};
}

class Placing : public testing::Test {
 protected:
  void SetUp() override {
    if (device().properties().kind == DeviceKind::Cpu) GTEST_SKIP() << "the device cannot stand for a GPU";
    start({.gpu = device()});
  }

  void start(const OffloadOptions& options) {
    placer_ = std::make_shared<lazy::Placer>(
        cpu_, options, made_up(Curve::line(1e-6, 1e7), Curve::line(1e-3, 1e10), Curve::line(1e-4, 1e6)));
    lazy::set_policy(cpu_, placer_);
  }

  [[nodiscard]] Tensor halves(std::size_t count) const { return asarray(cpu_, std::vector<float>(count, 0.5)); }
  [[nodiscard]] Placement last() const { return placer_->placements().back(); }
  [[nodiscard]] testing::AssertionResult ran_on(const Device& expected, std::string_view reason) const {
    if (last().device == expected && last().reason.find(reason) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << last().operation << " ran on " << last().device.properties().backend << ": "
                                       << last().reason;
  }

  static constexpr std::size_t kMany = 4096;
  const Device cpu_ = Device::open("cpu");
  std::shared_ptr<lazy::Placer> placer_;
};

Tensor costly(Tensor x) { return log(exp(sqrt(exp(log(std::move(x)) * 2)))); }

TEST_F(Placing, CountsWorkAndTransfers) {
  EXPECT_NEAR(sum(costly(halves(4))).item<float>(), 2, 1e-5);
  EXPECT_TRUE(ran_on(cpu_, "it is faster"));
  EXPECT_EQ(last().operation, "sum");
  EXPECT_EQ(last().size, 4);

  const Tensor x = halves(kMany);
  EXPECT_EQ(sum(x).item<float>(), kMany / 2);
  EXPECT_TRUE(ran_on(cpu_, "transfers of 0 us on cpu"));
  EXPECT_NEAR(mean(costly(x)).item<float>(), 0.5, 1e-5);
  EXPECT_TRUE(ran_on(device(), "it is faster"));

  // Now that the GPU has a copy, the cheap step goes there too.
  EXPECT_EQ(stats_of([&] { EXPECT_EQ(sum(x).item<float>(), kMany / 2); }).uploaded_bytes, 0U);
  EXPECT_TRUE(ran_on(device(), "it is faster"));
}

TEST_F(Placing, ALoopOfCheapStepsMovesOnceAndStays) {
  constexpr int kSteps = 40;
  const Tensor x = halves(kMany);
  const Stats stats = stats_of([&] {
    for (int step = 0; step < kSteps; ++step) x += 1;
  });
  EXPECT_EQ(placer_->placements().front().device, cpu_);
  EXPECT_EQ(last().device, device());
  EXPECT_EQ(stats.uploaded_bytes, kMany * sizeof(float));
  EXPECT_EQ(stats.downloaded_bytes, 0U);
  EXPECT_EQ(x.download<float>(), std::vector<float>(kMany, kSteps + 0.5));
}

TEST_F(Placing, ALoopMovesAtOnceIfTheLastOneWouldHaveRepaidThat) {
  const auto first_of_loop = [&](int steps) {
    Tensor x = halves(kMany) + 1;
    evaluate(x);
    Placement first = last();
    for (int step = 1; step < steps; ++step) evaluate(x = x + 1);
    EXPECT_EQ(x.download<float>().back(), steps + 0.5);
    return first;
  };
  EXPECT_EQ(first_of_loop(100).device, cpu_);
  const Placement second = first_of_loop(1);
  EXPECT_EQ(second.device, device());
  EXPECT_EQ(second.reason, "the last run of steps of this size repaid the move");
  EXPECT_EQ(first_of_loop(1).device, cpu_);
}

TEST_F(Placing, ALoopWhoseResultsTheHostReadsStaysThere) {
  const Tensor x = halves(kMany);
  for (int step = 0; step < 40; ++step) ASSERT_EQ((x + step).download<float>()[7], step + 0.5);
  for (const Placement& placement : placer_->placements()) EXPECT_EQ(placement.device, cpu_) << placement.reason;
}

TEST_F(Placing, NoCopyOutlivesAWrite) {
  start({.gpu = device(), .cpu_below = 8, .gpu_from = 8});
  const Tensor x = halves(8);
  const auto total = [&] { return sum(x).item<float>(); };
  x += 1;
  EXPECT_TRUE(ran_on(device(), "gpu_from, 8"));
  copy_into(0, x[0]);
  EXPECT_TRUE(ran_on(cpu_, "cpu_below, 8"));
  EXPECT_EQ(total(), 10.5);

  const Graph graph = cpu_.capture([&] { x *= 2; });
  EXPECT_TRUE(ran_on(cpu_, "captured graph"));
  x += 1;
  EXPECT_EQ(total(), 18.5);
  graph.replay();
  EXPECT_EQ(total(), 37);

  const Tensor y = x * 0;
  const Buffer<float> outside = y.array().buffer().as<float>();
  EXPECT_EQ(sum(y).item<float>(), 0);
  outside.fill(3);
  EXPECT_EQ(sum(y).item<float>(), 24);
}

TEST_F(Placing, NeverLowersPrecision) {
  DeviceProperties narrow = device().properties();
  narrow.has_f64 = false;
  start({.gpu = runtime::make_device(std::make_unique<CollectingBackend>(narrow)), .gpu_from = 0});
  EXPECT_EQ(astype((astype(halves(1), DType::F64) + 1e-12 - 0.5) * 1e12, DType::F16).item<float>(), 1);
  EXPECT_TRUE(ran_on(cpu_, "lacks f64"));
}

TEST_F(Placing, AGpuWithNoMemoryLeavesTheStepToTheCpu) {
  const Device small = open_another_device();
  small.set_memory_limit(1024);
  start({.gpu = small, .gpu_from = 0});
  EXPECT_EQ(sum(halves(kMany)).item<float>(), kMany / 2);
  EXPECT_TRUE(ran_on(cpu_, "no memory"));
}

TEST_F(Placing, TensorsOutliveThePolicyAndServeThreads) {
  start({.gpu = device(), .gpu_from = 0});
  const Tensor x = halves(16) + 1;
  const auto add_up = [&] { EXPECT_EQ(sum(x * 2).item<float>(), 48); };
  {
    const std::jthread other(add_up);
    add_up();
  }
  const Tensor y = x + 1;
  synchronize(y);
  placer_.reset();
  EXPECT_EQ(sum(y).item<float>(), 40);
}

TEST_F(Placing, ThreadsMayWriteOneTensorOnBothSides) {
  constexpr int kTurns = 200;
  start({.gpu = device(), .cpu_below = 8, .gpu_from = 8});
  const Tensor x = halves(9);
  const auto count_in = [](const Tensor& part) {
    for (int turn = 0; turn < kTurns; ++turn) part += 1;
  };
  {
    const std::jthread other(count_in, x[8]);
    count_in(x[Slice{0, 8}]);
  }
  EXPECT_EQ(x.download<float>(), std::vector<float>(9, kTurns + 0.5));
}

TEST_F(Placing, AStackOfManyTensorsCanGoToTheGpu) {
  start({.gpu = device(), .gpu_from = 0});
  std::vector<Tensor> pieces(device().properties().max_buffers + 1);
  std::ranges::generate(pieces, [&] { return halves(2); });
  EXPECT_EQ(stack(pieces).download<float>(), std::vector<float>(2 * pieces.size(), 0.5));
  EXPECT_TRUE(ran_on(device(), "gpu_from"));
}

TEST(Offload, MeasuresItsDevicesOrRunsOnTheCpuAlone) {
  if (device().properties().kind == DeviceKind::Software && !is_interpreter()) GTEST_SKIP() << "it compiles too slowly";
  const Offload offload({.gpu = device()});
  EXPECT_EQ(sum(arange(offload.device(), 4.0F)).item<float>(), 6);
  const Placement placement = offload.placements().at(0);
  EXPECT_EQ(placement.device, offload.device());
  EXPECT_TRUE(
      placement.reason.starts_with(device().properties().kind == DeviceKind::Cpu ? "there is no GPU" : "it is faster"))
      << placement.reason;
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"cpu_below is 9", "gpu_from 3"},
                     [] { Offload({.cpu_below = 9, .gpu_from = 3}); }));
}

TEST(Calibration, IsStoredAndTravelsInBundles) {
  if (!is_interpreter()) GTEST_SKIP() << "the store is the same for every device";
  const std::string path = testing::TempDir() + "calibration_" + std::to_string(getpid()) + ".bundle";
  const Device first = open_another_device();
  const lazy::Calibration measured = lazy::calibration_of(first);
  first.export_bundle(path);
  const Device second = open_another_device();
  second.load_bundle(path);
  std::remove(path.c_str());
  EXPECT_EQ(lazy::calibration_of(second), measured);
  EXPECT_EQ(second.stats().launches, 0U);
}

TEST(Calibration, ReadsVersion1AndNothingDamaged) {
  runtime::ByteWriter out;
  out.number<std::uint32_t>(1);
  for (int figure = 1; figure <= 18; ++figure) out.number<double>(figure);
  const std::string bytes = out.take();
  const lazy::Calibration read = lazy::decode_calibration(bytes).value_or(lazy::Calibration{});
  EXPECT_EQ(read.upload.seconds_for(0), 6);
  EXPECT_EQ(read.download.seconds_for((0x1p10 + 0x1p14) / 2), 11.5);
  EXPECT_EQ(read.kernel.seconds_for(0x1p27), 10);
  EXPECT_EQ(read.f64_factor, 18);
  EXPECT_FALSE(lazy::decode_calibration(bytes.substr(1)));
  EXPECT_FALSE(lazy::decode_calibration("\2" + bytes.substr(1)));
  EXPECT_FALSE(lazy::decode_calibration(bytes.substr(0, bytes.size() - 2) + "\xff\xff"));
}

}  // namespace
}  // namespace cubelet::test
