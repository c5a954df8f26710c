// The program `fuzz`: runs a range of seeds on some devices, and prints each difference from the check device.
#include <fmt/core.h>

#include <cubelet/runtime/settings.hpp>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

#include "ir/fail.hpp"
#include "runtime/device_access.hpp"
#include "tester.hpp"

namespace cubelet::fuzz {
namespace {

constexpr std::string_view kUsage = R"(usage: fuzz [OPTION NUMBER]... [DEVICE]...
Runs random kernels on each device, or on all that are present, and compares them with the check device.
  --first N     the first seed (0)
  --count N     how many programs (100)
  --threads N   how many run at once (1)
  --seconds N   start no program on a device after this long (no limit)
  --failures N  stop a device after this many differences (3)
  --shrink N    the most attempts to shrink each (1000)
  --print 1     print each program before it runs
The status is 0 if all agreed, 1 if not, 2 for wrong arguments, and 77 if no device was there to test.
)";

constexpr int kWrongArguments = 2;
constexpr int kSkipped = 77;

struct Settings {
  std::vector<std::string> devices;
  std::uint64_t first = 0;
  std::uint64_t count = 100;
  std::uint64_t threads = 1;
  std::uint64_t seconds = 0;
  std::uint64_t failures = 3;
  std::uint64_t shrink = 1000;
  std::uint64_t print = 0;
};

Settings parse(std::span<char*> words) {
  constexpr std::uint64_t kMaxThreads = 1024;
  Settings settings;
  const std::pair<std::string_view, std::uint64_t*> options[] = {
      {"--first", &settings.first},     {"--count", &settings.count},       {"--threads", &settings.threads},
      {"--seconds", &settings.seconds}, {"--failures", &settings.failures}, {"--shrink", &settings.shrink},
      {"--print", &settings.print}};
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at];
    if (!word.starts_with('-')) {
      settings.devices.emplace_back(word);
      continue;
    }
    const auto* option =
        std::find_if(std::begin(options), std::end(options), [&](auto it) { return it.first == word; });
    if (option == std::end(options)) fail(ErrorKind::InvalidArgument, "there is no option {}\n{}", word, kUsage);
    const std::string_view text = ++at < words.size() ? words[at] : "";
    const auto [end, error] = std::from_chars(text.begin(), text.end(), *option->second);
    if (error != std::errc() || end != text.end()) fail(ErrorKind::InvalidArgument, "{} takes a number", word);
  }
  if (settings.threads == 0 || settings.threads > kMaxThreads || settings.count == 0 || settings.failures == 0) {
    fail(ErrorKind::InvalidArgument, "--count and --failures are at least 1, and --threads from 1 to {}", kMaxThreads);
  }
  return settings;
}

/// Made ahead, since a signal handler can do little.
thread_local std::array<char, 128> last_words{"fuzz crashed, in a thread of a device's own\n"};

void on_crash(int signal) {
  std::fputs(last_words.data(), stderr);  // NOLINT(bugprone-signal-handler): the process is lost either way.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Says whether all agreed.
bool test_device(const std::string& name, const Settings& settings) {
  // Each thread has devices of its own, so that a failure comes out of the launch that caused it.
  std::vector<Tester> testers;
  while (testers.size() < settings.threads) testers.emplace_back([&] { return runtime::open_backend(name); });

  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };
  std::atomic<std::uint64_t> next = 0;
  std::atomic<std::uint64_t> failures = 0;
  const auto work = [&](const Tester& tester) {
    while (failures < settings.failures && (settings.seconds == 0 || elapsed() < settings.seconds)) {
      const std::uint64_t number = next++;
      if (number >= settings.count) return;
      const std::uint64_t seed = settings.first + number;
      const std::string words = fmt::format("fuzz crashed at seed {} on {}\n", seed, name);
      last_words[words.copy(last_words.data(), last_words.size() - 1)] = 0;
      if (settings.print != 0) fmt::print("seed {}\n{}", seed, print(tester.program_for(seed)));
      if (const auto report = tester.test(seed, static_cast<int>(std::min<std::uint64_t>(settings.shrink, 1 << 30)))) {
        ++failures;
        fmt::print("FAILED: fuzz --first {} --count 1 {}\n{}\n", seed, name, *report);
      }
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(testers.size());
  for (const Tester& tester : testers) threads.emplace_back(work, std::cref(tester));
  for (std::thread& thread : threads) thread.join();

  fmt::print("{} ({}): {} programs from seed {} in {:.0f} s, {} failed\n", name, testers[0].properties().name,
             std::min<std::uint64_t>(next, settings.count), settings.first, elapsed(), failures.load());
  return failures == 0;
}

int test_devices(Settings settings) {
  if (settings.devices.empty()) {
    for (const runtime::BackendEntry& backend : runtime::backends()) {
      if (backend.name != "check") settings.devices.emplace_back(backend.name);
    }
  }
  int status = kSkipped;
  for (const std::string& name : settings.devices) {
    try {
      const bool agreed = test_device(name, settings);
      if (status != 1) status = agreed ? 0 : 1;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unavailable) throw;
      fmt::print("{} is skipped: {}\n", name, error.what());
    }
  }
  return status;
}

}  // namespace
}  // namespace cubelet::fuzz

int main(int count, char** words) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int signal : {SIGSEGV, SIGABRT, SIGILL, SIGFPE}) std::signal(signal, cubelet::fuzz::on_crash);
  try {
    cubelet::configure({.cache = false});  // No program comes twice.
    return cubelet::fuzz::test_devices(cubelet::fuzz::parse({words + 1, words + count}));
  } catch (const cubelet::Error& error) {
    fmt::print(stderr, "fuzz: {}\n", error.what());
    return cubelet::fuzz::kWrongArguments;
  }
}
