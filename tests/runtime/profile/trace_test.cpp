// The trace: of real devices, and of a queue whose clock and failures a test controls.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/fixtures.hpp"
#include "runtime/profile/timeline.hpp"

namespace cubelet::test {
namespace {

namespace fs = std::filesystem;
using runtime::Activity;
using runtime::Timeline;

struct Slice {
  std::string category;
  std::string name;
  std::string process;
  std::string thread;
  std::int64_t start;  // In nanoseconds.
  std::int64_t end;
  std::uint64_t bytes;
};
using Slices = std::vector<Slice>;

/// It must be strict JSON, with a name for each track, and with slices that nest or keep apart.
Slices read_trace(const std::string& path) {
  std::map<int, std::string> processes;
  std::map<int, std::string> threads;
  std::map<int, std::vector<std::pair<std::int64_t, std::int64_t>>> tracks;
  Slices slices;
  for (const auto& event : nlohmann::json::parse(std::ifstream(path))) {
    const int process = event.at("pid");
    const int thread = event.at("tid");
    if (event.at("ph") == "M") {
      if (event.at("name") == "process_name") processes[process] = event.at("args").at("name");
      if (event.at("name") == "thread_name") threads[thread] = event.at("args").at("name");
      continue;
    }
    EXPECT_EQ(event.at("ph").get<std::string>(), "X");
    const std::int64_t start = std::llround(1000 * event.at("ts").get<double>());
    const std::int64_t end = start + std::llround(1000 * event.at("dur").get<double>());
    EXPECT_TRUE(start >= 0 && end >= start);
    slices.push_back({event.at("cat"), event.at("name"), processes.at(process), threads.at(thread), start, end,
                      event.at("args").value("bytes", std::uint64_t{0})});
    tracks[thread].emplace_back(start, -end);
  }
  for (auto& [thread, spans] : tracks) {
    std::sort(spans.begin(), spans.end());
    std::vector<std::int64_t> open_ends;
    for (const auto& [start, negated_end] : spans) {
      while (!open_ends.empty() && open_ends.back() <= start) open_ends.pop_back();
      EXPECT_TRUE(open_ends.empty() || -negated_end <= open_ends.back()) << "an overlap on " << threads[thread];
      open_ends.push_back(-negated_end);
    }
  }
  return slices;
}

class Trace : public testing::Test {
 protected:
  void SetUp() override {
    device();  // It skips the program if there is none.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    // The program that a death test starts takes the folder of the one that started it.
    std::string pattern = fs::temp_directory_path() / "cubelet-trace-XXXXXX";
    const char* inherited = std::getenv(kFolderVariable);
    folder = inherited != nullptr ? inherited : mkdtemp(pattern.data());
    setenv(kFolderVariable, folder.c_str(), 1);
    path = folder + "/trace.json";
    configure({.cache = false, .trace = path});
  }
  void TearDown() override {
    configure({});
    unsetenv(kFolderVariable);
    fs::remove_all(folder);
  }

  [[nodiscard]] Slices slices(std::string_view category, const std::string& file = {}) const {
    Slices all = read_trace(file.empty() ? path : file);
    std::erase_if(all, [&](const Slice& slice) { return slice.category != category; });
    return all;
  }

