// Compiling in the background. A gate in front of the compiler decides the order of events, so that nothing is timed.
#include <condition_variable>
#include <future>
#include <map>
#include <thread>

#include "fixtures.hpp"
#include "support/backends.hpp"

namespace cubelet::test {
namespace {

/// Kernels whose names start with "slow" wait here until it opens. Those called "bad" fail.
class Gate {
 public:
  void pass(const std::string& name) {
    std::unique_lock lock(mutex_);
    ++arrivals_[name];
    changed_.notify_all();
    if (name.starts_with("slow")) changed_.wait(lock, [&] { return open_; });
    if (name == "bad") throw Error(ErrorKind::Compilation, "the compiler is displeased");
    // Twice, since a build trims the pool and tries again.
    if (name == "large" && arrivals_[name] <= 2) throw Error(ErrorKind::OutOfMemory, "no room for now");
  }
  void await(const std::string& name) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return arrivals_[name] > 0; });
  }
  void open() {
    const std::lock_guard lock(mutex_);
    open_ = true;
    changed_.notify_all();
  }
  int arrivals(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return arrivals_[name];
  }

  std::promise<void> backend_gone;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, int> arrivals_;
  bool open_ = false;
};

class GatedBackend final : public ForwardingBackend {
 public:
  explicit GatedBackend(std::shared_ptr<Gate> gate) : ForwardingBackend(another_backend()), gate_(std::move(gate)) {}
  ~GatedBackend() override { gate_->backend_gone.set_value(); }

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    gate_->pass(traced.name);
    return inner().compile(traced, options);
  }

 private:
  std::shared_ptr<Gate> gate_;
};

using Adder = Kernel<void(Out<int>)>;
constexpr Grid kOne{.cubes = 1, .units = 1};

Adder adder(const std::string& name, int amount) {
  return Adder(name, [amount](Out<int> y) { y[0] += amount; });
}

/// They end when they have no work, a moment after the last build is ready.
void await_no_compile_threads() {
  const auto is_one = [](const fs::directory_entry& task) {
    return read_file(task.path() / "comm") == "cubelet-compile\n";
  };
  while (std::any_of(fs::directory_iterator("/proc/self/task"), {}, is_one)) std::this_thread::yield();
}

class WarmUps : public testing::Test {
 protected:
  void TearDown() override {
    gate_->open();
    await_no_compile_threads();
  }

  Device gated(int threads) {
    return runtime::make_configured_device(std::make_unique<GatedBackend>(gate_), {.compile_threads = threads});
  }

  static WarmUp warm(const Device& on, const Buffer<int>& y, const std::vector<Adder>& kernels) {
    return on.warm_up([&] {
      for (const Adder& kernel : kernels) on.launch(kernel, kOne, y);
    });
  }

  static void launch_when_ready(const Device& on, const Adder& kernel, const Buffer<int>& y) {
    while (!on.try_launch(kernel, kOne, y)) std::this_thread::yield();
  }

  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
};

TEST_F(WarmUps, CompileEachSpecialisationOnceAndRunNothing) {
  const Device on = open_with({.compile_threads = 2});
  const Buffer<int> y = on.upload(std::array{100});
  const Adder one = adder("one", 1);
  const Adder ten = adder("ten", 10);
  const WarmUp warm_up = on.warm_up([&] {
    y.fill(0);
    for (const Adder& kernel : {one, ten, one}) on.launch(kernel, kOne, y);
  });
  EXPECT_EQ(warm_up.total(), 2U);
  warm_up.wait();
  EXPECT_EQ(warm_up.finished(), 2U);
  EXPECT_EQ(on.stats().launches, 0U);

  EXPECT_TRUE(on.try_launch(one, kOne, y) && on.try_launch(ten, kOne, y));
  EXPECT_EQ(y.download()[0], 111);
  EXPECT_EQ(on.stats().compilations, 2U);
  EXPECT_TRUE(warm(on, y, {one}).is_done());
  EXPECT_TRUE(warm(on, y, {}).is_done());
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"Device::warm_up"}, [&] { on.warm_up([&] { on.sync(); }); }));
}

TEST_F(WarmUps, RunInParallelAndBlockNoOtherLaunch) {
  const Device on = gated(2);
  const WarmUp warm_up = warm(on, on.zeros<int>(1), {adder("slow 1", 1), adder("slow 2", 2)});
  gate_->await("slow 1");
  gate_->await("slow 2");
  EXPECT_TRUE(works(on));
  EXPECT_EQ(warm_up.finished(), 0U);
  gate_->open();
  while (!warm_up.is_done()) std::this_thread::yield();
  EXPECT_EQ(on.stats().compilations, 3U);
}

TEST_F(WarmUps, ALaunchDoesNotWaitItsTurnAndNothingCompilesTwice) {
  const Device on = gated(1);
  const Buffer<int> y = on.zeros<int>(1);
  const Adder slow = adder("slow", 1);
  const Adder urgent = adder("urgent", 10);
  const WarmUp warm_up = warm(on, y, {slow, urgent});
  gate_->await("slow");
  EXPECT_EQ(gate_->arrivals("urgent"), 0);
  on.launch(urgent, kOne, y);
  EXPECT_EQ(warm_up.finished(), 1U);

  std::thread rival([&] { on.launch(slow, kOne, y); });
  gate_->open();
  rival.join();
  warm_up.wait();
  EXPECT_EQ(y.download()[0], 11);
  EXPECT_EQ(on.stats().compilations, 2U);
}

