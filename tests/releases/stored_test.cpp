// What a release has stored must open in every later one. Each folder here has files that its release wrote, on
// `check`, whose properties are the same on every machine. Never change them: a new format gets a new folder.
#include <unistd.h>

#include <cubelet/runtime/autotune.hpp>
#include <cubelet/runtime/settings.hpp>
#include <cubelet/tensor.hpp>

#include "runtime/store/bundle.hpp"
#include "support/scratch.hpp"
#include "tensor/offload/calibration.hpp"

namespace cubelet::test {
namespace {

class Release : public testing::TestWithParam<const char*> {
 protected:
  void TearDown() override { configure({}); }

  [[nodiscard]] static fs::path folder() { return fs::path(CUBELET_RELEASES) / GetParam(); }

  /// A device whose cache has the release's entries.
  [[nodiscard]] Device with_cache() const {
    const std::string entries = scratch_ / ("entries-" + std::to_string(geteuid()));
    fs::create_directory(entries);
    fs::permissions(entries, fs::perms::owner_all);
    for (const fs::path& file : fs::directory_iterator(folder() / "cache")) {
      fs::copy_file(file, entries / file.filename());
      fs::permissions(entries / file.filename(), fs::perms::owner_read | fs::perms::owner_write);
    }
    configure({.cache = true, .cache_dir = scratch_ / ""});
    return Device::open("check");
  }

  [[nodiscard]] static Device with_bundle() {
    configure({.cache = false, .bundles = std::vector<std::string>{folder() / "app.bundle"}});
    return Device::open("check");
  }

  /// The candidates launch no kernel, so that the result does not lapse when the IR changes.
  static void expect_tuned(const Device& device) {
    const auto upload = [](int number) {
      return [number](const Device& /*device*/, const Buffer<int>& y) { y.upload(std::vector{number}); };
    };
    const Tuner<Buffer<int>> tuner("released", {{"slow", upload(1)}, {"fast", upload(2)}},
                                   [](const Device& /*device*/, const Buffer<int>& /*y*/) { return "slow"; });
    const Buffer<int> y = device.zeros<int>(1);
    tuner.run(device, {7}, y);
    EXPECT_EQ(y.download()[0], 2);
    EXPECT_EQ(device.stats().tunings, 0U);
    const std::vector<TuningResult> results = tuner.results(device, {7});
    ASSERT_EQ(results.size(), 2U);
    EXPECT_EQ(results[1].candidate, "slow");
    EXPECT_GT(results[1].seconds, results[0].seconds);
  }

  static void expect_calibrated(const Device& device) {
    const lazy::Calibration calibration = lazy::calibration_of(device);
    EXPECT_EQ(calibration.kernel.seconds, (std::array<double, 5>{1, 2, 3, 4, 5}));
    EXPECT_EQ(calibration.upload.seconds, (std::array<double, 5>{6, 7, 8, 9, 10}));
    EXPECT_EQ(calibration.download.seconds, (std::array<double, 5>{11, 12, 13, 14, 15}));
    EXPECT_EQ(std::tuple(calibration.formula_seconds, calibration.product_seconds, calibration.f64_factor),
              std::tuple(16.0, 17.0, 18.0));
  }

 private:
  Scratch scratch_;
};

TEST_P(Release, ItsTuningResultsHold) {
  expect_tuned(with_cache());
  expect_tuned(with_bundle());
}

TEST_P(Release, ItsCalibrationHolds) {
  expect_calibrated(with_cache());
  expect_calibrated(with_bundle());
}

TEST_P(Release, ItsBundleOpensWithItsCodeToo) {
  const std::vector<runtime::Entry> entries = runtime::read_bundle(folder() / "app.bundle");
  EXPECT_EQ(std::ranges::count(entries, runtime::EntryKind::Tuning, &runtime::Entry::kind), 2);
  EXPECT_EQ(std::ranges::count(entries, runtime::EntryKind::Code, &runtime::Entry::kind), 1);
}

TEST_P(Release, ItsSavedTensorLoads) {
  const Tensor x = load_npy(Device::open("check"), (folder() / "tensor.npy").string());
  EXPECT_EQ(x.shape(), (Dims{2, 3}));
  EXPECT_EQ(x.download<float>(), (std::vector<float>{0, 1, 2, 3, 4, 5}));
}

INSTANTIATE_TEST_SUITE_P(All, Release, testing::Values("0.1.0"));

}  // namespace
}  // namespace cubelet::test
