// The kernel language, but for what matrix.hpp and hopper.hpp add.
#pragma once

#include <cubelet/lang/atomic.hpp>
#include <cubelet/lang/complex.hpp>
#include <cubelet/lang/control.hpp>
#include <cubelet/lang/convert.hpp>
#include <cubelet/lang/debug.hpp>
#include <cubelet/lang/divisor.hpp>
#include <cubelet/lang/floats.hpp>
#include <cubelet/lang/integer.hpp>
#include <cubelet/lang/math.hpp>
#include <cubelet/lang/memory.hpp>
#include <cubelet/lang/plane.hpp>
#include <cubelet/lang/range.hpp>
#include <cubelet/lang/topology.hpp>
#include <cubelet/lang/value.hpp>
#include <cubelet/lang/vector.hpp>
#include <cubelet/lang/view.hpp>