  static constexpr const char* kFolderVariable = "CUBELET_TEST_TRACE_FOLDER";
  std::string folder;
  std::string path;
};

TEST_F(Trace, HasADevicesWorkInOrderAndTheHostsBeforeIt) {
  {
    const Device traced = open_another_device();
    const Buffer<int> x = traced.upload(ramp(100));
    const Buffer<int> y = traced.empty<int>(100);
    y.fill(1);
    traced.launch(kAdd, Grid::cover(100), x, y, 5);
    traced.copy(y.slice(0, 10), x.slice(0, 10));
    EXPECT_EQ(x.slice(0, 10).download(), ramp(10, 5));
  }
  std::string work;
  std::int64_t last_end = 0;
  for (const Slice& slice : read_trace(path)) {
    if (slice.thread != "queue 0") continue;
    work += slice.name + ":" + std::to_string(slice.bytes) + " ";
    EXPECT_NE(slice.process.find(device().properties().name), std::string::npos);
    EXPECT_GE(slice.start, std::exchange(last_end, slice.end));
  }
  EXPECT_EQ(work, "upload:400 fill:400 add:0 copy:40 download:40 ");
  const Slice tracing = slices("trace").at(0);
  const Slice compiling = slices("compile").at(0);
  EXPECT_EQ(compiling.name, "compile add");
  EXPECT_NE(compiling.process, slices("launch").at(0).process);
  EXPECT_LE(tracing.end, compiling.start);
  EXPECT_LE(compiling.end, slices("launch").at(0).end);
}

TEST_F(Trace, SeveralDevicesAndThreadsShareTheFile) {
  {
    const std::array devices{open_another_device(), open_another_device()};
    std::array<std::jthread, 4> threads;
    for (std::size_t number = 0; number < threads.size(); ++number) {
      threads[number] = std::jthread([&, number] {
        for (int turn = 0; turn < 40; ++turn) EXPECT_TRUE(works(devices[number % 2]));
      });
    }
  }
  std::map<std::string, int> launches;
  for (const Slice& slice : slices("launch")) launches[slice.process] += slice.thread.starts_with("queue") ? 1 : 0;
  ASSERT_EQ(launches.size(), 2U);
  for (const auto& [name, count] : launches) EXPECT_EQ(count, 80) << name;
}

TEST_F(Trace, IsWholeAtExitThoughTheDeviceIsNeverClosed) {
  const auto run = [] {
    const Device traced = open_another_device();
    const Buffer<int> x = traced.upload(ramp(4));
    const Buffer<int> y = traced.empty<int>(4);
    for (int turn = 0; turn < 7; ++turn) traced.launch(kAdd, Grid::cover(4), x, y, turn);
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  const Slices launches = slices("launch");
  ASSERT_EQ(launches.size(), 7U);
  EXPECT_EQ(launches.back().thread, "queue 0");
}

TEST_F(Trace, IsReadableAfterAKill) {
  const auto run = [] {
    const Device traced = open_another_device();
    for (int turn = 0; turn < 200; ++turn) works(traced);
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(run(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(slices("compile").size(), 1U);
  EXPECT_GT(slices("launch").size(), 50U);
}

TEST_F(Trace, AFullDiskEndsItAndNotTheWork) {
  const auto run = [] {
    const Device traced = Device::open("check");
    const rlimit limit{50'000, 50'000};
    std::signal(SIGXFSZ, SIG_IGN);
    bool right = setrlimit(RLIMIT_FSIZE, &limit) == 0;
    for (int turn = 0; turn < 400; ++turn) right = right && works(traced);
    std::_Exit(right ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "trace.json' ends here");
  EXPECT_EQ(slices("compile").size(), 1U);
}

TEST_F(Trace, AForkedChildWritesAFileOfItsOwn) {
  pid_t child = 0;
  {
    std::optional traced = Device::open("check");
    ASSERT_TRUE(works(*traced));
    traced->empty<int>(1).fill(1);  // Not yet written, and still the parent's.
    child = fork();
    if (child == 0) {
      const bool right = works(*traced) && works(*traced);
      traced.reset();
      std::_Exit(right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
  const std::string childs = folder + "/trace." + std::to_string(child) + ".json";
  EXPECT_EQ(slices("launch").size(), 1U);
  EXPECT_EQ(slices("fill").size(), 1U);
  EXPECT_EQ(slices("launch", childs).size(), 2U);
  EXPECT_EQ(slices("fill", childs).size(), 0U);
}

TEST_F(Trace, APathThatCannotBeWrittenIsNamedAtOpening) {
  for (const std::string& wrong : {folder, folder + "/absent/trace.json"}) {
    configure({.trace = wrong});
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"CUBELET_TRACE", wrong}, [] { Device::open("check"); }));
  }
}

/// Its work is done when a test says so, and its distances are floats, as CUDA's are.
class ScriptedQueue final : public runtime::CommandQueue {
 public:
  std::unique_ptr<runtime::Fence> mark(runtime::Timestamp /*timestamp*/) override {
    if (refuses_marks) throw Error(ErrorKind::Device, "no timestamps");
    return std::make_unique<Fence>(*this);
  }
  void upload(const void*, runtime::Range) override {}
  void download(runtime::Range, void*) override {}
  void copy(runtime::Range, runtime::Range) override {}
  void fill(runtime::Range, std::span<const std::byte>) override {}
  void launch(const runtime::Program&, const runtime::Dispatch&) override {}
  void sync() override {}

  double now = 1e6;
  bool is_stalled = false;
  bool refuses_marks = false;
  bool refuses_times = false;
  int fences = 0;
  int waits = 0;

 private:
  struct Fence final : runtime::Fence {
    explicit Fence(ScriptedQueue& owner) : queue(owner), time(owner.now) { ++queue.fences; }
    ~Fence() override { --queue.fences; }
    bool is_done() override { return !queue.is_stalled; }
    void wait() override {
      ++queue.waits;
      queue.is_stalled = false;
    }
    double seconds_since(runtime::Fence& earlier) override {
      if (queue.refuses_times) throw Error(ErrorKind::Device, "lost");
      return static_cast<float>(time - static_cast<Fence&>(earlier).time);
    }

    ScriptedQueue& queue;
    double time;
  };
};

class ScriptedTrace : public Trace {
 protected:
  void SetUp() override {
    Trace::SetUp();
    timeline = Timeline::open({.trace = path}, "scripted");
  }
  void give(Activity activity, std::string_view name, double seconds, std::uint32_t lane = 0) {
    timeline->on_device(queue, lane, activity, name, 0, [&] { queue.now += seconds; });
  }

  ScriptedQueue queue;
  std::unique_ptr<Timeline> timeline;
};

TEST_F(ScriptedTrace, LengthsAreTheDevicesEvenHoursLater) {
  give(Activity::Download, "first", 1e-6);
  queue.now += 36'000;
  give(Activity::Download, "second", 1e-6);
  queue.is_stalled = true;
  give(Activity::Launch, "short", 2e-6, 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(1));  // So that the work can have taken as long as it says.
  timeline.reset();
  const Slices launches = slices("launch");
  ASSERT_EQ(launches.size(), 1U);
  EXPECT_NEAR(launches[0].end - launches[0].start, 2000, 1);
  EXPECT_EQ(launches[0].thread, "queue 1");
  EXPECT_LT(launches[0].end, 3'600'000'000'000) << "a clock that runs fast is held to the host's";
}

TEST_F(ScriptedTrace, AStalledDeviceIsNotWaitedForAndTakesBoundedMemory) {
  queue.is_stalled = true;
  for (int turn = 0; turn < 9000; ++turn) give(Activity::Launch, "k", 0);
  EXPECT_EQ(queue.waits, 0);
  EXPECT_LE(queue.fences, 2 * 8192);
  timeline.reset();
  EXPECT_EQ(queue.fences, 0);
  EXPECT_EQ(slices("launch").size(), 9000U);
}

TEST_F(ScriptedTrace, AFailedTimestampLosesOnlyItsTime) {
  const double before = queue.now;
  queue.refuses_marks = true;
  give(Activity::Download, "unmarked", 1);
  EXPECT_EQ(queue.now, before + 1);
  queue.refuses_marks = false;
  queue.refuses_times = true;
  give(Activity::Download, "unread", 0);
  queue.refuses_times = false;
  give(Activity::Download, "sound", 0);
  timeline.reset();
  std::string seen;
  for (const Slice& slice : slices("download")) seen += slice.name + " on " + slice.thread + ", ";
  EXPECT_EQ(seen, "unmarked on not timed, unread on not timed, sound on queue 0, ");
}

TEST_F(ScriptedTrace, NamesStayText) {
  give(Activity::Launch, "\"}],\\\n{} caf\xC3\xA9 \xF0\x9F\x98\x80", 0);
  give(Activity::Launch,
       "a\xFF"
       "b\xC0\x80"
       "c\xED\xA0\x80"
       "d\xE2\x82",
       0);
  timeline.reset();
  const std::string mark = "\xEF\xBF\xBD";
  EXPECT_EQ(slices("launch").at(0).name, "\"}],\\\n{} caf\xC3\xA9 \xF0\x9F\x98\x80");
  EXPECT_EQ(slices("launch").at(1).name, "a" + mark + "b" + mark + mark + "c" + mark + mark + mark + "d" + mark + mark);
}

TEST_F(ScriptedTrace, HostWorkNestsAndIsNotedIfItThrows) {
  const auto refuse = [] { throw Error(ErrorKind::Compilation, "refused"); };
  timeline->on_host(Activity::Tune, "sum", [&] {
    EXPECT_TRUE(
        throws(ErrorKind::Compilation, {"refused"}, [&] { timeline->on_host(Activity::Compile, "k", refuse); }));
  });
  const Slice outer = slices("tune").at(0);
  const Slice inner = slices("compile").at(0);
  EXPECT_EQ(outer.name, "tune sum");
  EXPECT_TRUE(outer.thread == inner.thread && outer.start <= inner.start && inner.end <= outer.end);
}

}  // namespace
}  // namespace cubelet::test
