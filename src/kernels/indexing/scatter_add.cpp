// Adds by the target's own atomics where it has them, and otherwise sums in scratch arrays and adds those once.
#include <cubelet/kernels/elementwise.hpp>

#include <algorithm>

#include "kernels/indexing/arguments.hpp"
#include "kernels/indexing/limbs.hpp"
#include "kernels/indexing/scatter.hpp"
#include "kernels/job/numbers.hpp"

namespace cubelet::kernels {
namespace detail::indexing {
namespace {

/// The real type in which values for a target of `dtype` are summed, or each of their parts.
DType summed_type(DType dtype) {
  if (is_complex(dtype)) return dtype == DType::C64 ? DType::F32 : DType::F64;
  if (is_integer(dtype) && size_of(dtype) < 4) return is_signed_integer(dtype) ? DType::I32 : DType::U32;
  return arithmetic_type(dtype);
}

Value<Any> added(const Value<Any>& term, const Value<Any>& old) {
  const DType dtype = is_complex(old.dtype()) ? old.dtype() : summed_type(old.dtype());
  return cast(old, dtype) + cast(term, dtype);
}

/// For sums of every element, where one that got no value must keep its bits.
Value<Any> added_unless_zero(const Value<Any>& sum, const Value<Any>& old) {
  return select(sum == cast(0, sum.dtype()), old, cast(added(sum, old), old.dtype()));
}

Value<Any> from_parts(const Value<Any>& real, const Value<Any>& imaginary) { return make_complex(real, imaginary); }

/// Sums the values of each place into new arrays.
class Summer {
 public:
  Summer(const Indexing& indexing, const Input& values, const Rivals& rivals, const ScatterPlan& plan, Device device)
      : indexing_(indexing), values_(values), rivals_(rivals), plan_(plan), device_(device) {}

  /// Whether `add_to` takes an array of this type.
  [[nodiscard]] bool is_native(DType dtype) const {
    if (plan_.in_turn) return rivals_.count() == 1 || arithmetic_type(dtype) == dtype;
    return dtype == summed_type(dtype) && (size_of(dtype) == 4 || plan_.has_atomics64);
  }

  void add_to(const Array& sums, Part part) const {
    if (!plan_.in_turn) return scatter_elements(indexing_, values_, sums, {Action::Add, part});
    scatter_elements(indexing_, values_, Output({sums}, added, {sums}), {.part = part, .turns = rivals_.axes()});
  }

  /// One array for a target of a real `dtype`, and two for a complex one.
  [[nodiscard]] std::vector<Array> sums(DType dtype) const {
    const DType summed = summed_type(dtype);
    if (!is_complex(dtype)) return {sums(summed, Part::Whole)};
    return {sums(summed, Part::Real), sums(summed, Part::Imaginary)};
  }

 private:
  [[nodiscard]] Array zeros(DType dtype) const {
    Shape shape = rivals_.target_shape();
    shape[indexing_.axis] = indexing_.extent;
    return {device_.zeros(dtype, product(shape)), shape};
  }

  [[nodiscard]] Array sums(DType dtype, Part part) const {
    Array result = zeros(dtype);
    if (is_native(dtype)) {
      add_to(result, part);
      return result;
    }
    const Array low = zeros(DType::U32);
    const Array middle = zeros(DType::U32);
    if (is_integer(dtype)) {
      scatter_elements(indexing_, values_, Output({low, middle}, {}), {Action::AddInLimbs});
      elementwise(from_limbs, {low, middle}, {result});
      return result;
    }
    const Array high = zeros(DType::U32);
    const Array exponents = zeros(DType::U32);
    scatter_elements(indexing_, values_, exponents, {Action::RaiseExponent, part});
    scatter_elements(indexing_, values_, Output({low, middle, high}, {}, {exponents}), {Action::AddInFixedPoint, part});
    elementwise(from_fixed_point, {low, middle, high, exponents}, {result});
    return result;
  }

  const Indexing& indexing_;
  const Input& values_;
  const Rivals& rivals_;
  ScatterPlan plan_;
  Device device_;
};

Input joined(const std::vector<Array>& parts, DType dtype) {
  return parts.size() == 1 ? Input(parts[0]) : Input(from_parts, {parts[0], parts[1]}, dtype);
}

/// For a target that is larger than the values. The sums then have a place for each ticket, and not for each index:
/// rivals add at their owner's, and the owner adds that to the target. So nothing takes time for untouched places.
void add_through_owners(const Indexing& indexing, const Input& values, const Rivals& rivals, const ScatterPlan& plan,
                        const Array& y) {
  const Device device = y.buffer().device();
  const Election election = rivals.elect(device);
  const Array owners(device.empty<std::uint32_t>(product(rivals.slices())), rivals.slices());
  copy(rivals.tickets(rivals.slices()), owners);  // What an index that is out of range keeps.
  Indexing of_slices = indexing;
  of_slices.shape = rivals.slices();
  gather_elements(of_slices, election.owners, owners);

  const Input tickets = owners;
  const Indexing by_ticket{indexing.function, tickets, indexing.shape, indexing.axis, rivals.count()};
  std::vector<Array> sums = Summer(by_ticket, values, rivals, plan, device).sums(y.dtype());
  for (Array& part : sums) {
    std::vector<std::int64_t> strides(part.strides().begin(), part.strides().end());
    for (const int axis : rivals.axes()) strides[axis] = election.tickets.steps()[axis] * part.strides()[indexing.axis];
    part = Array(part.buffer(), indexing.shape, strides);
  }
  scatter_elements(indexing, joined(sums, y.dtype()), Output({y}, added, {y}), {.election = &election});
}

}  // namespace

void scatter_add_by(const std::optional<ScatterPlan>& given, const Input& values, const Input& indices, const Array& y,
                    int axis) {
  const Indexing indexing = check_scatter("scatter_add", values, indices, y.shape(), axis);
  require_type(indexing.function, "the output", y.dtype(), y.dtype() != DType::Bool, "a type of numbers");
  require_type(indexing.function, "the array of values", values.dtype(),
               !is_complex(values.dtype()) || is_complex(y.dtype()), "a real type, as the output is");
  const Output merged({y}, added_unless_zero, {y});
  if (product(indexing.shape) == 0) return;
  const Device device = y.buffer().device();
  const Rivals rivals(indexing, y.shape());
  const ScatterPlan plan = given.value_or(rivals.plan(device.properties()));
  const Summer summer(indexing, values, rivals, plan, device);
  if (summer.is_native(y.dtype())) return summer.add_to(y, Part::Whole);
  if (rivals.count() < indexing.extent) return add_through_owners(indexing, values, rivals, plan, y);
  std::vector<Array> sums = summer.sums(y.dtype());
  for (Array& part : sums) part = Array(part.buffer(), Shape(y.shape().begin(), y.shape().end()));
  copy(joined(sums, y.dtype()), merged);
}

}  // namespace detail::indexing

void scatter_add(const Input& values, const Input& indices, const Array& y, int axis) {
  detail::indexing::scatter_add_by({}, values, indices, y, axis);
}

}  // namespace cubelet::kernels
