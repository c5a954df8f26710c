// Multiplies fragments with known layouts: on the matrix units, or by shuffles and ordinary arithmetic.
#include <map>

#include "lang/matrix/recording.hpp"
#include "lang/matrix/registers.hpp"

namespace cubelet::detail {
namespace {

using lang::Spot;

void multiply_natively(const Registers& c, const Registers& a, const Registers& b, const MatrixShape& step) {
  const std::uint64_t product =
      lang::number_in(lang::Tracer::at({}).kernel.hardware.products,
                      ir::Product{a.shape.dtype, b.shape.dtype, c.shape.dtype, step.m, step.n, step.k});
  for (int k = 0; k < a.shape.columns; k += step.k) {
    for (int m = 0; m < c.shape.rows; m += step.m) {
      for (int n = 0; n < c.shape.columns; n += step.n) {
        lang::record(
            Op::MultiplyMatrices,
            {c.address(c.element_at({m, n})), a.address(a.element_at({m, k})), b.address(b.element_at({k, n}))},
            product);
      }
    }
  }
}

/// What a unit needs of one factor for one k: an element for each of its rows, or each of its columns.
class Factor {
 public:
  Factor(const Registers& factor, const Registers& product, int Spot::* axis, DType dtype)
      : factor_(factor), axis_(axis) {
    for (const Value<Any>& element : factor.read()) own_.push_back(cast(element, dtype));
    for (const Spot& bit : product.layout().unit_bits) unit_bits_.emplace_back().*axis = bit.*axis;
  }

  void move_to(int k) {
    k_ = k;
    fetched_.clear();
  }

  /// For the product's element at `offset` from the unit's first.
  const Value<Any>& operator()(Spot offset) {
    const int along = offset.*axis_;
    if (!fetched_.contains(along)) {
      Spot spot{k_, k_};
      spot.*axis_ = along;
      fetched_.emplace(along, factor_.fetch(own_, spot, unit_bits_));
    }
    return fetched_.at(along);
  }

 private:
  const Registers& factor_;
  int Spot::* axis_;
  Registers::Elements own_;
  std::vector<Spot> unit_bits_;
  int k_ = 0;
  std::map<int, Value<Any>> fetched_;
};

void multiply_by_arithmetic(const Registers& c, const Registers& a, const Registers& b) {
  const DType dtype = is_float(c.shape.dtype) && size_of(c.shape.dtype) < 4 ? DType::F32 : c.shape.dtype;
  Factor left(a, c, &Spot::row, dtype);
  Factor right(b, c, &Spot::column, dtype);
  Registers::Elements sums;
  for (const Value<Any>& element : c.read()) sums.push_back(cast(element, dtype));
  for (int k = 0; k < a.shape.columns; ++k) {
    left.move_to(k);
    right.move_to(k);
    for (int element = 0; element < c.size(); ++element) {
      const Value<Any>& factor = left(c.offset_of(element));
      sums[element] += factor * right(c.offset_of(element));
    }
  }
  c.write(sums);
}

}  // namespace

const MatrixShape* native_shape(DType a, DType b, DType accumulator, Precision precision) {
  const auto listed = [&](DType input) -> const MatrixShape* {
    for (const MatrixShape& shape : target().matrix_shapes) {
      if (shape.input == input && shape.accumulator == accumulator) return &shape;
    }
    return nullptr;
  };
  const bool mixes = target().matrix_units == MatrixUnits::Mma && size_of(a) == 1 && size_of(b) == 1;
  const bool cuts = target().matrix_units == MatrixUnits::Mma && a == DType::F32;
  if ((a != b && !mixes) || (cuts && precision == Precision::Full) || listed(b) == nullptr) return nullptr;
  return listed(a);
}

void Registers::multiply_add(const Fragments& a, const Fragments& b, Precision precision) const {
  const MatrixShape* step = native_shape(a.shape.dtype, b.shape.dtype, shape.dtype, precision);
  if (step != nullptr && target().matrix_units != MatrixUnits::Cooperative) {
    return multiply_natively(*this, registers_of(a), registers_of(b), *step);
  }
  multiply_by_arithmetic(*this, registers_of(a), registers_of(b));
}

}  // namespace cubelet::detail
