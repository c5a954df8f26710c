// Each function checks its arguments in its own words, and pairs the axes of its operands.
#include <cubelet/lang/language.hpp>
#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/elementwise.hpp>
#include <cubelet/tensor/reduce.hpp>
#include <cubelet/tensor/views.hpp>

#include "tensor/contraction/product.hpp"
#include "tensor/graph/types.hpp"
#include "tensor/operations/axes.hpp"

namespace cubelet {

using namespace lazy;

namespace {

/// The axes of an operand that lists have named so far.
class ListedAxes {
 public:
  ListedAxes(std::string_view function, std::string_view side, const Tensor& operand)
      : function_(function), side_(side), shape_(operand.shape()) {}

  /// Gives the axis from 0 up. `role` names its list.
  int take(int given, std::string_view role) {
    const int axis = given < 0 ? given + rank() : given;
    if (axis < 0 || axis >= rank()) {
      refuse(function_, "{} axis {} is out of range for the {} operand, of the shape {}", role, given, side_,
             show(shape_));
    }
    if (roles_[axis] == role) refuse(function_, "{} axis {} of the {} operand is repeated", role, axis, side_);
    if (!is_free(axis)) {
      refuse(function_, "axis {} of the {} operand is both a {} and a {} axis", axis, side_, roles_[axis], role);
    }
    roles_[axis] = role;
    return axis;
  }
  [[nodiscard]] int rank() const { return static_cast<int>(shape_.size()); }
  [[nodiscard]] bool is_free(int axis) const { return roles_[axis].empty(); }

