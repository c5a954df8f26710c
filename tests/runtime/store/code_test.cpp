// Code that one device stores and another loads, from the disk cache and from bundles.
#include "fixtures.hpp"
#include "runtime/store/bundle.hpp"
#include "runtime/store/maintenance.hpp"

namespace cubelet::test {
namespace {

auto scale_by(int factor, const std::string& name = "scale") {
  return Kernel{name, [factor](In<int> x, Out<int> y) { y[absolute_pos()] = x[absolute_pos()] * factor; }};
}

bool scales(const Device& on, int factor, const std::string& name = "scale") {
  const Buffer<int> y = on.empty<int>(3);
  on.launch(scale_by(factor, name), Grid::cover(3), on.upload(ramp(3, 1)), y);
  return y.download() == std::vector{factor, 2 * factor, 3 * factor};
}

/// Whether the device has loaded and compiled that many kernels.
testing::AssertionResult has_built(const Device& on, std::uint64_t loaded, std::uint64_t compiled) {
  const Stats stats = on.stats();
  if (runtime::backend_of(on).toolchain()->loading_compiles) compiled += loaded;
  if (stats.disk_hits == loaded && stats.compilations == compiled) return testing::AssertionSuccess();
  return testing::AssertionFailure() << stats.disk_hits << " disk hits and " << stats.compilations << " compilations";
}

class StoredCode : public testing::Test {
 protected:
  void SetUp() override {
    if (!runtime::backend_of(device()).toolchain()) GTEST_SKIP() << "this device has no code to store";
  }

  [[nodiscard]] Device cached() const { return open_with({.cache_dir = cache_}); }

  Scratch scratch_;
  std::string cache_ = scratch_ / "cache";
  std::string bundle_ = scratch_ / "kernels.bundle";
};

TEST_F(StoredCode, ASecondDeviceLoadsWhatIsUnchangedUnderAnyName) {
  const Device first = cached();
  EXPECT_TRUE(scales(first, 3));
  EXPECT_TRUE(has_built(first, 0, 1));

  const Device second = cached();
  EXPECT_TRUE(scales(second, 3, "another \"name\""));
  EXPECT_TRUE(has_built(second, 1, 0));
  EXPECT_TRUE(scales(second, 4));
  EXPECT_TRUE(has_built(second, 1, 1));
}

TEST_F(StoredCode, OtherOptionsMiss) {
  EXPECT_TRUE(scales(cached(), 3));
  const Device plain = open_with({.cache_dir = cache_}, {.optimize = false});
  EXPECT_TRUE(scales(plain, 3));
  EXPECT_TRUE(has_built(plain, 0, 1));
}

TEST_F(StoredCode, AnotherTargetMisses) {
  if (device().properties().backend != "cpu" || device().properties().architecture == "neon") {
    GTEST_SKIP() << "it needs two targets that trace alike";
  }
  const auto on = [&](const char* name) {
    return runtime::make_configured_device(runtime::open_backend(name), {.cache_dir = cache_});
  };
  EXPECT_TRUE(scales(on("cpu:sse4"), 3));
  const Device older = on("cpu:sse2");
  EXPECT_TRUE(scales(older, 3));
  EXPECT_TRUE(has_built(older, 0, 1));
}

TEST_F(StoredCode, LoadedCodeHasItsSharedMemoryScalarsAndBindings) {
  const Kernel reverse{"reverse", [](In<int> /*unused*/, In<int> x, Out<int> y, F32 /*unused*/, I32 extra) {
                         Shared<int> tile(64);
                         tile[unit_pos()] = x[absolute_pos()];
                         sync_cube();
                         y[absolute_pos()] = tile[63 - unit_pos()] + extra;
                       }};
  const std::vector<int> rising = ramp(64, 100);
  for (const std::uint64_t run : {0, 1}) {
    const Device on = cached();
    const Buffer<int> y = on.empty<int>(64);
    on.launch(reverse, Grid{.cubes = 1, .units = 64}, on.empty<int>(1), on.upload(ramp(64)), y, 0.5F, 100);
    EXPECT_EQ(y.download(), std::vector(rising.rbegin(), rising.rend()));
    EXPECT_TRUE(has_built(on, run, 1 - run));
  }
}

TEST_F(StoredCode, AnAssertionInLoadedCodeGivesTodaysNameLineAndText) {
  const Kernel before{"before", [](In<int> x) { assert_(x[0] > 0, "the old words"); }};
  const std::string moved_to = line(1);
  const Kernel after{"after", [](In<int> x) { assert_(x[0] > 0, "the new words"); }};
  const auto run = [](const Device& on, const auto& kernel, int value) {
    on.launch(kernel, Grid{.cubes = 1, .units = 1}, on.upload(std::array{value}));
    on.sync();
  };
  run(cached(), before, 1);
  const Device second = cached();
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {moved_to, "after", "the new words"}, [&] { run(second, after, 0); }));
  EXPECT_TRUE(has_built(second, 1, 0));
}

TEST_F(StoredCode, EightProcessesStartOnAnEmptyCacheAndANinthCompilesNothing) {
  const auto work = [](const Device& on) { return scales(on, 2) && scales(on, 3); };
  if (const auto folder = child_argument()) {
    EXPECT_TRUE(work(open_with({.cache_dir = folder})));
    return;
  }
  std::array<pid_t, 8> children{};
  for (pid_t& child : children) child = start_child(cache_);
  for (const pid_t child : children) EXPECT_TRUE(passes_in(child));
  const Device ninth = cached();
  EXPECT_TRUE(work(ninth));
  EXPECT_TRUE(has_built(ninth, 2, 0));
  EXPECT_TRUE(scratch_.files(".partial").empty());
}

