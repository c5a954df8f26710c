// Finds the spans that trials write, and moves commands onto copies of them.
#include "runtime/autotune/sandbox.hpp"

#include <algorithm>
#include <cstring>

#include "ir/fail.hpp"
#include "runtime/streams/current.hpp"

namespace cubelet::autotune {
namespace {

using detail::Region;
using runtime::range_of;
using Kind = runtime::GraphNode::Kind;

Access access_of(const runtime::Command& command, const Region& region, bool writes) {
  if (const auto* launch = std::get_if<runtime::RecordedLaunch>(&command)) {
    return {region, writes, /*on_host=*/false, fmt::format("kernel '{}'", launch->specialization->name)};
  }
  const auto& transfer = std::get<runtime::Transfer>(command);
  if (transfer.kind != (writes ? Kind::StartDownload : Kind::StartUpload)) {
    return {region, writes, /*on_host=*/false, transfer.kind == Kind::Fill ? "a fill" : "a copy"};
  }
  Region typed = writes ? transfer.source : transfer.target;
  typed.block = region.block;
  typed.offset = region.offset;
  return {std::move(typed), writes, /*on_host=*/true, "a transfer"};
}

/// Among the blocks that have its identity.
std::uint64_t start_of(const Region& region) { return region.block->origin + region.offset; }

/// Identities have no order of their own, and any will do.
std::pair<std::uintptr_t, std::uint64_t> position_of(const Access& access) {
  return {reinterpret_cast<std::uintptr_t>(access.region.block->identity), start_of(access.region)};
}

}  // namespace

void add_accesses(Rehearsal& rehearsal, std::vector<Access>& accesses) {
  for (runtime::Command& command : rehearsal.commands) {
    for_each_region(command, [&](const Region& region, bool writes) {
      if (!rehearsal.is_callers(region)) return;
      Access access = access_of(command, region, writes);
      const auto is_same = [&](const Access& other) {
        return other.writes == writes && other.region.block == region.block &&
               runtime::coincide(other.region, region) && other.region.dtype == access.region.dtype;
      };
      if (std::none_of(accesses.begin(), accesses.end(), is_same)) accesses.push_back(std::move(access));
    });
  }
}

Sandbox::Sandbox(detail::DeviceState& device, std::vector<Access> accesses) : device_(device) {
  std::sort(accesses.begin(), accesses.end(),
            [](const Access& a, const Access& b) { return position_of(a) < position_of(b); });
  for (const Access& access : accesses) {
    const Region& region = access.region;
    device.lanes.claim(runtime::current_lane(device), {&region.block->history, false});
    const std::uint64_t begin = start_of(region);
    const std::uint64_t end = begin + region.bytes();
    if (spans_.empty() || spans_.back().identity != region.block->identity || spans_.back().end <= begin) {
      spans_.push_back({region.block->identity, begin, begin, access.on_host});
    }
    Span& span = spans_.back();
    span.written |= access.writes;
    if (end <= span.end) continue;
    span.pieces.push_back({region.block, region.offset + (span.end - begin), end - span.end, 1, DType::U8});
    span.end = end;
  }
  std::erase_if(spans_, [](const Span& span) { return !span.written; });
}

std::uint64_t Sandbox::bytes() const {
  std::uint64_t total = 0;
  for (const Span& span : spans_) total += span.end - span.begin;
  return total;
}

bool Sandbox::has_pinned_memory() const {
  return std::any_of(spans_.begin(), spans_.end(), [](const Span& span) { return span.on_host; });
}

Sandbox::Copy Sandbox::allocate() const {
  const std::shared_ptr<detail::DeviceState> owner = device_.shared_from_this();
  Copy copy;
  copy.reserve(spans_.size());
  for (const Span& span : spans_) {
    const std::uint64_t bytes = span.padding() + span.end - span.begin;
    auto block = span.on_host ? std::make_shared<detail::Block>(owner, device_.backend().allocate_host(bytes))
                              : std::make_shared<detail::Block>(owner, bytes);
    copy.push_back({std::move(block), span.padding(), span.end - span.begin, 1, DType::U8});
  }
  return copy;
}

std::optional<Region> Sandbox::locate(const Copy& copy, const Region& region) const {
  const std::uint64_t begin = start_of(region);
  for (std::size_t number = 0; number < spans_.size(); ++number) {
    const Span& span = spans_[number];
    if (span.identity != region.block->identity || begin < span.begin || begin + region.bytes() > span.end) continue;
    return Region{copy[number].block, copy[number].offset + (begin - span.begin), region.count, region.element_bytes,
                  region.dtype};
  }
  return std::nullopt;
}

void Sandbox::restore(const Copy& copy, Commands& commands) const {
  for (const Span& span : spans_) {
    for (const Region& piece : span.pieces) {
      Region target = *locate(copy, piece);
      if (span.on_host) {
        std::memcpy(target.host_address(), piece.host_address(), piece.bytes());
      } else {
        commands.emplace_back(runtime::Transfer{Kind::Copy, piece, std::move(target)});
      }
    }
  }
}

void Sandbox::redirect(const Rehearsal& rehearsal, const Copy& copy, Commands& commands) const {
  for (const runtime::Command& command : rehearsal.commands) {
    for_each_region(commands.emplace_back(command), [&](Region& region, bool writes) {
      if (!rehearsal.is_callers(region)) return;
      if (std::optional<Region> moved = locate(copy, region)) {
        region = std::move(*moved);
      } else if (writes) {
        fail(ErrorKind::InvalidArgument,
             "it writes a buffer that it did not write when it was called before. Allocate outputs before the call, "
             "and keep no scratch.");
      }
    });
  }
}

std::vector<std::byte> Sandbox::read(const Copy& copy, const Access& access) const {
  const Region source = *locate(copy, access.region);
  std::vector<std::byte> bytes(source.bytes());
  if (access.on_host) {
    std::memcpy(bytes.data(), source.host_address(), bytes.size());
  } else {
    runtime::current_lane(device_).queue().download(range_of(source), bytes.data());
  }
  return bytes;
}

}  // namespace cubelet::autotune
