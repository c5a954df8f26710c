// Checks what a kernel asks of a fragment, and passes it on to what stands behind that.
#include <cubelet/lang/fragment.hpp>

#include "lang/matrix/cooperative.hpp"
#include "lang/matrix/recording.hpp"

namespace cubelet {
namespace detail {
namespace {

using lang::refuse;
using lang::Tracer;

std::string describe(const FragmentShape& shape) {
  constexpr std::array kUses{"an A", "a B", "an accumulator"};
  return fmt::format("{} of {} x {} {}", kUses[static_cast<int>(shape.use)], shape.rows, shape.columns,
                     name_of(shape.dtype));
}

void require_real(DType dtype) {
  if (is_integer(dtype) || is_float(dtype)) return;
  refuse("a fragment holds integers or real floats, and not {}.", name_of(dtype));
}

const TileView& matching_view(const FragmentBase& fragment, const TileBase& tile) {
  if (tile.rows() != fragment.rows() || tile.columns() != fragment.columns()) {
    refuse("the fragment is {} x {} and the tile {} x {}. Take a block() of the larger.", fragment.rows(),
           fragment.columns(), tile.rows(), tile.columns());
  }
  return view_of(tile);
}

StridedMatrix strided_matrix(Array array, const Source& first, const Source& stride, Order order) {
  Tracer& tracer = Tracer::at(first.where);
  const auto index = [&](const Source& given, std::string_view role) {
    return lang::value_of<IndexElement>(
        tracer.builder.cast(tracer.cells.read_integer(given, role), tracer.kernel.index));
  };
  return {as_lanes(array, {}), index(first, "the first element"), index(stride, "a stride"), order};
}

const Registers& known(const FragmentBase& fragment, int element = 0) {
  const auto& registers = dynamic_cast<const Registers&>(fragments_of(fragment));
  if (element < 0 || element >= registers.size()) {
    refuse("each unit has {} elements of this tile, counted from 0, and so no number {}.", registers.size(), element);
  }
  return registers;
}

/// The bits of an element's number that move it to another row.
std::vector<lang::Spot> row_bits(const lang::BlockLayout& layout) {
  std::vector<lang::Spot> bits = layout.element_bits;
  std::erase_if(bits, [](lang::Spot bit) { return bit.row == 0; });
  return bits;
}

}  // namespace

FragmentBase::FragmentBase(FragmentShape shape, Form form, LayoutNeeded layout, Storage storage, Location where) {
  Tracer& tracer = Tracer::at(where);
  shape.dtype = tracer.cells.complete(form, {form.dtype != DType::None ? form.dtype : shape.dtype}).dtype;
  require_real(shape.dtype);
  if (shape.rows < 1 || shape.columns < 1) refuse("a fragment cannot be {} x {}.", shape.rows, shape.columns);
  if (layout == LayoutNeeded::No && Cooperative::suits(shape)) {
    state_ = std::make_shared<const Cooperative>(shape);
    return;
  }
  state_ = std::make_shared<const Registers>(shape);
  if (storage == Storage::Local) state_->fill(cast(0, shape.dtype));
}

const FragmentShape& FragmentBase::shape() const { return state_->shape; }

void FragmentBase::fill_with(const Source& value) const {
  state_->fill(lang::value_of(Tracer::at(value.where).cells.read_scalar(value, {dtype()})));
}

void FragmentBase::load(const TileBase& tile, Location where) const {
  Tracer::at(where);
  state_->load(matching_view(*this, tile));
}

void FragmentBase::store(const TileBase& tile, Location where) const {
  Tracer::at(where);
  state_->store(matching_view(*this, tile));
}

void FragmentBase::load_from(Array array, const Source& first, const Source& stride, Order order) const {
  state_->load(strided_matrix(array, first, stride, order));
}

void FragmentBase::store_to(Array array, const Source& first, const Source& stride, Order order) const {
  state_->store(strided_matrix(array, first, stride, order));
}

void FragmentBase::transform(const FragmentBase& other, Callback<Cell, Cell, Cell> function, Location where) const {
  Tracer::at(where);
  if (other.use() != use() || other.rows() != rows() || other.columns() != columns() || other.dtype() != dtype()) {
    refuse("apply() needs two of a kind, and has {} and {}.", describe(shape()), describe(other.shape()));
  }
  state_->transform(*other.state_, function);
}

FragmentBase FragmentBase::converted_to(FragmentUse use, DType dtype, Location where) const {
  Tracer::at(where);
  if (dtype == DType::None) dtype = this->dtype();
  require_real(dtype);
  return FragmentBase(state_->converted(use, dtype));
}

int FragmentBase::own_size() const { return known(*this).size(); }

int FragmentBase::own_run() const { return known(*this).run_along(&lang::Spot::column); }

int FragmentBase::own_rows() const {
  const lang::BlockLayout& layout = known(*this).layout();
  return rows() / layout.size.row << row_bits(layout).size();
}

FragmentBase::Spot FragmentBase::spot(int element) const {
  const Registers& registers = known(*this, element);
  const lang::Spot offset = registers.offset_of(element);
  const std::vector<lang::Spot> bits = row_bits(registers.layout());
  const int earlier = offset.row / registers.layout().size.row << bits.size();
  return {offset.row, offset.column, earlier + lang::number_of(bits, offset)};
}

U32 FragmentBase::own_first_row(Location where) const {
  Tracer::at(where);
  return known(*this).first(&lang::Spot::row);
}

U32 FragmentBase::own_first_column(Location where) const {
  Tracer::at(where);
  return known(*this).first(&lang::Spot::column);
}

std::vector<std::uint32_t> FragmentBase::masks_within_row() const {
  const std::vector<lang::Spot>& bits = known(*this).layout().unit_bits;
  std::vector<std::uint32_t> masks;
  for (std::size_t bit = 0; bit < bits.size(); ++bit) {
    if (bits[bit].column != 0) masks.push_back(1U << bit);
  }
  return masks;
}

Cell FragmentBase::element_at(int element, Location where) const {
  Tracer::at(where);
  return Internals::cell(known(*this, element).read(element));
}

void FragmentBase::set_element(int element, const Source& value) const {
  const ir::Id id = Tracer::at(value.where).cells.read_scalar(value, {dtype()});
  known(*this, element).write(element, lang::value_of(id));
}

FragmentBase FragmentBase::part(int down, int across, int rows, int columns, Location where) const {
  Tracer::at(where);
  const Registers& whole = known(*this);
  const lang::Spot least = whole.layout().size;
  if (rows < 1 || columns < 1 || rows % least.row != 0 || columns % least.column != 0 || down < 0 || across < 0 ||
      down >= this->rows() / rows || across >= this->columns() / columns) {
    refuse("{} has no block ({}, {}) of {} x {}. A block's extents are multiples of {} and {}.", describe(shape()),
           down, across, rows, columns, least.row, least.column);
  }
  return FragmentBase(std::make_shared<const Registers>(whole.part({down * rows, across * columns}, {rows, columns})));
}

}  // namespace detail

void multiply_add(const detail::FragmentBase& accumulator, const detail::FragmentBase& a, const detail::FragmentBase& b,
                  Precision precision, Location where) {
  lang::Tracer::at(where);
  if (accumulator.use() != FragmentUse::Accumulator || a.use() != FragmentUse::A || b.use() != FragmentUse::B ||
      a.rows() != accumulator.rows() || b.columns() != accumulator.columns() || a.columns() != b.rows()) {
    lang::refuse("multiply_add() takes an accumulator of m x n, an A of m x k and a B of k x n, and has {}, {} and {}.",
                 detail::describe(fragments_of(accumulator).shape), detail::describe(fragments_of(a).shape),
                 detail::describe(fragments_of(b).shape));
  }
  fragments_of(accumulator).multiply_add(fragments_of(a), fragments_of(b), precision);
}

}  // namespace cubelet
