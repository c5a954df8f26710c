// A bundle: entries in one file, for an application to ship. Every failure is an Error that names the file.
#pragma once

#include <cubelet/lang/detail/callback.hpp>

#include <string>
#include <vector>

#include "runtime/store/entry.hpp"

namespace cubelet::runtime {

/// All of its entries, or none: it throws if any is damaged.
std::vector<Entry> read_bundle(const std::string& path);

using AddEntry = detail::Callback<void, const Entry&>;

/// Replaces the file with a bundle of the entries that `fill` adds. If that fails, the file stays as it was.
void write_bundle(const std::string& path, detail::Callback<void, AddEntry> fill);

}  // namespace cubelet::runtime