TEST_F(WarmUps, TryLaunchSkipsUntilTheKernelIsReady) {
  const Device on = gated(1);
  const Buffer<int> y = on.zeros<int>(1);
  const Adder slow = adder("slow", 7);
  for (int frame = 0; frame < 3; ++frame) EXPECT_FALSE(on.try_launch(slow, kOne, y));
  EXPECT_EQ(y.download()[0], 0);
  gate_->open();
  launch_when_ready(on, slow, y);
  EXPECT_EQ(y.download()[0], 7);
  EXPECT_EQ(gate_->arrivals("slow"), 1);
}

TEST_F(WarmUps, AFailureIsTheSameEachTimeAndStopsNoOtherKernel) {
  const Device on = gated(2);
  const Buffer<int> y = on.zeros<int>(1);
  const Adder bad = adder("bad", 1);
  const Adder good = adder("good", 2);
  const WarmUp warm_up = warm(on, y, {bad, good});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(throws(ErrorKind::Compilation, {"displeased"}, [&] { warm_up.wait(); }));
    EXPECT_TRUE(throws(ErrorKind::Compilation, {"displeased"}, [&] { std::ignore = on.try_launch(bad, kOne, y); }));
  }
  EXPECT_EQ(gate_->arrivals("bad"), 1);
  EXPECT_TRUE(warm_up.is_done());
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"displeased"}, [&] { on.launch(bad, kOne, y); }));
  EXPECT_TRUE(on.try_launch(good, kOne, y));
  EXPECT_EQ(y.download()[0], 2);
}

TEST_F(WarmUps, TryLaunchTriesAgainAfterALackOfMemory) {
  const Device on = gated(1);
  const Buffer<int> y = on.zeros<int>(1);
  const Adder large = adder("large", 5);
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"no room"}, [&] { launch_when_ready(on, large, y); }));
  launch_when_ready(on, large, y);
  EXPECT_EQ(y.download()[0], 5);
}

TEST_F(WarmUps, ACaptureCompilesItsKernelsInParallel) {
  const Device on = gated(2);
  const Buffer<int> y = on.zeros<int>(1);
  std::thread opener([&] {
    gate_->await("slow 1");
    gate_->await("slow 2");
    gate_->open();
  });
  const Graph graph = on.capture([&] {
    on.launch(adder("slow 1", 1), kOne, y);
    on.launch(adder("slow 2", 2), kOne, y);
  });
  opener.join();
  graph.replay();
  EXPECT_EQ(y.download()[0], 3);
}

TEST_F(WarmUps, GoOnWithoutTheirHandleButNotForAKernelThatHasGone) {
  const Device on = gated(1);
  const Buffer<int> y = on.zeros<int>(1);
  const Adder kept = adder("kept", 3);
  {
    const WarmUp dropped = warm(on, y, {adder("slow", 1), adder("gone", 2), kept});
    gate_->await("slow");
  }
  gate_->open();
  gate_->await("kept");
  EXPECT_EQ(gate_->arrivals("gone"), 0);
}

TEST_F(WarmUps, ADeviceThatIsDroppedClosesOnceTheRunningBuildEnds) {
  const std::vector kernels{adder("slow", 1), adder("next", 2)};
  {
    const Device on = gated(1);
    warm(on, on.zeros<int>(1), kernels);
    gate_->await("slow");
  }
  gate_->open();
  gate_->backend_gone.get_future().wait();
  EXPECT_EQ(gate_->arrivals("next"), 0);
}

TEST_F(WarmUps, TheProcessMayEndWhileKernelsCompile) {
  if (child_argument()) {
    static const Device on = gated(2);
    static std::vector<Adder> kernels;
    kernels.reserve(20);
    for (int amount = 0; amount < 20; ++amount) kernels.push_back(adder("any", amount));
    warm(on, on.empty<int>(1), kernels);
    gate_->await("any");
    std::exit(0);
  }
  EXPECT_TRUE(passes_in(start_child("exit")));
}

TEST_F(WarmUps, BothSidesOfAForkGoOn) {
  const Device on = gated(1);
  const Buffer<int> y = on.zeros<int>(1);
  const std::vector kernels{adder("first", 1), adder("second", 2), adder("third", 4), adder("fourth", 8)};
  const WarmUp warm_up = warm(on, y, kernels);
  gate_->await("first");
  const auto finishes = [&] {
    warm_up.wait();
    for (const Adder& kernel : kernels) launch_when_ready(on, kernel, y);
    return y.download()[0] == 15;
  };
  const std::string& backend = on.properties().backend;
  const pid_t child = fork();
  if (child == 0) {
    const bool on_host = backend == "cpu" || backend == "check";
    _exit((on_host ? finishes() : throws(ErrorKind::Device, {"fork"}, [&] { warm_up.wait(); })) ? 0 : 1);
  }
  EXPECT_TRUE(finishes());
  EXPECT_TRUE(passes_in(child));
}

}  // namespace
}  // namespace cubelet::test
