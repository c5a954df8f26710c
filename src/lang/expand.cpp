// Traces a fragment by itself and splices it into a kernel.
#include "lang/expand.hpp"

#include "lang/tracer.hpp"

namespace cubelet::lang {

ir::Id expand(ir::Builder& builder, const DeviceProperties& properties, std::span<const ir::Id> arguments,
              const Expansion& expansion) {
  const Signature signature{.name = builder.kernel().name,
                            .properties = properties,
                            .units = {static_cast<int>(builder.kernel().units), 1, 1},
                            .wide_index = builder.kernel().index == DType::U64};
  Tracer tracer(signature);
  tracer.builder.set_precision(builder.precision());
  const PinnedLocation pinned(builder.location());

  // The first instructions only stand in for the arguments, and the mapping leaves them out.
  std::vector<Value<Any>> values;
  values.reserve(arguments.size());
  for (const ir::Id argument : arguments) {
    const ir::Id stand_in = tracer.builder.constant(builder.type_of(argument), 0);
    values.push_back(detail::Internals::adopt<Any>(tracer.cells.define(stand_in)));
  }
  const ir::Id result = tracer.cells.read(detail::source(expansion(values), {})).ids[0];

  std::vector<ir::Id> mapping(arguments.begin(), arguments.end());
  mapping.resize(tracer.kernel.size(), ir::kNoId);
  tracer.scopes.copy_to(builder, mapping);
  return mapping[result];
}

}  // namespace cubelet::lang
