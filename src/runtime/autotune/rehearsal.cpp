// Records a candidate, and tells its scratch from the caller's memory.
#include "runtime/autotune/rehearsal.hpp"

#include <unordered_map>

namespace cubelet::autotune {
namespace {

/// A recording of a candidate that is under way.
class Stage {
 public:
  Stage(detail::DeviceState& device, const Commands* prelude)
      : recording(device, "a tuner's candidate"), prelude(prelude), outer_(std::exchange(innermost_, this)) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() { innermost_ = outer_; }

  /// The one that gets this thread's work for `device`, or null.
  static Stage* of(const detail::DeviceState& device) {
    const runtime::Recording* current = runtime::Recording::of(device);
    Stage* stage = innermost_;
    while (stage != nullptr && &stage->recording != current) stage = stage->outer_;
    return stage;
  }

  runtime::Recording recording;
  const Commands* const prelude;
  std::exception_ptr fatal;

 private:
  static inline thread_local Stage* innermost_ = nullptr;

  Stage* outer_;
};

std::unordered_set<detail::Block*> find_scratch(Commands& commands) {
  std::unordered_map<detail::Block*, long> uses;
  std::unordered_set<detail::Block*> scratch;
  for (runtime::Command& command : commands) {
    for_each_region(command, [&](detail::Region& region, bool /*writes*/) {
      if (++uses[region.block.get()] == region.block.use_count()) scratch.insert(region.block.get());
    });
  }
  return scratch;
}

}  // namespace

Rehearsal rehearse(const detail::TunedCall& call, std::size_t candidate, const Commands* prelude) {
  Rehearsal rehearsal;
  Stage stage(state_of(call.device), prelude);
  try {
    call.run(candidate);
  } catch (const Error& error) {
    rehearsal.failure = error;
  }
  if (stage.fatal) std::rethrow_exception(stage.fatal);
  rehearsal.commands = std::move(stage.recording.commands);
  rehearsal.scratch = find_scratch(rehearsal.commands);
  return rehearsal;
}

std::optional<Commands> prelude_for(const detail::DeviceState& device) {
  if (runtime::Recording::of(device) == nullptr) return Commands();
  const Stage* stage = Stage::of(device);
  if (stage == nullptr || stage->prelude == nullptr) return std::nullopt;
  Commands prelude = *stage->prelude;
  prelude.insert(prelude.end(), stage->recording.commands.begin(), stage->recording.commands.end());
  return prelude;
}

void fail_outer_tuner(const detail::DeviceState& device) {
  Stage* stage = Stage::of(device);
  if (stage != nullptr && !stage->fatal) stage->fatal = std::current_exception();
}

}  // namespace cubelet::autotune
