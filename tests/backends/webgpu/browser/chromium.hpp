// Runs page.html in headless Chromium, from a folder of local files and with no network.
#pragma once

#include <nlohmann/json.hpp>

namespace cubelet::test {

/// Whether the build found Chromium.
bool has_chromium();

/// The page's answer to `request`. Throws if it gives none.
nlohmann::json ask_chromium(const nlohmann::json& request);

}  // namespace cubelet::test
