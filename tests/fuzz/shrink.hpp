// Makes a failing program small.
#pragma once

#include <functional>

#include "program.hpp"

namespace cubelet::fuzz {

/// Removes and simplifies parts for as long as `fails` still holds, which is asked at most `max_attempts` times. It
/// must say no for a program that is no longer valid.
Program shrink(Program program, const std::function<bool(const Program&)>& fails, int max_attempts);

}  // namespace cubelet::fuzz
