// A chained hash table whose entries leave in the reverse of the order that they came in, as regions do.
#include "passes/value_table.hpp"

#include <bit>

namespace cubelet::passes {
namespace {

constexpr std::uint32_t kNoEntry = ~std::uint32_t{0};

std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  hash = (hash ^ word ^ word >> 32U) * kGoldenRatio;
  return hash ^ hash >> 32U;
}

bool same_value(const Instruction& a, const Instruction& b) {
  return a.op == b.op && a.type == b.type && a.precision == b.precision && a.immediate == b.immediate &&
         a.operands == b.operands && a.access == b.access;
}

}  // namespace

ValueTable::ValueTable(const Kernel& kernel, std::size_t expected)
    : kernel_(kernel), newest_(std::bit_ceil(2 * expected + 1), kNoEntry) {}

std::uint32_t ValueTable::bucket_of(const Instruction& instruction) const {
  std::uint64_t hash =
      mix(static_cast<std::uint64_t>(instruction.op), static_cast<std::uint64_t>(instruction.type) << 8U);
  hash = mix(hash, instruction.immediate);
  for (const Id operand : instruction.operands) hash = mix(hash, operand);
  if (instruction.op == Op::Load) {
    const ir::Access& access = instruction.access;
    hash = mix(mix(mix(hash, access.memory), access.stride), access.offset);
  }
  return static_cast<std::uint32_t>(hash & (newest_.size() - 1));
}

Id ValueTable::find(const Instruction& instruction) const {
  for (std::uint32_t entry = newest_[bucket_of(instruction)]; entry != kNoEntry; entry = entries_[entry].older) {
    if (same_value(kernel_[entries_[entry].id], instruction)) return entries_[entry].id;
  }
  return kNoId;
}

void ValueTable::insert(Id id) {
  const std::uint32_t bucket = bucket_of(kernel_[id]);
  entries_.push_back({id, bucket, newest_[bucket]});
  newest_[bucket] = static_cast<std::uint32_t>(entries_.size() - 1);
}

void ValueTable::close_region() {
  for (; entries_.size() > regions_.back(); entries_.pop_back())
    newest_[entries_.back().bucket] = entries_.back().older;
  regions_.pop_back();
}

}  // namespace cubelet::passes
