// Runs a benchmark's body, and writes its rows as a table and as JSON.
#include <nlohmann/json.hpp>

#include <cubelet/runtime/settings.hpp>

#include <algorithm>
#include <array>
#include <fstream>

#include "ir/fail.hpp"
#include "support/harness.hpp"

namespace cubelet::bench {
namespace {

using Json = nlohmann::ordered_json;
using Cells = std::array<std::string, 8>;

struct Skipped {
  std::string reason;
};

/// Three digits or more, and never an exponent.
std::string figure(std::optional<double> value) {
  if (!value) return "";
  return fmt::format("{:.{}f}", *value, *value >= 100 ? 0 : *value >= 10 ? 1 : *value >= 1 ? 2 : 3);
}

Cells cells_of(const Row& row) {
  std::string target;
  std::string verdict;
  if (const std::optional<bool> met = row.met()) {
    target = fmt::format("{} {:.4g}", row.target.bound == Target::Bound::AtLeast ? ">=" : "<=", row.target.value);
    verdict = *met ? "yes" : "NO";
  }
  return {row.work, figure(row.ours), figure(row.peer), row.unit, figure(row.ratio()), target, verdict, row.peer_name};
}

void print_table(const std::vector<Row>& rows) {
  if (rows.empty()) return;
  std::vector<Cells> lines{{"work", "ours", "peer", "unit", "ratio", "target", "met", "against"}};
  for (const Row& row : rows) lines.push_back(cells_of(row));
  std::array<std::size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  for (const Cells& line : lines) {
    fmt::print("{:<{}}", line.front(), widths.front());
    for (std::size_t i = 1; i + 1 < line.size(); ++i) fmt::print("  {:>{}}", line[i], widths[i]);
    fmt::print("  {}\n", line.back());
  }
}

template <class T>
Json or_null(std::optional<T> value) {
  return value ? Json(*value) : Json();
}

Json json_of(const Row& row) {
  Json target;
  if (row.target.bound != Target::Bound::None) {
    target[row.target.bound == Target::Bound::AtLeast ? "at_least" : "at_most"] = row.target.value;
  }
  return {{"work", row.work},           {"ours", row.ours},         {"peer", or_null(row.peer)},
          {"peer_name", row.peer_name}, {"unit", row.unit},         {"ratio", or_null(row.ratio())},
          {"target", target},           {"met", or_null(row.met())}};
}

bool write_json(const std::string& path, std::string_view name, std::string_view status, const Report& report) {
  Json json{{"benchmark", name}, {"status", status}, {"notes", report.notes()}, {"rows", Json::array()}};
  for (const Row& row : report.rows()) json["rows"].push_back(json_of(row));
  std::ofstream file(path);
  file << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  file.close();
  if (!file) fmt::print(stderr, "cannot write '{}'\n", path);
  return file.good();
}

/// Returns "ran", "skipped" or "failed". The reason for the last two becomes a note.
std::string_view run_body(const std::function<void(Report&)>& body, Report& report) {
  try {
    body(report);
    return "ran";
  } catch (const Skipped& skipped) {
    report.note("Skipped: " + skipped.reason);
    return "skipped";
  } catch (const std::exception& error) {
    report.note(std::string("FAILED: ") + error.what());
    return "failed";
  }
}

}  // namespace

void skip(std::string reason) { throw Skipped{std::move(reason)}; }

Device Report::open(std::string_view name) {
  try {
    Device device = Device::open(name);
    const DeviceProperties& properties = device.properties();
    note(fmt::format("Device {}: {} ({})", name, properties.name, properties.architecture));
    return device;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Unavailable) skip(error.what());
    throw;
  }
}

bool Report::wants(std::string_view work) const {
  return filters_.empty() || std::any_of(filters_.begin(), filters_.end(), [&](const std::string& filter) {
           return work.find(filter) != std::string_view::npos;
         });
}

Row Report::add(Checked /*checked*/, Row row) {
  // The table comes last, so this is all that a run leaves if it is cut off.
  fmt::print(stderr, "  {}: {} {} {}\n", row.work, figure(row.ours), row.unit,
             row.ratio() ? fmt::format("({} of {})", figure(row.ratio()), row.peer_name) : "");
  return rows_.emplace_back(std::move(row));
}

int run(std::string_view name, int argc, const char* const* argv, const std::function<void(Report&)>& body) {
  std::optional<std::string> json_path;
  std::vector<std::string> filters;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--json" && i + 1 < argc) {
      json_path = argv[++i];
    } else if (word.starts_with('-')) {
      fmt::print(stderr, "usage: {} [--json PATH] [WORK...]\n", argv[0]);
      return 2;
    } else {
      filters.emplace_back(word);
    }
  }

  fmt::print("== {} ==\n", name);
  std::fflush(stdout);
  configure({.cache = false});  // Or a first launch would be one only in the first run.
  Report report(std::move(filters));
  const std::string_view status = run_body(body, report);
  print_table(report.rows());
  for (const std::string& note : report.notes()) fmt::print("{}\n", note);
  fmt::print("\n");
  const bool written = !json_path || write_json(*json_path, name, status, report);
  return status != "failed" && written ? 0 : 1;
}

}  // namespace cubelet::bench
