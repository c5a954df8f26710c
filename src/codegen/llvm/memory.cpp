// Makes each access in the cheapest way that its addresses allow: as scalars if they are all one, as whole vectors and
// shuffles if they lie close together, and otherwise as a gather or scatter.
#include "codegen/llvm/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace cubelet::codegen::llvm {

using ir::Id;

Addresses::Addresses(Packet& packet, const ir::Instruction& instruction)
    : packet_(packet),
      index_(instruction.operands[0]),
      base_(packet.inputs.memories[instruction.access.memory]),
      stride_(instruction.access.stride),
      pitch_(static_cast<std::int64_t>(size_of(instruction.type))) {
  std::int64_t offset = instruction.access.offset;
  if (packet.kernel.memory_of(instruction).space == ir::Space::Local && packet.kernel.units > 1) {
    const LocalPlace& place = packet.plan.layout.locals[instruction.access.memory];
    if (place.per_packet != 0) base_ = packet.out.address(base_, packet.number(), place.per_packet);
    lane_offset_ = place.interleaved ? pitch_ : static_cast<std::int64_t>(place.unit_bytes);
    if (place.interleaved) {
      stride_ *= packet.width;
      offset *= packet.width;
      pitch_ *= packet.width;
    }
  }
  base_ = packet.out.address(base_, offset);
  // Within this limit an index that wraps between lanes is out of bounds in all but those that `first` gets right.
  constexpr std::int64_t kMaxStride = 1 << 20;
  const Shape& shape = packet.shapes[index_];
  if (!shape.varying && shape.stride > -kMaxStride && shape.stride < kMaxStride) {
    step_ = shape.stride * static_cast<std::int64_t>(stride_) + lane_offset_;
  }
}

Value Addresses::first() const {
  // An index in bounds is under 2^31, so the least index of a packet is right when read as signed, even if it is a
  // little below zero in an idle lane.
  Function& out = packet_.out;
  const std::int64_t descent = std::min<std::int64_t>(packet_.shapes[index_].stride, 0) * (packet_.width - 1);
  if (descent == 0) return out.address(base_, packet_.value(index_), stride_);
  const Value least = out.address(base_, out.binary("add", packet_.value(index_), descent), stride_);
  return out.address(least, -descent * static_cast<std::int64_t>(stride_));
}

Value Addresses::all() const {
  Function& out = packet_.out;
  const Value index = packet_.vector(index_);
  if (lane_offset_ == 0) return out.address(base_, index, stride_);
  if (stride_ % lane_offset_ != 0 || index.type.bits != 32) {
    return out.address(out.address(base_, index, stride_), Function::ramp(index.type), lane_offset_);
  }
  // One index of 32 bits makes one gather, where 64-bit addresses make two.
  const Value scaled = out.binary("mul", index, stride_ / lane_offset_);
  return out.address(base_, out.binary("add", scaled, Function::ramp(index.type)), lane_offset_);
}

namespace {

/// The most scalars from one lane to the next for which whole vectors are moved and shuffled.
constexpr std::int64_t kMaxSpread = 4;
/// The same for an access that leaves no gaps.
constexpr std::int64_t kMaxDenseSpread = 16;

/// One load or store, which has `lanes` scalars for each unit.
class Transfer {
 public:
  Transfer(Packet& packet, Id id)
      : packet_(packet),
        out_(packet.out),
        instruction_(packet.kernel[id]),
        addresses_(packet, instruction_),
        scalar_(type_of(instruction_.type)),
        vector_(scalar_.with_lanes(packet.width)),
        size_(scalar_.bytes()),
        lanes_(instruction_.access.lanes) {}

  std::vector<Value> load() {
    const Id guard = instruction_.operands[1];
    if (!packet_.shapes[guard].is_uniform()) {
      const Value mask = packet_.active_and(guard);
      if (addresses_.step() != 0) return load_vectors(mask);
      std::vector<Value> values = under(out_.any(mask), [&] { return load_scalars(); });
      for (Value& value : values) value = out_.select(mask, out_.splat(value, packet_.width), zeros());
      return values;
    }
    return under_uniform_guard([&] { return addresses_.step() == 0 ? load_scalars() : load_vectors(packet_.mask); });
  }

  void store() {
    const Id guard = instruction_.operands[1];
    const bool uniform = packet_.shapes[guard].is_uniform();
    const Value mask = uniform ? packet_.mask : packet_.active_and(guard);
    const auto body = [&] {
      addresses_.step() == 0 ? store_scalars(mask) : store_vectors(mask);
      return std::vector<Value>{};
    };
    if (uniform) {
      under_uniform_guard(body);
    } else {
      under(addresses_.step() == 0 ? out_.any(mask) : out_.constant(kBool, 1), body);
    }
  }

