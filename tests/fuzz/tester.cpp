// Runs a program on both sides, and shrinks it if they differ.
#include "tester.hpp"

#include <fmt/core.h>

#include "generate.hpp"
#include "runtime/device_access.hpp"
#include "shrink.hpp"

namespace cubelet::fuzz {
namespace {

/// Several times what a generated program takes. Shrinking can make a loop very long, and this ends it early.
constexpr int kMaxSteps = 20'000'000;

std::optional<Outcome> outcome_if_valid(const Program& program, const Device& reference) {
  try {
    return run(program, reference);
  } catch (const Error&) {
    return std::nullopt;
  }
}

struct Failure {
  std::string how;
  bool thrown;
};

std::optional<Failure> failure(const Program& program, const Outcome& expected, const Device& device) {
  try {
    const std::optional<std::string> how = difference(program, expected, run(program, device));
    return how ? std::optional(Failure{*how, false}) : std::nullopt;
  } catch (const Error& error) {
    return Failure{error.what(), true};
  }
}

}  // namespace

Tester::Tester(const std::function<std::unique_ptr<runtime::Backend>()>& open)
    : optimized_(runtime::make_device(open())),
      plain_(runtime::make_device(open(), {.optimize = false})),
      reference_(Device::open(fmt::format("check:plane={}:steps={}", properties().max_plane_dim, kMaxSteps))) {}

Program Tester::program_for(std::uint64_t seed) const {
  Program program = generate(seed, properties());
  if (program.unchecked && !outcome_if_valid(program, reference_)) program.unchecked = false;
  return program;
}

std::optional<std::string> Tester::test(std::uint64_t seed, int shrink_attempts) const {
  const Program program = program_for(seed);
  Outcome expected;
  try {
    expected = run(program, reference_);
  } catch (const Error& error) {
    return fmt::format("the check device refuses the program: {}\n{}", error.what(), print(program));
  }
  for (const Device* device : {&plain_, &optimized_}) {
    std::optional<Failure> latest = failure(program, expected, *device);
    if (!latest) continue;
    // A wrong result may not turn into an error on the way, which would likely be another fault.
    const auto fails = [&](const Program& candidate) {
      const std::optional<Outcome> outcome = outcome_if_valid(candidate, reference_);
      const std::optional<Failure> found = outcome ? failure(candidate, *outcome, *device) : std::nullopt;
      if (!found || found->thrown != latest->thrown) return false;
      latest = found;
      return true;
    };
    const Program small = shrink(program, fails, shrink_attempts);
    return fmt::format("{} optimisation, {}\n{}", device == &plain_ ? "without" : "with", latest->how, print(small));
  }
  return std::nullopt;
}

}  // namespace cubelet::fuzz