TEST_F(StoredCode, AnEntryThatIsCutShortIsAMissAndIsReplaced) {
  EXPECT_TRUE(scales(cached(), 3));
  for (const fs::path& entry : scratch_.files(".code")) fs::resize_file(entry, fs::file_size(entry) / 2);
  for (const std::uint64_t run : {0, 1}) {
    const Device on = cached();
    EXPECT_TRUE(scales(on, 3));
    EXPECT_TRUE(has_built(on, run, 1 - run));
  }
}

TEST_F(StoredCode, AFolderThatCannotBeWrittenFailsNoLaunch) {
  write_file(scratch_ / "file", "");
  for (const std::string& folder : {scratch_ / "file/cache", scratch_ / std::string(300, 'x')}) {
    EXPECT_TRUE(scales(open_with({.cache_dir = folder}), 3)) << folder;
  }
}

TEST_F(StoredCode, DumpsCompileAndDebugInfoNeitherLoadsNorStores) {
  const ScopedVariable jitdump("JITDUMPDIR", scratch_ / "");
  EXPECT_TRUE(scales(cached(), 3));
  {
    const ScopedVariable dumps("CUBELET_DUMP_DIR", scratch_ / "dumps");
    const Device dumping = open_with({.cache_dir = cache_, .dump_dir = scratch_ / "dumps"});
    EXPECT_TRUE(scales(dumping, 3));
    EXPECT_TRUE(has_built(dumping, 0, 1));
  }
  const std::uint64_t entries = runtime::cache_info(cache_).entries;
  const Device profiled = open_with({.cache_dir = cache_, .debug_info = true});
  EXPECT_TRUE(scales(profiled, 3) && scales(profiled, 4));
  EXPECT_TRUE(has_built(profiled, 0, 2));
  EXPECT_EQ(runtime::cache_info(cache_).entries, entries);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"debug_info"}, [&] { profiled.export_bundle(bundle_); }));
  fs::remove("/tmp/perf-" + std::to_string(getpid()) + ".map");
}

TEST_F(StoredCode, ABundleHasWhatWasCompiledOrLoadedAndNeedsNoCache) {
  EXPECT_TRUE(scales(cached(), 2) && scales(cached(), 5));
  const Device maker = cached();
  EXPECT_TRUE(scales(maker, 2) && scales(maker, 3));
  maker.export_bundle(bundle_);
  const std::string written = read_file(bundle_);

  const Device by_call = open_with({});
  by_call.load_bundle(bundle_);
  for (const Device& on : {by_call, open_with({.bundles = {bundle_}})}) {
    EXPECT_TRUE(scales(on, 2) && scales(on, 3));
    EXPECT_TRUE(has_built(on, 2, 0));
    EXPECT_TRUE(scales(on, 5));
    EXPECT_TRUE(has_built(on, 2, 1));
  }
  EXPECT_EQ(read_file(bundle_), written);
}

TEST_F(StoredCode, CodeThatTheBackEndRefusesIsCompiledOnceAndThenComesFromTheCache) {
  const Device maker = open_with({});
  EXPECT_TRUE(scales(maker, 3));
  maker.export_bundle(bundle_);
  std::vector<runtime::Entry> entries = runtime::read_bundle(bundle_);
  for (runtime::Entry& entry : entries) entry.value = "not code";
  runtime::write_bundle(bundle_, [&](runtime::AddEntry add) { std::for_each(entries.begin(), entries.end(), add); });

  for (const std::uint64_t run : {0, 1}) {
    const Device on = open_with({.cache_dir = cache_, .bundles = {bundle_}});
    EXPECT_TRUE(scales(on, 3));
    EXPECT_TRUE(has_built(on, run, 1 - run));
  }
}

TEST_F(StoredCode, CudaNeedsNoCompilerForWhatIsInABundleOrTheCache) {
  if (device().properties().backend != "cuda") GTEST_SKIP() << "only cuda can do without its compiler";
  if (const auto folder = child_argument()) {
    const Device on = open_with({.cache_dir = *folder + "cache", .bundles = {*folder + "kernels.bundle"}});
    EXPECT_TRUE(scales(on, 2) && scales(on, 3));
    EXPECT_TRUE(has_built(on, 2, 0));
    EXPECT_TRUE(throws(ErrorKind::Unavailable, {"'scale'", "no bundle", "NVRTC"}, [&] { scales(on, 4); }));
    return;
  }
  EXPECT_TRUE(scales(cached(), 2));
  const Device maker = open_with({});
  EXPECT_TRUE(scales(maker, 3));
  maker.export_bundle(bundle_);
  EXPECT_TRUE(passes_in(start_child(scratch_ / "", {"CUBELET_NVRTC_LIBRARY=" + scratch_ / "absent.so"})));
}

TEST(Bundles, ADeviceRefusesAFileThatIsNoneAndStillWorks) {
  const Scratch scratch;
  write_file(scratch / "notes.txt", "some notes");
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"notes.txt", "not a Cubelet bundle"},
                     [&] { device().load_bundle(scratch / "notes.txt"); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"absent", "No such file"},
                     [&] { open_with({.bundles = {scratch / "absent"}}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"no/folder", "cannot be written"},
                     [&] { device().export_bundle(scratch / "no/folder"); }));
  EXPECT_TRUE(works(device()));
}

}  // namespace
}  // namespace cubelet::test
