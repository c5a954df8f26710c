// Records the roles of groups, and their matrix products.
#include <cubelet/lang/hopper/groups.hpp>

#include "lang/hopper/require.hpp"
#include "lang/matrix/registers.hpp"

namespace cubelet::hopper {
namespace {

using detail::Registers;
using detail::TileView;
using ir::Op;
using lang::record;
using lang::refuse;

constexpr int kPlanesInGroup = 4;
constexpr int kPlaneRows = 16;
constexpr int kStepBytes = 32;  // Along k, for every type.

/// A factor of `wgmma` in Shared, which is walked along k.
class SharedFactor {
 public:
  /// `along_k` is the order in which this factor's lines run along k.
  SharedFactor(const detail::TileBase& tile, Order along_k, std::string_view name)
      : view_(view_of(tile)), transposed_(tile.order() != along_k) {
    const detail::TileStorage& storage = view_.storage;
    if (storage.swizzle_bytes == 0) {
      refuse("multiply_async() needs {} swizzled: with no padding given, and lines of a multiple of 32 bytes.", name);
    }
    if (transposed_ && storage.element_bytes() != 2) {
      refuse("the lines of {} must run along the axis that is summed, since {} does not have 16 bits.", name,
             name_of(storage.dtype));
    }
    const int least = transposed_ ? storage.pitch : kStepBytes / storage.element_bytes();
    if (view_.line_multiple % detail::kSwizzleLines != 0 || view_.in_line_multiple % least != 0) {
      refuse("{} must start at a multiple of {} lines, and of {} elements within them.", name, detail::kSwizzleLines,
             least);
    }
    view_.place_for_hopper();
  }

  [[nodiscard]] ir::SharedOperand description() const {
    const detail::TileStorage& storage = view_.storage;
    const auto bytes = [](int count) { return static_cast<std::uint32_t>(count); };
    return {.swizzle_bytes = bytes(storage.swizzle_bytes),
            .leading_bytes = transposed_ ? bytes(storage.lines * storage.swizzle_bytes) : 0,
            .stride_bytes = bytes(detail::kSwizzleLines * storage.swizzle_bytes),
            .transposed = transposed_};
  }

  [[nodiscard]] ir::Id address(int k) const {
    return view_.address({0, transposed_ ? k : 0}, {0, transposed_ ? 0 : k}, TileView::Swizzle::Left);
  }

