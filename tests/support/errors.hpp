// Checks of the kind and text of an Error.
#pragma once

#include <gtest/gtest.h>

#include <cubelet/ir/error.hpp>

#include <functional>
#include <initializer_list>
#include <string>

namespace cubelet::test {

/// Succeeds if `action` throws an Error of this kind whose message has each of `parts` in it.
testing::AssertionResult throws(ErrorKind kind, std::initializer_list<std::string> parts,
                                const std::function<void()>& action);

/// "file.cpp:41" for the line that is `offset` lines after the caller's.
std::string line(int offset = 0, Location where = Location::here());

}  // namespace cubelet::test
