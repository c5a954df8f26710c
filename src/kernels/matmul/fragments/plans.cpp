// The tilings of fragments, and how fast each is. A tiling's `variant` is how many slabs ahead fragments are loaded.
#include <algorithm>
#include <array>

#include "kernels/job/hardware.hpp"
#include "kernels/matmul/fragments/part.hpp"
#include "kernels/matmul/planning/estimate.hpp"

namespace cubelet::kernels::detail::multiplying {
namespace fragments {
namespace {

/// A tiling for any type and any width of plane.
struct Outline {
  int rows;
  int columns;
  int part_rows;
  int part_columns;
  int steps;   // Of the matrix units, in the depth of a stage: an even number.
  int stages;  // If so many fit.
};

constexpr std::array<Outline, 24> kOutlines{{
    // Large, for sums of 4 bytes.
    {128, 256, 64, 64, 4, 3},
    {128, 256, 64, 64, 2, 4},
    {256, 128, 64, 64, 2, 4},
    {128, 128, 64, 64, 4, 3},
    {128, 128, 64, 64, 2, 4},
    // Those are middling for them, and large for sums of 8 and 16 bytes.
    {128, 128, 64, 32, 4, 3},
    {128, 128, 64, 32, 2, 4},
    {64, 128, 32, 64, 4, 3},
    {64, 128, 32, 64, 2, 3},
    {128, 64, 32, 32, 2, 3},
    // Small, so that a small product fills the device.
    {64, 64, 32, 32, 4, 4},
    {64, 64, 32, 32, 2, 4},
    {64, 64, 32, 16, 2, 4},
    {64, 32, 16, 16, 2, 4},
    {32, 32, 16, 16, 8, 4},
    {32, 32, 16, 16, 2, 4},
    {16, 32, 16, 8, 2, 5},
    // Few rows or columns, with enough bytes in flight to keep the memory busy.
    {32, 128, 32, 32, 4, 5},
    {32, 64, 32, 16, 8, 4},
    {16, 128, 16, 32, 4, 6},
    {16, 64, 16, 16, 8, 4},
    {16, 32, 16, 16, 8, 6},
    {128, 16, 32, 16, 4, 6},
    {64, 16, 16, 16, 8, 4},
}};

constexpr int kRegistersOfUnit = 255;
constexpr int kPlanesAtOnce = 4;  // That a processor issues for, each to a matrix unit of its own.
constexpr double kLanes = 128;    // What `Rates::products` is in a cycle. `Shared` gives as many bytes.

/// What a processor has, by the maker's figures. Where the API does not tell who that is, it is taken for NVIDIA's.
struct Processor {
  int registers;
  int shared_shares;        // Its `Shared` memory, over the most that one cube may have.
  double speed_for_halves;  // Of the matrix units, over that of f32 in the vector units.
  int copies_of_factors;    // That a plane holds.
};

Processor processor_of(const DeviceProperties& device) {
  switch (device.matrix_units) {
    case MatrixUnits::Mfma: return {131072, 1, 6, 1};
    case MatrixUnits::Wmma: return {196608, 2, 4, 2};
    // By the times on an H200, NVIDIA's Vulkan driver gives a whole processor the 48 KiB that one cube may have.
    default: return {65536, 1, 10, 1};
  }
}

/// Whether the matrix units take the problem's types as they are.
bool takes(const DeviceProperties& device, const Problem& problem) {
  const DType a = problem.a.dtype;
  const DType b = problem.b.dtype;
  const bool is_mma = device.matrix_units == MatrixUnits::Mma;
  if (step_for(device, a, problem.accumulator) == nullptr || step_for(device, b, problem.accumulator) == nullptr ||
      is_complex(a) != is_complex(problem.accumulator)) {
    return false;
  }
  const bool keeps_f32 = device.matrix_units == MatrixUnits::Mfma;
  if (component_of(a) == DType::F32 && problem.precision != Precision::Tf32 && !keeps_f32) return false;
  if (a != b) return is_mma && size_of(a) == 1 && size_of(b) == 1;
  return !is_complex(a) || is_mma;
}

/// How many times as fast as f32 in the vector units the matrix units are for the problem's type.
double speed_of(const DeviceProperties& device, const Problem& problem) {
  constexpr double kImitated = 0.25;
  if (device.kind == DeviceKind::Software && device.matrix_units == MatrixUnits::Cooperative) return kImitated;
  const DType input = component_of(problem.a.dtype);
  const double products = is_complex(problem.a.dtype) ? 4 : 1;
  const double of_halves = processor_of(device).speed_for_halves;
  if (device.matrix_units == MatrixUnits::Mfma && size_of(input) >= 4) return 1;
  if (input == DType::F64) return (device.has_hopper ? 1 : 0.6) / products;
  // Outside `wgmma`, Hopper converts 8-bit floats to f16.
  if (device.has_hopper && is_float(input) && size_of(input) == 1) return 0.8 * of_halves;
  return of_halves * 2 / static_cast<double>(size_of(input)) / products;
}

/// Whether fragments are put together from single narrow elements. `ldmatrix` cannot turn bytes, and AMD's cards have
/// no such load at all.
bool gathers(const DeviceProperties& device, const Layout& layout) {
  const bool is_amd = device.matrix_units == MatrixUnits::Mfma || device.matrix_units == MatrixUnits::Wmma;
  return size_of(layout.dtype) <= (is_amd ? 2 : 1) && layout.contiguous == Contiguous::Lines;
}

/// What a tiling takes of a processor.
class Demand {
 public:
  Demand(const DeviceProperties& device, const Problem& problem, const Tiling& tiling, Addresses a, Addresses b)
      : device_(device),
        problem_(problem),
        tiling_(tiling),
        planes_(tiling.units / device.min_plane_dim),
        a_(device, tiling, tiling.rows, problem.a, a),
        b_(device, tiling, tiling.columns, problem.b, b) {}

