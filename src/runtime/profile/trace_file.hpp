// A trace in the JSON array form of Chrome's Trace Event Format, which Perfetto opens.
#pragma once

#include <chrono>
#include <mutex>
#include <set>

#include "os/exclusive_file.hpp"

namespace cubelet::runtime {

using TraceClock = std::chrono::steady_clock;

/// A row of the trace. A device stands in it as a process, and its lanes as threads.
struct Track {
  os::Task process;
  os::Task thread;
};

struct Span {
  std::string_view category;
  std::string_view name;
  TraceClock::time_point start;
  TraceClock::time_point end;
  std::uint64_t bytes = 0;       // Left out if it is 0.
  std::string_view device = {};  // Left out if it is empty.
};

/// Each write ends with the closing bracket, and the next goes over it, so that the file is whole at all times. Any
/// thread may call.
class TraceFile {
 public:
  /// The one that this process has for `path`, which stays open to its end. If another process is writing to that file,
  /// as the parent of a fork is, this one's id goes into the name. Throws if it cannot be written.
  static TraceFile& at(const std::string& path);

  explicit TraceFile(std::string path);

  /// Neither of these throws an Error: after a failure, there is one warning and the trace ends.
  void add(const Track& track, const Span& span);
  void flush();

 private:
  void create();
  void follow_fork();
  void name_once(const Track& track);
  void write();
  void give_up(std::string_view reason);

  const std::string path_;
  std::mutex mutex_;
  std::uint32_t generation_;
  std::unique_ptr<os::ExclusiveFile> file_;  // Null after a failure.
  std::uint64_t length_ = 0;                 // Without the closing bracket.
  std::string unwritten_;
  TraceClock::time_point origin_ = TraceClock::now();
  TraceClock::time_point last_write_ = origin_;
  std::set<std::uint32_t> named_threads_;
};

}  // namespace cubelet::runtime
