// Compaction counts what each tile keeps, scans the counts, and then writes each tile to its place.
#include <cubelet/kernels/elementwise.hpp>

#include <algorithm>
#include <limits>

#include "kernels/collectives/scan.hpp"
#include "kernels/job/numbers.hpp"
#include "kernels/job/work.hpp"
#include "kernels/scan/plan.hpp"

namespace cubelet::kernels {
namespace detail::scanning {
namespace {

constexpr std::string_view kName = "compact";
enum CompactGroup : std::uint8_t { kElements, kPlaces };
enum CompactPort : std::uint8_t { kMask, kValues, kKept };

/// A cube's elements. Each plane takes a stretch of them, one for each unit at a time, and ranks them by ballots.
class Selection {
 public:
  Selection(const Work& work, const Index& tile, int items) : work_(work) {
    for (int item = 0; item < items; ++item) {
      const Index element = tile * (cube_dim() * items) + in_tile(item, items);
      const Bool valid = element < work.size(kElements);
      const Cursor at = work.origin() + work.move(kElements, element);
      kept_.push_back(valid & cast<bool>(work.read(kMask, at, valid)));
      values_.push_back(work.read(kValues, at, valid));
    }
    U32 in_plane = 0;
    for (const Bool& kept : kept_) in_plane += plane_ballot(kept).count();
    const auto add = [](const U32& a, const U32& b) { return a + b; };
    const Scanned<U32> planes =
        only<std::uint32_t>(scan_across_planes({in_plane}, {U32(0)}, on_lists<std::uint32_t>(add), cube_dim()));
    before_plane_ = planes.exclusive;
    count_ = planes.total;
  }

  [[nodiscard]] U32 count() const { return count_; }

  /// Writes the kept elements from place `first` on, as far as the job has those places.
  void write(const Index& first) const {
    // The others go behind them, since a store that only some units make is a branch for each on a CPU.
    const int items = static_cast<int>(kept_.size());
    const Shared<Any> sorted(cube_dim() * items, values_.front().format());
    U32 next = before_plane_;
    for (int item = 0; item < items; ++item) {
      const Ballot ballot = plane_ballot(kept_[item]);
      const U32 rank = next + ballot.count_before(unit_pos_in_plane());
      sorted[select(kept_[item], rank, count_ + in_tile(item, items) - rank)] = values_[item];
      next += ballot.count();
    }
    sync_cube();
    for (U32 start : range(0, count_, cube_dim())) {
      const U32 rank = start + unit_pos();
      const Index place = first + rank;
      work_.write(kKept, work_.origin() + work_.move(kPlaces, place), sorted[rank],
                  (rank < count_) & (place < work_.size(kPlaces)));
    }
  }

 private:
  static U32 in_tile(int item, int items) { return (plane_pos() * items + item) * plane_dim() + unit_pos_in_plane(); }

