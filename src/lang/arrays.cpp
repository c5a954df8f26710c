// Makes arrays, from a launch's buffers, from declarations and from slices, and finds their elements.
#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/lang/memory.hpp>

#include <bit>
#include <numeric>

#include "lang/tracer.hpp"

namespace cubelet::detail {
namespace {

using lang::ArrayEntry;
using lang::Tracer;

ir::Access whole_element(std::uint32_t memory, std::uint32_t stride, std::uint32_t alignment) {
  return {.memory = memory, .stride = stride, .alignment = static_cast<std::uint8_t>(std::gcd(stride, alignment))};
}

/// An integer of any type beside a `size`, both as unsigned numbers wide enough for either. A negative integer comes
/// out at 2^31 or more in 32 bits and 2^63 or more in 64, which is past any size of that width.
std::pair<ir::Id, ir::Id> widen_beside(ir::Builder& builder, ir::Id integer, ir::Id size) {
  const bool wide = size_of(builder.type_of(integer)) == 8 || builder.type_of(size) == DType::U64;
  const DType type = wide ? DType::U64 : DType::U32;
  const ir::Id widened = builder.cast(integer, type);
  return {widened, builder.cast(size, type)};
}

/// The smaller of an integer and `size`, in the type of `size`. A negative integer counts as large.
ir::Id at_most(ir::Builder& builder, ir::Id integer, ir::Id size) {
  const auto [wide_integer, wide_size] = widen_beside(builder, integer, size);
  return builder.cast(builder.binary(Op::Min, wide_integer, wide_size), builder.type_of(size));
}

/// Short arrays get a store for each scalar, which lets compilers keep them in registers.
void fill_with_zeros(Tracer& tracer, std::uint32_t memory) {
  constexpr std::uint64_t kMostUnrolled = 64;
  ir::Builder& builder = tracer.builder;
  const DType type = tracer.kernel.memories[memory].element;
  const auto size = static_cast<std::uint32_t>(size_of(type));
  const std::uint64_t count = tracer.kernel.memories[memory].bytes / size;
  const ir::Id zero = builder.constant(type, 0);
  const ir::Id always = builder.boolean(true);
  const auto clear = [&](ir::Id index) {
    builder.access(Op::Store, type, whole_element(memory, size, size), {index, always, zero});
  };
  if (count <= kMostUnrolled) {
    for (std::uint64_t index = 0; index < count; ++index) clear(builder.constant(DType::U32, index));
    return;
  }
  const ir::Id turn = builder.emit(Op::For, DType::U32, {builder.constant(DType::U32, count)});
  const lang::ScopeId scope = tracer.scopes.open(turn);
  clear(turn);
  tracer.scopes.close(scope);
}

Format declared_format(const Tracer& tracer, ElementLayout layout, Format format) {
  if (layout.struct_bytes != 0) return {};
  if (layout.form.dtype != DType::None) format.dtype = layout.form.dtype;
  if (!layout.form.vector) format.width = 0;
  format = tracer.cells.complete(layout.form, format);
  if (layout.form.vector) lang::require_vector_width(tracer.builder.location(), format.width);
  return format;
}

/// The number of scalars in an array.
ir::Id count_lanes(ir::Builder& builder, const ArrayEntry& array) {
  const int width = std::max(array.format.width, 1);
  const ir::Id counted = builder.with_constant(Op::Mul, array.size, width);
  if (array.whole_vectors == ir::kNoId) return counted;
  const ir::Id in_memory =
      builder.binary(Op::Add, builder.with_constant(Op::Mul, array.whole_vectors, width), array.tail_lanes);
  if (array.begin == ir::kNoId) return in_memory;
  const ir::Id before = builder.with_constant(Op::Mul, array.begin, width);
  return builder.binary(Op::Min, counted, builder.binary(Op::SubSat, in_memory, before));
}

/// The same scalars in elements of `width` lanes, or by themselves if that is 0.
Array regroup(Tracer& tracer, Array array, int width) {
  ir::Builder& builder = tracer.builder;
  ArrayEntry entry = tracer.arrays[array];
  const int from = std::max(entry.format.width, 1);
  const auto to = static_cast<std::uint32_t>(std::max(width, 1));
  if (entry.format.dtype == DType::None) {
    fail_at(builder.location(), ErrorKind::InvalidKernel, "an array of structs has no lanes or vectors.");
  }
  if (entry.begin != ir::kNoId && width > from) {
    fail_at(builder.location(), ErrorKind::InvalidKernel,
            "a slice may start within a vector of width {}. Call vectors() first, and slice() on what it gives.",
            width);
  }
  entry.size = builder.with_constant(Op::Shr, count_lanes(builder, entry), std::countr_zero(to));
  if (entry.begin != ir::kNoId) entry.begin = builder.with_constant(Op::Mul, entry.begin, from / to);
  entry.whole_vectors = entry.tail_lanes = ir::kNoId;
  entry.format.width = width;
  entry.access.stride = static_cast<std::uint32_t>(size_of(entry.format.dtype)) * to;
  ir::Memory& memory = tracer.kernel.memories[entry.access.memory];
  if (memory.space != ir::Space::Buffer) {
    memory.alignment = std::max(memory.alignment, std::gcd(entry.access.stride, ir::kMaxAlignment));
  }
  entry.access.alignment = static_cast<std::uint8_t>(std::gcd(entry.access.stride, memory.alignment));
  return tracer.arrays.add(entry);
}

}  // namespace

Array as_lanes(Array array, Location where) { return regroup(Tracer::at(where), array, 0); }

Array as_vectors(Array array, int width, Location where) {
  Tracer& tracer = Tracer::at(where);
  lang::require_vector_width(tracer.builder.location(), width);
  return regroup(tracer, array, width);
}

Array buffer_parameter(std::uint32_t number, Form form) {
  Tracer& tracer = Tracer::at({});
  ir::Builder& builder = tracer.builder;
  const lang::BufferParameter& buffer = tracer.signature.buffers[number];
  const auto lanes = static_cast<std::uint32_t>(std::max(buffer.width, 1));
  ArrayEntry array{
      .format = {buffer.dtype, buffer.width},
      .access = whole_element(tracer.memory_of_buffer[number], buffer.scalar_bytes * lanes, buffer.alignment),
      .size = tracer.index_parameter(buffer.length)};
  array.access.input = !buffer.writable;
  if (buffer.dtype != DType::None) tracer.cells.offer_default(form, array.format);

  if (lanes > 1) {
    const ir::Id length = array.size;
    const int shift = std::countr_zero(lanes);
    array.size = builder.with_constant(Op::Shr, builder.with_constant(Op::Add, length, lanes - 1), shift);
    array.tail_lanes = builder.with_constant(Op::And, length, lanes - 1);
    array.whole_vectors = builder.with_constant(Op::Shr, length, shift);
  }
  return tracer.arrays.add(array);
}

Array declare(Storage storage, ElementLayout layout, std::int64_t count, Format format, Location where) {
  Tracer& tracer = Tracer::at(where);
  format = declared_format(tracer, layout, format);
  const bool is_struct = layout.struct_bytes != 0;
  const auto stride =
      is_struct ? layout.struct_bytes : static_cast<std::uint32_t>(size_of(format.dtype) * std::max(format.width, 1));
  const bool shared = storage == Storage::Shared;
  const DeviceProperties& device = tracer.signature.properties;
  const std::uint64_t limit = shared ? device.max_shared_bytes : device.max_local_bytes;
  const char* name = shared ? "Shared" : "Local";
  where = tracer.builder.location();
  if (count < 1)
    fail_at(where, ErrorKind::InvalidKernel, "a {} needs at least 1 element, and this has {}.", name, count);
  if (static_cast<std::uint64_t>(count) > limit / stride) {
    fail_at(where, ErrorKind::LimitExceeded, "this {} needs {:.0f} bytes, and {} has {} of {} memory for a {}.", name,
            static_cast<double>(count) * stride, device.name, limit, shared ? "shared" : "local",
            shared ? "cube" : "unit");
  }

  const std::uint32_t alignment = std::gcd(is_struct ? layout.struct_alignment : stride, ir::kMaxAlignment);
  const auto memory = static_cast<std::uint32_t>(tracer.kernel.memories.size());
  tracer.kernel.memories.push_back({.space = shared ? ir::Space::Shared : ir::Space::Local,
                                    .element = lang::stored_as(format.dtype),
                                    .alignment = alignment,
                                    .bytes = static_cast<std::uint64_t>(count) * stride,
                                    .where = where});
  tracer.builder.access(Op::Declare, DType::None, {.memory = memory}, {});
  if (storage == Storage::Local) fill_with_zeros(tracer, memory);
  return tracer.arrays.add({.format = format,
                            .access = whole_element(memory, stride, alignment),
                            .size = tracer.builder.constant(DType::U32, static_cast<std::uint64_t>(count))});
}

Array slice(Array array, const Source& begin, const Source& count) {
  Tracer& tracer = Tracer::at(begin.where);
  ir::Builder& builder = tracer.builder;
  ArrayEntry part = tracer.arrays[array];
  const ir::Id start = at_most(builder, tracer.cells.read_integer(begin, "the start of a slice"), part.size);
  ir::Id length = tracer.cells.read_integer(count, "the length of a slice");
  if (is_signed_integer(builder.type_of(length))) length = builder.with_constant(Op::Max, length, 0);
  part.size = at_most(builder, length, builder.binary(Op::Sub, part.size, start));
  part.begin = part.begin == ir::kNoId ? start : builder.binary(Op::Add, part.begin, start);
  return tracer.arrays.add(part);
}

Cell count_of(Array array, Location where) {
  Tracer& tracer = Tracer::at(where);
  return tracer.cells.define(tracer.builder.cast(tracer.arrays[array].size, tracer.kernel.index));
}

Format format_of(Array array) {
  const Format format = Tracer::at({}).arrays[array].format;
  return {format.dtype, std::max(format.width, 1)};
}

Place locate(Array array, const Source& index) {
  Tracer& tracer = Tracer::at(index.where);
  ir::Builder& builder = tracer.builder;
  const ArrayEntry& entry = tracer.arrays[array];
  const auto [wide_index, wide_size] = widen_beside(builder, tracer.cells.read_integer(index, "an index"), entry.size);
  const ir::Id guard = builder.binary(Op::Lt, wide_index, wide_size);
  ir::Id position = builder.cast(wide_index, builder.type_of(entry.size));
  if (entry.begin != ir::kNoId) position = builder.binary(Op::Add, entry.begin, position);
  return tracer.places.add(
      {entry.format, entry.access, position, guard, entry.whole_vectors, entry.tail_lanes, entry.begin != ir::kNoId});
}

Place locate_field(Place place, DType dtype, std::size_t offset) {
  Tracer& tracer = Tracer::at({});
  lang::PlaceEntry field = tracer.places[place];
  field.format = {dtype};
  field.access.offset = static_cast<std::uint32_t>(offset);
  field.access.alignment = static_cast<std::uint8_t>(std::gcd(offset, std::size_t{field.access.alignment}));
  if (field.access.alignment < size_of(lang::stored_as(dtype))) {
    fail_at(field.where, ErrorKind::InvalidKernel, "the {} at byte {} of this struct is misaligned. Do not pack it.",
            name_of(dtype), offset);
  }
  return tracer.places.add(field);
}

Place locate_lane(Cell vector, int lane, Location where) {
  Tracer& tracer = Tracer::at(where);
  const Format format = format_of(vector);
  if (lane < 0 || lane >= format.width) {
    fail_at(tracer.builder.location(), ErrorKind::InvalidKernel, "there is no lane {} in a vector of width {}.", lane,
            format.width);
  }
  return tracer.places.add({.format = {format.dtype}, .vector = vector, .lane = lane});
}

}  // namespace cubelet::detail
