// Turns an index that a user gave into a place along an axis.
#pragma once

#include <fmt/core.h>

#include <cubelet/lang/language.hpp>

namespace cubelet::kernels::detail::indexing {

/// What a negative index means.
enum class Negative : std::uint8_t { FromTheEnd, OutOfRange };

/// An index of any integer type along an axis of `extent` elements.
class Place {
 public:
  Place(const Value<Any>& index, const Index& extent, Negative negative) : index_(index), extent_(extent) {
    const auto resolve = [&]<class Unsigned>(const Unsigned& length) {
      Unsigned place = cast<Unsigned>(index);
      if (is_signed_integer(index.dtype()) && negative == Negative::FromTheEnd) place += select(index < 0, length, 0);
      in_range_ = place < length;
      place_ = cast<Index>(place);
    };
    if (size_of(index.dtype()) == sizeof(std::uint64_t)) {
      resolve(cast<std::uint64_t>(extent));
    } else {
      resolve(extent);
    }
  }

  /// It means something only if it is in range.
  [[nodiscard]] Index value() const { return place_; }
  [[nodiscard]] Bool is_in_range() const { return in_range_; }
  /// Has the next `sync` throw if the index `exists` and is out of range.
  void require_in_range(std::string_view function, const Bool& exists) const {
    assert_(in_range_ | !exists, fmt::format("{}: the index {{}} is out of range for an extent of {{}}", function),
            index_, extent_);
  }

 private:
  Value<Any> index_;
  Index extent_;
  Index place_;
  Bool in_range_;
};

}  // namespace cubelet::kernels::detail::indexing
