// Lets a pass write the replacement for an instruction in the language.
#pragma once

#include <cubelet/ir/properties.hpp>
#include <cubelet/lang/value.hpp>

#include <functional>
#include <span>

#include "ir/builder.hpp"

namespace cubelet::lang {

using Expansion = std::function<Value<Any>(std::span<const Value<Any>> arguments)>;

/// Traces `expansion` on values of `builder`, appends what it records at the builder's line, and gives its result. It
/// starts at the builder's precision, and may use scalars, control flow, planes and the flat `unit_pos`, but no memory.
ir::Id expand(ir::Builder& builder, const DeviceProperties& properties, std::span<const ir::Id> arguments,
              const Expansion& expansion);

}  // namespace cubelet::lang
