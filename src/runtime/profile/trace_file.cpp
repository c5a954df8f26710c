// Writes spans as JSON, in batches.
#include "runtime/profile/trace_file.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <system_error>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::runtime {
namespace {

constexpr std::string_view kOpening = R"([
{"ph":"M","name":"cubelet_trace","pid":0,"tid":0,"args":{"version":1}})";
constexpr std::string_view kClosing = "\n]\n";

constexpr std::size_t kBatchBytes = std::size_t{32} << 10U;
constexpr std::chrono::milliseconds kBatchTime{50};
constexpr std::size_t kMostNamedThreads = 4096;

/// The bytes of the character that `text` starts with, or 0 if that is not well-formed UTF-8 (RFC 3629, section 4).
std::size_t character_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (const unsigned char next : text.substr(1, length - 1)) {
    if (next < least || next > most) return 0;
    least = 0x80;
    most = 0xBF;
  }
  return length;
}

std::string to_json(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const std::size_t length = character_bytes(text);
    const auto first = static_cast<unsigned char>(text.front());
    if (length == 0) {
      json += "\\ufffd";
    } else if (first < ' ') {
      json += fmt::format("\\u{:04x}", unsigned{first});
    } else {
      if (first == '"' || first == '\\') json += '\\';
      json += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return json + '"';
}

std::string to_microseconds(std::chrono::nanoseconds time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

/// "trace.4711.json" for "trace.json".
std::string with_process_id(std::string path) {
  const std::size_t dot = path.rfind('.');
  const bool has_extension = dot != std::string::npos && dot > path.rfind('/') + 1;
  return path.insert(has_extension ? dot : path.size(), fmt::format(".{}", os::this_process().id));
}

}  // namespace

TraceFile& TraceFile::at(const std::string& path) {
  struct Files {
    std::mutex mutex;
    std::map<std::string, TraceFile> by_path;
  };
  // They are never destroyed, since a device that is a static object may still write.
  static Files& files = *std::make_unique<Files>().release();
  const std::lock_guard lock(files.mutex);
  try {
    return files.by_path.try_emplace(path, path).first->second;
  } catch (const std::system_error& error) {
    fail(ErrorKind::InvalidArgument, "trace (CUBELET_TRACE) is set, and '{}' cannot be written: {}", path,
         error.what());
  }
}

TraceFile::TraceFile(std::string path) : path_(std::move(path)), generation_(os::fork_generation()) { create(); }

void TraceFile::create() {
  // A forked child lets go of its parent's only now, so that it cannot take the file over if the parent has ended.
  file_ = os::ExclusiveFile::create(path_);
  if (!file_) file_ = os::ExclusiveFile::create(with_process_id(path_));
  if (!file_) throw std::system_error(std::make_error_code(std::errc::device_or_resource_busy));
  file_->write_at(0, fmt::format("{}{}", kOpening, kClosing));
  length_ = kOpening.size();
}

void TraceFile::follow_fork() {
  if (generation_ == os::fork_generation()) return;
  generation_ = os::fork_generation();
  unwritten_.clear();
  named_threads_.clear();
  if (!file_) return;
  try {
    create();
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
}

void TraceFile::name_once(const Track& track) {
  if (named_threads_.size() == kMostNamedThreads) named_threads_.clear();  // To name one again does no harm.
  if (!named_threads_.insert(track.thread.id).second) return;
  const auto name = [&](std::string_view what, std::string_view text) {
    unwritten_ += ",\n";
    unwritten_ += fmt::format(R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}})", what,
                              track.process.id, track.thread.id, to_json(text));
  };
  name("process_name", track.process.name);
  name("thread_name", track.thread.name);
}

void TraceFile::add(const Track& track, const Span& span) {
  const std::lock_guard lock(mutex_);
  follow_fork();
  if (!file_) return;
  name_once(track);

  const TraceClock::time_point start = std::max(span.start, origin_);
  std::string arguments;
  if (span.bytes != 0) arguments = fmt::format(R"("bytes":{})", span.bytes);
  if (!span.device.empty()) {
    arguments += fmt::format(R"({}"device":{})", span.bytes != 0 ? "," : "", to_json(span.device));
  }
  unwritten_ += ",\n";
  unwritten_ +=
      fmt::format(R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
                  span.category, to_json(span.name), track.process.id, track.thread.id,
                  to_microseconds(start - origin_), to_microseconds(std::max(span.end, start) - start), arguments);
  if (unwritten_.size() >= kBatchBytes || span.end - last_write_ >= kBatchTime) write();
}

void TraceFile::flush() {
  const std::lock_guard lock(mutex_);
  if (generation_ == os::fork_generation() && !unwritten_.empty()) write();
}

void TraceFile::write() {
  last_write_ = TraceClock::now();
  const std::size_t added = unwritten_.size();
  try {
    file_->write_at(length_, unwritten_ += kClosing);
    length_ += added;
  } catch (const std::system_error& error) {
    try {
      file_->resize(length_ + kClosing.size());
      file_->write_at(length_, kClosing);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the warning gives the first cause.
    }
    give_up(error.what());
  }
  unwritten_.clear();
}

void TraceFile::give_up(std::string_view reason) {
  file_.reset();
  std::fputs(fmt::format("cubelet: the trace '{}' ends here: {}\n", path_, reason).c_str(), stderr);
}

}  // namespace cubelet::runtime
