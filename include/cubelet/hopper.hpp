// What NVIDIA's Hopper adds to the language. Using it throws unless the device's `has_hopper` is true, but for `ptx`,
// which needs only a `cuda` device.
#pragma once

#include <cubelet/lang/hopper/barriers.hpp>
#include <cubelet/lang/hopper/groups.hpp>
#include <cubelet/lang/hopper/pipeline.hpp>
#include <cubelet/lang/hopper/tensor_map.hpp>
#include <cubelet/lang/ptx.hpp>
#include <cubelet/matrix.hpp>
#include <cubelet/runtime/tensor_map.hpp>
