// Checks a shape and strides against their buffer, and passes them to a launch.
#include <fmt/format.h>

#include <cubelet/runtime/strided_buffer.hpp>

#include <algorithm>
#include <bit>

#include "ir/fail.hpp"
#include "lang/numbers.hpp"

namespace cubelet::detail {
namespace {

// Holds the product of any two extents or strides.
__extension__ using Wide = __int128;

constexpr std::int64_t kMostElements = std::int64_t{1} << 62U;

std::string to_string(std::span<const std::int64_t> numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }

}  // namespace

Geometry::Geometry(std::size_t elements, std::span<const std::int64_t> shape, const std::vector<std::int64_t>* strides,
                   std::int64_t offset)
    : rank_(shape.size()), offset_(offset) {
  if (rank_ > kMaxRank) {
    fail(ErrorKind::LimitExceeded, "a StridedBuffer has at most {} axes, and this has {}", kMaxRank, rank_);
  }
  if (strides != nullptr && strides->size() != rank_) {
    fail(ErrorKind::InvalidArgument, "the shape {} needs {} strides, and has {}", to_string(shape), rank_,
         strides->size());
  }
  std::int64_t packed = 1;  // With empty axes counted as 1, so that they do not hide an overflow.
  for (std::size_t axis = rank_; axis-- > 0;) {
    if (shape[axis] < 0) fail(ErrorKind::InvalidArgument, "the shape {} has a negative extent", to_string(shape));
    if (shape[axis] > kMostElements / packed) {
      fail(ErrorKind::LimitExceeded, "the shape {} has more than 2^62 elements", to_string(shape));
    }
    shape_[axis] = shape[axis];
    strides_[axis] = strides != nullptr ? (*strides)[axis] : packed;
    packed *= std::max<std::int64_t>(shape[axis], 1);
    size_ *= shape[axis];
  }
  if (size_ != 0) require_within(elements);
}

void Geometry::require_within(std::size_t elements) const {
  Wide first = offset_;
  Wide last = offset_;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    (strides_[axis] < 0 ? first : last) += Wide{shape_[axis] - 1} * strides_[axis];
  }
  if (first >= 0 && last < static_cast<Wide>(elements)) return;
  fail(ErrorKind::InvalidArgument, "the shape {} with strides {} and offset {} reaches element {} of a buffer of {}",
       to_string(shape()), to_string(strides()), offset_, first < 0 ? first : last, elements);
}

int Geometry::widest_vector() const {
  if (rank_ == 0) return 1;
  const std::size_t last = rank_ - 1;
  if (shape_[last] > 1 && strides_[last] != 1) return 0;
  std::int64_t multiples = kMaxVectorWidth | offset_ | shape_[last];
  for (std::size_t axis = 0; axis < last; ++axis) multiples |= shape_[axis] > 1 ? strides_[axis] : 0;
  return 1 << std::countr_zero(static_cast<std::uint64_t>(multiples));
}

Geometry Geometry::in_vectors(int width) const {
  if (!lang::is_vector_width(width) || width > widest_vector()) {
    fail(ErrorKind::InvalidArgument,
         "the shape {} with strides {} and offset {} has no vectors of width {}. They need a last stride of 1, and a "
         "power of two that divides the last extent, the other strides and the offset: ask widest_vector().",
         to_string(shape()), to_string(strides()), offset_, width);
  }
  Geometry result = *this;
  result.vectorized_ = true;
  result.offset_ /= width;
  result.size_ /= width;
  for (std::int64_t& stride : result.strides_) stride /= width;
  if (rank_ != 0) {
    result.shape_[rank_ - 1] /= width;
    result.strides_[rank_ - 1] = 1;
  }
  return result;
}

StridedScalars bind_geometry(const Geometry& geometry, Call& call) {
  call.add_key(2 * geometry.rank_ + (geometry.vectorized_ ? 1 : 0));
  call.note_size(static_cast<std::uint64_t>(geometry.size_));
  const std::uint32_t first = call.add_scalar(Number::of(geometry.offset_), kFormOf<OffsetElement>);
  for (std::size_t axis = 0; axis < geometry.rank_; ++axis) {
    call.add_divisor(Number::of(geometry.shape_[axis]));
    call.add_scalar(Number::of(geometry.strides_[axis]), kFormOf<OffsetElement>);
  }
  return {first, geometry.rank(), geometry.vectorized_};
}

}  // namespace cubelet::detail