  const Work& work_;
  std::vector<Bool> kept_;
  Values values_;
  U32 before_plane_;
  U32 count_;
};

/// Each count goes after its tile's place, so that their sums are where the tiles start.
void count_tiles(Work work, int items, Out<Any> counts) {
  const U32 count = Selection(work, cube_pos(), items).count();
  if_(unit_pos() == 0, [&] { counts[cube_pos() + 1] = cast(count, counts.dtype()); });
}

/// The job has the output's places from `first_place` on. Those before it wrap around, and so are past its end.
void compact_tiles(Work work, int items, In<Any> starts, Index first_place) {
  const Index start = cast<Index>(starts[cube_pos()]);
  const Index end = cast<Index>(starts[cube_pos() + 1]);
  if_(max(start, first_place) < min(end, first_place + work.size(kPlaces)),
      [&] { Selection(work, cube_pos(), items).write(start - first_place); });
}

/// Calls `visit` with windows of `group`, which has one axis, and with where each begins.
void for_each_window(const Job& job, int group, const std::function<void(const Job&, std::int64_t)>& visit) {
  std::int64_t begin = 0;
  job.for_each_piece({group}, [&](const Job& window) {
    visit(window, begin);
    begin += window.groups[group].size();
  });
}

/// Gives the count. The host does not know where a piece's elements go, so it launches each piece for every window of
/// the output that they could reach.
Buffer<Any> compact_pieces(const Job& job, const CompactPlan& plan) {
  static const Kernel count_kernel("compact_counts", count_tiles, kLibraryKernel);
  static const Kernel write_kernel("compact_tiles", compact_tiles, kLibraryKernel);
  const Device device = job.device();
  const bool is_huge = job.groups[kElements].size() > std::numeric_limits<std::uint32_t>::max();
  Buffer<Any> total;
  for_each_window(job, kElements, [&](const Job& piece, std::int64_t first_element) {
    const std::int64_t elements = piece.groups[kElements].size();
    const std::int64_t tiles = divide_up(elements, plan.units * plan.items);
    const Grid grid{.cubes = tiles, .units = plan.units};
    const Buffer<Any> starts = device.zeros(is_huge ? DType::U64 : DType::U32, tiles + 1);
    if (!total.empty()) device.copy(total, starts.slice(0, 1));
    device.launch(kUnchecked, count_kernel, grid, piece.window(kPlaces, 0, 0, 1).arguments(), plan.items, starts);
    if (tiles > 1 || !total.empty()) cumulative_sum(starts, starts, 0);
    for_each_window(piece, kPlaces, [&](const Job& window, std::int64_t first_place) {
      if (first_place >= first_element + elements) return;
      device.launch({.unchecked = true, .wide_index = is_huge}, write_kernel, grid, window.arguments(), plan.items,
                    starts, first_place);
    });
    total = starts.slice(tiles, 1);
  });
  return total;
}

Job make_job(const Input& x, const Input& mask, const Output& y) {
  const int rank = static_cast<int>(x.shape().size());
  Shape shape = x.shape();
  shape.push_back(y.shape()[0]);
  const std::array places{rank};
  Job job(kName, shape);
  job.read(mask, axes_from(rank - static_cast<int>(mask.shape().size()), rank));
  job.read(x, axes_from(0, rank));
  job.write(y, places);
  job.regroup({axes_from(0, rank), places});
  job.groups[kElements].merge();
  return job;
}

Array packed_copy(const Device& device, const Input& input, const Shape& shape) {
  Array packed(device.empty(input.dtype(), product(shape)), shape);
  copy(input, packed);
  return packed;
}

void check_arguments(const Input& x, const Input& mask, const Output& y, const Array& count) {
  require_type(kName, "the mask", mask.dtype(), mask.dtype() == DType::Bool, "bool");
  require_broadcast(kName, "the mask", mask.shape(), x.shape());
  if (y.shape().size() != 1) refuse(kName, "the output has the shape {}, and needs one axis", show(y.shape()));
  if (count.size() != 1) refuse(kName, "the count has the shape {}, and needs one element", show(count.shape()));
  require_type(kName, "the count", count.dtype(), is_integer(count.dtype()), "an integer type");
  const std::size_t bits = 8 * size_of(count.dtype()) - (is_signed_integer(count.dtype()) ? 1 : 0);
  if (static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(product(x.shape())))) > bits) {
    refuse(kName, "a count of {} cannot reach the {} elements of the input", name_of(count.dtype()),
           product(x.shape()));
  }
}

Value<Any> checked_count(const Value<Any>& count, const Value<Any>& room) {
  const Value<Any> most = cast(room, count.dtype());
  assert_(count <= most, "compact: the mask holds at {} elements, and the output has room for {}", count, most);
  return count;
}

}  // namespace

void compact_by(const std::optional<CompactPlan>& plan, const Input& x, const Input& mask, const Output& y,
                const Array& count) {
  check_arguments(x, mask, y, count);
  const std::int64_t size = product(x.shape());
  if (size == 0) return copy(0, count);
  const Device device = count.buffer().device();
  const std::int64_t room = std::min(y.shape()[0], size);
  const Output kept = room > 0 ? y : Output(device.empty(x.dtype(), 1));  // A job has no empty array.
  Job job = make_job(x, mask, kept);
  if (job.device() != device) refuse(kName, "the count is on another device than the other arrays");
  job.separate(InPlace::Unsafe);
  if (job.groups[kElements].axes.size() > 1 && !job.fits()) {
    // Only one axis can be cut into pieces that keep their order.
    const Array packed_mask = packed_copy(device, mask, x.shape());
    job = make_job(packed_copy(device, x, x.shape()), packed_mask, kept);
    job.separate(InPlace::Unsafe);
  }
  const Buffer<Any> total = compact_pieces(job, plan.value_or(plan_compaction(device.properties(), size, x.dtype())));
  const Scalar limit = total.dtype() == DType::U32 ? Scalar(static_cast<std::uint32_t>(room)) : Scalar(room);
  copy(Input(checked_count, {Array(total, {}), limit}), count);
}

}  // namespace detail::scanning

void compact(const Input& x, const Input& mask, const Output& y, const Array& count) {
  detail::scanning::compact_by({}, x, mask, y, count);
}

}  // namespace cubelet::kernels
