// The kernel language and the runtime.
#pragma once

#include <cubelet/lang/language.hpp>
#include <cubelet/runtime/autotune.hpp>
#include <cubelet/runtime/device.hpp>
#include <cubelet/runtime/settings.hpp>
#include <cubelet/runtime/strided_buffer.hpp>
