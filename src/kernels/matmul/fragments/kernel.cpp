// The main loops of fragments. Fragments are loaded one slab ahead of the products, where there are registers for that.
#include "kernels/matmul/fragments/part.hpp"
#include "kernels/matmul/fragments/pipeline.hpp"

namespace cubelet::kernels::detail::multiplying {
namespace fragments {
namespace {

/// Copies run all stages but one ahead.
void sum_from_ring(Pipeline& pipeline, const Part& part, const Tiling& tiling, const Block& block) {
  const int slabs = part.slabs();
  const int ahead = tiling.variant;
  std::vector<Slab> loaded;
  for (int number = 0; number <= ahead; ++number) loaded.push_back(part.make_slab());

  pipeline.start();
  if (ahead > 0) part.load(loaded[0], 0);
  for ([[maybe_unused]] Index step : range(block.depth_begin, block.depth_end, tiling.depth).unroll(1)) {
    for (int slab = 0; slab < slabs; ++slab) {
      const int next = slab + ahead;
      if (next < slabs) part.load(loaded[next % loaded.size()], next);
      pipeline.fetch(slab, slabs);
      if (next == slabs) {
        pipeline.turn();
        part.load(loaded[0], 0);
      }
      part.add(loaded[slab % loaded.size()]);
    }
    if (ahead == 0) pipeline.turn();
  }
}

/// For runs that pass through registers. Products lag a slab and a half behind the loads of their fragments, so the
/// matrix units have work across each barrier, one stage is enough, and a load from memory has a whole step to arrive.
void sum_with_lag(Pipeline& pipeline, const Part& part, const Tiling& tiling, const Block& block) {
  const Slab even = part.make_slab();
  const Slab odd = part.make_slab();
  pipeline.fetch(0, 1);
  pipeline.deliver();
  for ([[maybe_unused]] Index step : range(block.depth_begin, block.depth_end, tiling.depth).unroll(1)) {
    pipeline.fetch(0, 1);
    part.add(even, Strips::Lower);  // In the first step both slabs are zeros.
    pipeline.open_next();
    for (int slab = 0; slab < part.slabs(); slab += 2) {
      part.load(even, slab);
      part.add(odd);
      part.load(odd, slab + 1);
      part.add(even, slab + 2 < part.slabs() ? Strips::All : Strips::Upper);
    }
    if (tiling.stages == 1) sync_cube();
    pipeline.deliver();
  }
  part.add(even, Strips::Lower);
  part.add(odd);
}

}  // namespace
}  // namespace fragments

void multiply_in_fragments(const Tiling& tiling, const Block& block, const Source& a, const Source& b,
                           DType accumulator, const Results& results) {
  fragments::Pipeline pipeline{
      {a, tiling, block.row, tiling.rows, block}, {b, tiling, block.column, tiling.columns, block}, tiling.stages};
  const fragments::Part part(tiling, block, pipeline.a, pipeline.b, accumulator);
  (lags(target(), tiling) ? fragments::sum_with_lag : fragments::sum_from_ring)(pipeline, part, tiling, block);
  fragments::Pipeline::finish();
  part.write(results);
}

}  // namespace cubelet::kernels::detail::multiplying
