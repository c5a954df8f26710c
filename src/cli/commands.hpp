// What each subcommand does. They print to standard output, and throw if they fail.
#pragma once

#include <cstdint>
#include <string>

namespace cubelet::cli {

enum class Format : std::uint8_t { Text, Json };

void show_devices(Format format);
void show_settings(Format format);
/// Of the best device, if `name` is empty.
void show_speeds(const std::string& name, Format format);

/// An empty `folder` stands for that of the settings.
void show_cache(const std::string& folder, Format format);
void clear_cache(const std::string& folder);
void export_cache(const std::string& folder, const std::string& bundle);
void import_cache(const std::string& folder, const std::string& bundle);

}  // namespace cubelet::cli
