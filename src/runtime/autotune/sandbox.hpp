// Private copies of the memory that trials write, so that the caller's stays as it is.
#pragma once

#include "runtime/autotune/rehearsal.hpp"

namespace cubelet::autotune {

/// A region of the caller's that a command uses.
struct Access {
  detail::Region region;  // For pinned memory, with the type of the elements that it sends or gets.
  bool writes = false;
  bool on_host = false;
  std::string user;  // For messages, such as "kernel 'sum'".
};

/// Adds those of a rehearsal's accesses that `accesses` lacks.
void add_accesses(Rehearsal& rehearsal, std::vector<Access>& accesses);

/// Accesses that overlap, through whichever buffers, make up a span. A span that is written is copied as a whole, so
/// that its regions overlap in the copy as they did before. Each keeps its alignment too.
class Sandbox {
 public:
  /// Memory for each span.
  using Copy = std::vector<detail::Region>;

  /// Has the current stream wait for the work of others on the accesses.
  Sandbox(detail::DeviceState& device, std::vector<Access> accesses);

  /// The size of a copy.
  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] bool has_pinned_memory() const;

  /// Throws if there is no room.
  [[nodiscard]] Copy allocate() const;
  /// Gives a copy the caller's contents: at once for pinned memory, which must be idle, and else through `commands`.
  void restore(const Copy& copy, Commands& commands) const;
  /// Adds a rehearsal's commands to `commands`, pointed at a copy. Throws if one writes memory that is in no span.
  void redirect(const Rehearsal& rehearsal, const Copy& copy, Commands& commands) const;
  /// What a copy has in the place of an access that writes. The stream must be idle.
  [[nodiscard]] std::vector<std::byte> read(const Copy& copy, const Access& access) const;

 private:
  struct Span {
    const void* identity;
    std::uint64_t begin;  // These two count as a block's origin does.
    std::uint64_t end;
    bool on_host;
    bool written = false;
    std::vector<detail::Region> pieces = {};  // Bytes that cover it, each once.

    /// Where it starts in its copy.
    [[nodiscard]] std::uint64_t padding() const { return begin % runtime::Allocation::kAlignment; }
  };

  /// Nothing, if the region is within no span.
  [[nodiscard]] std::optional<detail::Region> locate(const Copy& copy, const detail::Region& region) const;

  detail::DeviceState& device_;
  std::vector<Span> spans_;  // Those that are written.
};

}  // namespace cubelet::autotune