 private:
  std::string_view function_;
  std::string_view side_;
  const Dims& shape_;
  std::array<std::string_view, kMaxRank> roles_;
};

/// Starts a product. Throws if an operand is no tensor.
Product product_of(std::string_view function, Tensor& left, Tensor& right) {
  require_same_device(function, left.device(), right.device());
  return {function, {std::move(left), std::move(right)}};
}

void require_equal_extents(const Product& product, const Pairing& pairing, std::string_view role) {
  const Dims& left = product.operands[0].shape();
  const Dims& right = product.operands[1].shape();
  if (left[pairing.left] == right[pairing.right]) return;
  refuse(product.function,
         "{} axis {} of the left shape {} has the extent {}, and axis {} of the right shape {} has {}", role,
         pairing.left, show(left), left[pairing.left], pairing.right, show(right), right[pairing.right]);
}

Product pair_listed_axes(std::string_view function, Tensor& lhs, Tensor& rhs, const DotGeneralConfig& config) {
  Product product = product_of(function, lhs, rhs);
  product.conjugates = {config.conjugate_lhs, config.conjugate_rhs};
  ListedAxes left(function, "left", product.operands[0]);
  ListedAxes right(function, "right", product.operands[1]);
  const auto pair = [&](std::string_view role, const std::vector<int>& of_left, const std::vector<int>& of_right) {
    if (of_left.size() != of_right.size()) {
      refuse(function, "the {} axes {} on the left and {} on the right differ in number", role, show(of_left),
             show(of_right));
    }
    std::vector<Pairing> pairings(of_left.size());
    for (std::size_t place = 0; place < pairings.size(); ++place) {
      pairings[place] = {left.take(of_left[place], role), right.take(of_right[place], role)};
    }
    return pairings;
  };
  product.summed = pair("contracting", config.lhs_contracting, config.rhs_contracting);
  const std::vector<Pairing> batches = pair("batch", config.lhs_batch, config.rhs_batch);
  for (const Pairing& pairing : product.summed) require_equal_extents(product, pairing, "contracting");
  for (const Pairing& pairing : batches) require_equal_extents(product, pairing, "batch");

  std::vector<Pairing>& kept = product.kept;
  kept.reserve(left.rank() + right.rank());
  for (int axis = 0; axis < left.rank(); ++axis) {
    if (left.is_free(axis)) kept.push_back({.left = axis});
  }
  for (int axis = 0; axis < right.rank(); ++axis) {
    if (right.is_free(axis)) kept.push_back({.right = axis});
  }
  kept.insert(config.batch_axes == BatchAxes::First ? kept.begin() : kept.end(), batches.begin(), batches.end());
  return product;
}

/// Keeps these axes of each operand, paired from the last as in broadcasting.
void keep_broadcast(Product& product, const std::vector<int>& left, const std::vector<int>& right) {
  const Dims& left_shape = product.operands[0].shape();
  const Dims& right_shape = product.operands[1].shape();
  for (std::size_t from_end = std::max(left.size(), right.size()); from_end > 0; --from_end) {
    const auto axis_in = [&](const std::vector<int>& axes) {
      return from_end <= axes.size() ? axes[axes.size() - from_end] : Pairing::kNone;
    };
    const auto [own, other] = product.kept.emplace_back(Pairing{axis_in(left), axis_in(right)});
    if (own == Pairing::kNone || other == Pairing::kNone || left_shape[own] == 1 || right_shape[other] == 1) continue;
    require_equal_extents(product, {own, other}, "batch");
  }
}

/// `alpha * x + beta * old`, packed like `x` so that it can be its epilogue.
Tensor scale_and_add(std::string_view function, Tensor x, const Scalar& alpha, const Scalar& beta, const Tensor& old) {
  const Window whole = packed_like(Access::window(x));
  const Device& device = old.device();
  std::array<TensorOrNumber, 4> terms{alpha, std::move(x), beta, old};
  const DType dtype = promote(function, std::array{terms.data(), &terms[1], &terms[2], &terms[3]});
  require_castable(function, dtype, old.dtype());
  const bool adds = source_of(beta) != nullptr || value_of(beta) != 0.0L;
  std::vector<Operand> operands;
  for (TensorOrNumber& term : std::span(terms).first(adds ? 4 : 2)) {
    operands.push_back(operand_as(function, term, dtype, device));
  }
  const auto both = [](Given v) { return select(v[2] == 0, v[0] * v[1], v[0] * v[1] + v[2] * v[3]); };
  const auto first = [](Given v) { return v[0] * v[1]; };
  Formula formula = adds ? Formula("scale_and_add", kDivision, both) : Formula("scale", kSimple, first);
  return map(std::move(formula), dtype, std::move(operands), device, whole);
}

}  // namespace

Tensor dot_general(Tensor lhs, Tensor rhs, const DotGeneralConfig& config, const ProductOptions& options) {
  return contract(pair_listed_axes("dot_general", lhs, rhs, config), options);
}

void dot_general_into(Tensor lhs, Tensor rhs, const DotGeneralConfig& config, const Tensor& target,
                      const AccumulateOptions& options) {
  constexpr std::string_view kName = "dot_general_into";
  require_same_device(kName, lhs.device(), target.device());
  // The sums are scaled before they are rounded to the target's type.
  DType sums = accumulator_for(promote(kName, lhs.dtype(), rhs.dtype()));
  if (kind_of(target.dtype()) == kind_of(sums) && size_of(target.dtype()) > size_of(sums)) sums = target.dtype();
  Tensor result = contract(pair_listed_axes(kName, lhs, rhs, config), {sums, options.precision});
  kernels::detail::require_shape(kName, "the target", target.shape(), result.shape());
  result = scale_and_add(kName, std::move(result), options.alpha, options.beta, target);
  copy_into(std::move(result), target);
}

Tensor matmul(Tensor a, Tensor b, const ProductOptions& options) {
  Product product = product_of("matmul", a, b);
  const auto& [left, right] = product.operands;
  if (left.rank() == 0 || right.rank() == 0) {
    refuse("matmul", "the shapes are {} and {}, and each needs an axis", show(left.shape()), show(right.shape()));
  }
  product.summed = {{left.rank() - 1, std::max(right.rank() - 2, 0)}};
  require_equal_extents(product, product.summed.front(), "contracting");
  keep_broadcast(product, axes_from(0, std::max(left.rank() - 2, 0)), axes_from(0, std::max(right.rank() - 2, 0)));
  if (left.rank() > 1) product.kept.push_back({.left = left.rank() - 2});
  if (right.rank() > 1) product.kept.push_back({.right = right.rank() - 1});
  return contract(std::move(product), options);
}

Tensor tensordot(Tensor a, Tensor b, int count, const ProductOptions& options) {
  if (count < 0 || count > std::min(a.rank(), b.rank())) {
    refuse("tensordot", "the shapes {} and {} cannot contract {} axes", show(a.shape()), show(b.shape()), count);
  }
  const DotGeneralConfig config{axes_from(a.rank() - count, a.rank()), axes_from(0, count)};
  return contract(pair_listed_axes("tensordot", a, b, config), options);
}

Tensor tensordot(Tensor a, Tensor b, const std::vector<int>& a_axes, const std::vector<int>& b_axes,
                 const ProductOptions& options) {
  return contract(pair_listed_axes("tensordot", a, b, {a_axes, b_axes}), options);
}

Tensor vecdot(Tensor a, Tensor b, int axis, const ProductOptions& options) {
  Product product = product_of("vecdot", a, b);
  const auto& [left, right] = product.operands;
  const Pairing summed{resolve_axis("vecdot", axis, left.shape()), resolve_axis("vecdot", axis, right.shape())};
  require_equal_extents(product, summed, "contracting");
  product.summed = {summed};
  product.conjugates = {true, false};
  keep_broadcast(product, other_axes(std::array{summed.left}, left.rank()),
                 other_axes(std::array{summed.right}, right.rank()));
  return contract(std::move(product), options);
}

Tensor outer(Tensor a, Tensor b) {
  if (a.rank() != 1 || b.rank() != 1) {
    refuse("outer", "it needs two vectors, and the shapes are {} and {}", show(a.shape()), show(b.shape()));
  }
  return contract(pair_listed_axes("outer", a, b, {}), {});
}

Tensor trace(Tensor x, std::int64_t offset, std::optional<DType> dtype) {
  if (x.rank() < 2) refuse("trace", "it needs two axes, and the shape is {}", show(x.shape()));
  return sum(diagonal(std::move(x), offset), -1, {.dtype = dtype});
}

}  // namespace cubelet