 private:
  std::vector<Value> under(const Value& condition, const std::function<std::vector<Value>()>& body) {
    if (condition.is_true()) return body();
    packet_.open_scope();
    std::vector<Value> values = out_.or_zeros(condition, body);
    packet_.close_scope();
    return values;
  }

  std::vector<Value> under_uniform_guard(const std::function<std::vector<Value>()>& body) {
    return under(packet_.value(instruction_.operands[1]), body);
  }

  Value zeros() { return out_.constant(vector_, 0); }
  Value alignment() { return out_.constant(kInt32, size_); }
  Id stored(int lane) { return instruction_.operands[2 + lane]; }

  /// Whether each lane of the packet reaches memory of its own that is there, be the lane active or not.
  [[nodiscard]] bool is_private() const {
    return packet_.kernel.memory_of(instruction_).space == ir::Space::Local &&
           packet_.shapes[instruction_.operands[0]].is_uniform() &&
           packet_.shapes[instruction_.operands[1]].is_uniform();
  }

  /// The scalars from one lane to the next, if all of the access lies in one run of memory that is worth moving whole.
  [[nodiscard]] std::optional<std::int64_t> spread() const {
    if (!addresses_.step() || (lanes_ > 1 && addresses_.pitch() != size_)) return std::nullopt;
    const std::int64_t scalars = *addresses_.step() / size_;
    const bool dense = std::abs(scalars) == lanes_;
    if (std::max<std::int64_t>(std::abs(scalars), lanes_) > (dense ? kMaxDenseSpread : kMaxSpread)) return std::nullopt;
    return scalars;
  }

  /// Where each unit's scalar number `lane` is in the run.
  [[nodiscard]] std::vector<std::int64_t> positions(std::int64_t spread, int lane) const {
    std::vector<std::int64_t> result(packet_.width);
    for (int unit = 0; unit < packet_.width; ++unit) result[unit] = unit * spread + lane - run_start(spread);
    return result;
  }

  [[nodiscard]] std::int64_t run_start(std::int64_t spread) const {
    return std::min<std::int64_t>(spread, 0) * (packet_.width - 1);
  }

  [[nodiscard]] int run_length(std::int64_t spread) const {
    return static_cast<int>(std::abs(spread)) * (packet_.width - 1) + lanes_;
  }

  /// The mask for a run in which no scalar belongs to two units, made as long as a whole number of vectors.
  Value run_mask(std::int64_t spread, const Value& mask) {
    const int length = static_cast<int>(std::abs(spread)) * packet_.width;
    if (mask.is_true() && length == run_length(spread) && std::abs(spread) == lanes_) {
      return out_.constant(kBool.with_lanes(length), 1);
    }
    std::vector<std::int64_t> picks(length, packet_.width);
    for (int lane = 0; lane < lanes_; ++lane) {
      const std::vector<std::int64_t> places = positions(spread, lane);
      for (int unit = 0; unit < packet_.width; ++unit) picks[places[unit]] = unit;
    }
    return out_.shuffle(mask, out_.constant(mask.type, 0), picks);
  }

  Value load_run(const Value& address, const Value& mask) {
    const Type type = scalar_.with_lanes(mask.type.lanes);
    if (mask.is_true() || (is_private() && type == vector_)) return out_.load(type, address, size_);
    return out_.intrinsic(type, fmt::format("masked.load.{}.p0", type.suffix()),
                          {address, alignment(), mask, out_.constant(type, 0)});
  }

  void store_run(const Value& values, const Value& address, const Value& mask) {
    if (mask.is_true()) return store_whole(values, address);
    if (is_private() && values.type == vector_) {
      return out_.store(out_.select(mask, values, out_.load(vector_, address, size_)), address, size_);
    }
    out_.intrinsic(kVoid, fmt::format("masked.store.{}.p0", values.type.suffix()),
                   {values, address, alignment(), mask});
  }

  void store_whole(const Value& values, const Value& address) {
    // A part of a cache line that bypasses the caches is slow, unless the next packet brings the rest.
    const int alignment = std::min(values.type.bytes(), kCacheLine);
    if (!packet_.plan.streamed[instruction_.access.memory] || packet_.width < packet_.plan.machine.plane_dim ||
        alignment < 16) {
      return out_.store(values, address, size_);
    }
    const std::string streaming = out_.label("streaming");
    const std::string cached = out_.label("cached");
    const std::string stored = out_.label("stored");
    const Value low_bits = out_.binary("or", packet_.inputs.stream_mask, alignment - 1);
    const Value misfit = out_.binary("and", out_.convert("ptrtoint", address, kInt64), low_bits);
    out_.branch(out_.compare("eq", misfit, 0), streaming, cached);
    out_.start(streaming);
    out_.store(values, address, alignment, Module::non_temporal());
    out_.jump(stored);
    out_.start(cached);
    out_.store(values, address, size_);
    out_.start(stored);
  }

