// Calls at the end of the process and around a fork.
#pragma once

namespace cubelet::os {

/// Has `exit` call `action`, perhaps several times. If the main thread ends the process, as by returning from `main`,
/// that is before any library's static objects are destroyed, even those of one that is opened later. That holds for
/// the first four actions.
void before_exit(void (*action)());

/// Has the thread that forks call `before`, and then one of the others in each process.
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace cubelet::os