  [[nodiscard]] bool is_async() const { return a_.is_async && b_.is_async; }

  [[nodiscard]] std::size_t shared_bytes() const {
    return std::max(a_.bytes() + b_.bytes(), Part::bytes_to_write(tiling_, planes_, problem_.accumulator));
  }

  /// Of 32 bits: for the sums, for the slabs, for each run's place and what is loaded of it, and for addresses.
  [[nodiscard]] int registers() const {
    constexpr int kForAddresses = 32;
    const int slab_depth = step_for(device_, problem_.a.dtype, problem_.accumulator)->k;
    const auto words = [&](int elements, DType dtype) {
      return elements * static_cast<int>(size_of(dtype)) / 4 / device_.min_plane_dim;
    };
    const auto of_runs = [](const PanelShape& panel) {
      const int loaded = std::max(panel.width * static_cast<int>(size_of(panel.tiles.dtype)) / 4, 1);
      return panel.runs * ((panel.has_addresses ? 1 : 2) + (panel.is_async ? 0 : loaded));
    };
    // A complex strip of A has each component twice.
    const int slab_lines = tiling_.part_rows * (is_complex(problem_.a.dtype) ? 2 : 1) + tiling_.part_columns;
    return words(tiling_.part_rows * tiling_.part_columns, problem_.accumulator) +
           processor_of(device_).copies_of_factors * (1 + tiling_.variant) *
               words(slab_lines * slab_depth, component_of(problem_.a.dtype)) +
           of_runs(a_) + of_runs(b_) + kForAddresses;
  }

  /// From the cycles of a step in the matrix units, in `Shared` memory and in the issue of copies.
  [[nodiscard]] Pace pace() const {
    constexpr double kOfBarrier = 60;
    constexpr double kOfFirstLoad = 60;  // If fragments are not loaded ahead.
    constexpr double kExposed = 0.15;
    constexpr double kLoadedLatency = 1.5;  // That of a busy memory, over an idle one's.
    const double products = 1.0 * tiling_.rows * tiling_.columns * tiling_.depth;
    const double multiplying = products / kLanes / speed_of(device_, problem_);
    const double sharing = cycles_in_shared(a_, problem_.a, tiling_.columns / tiling_.part_columns) +
                           cycles_in_shared(b_, problem_.b, tiling_.rows / tiling_.part_rows);
    const double issuing = (instructions_to_copy(a_) + instructions_to_copy(b_)) * planes_ / kPlanesAtOnce;
    const double longest = std::max({multiplying, sharing, issuing});
    const double busy = longest + kExposed * (multiplying + sharing + issuing - longest);
    const double idle = kOfBarrier * (tiling_.stages == 1 ? 2 : 1) + (tiling_.variant == 0 ? kOfFirstLoad : 0);

    const Rates rates = rates_of(device_);
    const double cycle = kLanes / rates.products;
    const int resident = std::max(std::min(processor_of(device_).registers / (registers() * tiling_.units),
                                           static_cast<int>(shared_bytes_of_processor() / shared_bytes())),
                                  1);
    const double alone = busy * kPlanesAtOnce / std::min(planes_, kPlanesAtOnce) + idle;
    return {.products = products / (cycle * std::max(busy + kExposed * idle, alone / resident)),
            .resident = resident,
            .step = std::max(cycle * alone, kLoadedLatency * rates.latency / (is_async() ? tiling_.stages - 1 : 1)),
            .overhead = 6 * speed_of(device_, problem_) + tiling_.depth,
            .streaming = is_async() ? 0.95 : 0.8};
  }

 private:
  /// A panel is written once, and read by the planes beside each other.
  [[nodiscard]] double cycles_in_shared(const PanelShape& panel, const Layout& layout, int readers) const {
    constexpr double kOfSingleBytes = 8;
    const auto bytes = static_cast<double>(size_of(layout.dtype));
    const double writing = (panel.is_async ? 1 : 2) * std::max(4 / (panel.width * bytes), 1.0);
    return panel.strings * panel.length * bytes / kLanes *
           (writing + readers * processor_of(device_).copies_of_factors *
                          (gathers(device_, layout) ? kOfSingleBytes / bytes : 1));
  }

