// Checks of the kind and text of an Error.
#include "support/errors.hpp"

#include "ir/fail.hpp"

namespace cubelet::test {

testing::AssertionResult throws(ErrorKind kind, std::initializer_list<std::string> parts,
                                const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.kind() != kind) {
      return testing::AssertionFailure() << "the error is of kind " << static_cast<int>(error.kind()) << ": "
                                         << message;
    }
    for (const std::string& part : parts) {
      if (message.find(part) == std::string::npos) {
        return testing::AssertionFailure() << '"' << part << "\" is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

std::string line(int offset, Location where) {
  where.line += offset;
  return describe(where);
}

}  // namespace cubelet::test
