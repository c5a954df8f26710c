// One trial: rehearse, redirect, run, and find out whose fault a failure is.
#include "runtime/autotune/trials.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "runtime/autotune/choices.hpp"
#include "runtime/streams/current.hpp"

namespace cubelet::autotune {
namespace {

using runtime::GraphNode;
using runtime::Timestamp;

/// The most memory that goes to the further copies which repeats need.
constexpr std::uint64_t kMostRepeatedBytes = std::uint64_t{256} << 20U;

/// A device runs one trial at a time, since two would spoil each other's times. Devices seldom share a lock.
std::mutex& trial_mutex(const detail::DeviceState& device) {
  static std::array<std::mutex, 16> mutexes;
  return mutexes[device.id % mutexes.size()];
}

}  // namespace

void finish_earlier_work(detail::DeviceState& device) {
  // Where all threads share a queue, this must not take the failure of another's trial.
  std::unique_lock lock(trial_mutex(device), std::defer_lock);
  if (!device.lanes.are_many()) lock.lock();
  device.lanes.sync(runtime::current_lane(device));
}

struct Trials::Script {
  std::vector<Sandbox::Copy> copies;  // One for each repeat.
  Commands prelude;
  Commands timed;
};

Trials::Trials(const detail::TunedCall& call, const Sandbox& sandbox, const Sandbox::Copy& copy,
               const Rehearsal& prelude)
    : call_(call),
      device_(state_of(call.device)),
      queue_(runtime::current_lane(device_).queue()),
      sandbox_(sandbox),
      copy_(copy),
      prelude_(prelude) {}

Sample Trials::run(std::size_t candidate, int repeats) {
  // Anew each time, so that only one candidate has its scratch at once.
  const Rehearsal rehearsal = rehearse(call_, candidate, &prelude_.commands);
  if (rehearsal.failure) return {rehearsal.failure};
  Script script;
  try {
    script = prepare(rehearsal, repeats);
  } catch (const Error& error) {
    return {error};
  }

  const std::lock_guard lock(trial_mutex(device_));
  Sample sample = attempt(script);
  if (!sample.failure) {
    sample.failure = failed_assertion();
    return sample;
  }
  // A queue that other threads share may have had a failure of theirs, which will not happen again.
  const Error& failure = *sample.failure;
  try {
    queue_.sync();
    if (failure.kind() == ErrorKind::OutOfMemory || attempt(script).failure) return sample;
  } catch (const Error&) {
    fail(failure.kind(), "{} has been failing since {} tried '{}': {}", device_.describe(),
         call_.tuner.describe(call_.key), call_.tuner.candidates[candidate], failure.what());
  }
  throw Error(failure);
}

void Trials::add_run(Script& script, const Rehearsal& rehearsal, const Sandbox::Copy& copy) {
  sandbox_.redirect(prelude_, copy, script.prelude);
  sandbox_.redirect(rehearsal, copy, script.timed);
  // A candidate may have taken its scratch on another stream, whose earlier work still uses that memory.
  runtime::Lane& lane = runtime::current_lane(device_);
  for (const Rehearsal* part : {&prelude_, &rehearsal}) {
    for (detail::Block* block : part->scratch) device_.lanes.claim(lane, {&block->history, true});
  }
  script.copies.push_back(copy);
}

Trials::Script Trials::prepare(const Rehearsal& rehearsal, int repeats) {
  for (const Rehearsal* part : {&prelude_, &rehearsal}) {
    for (const auto& specialization : runtime::specializations_of(part->commands)) {
      runtime::build(device_, *specialization);
      const auto& sites = specialization->log_sites;
      if (sites && std::find(sites_.begin(), sites_.end(), sites) == sites_.end()) sites_.push_back(sites);
    }
  }
  if (!sites_.empty() && !log_) log_ = device_.backend().allocate(log(lang::kLogWords).bytes);

  Script script;
  add_run(script, rehearsal, copy_);
  if (sandbox_.has_pinned_memory()) return script;  // Which is slow to get, and only an idle queue can restore.
  try {
    while (std::ssize(script.copies) < repeats && script.copies.size() * sandbox_.bytes() <= kMostRepeatedBytes) {
      add_run(script, rehearsal, sandbox_.allocate());
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;
  }
  return script;
}

Sample Trials::attempt(Script& script) {
  try {
    return measure(script);
  } catch (const Error& error) {
    return {error};
  }
}

Sample Trials::measure(Script& script) {
  const auto run_all = [&](Commands& commands) {
    for_each_node(commands, [&](const GraphNode& node) { enqueue(queue_, node); });
  };
  const auto set_up = [&] {
    Commands restoring;
    for (const Sandbox::Copy& copy : script.copies) sandbox_.restore(copy, restoring);
    run_all(restoring);
    run_all(script.prelude);
  };
  // Short kernels would wait for the host to launch them, unless the driver has them all at once.
  const int repeats = static_cast<int>(script.copies.size());
  const auto graph = repeats > 1 ? make_graph(script.timed) : nullptr;

  if (log_) queue_.fill(log(lang::kLogRecords), std::array<std::byte, sizeof(std::uint32_t)>{});
  const auto first = queue_.mark(Timestamp::Yes);
  set_up();
  if (graph) {  // Its first replay is slow.
    queue_.replay(*graph);
    set_up();
  }
  const auto start = queue_.mark(Timestamp::Yes);
  graph ? queue_.replay(*graph) : run_all(script.timed);
  const auto end = queue_.mark(Timestamp::Yes);
  queue_.sync();
  for (runtime::Fence* fence : {first.get(), start.get(), end.get()}) fence->wait();
  return {.repeats = repeats,
          .seconds = std::max(0.0, end->seconds_since(*start)) / repeats,
          .total_seconds = std::max(0.0, end->seconds_since(*first))};
}

void Trials::for_each_node(Commands& commands, Visit visit) {
  for (runtime::Command& command : commands) {
    auto* launch = std::get_if<runtime::RecordedLaunch>(&command);
    if (launch == nullptr) {
      visit(std::get<runtime::Transfer>(command).node());
      continue;
    }
    launch->with_work([&](runtime::LaunchWork& work) {
      if (const auto failure = work.counts != nullptr ? read_counts(queue_, work) : std::nullopt) throw Error(*failure);
      const auto& sites = work.specialization.log_sites;
      if (sites) {
        work.ranges.back() = log(lang::kLogWords);
        std::uint64_t& first_site = work.scalars[detail::kLogSiteScalar] = 1;
        for (auto before = sites_.begin(); *before != sites; ++before) first_site += (*before)->sites.size();
      }
      for_each_box(device_.properties, work, work.ranges.size() - (sites ? 0 : 1), [&](const runtime::Dispatch& box) {
        visit({.program = work.specialization.program.get(), .dispatch = box});
      });
    });
  }
}

std::unique_ptr<runtime::NativeGraph> Trials::make_graph(Commands& commands) {
  for (const runtime::Command& command : commands) {
    const auto* launch = std::get_if<runtime::RecordedLaunch>(&command);
    if (launch != nullptr && launch->counts.block) return nullptr;  // The host reads its grid.
  }
  runtime::NodeList nodes;
  for_each_node(commands, [&](const GraphNode& node) { nodes.add(node); });
  return nodes.all().empty() ? nullptr : device_.backend().make_graph(nodes.all());
}

runtime::Range Trials::log(std::uint64_t words) const { return {log_.get(), 0, words * sizeof(std::uint32_t)}; }

std::optional<Error> Trials::failed_assertion() {
  if (!log_) return std::nullopt;
  std::array<std::uint32_t, lang::kLogRecords> header{};
  queue_.download(log(header.size()), header.data());
  std::uint32_t number = 0;
  for (const auto& kernel : sites_) {
    for (const lang::LogSite& site : kernel->sites) {
      if (++number != header[lang::kLogFailedSite]) continue;
      return Error(ErrorKind::KernelFault, fmt::format("{}: assertion failed in kernel '{}'{}{}", describe(site.where),
                                                       kernel->kernel, site.text.empty() ? "" : ": ", site.text));
    }
  }
  return std::nullopt;
}

}  // namespace cubelet::autotune
