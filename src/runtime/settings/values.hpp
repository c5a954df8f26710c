// The values of settings, as people write them. Letter case never matters, but in paths.
#pragma once

#include <cubelet/runtime/settings.hpp>

#include <string_view>

namespace cubelet::runtime::settings {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Each of these gives nothing if the text is no such value.
std::optional<bool> parse_switch(std::string_view text);
std::optional<int> parse_count(std::string_view text);
std::optional<std::uint64_t> parse_size(std::string_view text);
std::optional<Autotune> parse_level(std::string_view text);

/// Such as "1.5 GiB", to four digits.
std::string format_size(std::uint64_t bytes);
/// Empty if it is none of the levels.
std::string_view name_of(Autotune level);

/// Expands `~`, and takes a relative path from `folder`, or from the working one if that is empty. Gives nothing if
/// there is no home or no working folder to start from.
std::optional<std::string> absolute_path(std::string_view path, std::string_view folder = {});

}  // namespace cubelet::runtime::settings
