// One cube stays on each processor, and takes block after block. Its producer has the copy engine fill a ring of
// stages, and runs ahead into the next block while the consumers multiply and store. Cubes of a cluster have one
// operand in common, of which each loads a part for all.
#include "kernels/matmul/hopper/multiply.hpp"

#include <algorithm>

namespace cubelet::kernels::detail::multiplying::on_hopper {
namespace {

/// The operands' tiles, one of each for a stage.
struct Stages {
  hopper::Pipeline& pipeline;
  SharedTile<Any> a;
  SharedTile<Any> b;
};

/// Sums a block's products. A step's stay in flight while the next step's start, so the matrix units never wait.
void sum_products(const Stages& stages, const Index& steps, const Part& part, const std::function<void()>& started) {
  for (const Index step : range(steps).unroll(1)) {
    const U32 stage = stages.pipeline.wait();
    for (int band = 0; band < part.bands(); ++band) {
      hopper::multiply_async(part.sums(band), part.rows_of(stages.a[stage], band), part.columns_of(stages.b[stage]),
                             /*accumulate=*/step > 0);
    }
    hopper::wait_multiplies(/*pending=*/part.bands());
    if_(step > 0, [&] { stages.pipeline.release(); });
  }
  started();
  hopper::wait_multiplies();
  stages.pipeline.release();
}

/// The same for fp8, whose products the matrix units add with about 14 bits. So they sum one step at a time, for as
/// many columns as there are registers left, and that is added in f32 while another consumer's products run.
void sum_and_promote(const Stages& stages, const Index& steps, const Part& part, const std::function<void()>& started) {
  constexpr int kMostColumns = 128;
  const int pieces = part.columns() > kMostColumns ? 2 : 1;
  const int columns = part.columns() / pieces;
  for (int band = 0; band < part.bands(); ++band) part.sums(band).fill(cast(0, DType::F32));
  for ([[maybe_unused]] const Index step : range(steps).unroll(1)) {
    const U32 stage = stages.pipeline.wait();
    for (int number = 0; number < part.bands() * pieces; ++number) {
      const int band = number / pieces;
      const int piece = number % pieces;
      const RegisterTile<Any> products(FragmentUse::Accumulator, kPlaneRows, columns, kUninitialized, DType::F32);
      hopper::multiply_async(products, part.rows_of(stages.a[stage], band),
                             part.columns_of(stages.b[stage]).block(0, piece, stages.b.rows(), columns),
                             /*accumulate=*/false);
      hopper::wait_multiplies();
      if (number + 1 == part.bands() * pieces) stages.pipeline.release();
      part.sums(band).block(0, piece, kPlaneRows, columns).apply(products, std::plus());
    }
  }
  started();
}

}  // namespace

void multiply_blocks(const Schedule& schedule, const Feed& a, const Feed& b, const Destination& c) {
  const Tiling& tiling = schedule.tiling;
  const Arrangement cube(tiling);
  const hopper::Cluster cluster(tiling.cluster);
  hopper::Pipeline pipeline(tiling.stages, /*consumers=*/cube.parts, hopper::Sharing::Cluster);
  const auto tiles_for = [&](const Feed& feed, int lines) {
    const Order order = feed.contiguous == Contiguous::Depth ? Order::RowMajor : Order::ColumnMajor;
    return SharedTile<Any>(lines, tiling.depth, {.dtype = feed.map.dtype(), .order = order, .count = tiling.stages});
  };
  const SharedTile<Any> a_tiles = tiles_for(a, cube.rows);
  const SharedTile<Any> b_tiles = tiles_for(b, cube.columns);
  const Stages stages{pipeline, a_tiles, b_tiles.transposed()};
  Epilogue epilogue(cube, c);

  const auto for_each_block = [&](const std::function<void(const Block&, const Index&)>& visit) {
    Index number = cluster.pos();
    const auto next_block = [&] {
      const Block block = schedule.block(number);
      number += cluster.count();
      if (!schedule.groups.empty()) continue_if(block.is_empty());
      visit(cube.share_of(block, cluster.rank()), (block.depth_end - block.depth_begin - 1) / tiling.depth + 1);
    };
    while_([&] { return number < schedule.count; }, next_block);
  };

  const auto produce = [&] {
    for_each_block([&](const Block& block, const Index& steps) {
      for (const Index step : range(steps).unroll(1)) {
        const Index k = block.depth_begin + step * tiling.depth;
        pipeline.produce([&](hopper::Pipeline::Stage& stage) {
          if (cube.side_by_side) {
            stage.load_together(a.map, a_tiles, a.box(block, k));
            stage.load(b.map, b_tiles, b.box(block, k));
          } else {
            stage.load(a.map, a_tiles, a.box(block, k));
            stage.load_together(b.map, b_tiles, b.box(block, k));
          }
        });
      }
    });
  };

  const auto compute = [&](const U32& consumer, const Block& block, const Index& steps,
                           const std::function<void()>& started) {
    const Part part(cube, consumer, a.map.dtype());
    (needs_promotion(a.map.dtype()) ? sum_and_promote : sum_products)(stages, steps, part, started);
    epilogue.store(consumer, block, part);
  };
  const auto share_blocks = [&](const U32& consumer) {
    for_each_block([&](const Block& block, const Index& steps) { compute(consumer, block, steps, [] {}); });
    epilogue.finish();
  };
  // One consumer starts to multiply when the other has started its last step, and so hides that one's epilogue.
  const auto take_turns = [&](const U32& consumer) {
    const hopper::NamedBarrier turn_ends(2 * hopper::kGroupUnits, 2);
    U32 turn = 0;
    for_each_block([&](const Block& block, const Index& steps) {
      if_(turn == consumer, [&] { compute(consumer, block, steps, [&] { turn_ends[turn].arrive(); }); }).else_([&] {
        pipeline.skip(cast<std::uint32_t>(steps));
        turn_ends[turn].sync();
      });
      turn ^= 1;
    });
    epilogue.finish();
  };

  // That leaves two consumers 232 registers a unit, and three 160.
  const hopper::Roles roles{.producer_registers = cube.consumers > 2 ? 32 : 40};
  if (cube.takes_turns) return hopper::specialize(produce, take_turns, roles);
  hopper::specialize(produce, share_blocks, roles);
}

Grid persistent_grid(const Plan& plan, const Blocks& blocks) {
  const std::int64_t clusters = std::clamp<std::int64_t>(plan.cubes / plan.tiling.cluster, 1, blocks.count);
  return {.cubes = clusters * plan.tiling.cluster, .units = plan.tiling.units};
}

}  // namespace cubelet::kernels::detail::multiplying::on_hopper