  static double instructions_to_copy(const PanelShape& panel) { return panel.runs * (panel.is_async ? 5 : 8); }

  [[nodiscard]] std::size_t shared_bytes_of_processor() const {
    return device_.max_shared_bytes * processor_of(device_).shared_shares;
  }

  const DeviceProperties& device_;
  const Problem& problem_;
  Tiling tiling_;
  int planes_;
  PanelShape a_;
  PanelShape b_;
};

/// The outline's tiling with its most stages, if the device has its planes and its parts.
std::optional<Tiling> tiling_of(const Outline& outline, const DeviceProperties& device, const MatrixShape& step) {
  const int units = outline.rows / outline.part_rows * (outline.columns / outline.part_columns) * device.min_plane_dim;
  const int depth = outline.steps * step.k;
  if (units > device.max_units || outline.part_columns % step.n != 0 ||
      std::min(outline.rows, outline.columns) * depth < units) {
    return std::nullopt;
  }
  return Tiling{outline.rows,
                outline.columns,
                depth,
                outline.part_rows,
                outline.part_columns,
                units,
                device.has_async_copies ? outline.stages : 2};
}

std::optional<Needs> needs(const DeviceProperties& device, const Problem& problem) {
  // To turn them in a copy pays once enough lines of the other operand use them.
  constexpr int kWorthTurning = 256;
  if (takes(device, problem)) {
    Needs needs;
    if (gathers(device, problem.a) && problem.columns >= kWorthTurning) needs.a.contiguous = Contiguous::Depth;
    if (gathers(device, problem.b) && problem.rows >= kWorthTurning) needs.b.contiguous = Contiguous::Depth;
    return needs;
  }
  // f16 holds every 8-bit float.
  const auto fits_f16 = [](DType dtype) { return dtype == DType::F16 || (is_float(dtype) && size_of(dtype) == 1); };
  if (fits_f16(problem.a.dtype) && fits_f16(problem.b.dtype) &&
      step_for(device, DType::F16, problem.accumulator) != nullptr) {
    return Needs{{.dtype = DType::F16}, {.dtype = DType::F16}};
  }
  return std::nullopt;
}

std::vector<Candidate> candidates(const DeviceProperties& device, const Problem& problem) {
  return fragment_candidates(device, problem, Addresses::Yes, Addresses::Yes);
}

void multiply_matrices(Schedule schedule, MatrixParameter a, MatrixParameter b, Results results, DType accumulator) {
  const Block block = schedule.block(cube_pos());
  if (!schedule.groups.empty()) return_if(block.is_empty());
  const Coordinates batch = results.batch_of(block);
  const MatrixSource left(a, batch);
  const MatrixSource right(b, batch);
  multiply_in_fragments(schedule.tiling, block, left, right, accumulator, results);
}

void launch(const Task& task, const Plan& plan) {
  static const Kernel kernel("matmul_fragments", multiply_matrices, kLibraryKernel);
  const Blocks blocks = schedule_of(task, plan);
  task.device().launch(kUnchecked, kernel, blocks.grid(), blocks.arguments, arguments_of(task.a), arguments_of(task.b),
                       results_of(task.output), task.problem.accumulator);
}

}  // namespace
}  // namespace fragments

std::vector<Candidate> fragment_candidates(const DeviceProperties& device, const Problem& problem, Addresses a,
                                           Addresses b) {
  constexpr int kFewestAsyncStages = 3;
  std::vector<Candidate> offered;
  if (!fragments::takes(device, problem)) return offered;
  const MatrixShape& step = *fragments::step_for(device, problem.a.dtype, problem.accumulator);
  for (const fragments::Outline& outline : fragments::kOutlines) {
    std::optional<Tiling> tiling = fragments::tiling_of(outline, device, step);
    if (!tiling) continue;
    const auto demand = [&] { return fragments::Demand(device, problem, *tiling, a, b); };
    const auto offer_if_fits = [&](int stages, int ahead) {
      tiling->stages = stages;
      tiling->variant = ahead;
      const bool fits =
          demand().shared_bytes() <= device.max_shared_bytes && demand().registers() <= fragments::kRegistersOfUnit;
      if (fits) offer(offered, device, problem, {.algorithm = &kFragments, .tiling = *tiling}, demand().pace());
      return fits;
    };
    while (tiling->stages > kFewestAsyncStages && demand().shared_bytes() > device.max_shared_bytes) --tiling->stages;
    const int stages = tiling->stages;
    // To load ahead costs only registers, unless it leaves a ring's loads from memory a slab less of time.
    const bool loads_ahead = offer_if_fits(stages, 1);
    if (!loads_ahead || (device.has_async_copies && !demand().is_async())) offer_if_fits(stages, 0);
    if (!device.has_async_copies) offer_if_fits(1, 1);
  }
  return offered;
}

const Algorithm kFragments{"fragments", fragments::needs, fragments::candidates, fragments::launch};

}  // namespace cubelet::kernels::detail::multiplying
