// Builds and prints JSON.
#include "cli/json.hpp"

#include <nlohmann/json.hpp>

#include <cstdio>

namespace cubelet::cli {

void print_json(const std::vector<JsonField>& fields, const std::vector<std::string>& lists) {
  using Json = nlohmann::ordered_json;
  Json root;
  root["version"] = 1;
  for (const std::string& list : lists) root[Json::json_pointer(list)] = Json::array();
  for (const JsonField& field : fields) {
    std::visit([&](const auto& value) { root[Json::json_pointer(field.pointer)] = value; }, field.value);
  }
  // A path or a driver's message need not be UTF-8.
  std::puts(root.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace cubelet::cli