  std::vector<Value> load_scalars() {
    const Value first = addresses_.first();
    std::vector<Value> values(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) values[lane] = out_.load(scalar_, lane_address(first, lane), size_);
    return values;
  }

  void store_scalars(const Value& mask) {
    const Value first = addresses_.first();
    for (int lane = 0; lane < lanes_; ++lane) {
      const Value value = packet_.in_some_lane(packet_.vector_unless_uniform(stored(lane)), mask);
      out_.store(value, lane_address(first, lane), size_);
    }
  }

  Value lane_address(const Value& address, int lane) { return out_.address(address, lane * addresses_.pitch()); }

  std::vector<Value> load_vectors(const Value& mask) {
    std::vector<Value> values(lanes_);
    const auto scalars = spread();
    if (scalars && (mask.is_true() || std::abs(*scalars) >= lanes_)) {
      // With every lane active, the gaps between their scalars are in bounds too.
      const Value all =
          mask.is_true() ? out_.constant(kBool.with_lanes(run_length(*scalars)), 1) : run_mask(*scalars, mask);
      const Value run = load_run(out_.address(addresses_.first(), run_start(*scalars) * size_), all);
      for (int lane = 0; lane < lanes_; ++lane) values[lane] = out_.shuffle(run, positions(*scalars, lane));
      return values;
    }
    const bool adjacent = addresses_.step() == size_;
    const Value start = adjacent ? addresses_.first() : addresses_.all();
    for (int lane = 0; lane < lanes_; ++lane) {
      const Value address = lane_address(start, lane);
      values[lane] =
          adjacent
              ? load_run(address, mask)
              : out_.intrinsic(vector_, fmt::format("masked.gather.{}.{}", vector_.suffix(), address.type.suffix()),
                               {address, alignment(), mask, zeros()});
    }
    return values;
  }

  void store_vectors(const Value& mask) {
    const auto scalars = spread();
    if (scalars && std::abs(*scalars) >= lanes_) {
      const Value run = interleave(*scalars);
      const Value start = out_.address(addresses_.first(), run_start(*scalars) * size_);
      return store_run(run, start, run_mask(*scalars, mask));
    }
    const bool adjacent = addresses_.step() == size_;
    const Value start = adjacent ? addresses_.first() : addresses_.all();
    for (int lane = 0; lane < lanes_; ++lane) {
      const Value address = lane_address(start, lane);
      const Value values = packet_.vector(stored(lane));
      if (adjacent) {
        store_run(values, address, mask);
      } else {
        out_.intrinsic(kVoid, fmt::format("masked.scatter.{}.{}", vector_.suffix(), address.type.suffix()),
                       {values, address, alignment(), mask});
      }
    }
  }

  /// The values to store, in the order of the run.
  Value interleave(std::int64_t spread) {
    std::vector<Value> parts(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) parts[lane] = packet_.vector(stored(lane));
    for (; parts.size() > 1; parts.resize(parts.size() / 2)) {
      std::vector<std::int64_t> both(2 * static_cast<std::size_t>(parts[0].type.lanes));
      std::iota(both.begin(), both.end(), 0);
      for (std::size_t pair = 0; pair < parts.size() / 2; ++pair) {
        parts[pair] = out_.shuffle(parts[2 * pair], parts[2 * pair + 1], both);
      }
    }
    std::vector<std::int64_t> picks(std::abs(spread) * packet_.width);
    for (int lane = 0; lane < lanes_; ++lane) {
      const std::vector<std::int64_t> places = positions(spread, lane);
      for (int unit = 0; unit < packet_.width; ++unit) picks[places[unit]] = lane * packet_.width + unit;
    }
    return out_.shuffle(parts[0], picks);
  }

  Packet& packet_;
  Function& out_;
  const ir::Instruction& instruction_;
  Addresses addresses_;
  Type scalar_;
  Type vector_;
  int size_;
  int lanes_;
};

}  // namespace

void write_load(Packet& packet, Id id) {
  if (!packet.plan.used[id]) return;
  const std::vector<Value> values = Transfer(packet, id).load();
  if (values.size() == 1) return packet.define(id, values[0]);
  for (const Id lane : packet.plan.lanes.at(id)) packet.define(lane, values[packet.kernel[lane].immediate]);
}

void write_store(Packet& packet, Id id) { Transfer(packet, id).store(); }

}  // namespace cubelet::codegen::llvm
