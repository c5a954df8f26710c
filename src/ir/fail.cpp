// How a source location reads in a message.
#include "ir/fail.hpp"

#include <string_view>

namespace cubelet {

std::string describe(Location where) {
  const std::string_view path = where.file;
  if (path.empty()) return "<generated>";
  return fmt::format("{}:{}", path.substr(path.find_last_of("/\\") + 1), where.line);
}

}  // namespace cubelet
