// The threads that build specialisations in the background, which all devices share.
#pragma once

#include <exception>

#include "runtime/specialization.hpp"

namespace cubelet::runtime::build_queue {

enum class Retry : std::uint8_t { No, Yes };

struct Progress {
  bool finished = false;
  std::exception_ptr failure;
};

/// Queues a traced specialisation, unless it is ready, queued, being built or, without `Retry::Yes`, has failed. The
/// queue keeps neither it nor its device alive until its turn comes. Where no thread can start, it builds on this one.
Progress request(detail::DeviceState& device, Specialization& target, Retry retry);

/// If it is queued, builds it on this thread as one of the queue's would.
void help(Specialization& target);

/// Takes it out of the queue, or waits for the thread that is building it.
void withdraw(Specialization& target);

}  // namespace cubelet::runtime::build_queue