 private:
  const TileView& view_;
  bool transposed_;
};

/// What is known of the first factor, wherever it is.
struct FirstFactor {
  DType dtype;
  int depth;
  ir::SharedOperand shared;
  detail::Callback<ir::Id, int> address;
};

void start_product(const RegisterTile<Any>& accumulator, const FirstFactor& a, const detail::TileBase& b,
                   const detail::Source& accumulate) {
  constexpr int kMostColumns = 256;
  constexpr int kFewColumns = 32;  // Past them, integers come in sixteens.
  lang::Tracer& tracer = lang::Tracer::at({});
  const int columns = accumulator.columns();
  const MatrixShape* step = detail::native_shape(a.dtype, b.dtype(), accumulator.dtype(), Precision::Tf32);
  if (step == nullptr || a.dtype == DType::F64) {
    refuse("multiply_async() cannot add {} times {} to {}.", name_of(a.dtype), name_of(b.dtype()),
           name_of(accumulator.dtype()));
  }
  if (accumulator.use() != FragmentUse::Accumulator || accumulator.rows() != kPlaneRows || columns > kMostColumns ||
      (is_integer(a.dtype) && columns > kFewColumns && columns % kPlaneRows != 0)) {
    refuse(
        "multiply_async() takes an accumulator of {} rows and up to {} columns, and not of {} x {}. Past {}, those "
        "of integers come in sixteens.",
        kPlaneRows, kMostColumns, accumulator.rows(), columns, kFewColumns);
  }
  if (b.rows() != a.depth || b.columns() != columns || a.depth % step->k != 0) {
    refuse("b must be {} x {}, with a multiple of {} rows, and is {} x {}.", a.depth, columns, step->k, b.rows(),
           b.columns());
  }
  const SharedFactor second(b, Order::ColumnMajor, "b");
  const std::uint64_t product = lang::number_in(
      tracer.kernel.hardware.products, ir::Product{a.dtype, b.dtype(), accumulator.dtype(), kPlanesInGroup * kPlaneRows,
                                                   columns, step->k, a.shared, second.description()});
  const Registers& sums = registers_of(fragments_of(accumulator));
  ir::Id adds = tracer.cells.read_scalar(accumulate, {DType::Bool});
  record(Op::GroupFence);
  for (int k = 0; k < a.depth; k += step->k) {
    record(Op::GroupMultiply, {sums.address(0), a.address(k), second.address(k), adds}, product);
    adds = tracer.builder.boolean(true);
  }
  record(Op::GroupCommit);
}

}  // namespace

U32 group_pos(Location where) {
  lang::in_groups(where, "group_pos()");
  // The broadcast tells ptxas that it is uniform, which lets descriptors stay in the registers that a plane shares.
  return plane_broadcast(plane_pos() / kPlanesInGroup, 0);
}

U32 plane_pos_in_group(Location where) { return plane_pos(where) % kPlanesInGroup; }
U32 unit_pos_in_group(Location where) { return unit_pos(where) % kGroupUnits; }

void specialize(detail::Callback<> produce, detail::Callback<void, const U32&> consume, Roles roles, Location where) {
  constexpr int kGranule = 8;
  constexpr int kFewestRegisters = 24;
  constexpr int kMostRegisters = 240;
  const lang::Tracer& tracer = lang::in_groups(where, "specialize()");
  const int groups = cube_dim() / kGroupUnits;
  const int at_start = static_cast<int>(ir::registers_at_start(tracer.kernel.units));
  const int few = roles.producer_registers;
  if (groups < 2)
    refuse("specialize() needs a group to produce and one to consume, and the cube has {} units.", cube_dim());
  if (few < kFewestRegisters || few > at_start || few % kGranule != 0) {
    refuse("a producer has a multiple of {} registers from {} to {}, and not {}.", kGranule, kFewestRegisters, at_start,
           few);
  }
  const int many = std::min((at_start * groups - few) / (groups - 1) / kGranule * kGranule, kMostRegisters);
  const auto budget = [&](int registers) {
    if (many > at_start) record(Op::SetRegisters, {}, registers);
  };
  const U32 group = group_pos();
  if_(group == 0, [&] {
    budget(few);
    if (roles.producers == Producers::WholeGroup) return produce();
    if_(unit_pos() == 0, produce);
  }).else_([&] {
    budget(many);
    consume(group - 1);
  });
  lang::Tracer::at(where);
  if (tracer.kernel.hardware.cluster > 1) record(Op::SyncCluster);
}

void multiply_async(const RegisterTile<Any>& accumulator, const detail::TileBase& a, const detail::TileBase& b,
                    detail::Expected<bool> accumulate, Location where) {
  lang::in_groups(where, "multiply_async()");
  if (a.rows() != kPlanesInGroup * kPlaneRows)
    refuse("a must have {} rows, and has {}.", kPlanesInGroup * kPlaneRows, a.rows());
  const SharedFactor first(a, Order::RowMajor, "a");
  const auto address = [&](int k) { return first.address(k); };
  start_product(accumulator, {a.dtype(), a.columns(), first.description(), address}, b, accumulate);
}

void multiply_async(const RegisterTile<Any>& accumulator, const RegisterTile<Any>& a, const detail::TileBase& b,
                    detail::Expected<bool> accumulate, Location where) {
  lang::in_groups(where, "multiply_async()");
  if (a.use() != FragmentUse::A || a.rows() != kPlaneRows) {
    refuse("in registers, a must be a FragmentUse::A with {} rows in each plane. It has {}.", kPlaneRows, a.rows());
  }
  const Registers& first = registers_of(fragments_of(a));
  const auto address = [&](int k) { return first.address(first.element_at({0, k})); };
  start_product(accumulator, {a.dtype(), a.columns(), {}, address}, b, accumulate);
}

void wait_multiplies(int pending, Location where) {
  lang::in_groups(where, "wait_multiplies()");
  record(Op::GroupWait, {}, lang::batches_left(pending));
}

}  // namespace cubelet::hopper
