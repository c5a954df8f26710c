// Common subexpressions: finds an instruction among those that are visible at the end of a growing kernel.
#pragma once

#include <vector>

#include "passes/rewriter.hpp"

namespace cubelet::passes {

class ValueTable {
 public:
  /// Sized for about `expected` values.
  ValueTable(const Kernel& kernel, std::size_t expected);

  /// A visible value that is computed just as `instruction` is, or kNoId.
  [[nodiscard]] Id find(const Instruction& instruction) const;
  void insert(Id id);

  void open_region() { regions_.push_back(entries_.size()); }
  void close_region();

 private:
  struct Entry {
    Id id;
    std::uint32_t bucket;
    std::uint32_t older;  // In the same bucket.
  };

  [[nodiscard]] std::uint32_t bucket_of(const Instruction& instruction) const;

  const Kernel& kernel_;
  std::vector<std::uint32_t> newest_;  // By bucket.
  std::vector<Entry> entries_;
  std::vector<std::size_t> regions_;
};

}  // namespace cubelet::passes
