// A trace's entries of one kind, which the language's classes name by handles.
#pragma once

#include <cubelet/lang/detail/tracing.hpp>

#include <deque>

#include "ir/fail.hpp"
#include "lang/scopes.hpp"

namespace cubelet::lang {

/// `Entry` has the `scope` that it belongs to and the line `where` it was made; the table fills in both.
template <class Handle, class Entry>
class Table {
 public:
  /// `thing` is what messages call an entry.
  Table(std::string_view thing, std::uint32_t trace, const ir::Builder& builder, const Scopes& scopes)
      : thing_(thing), trace_(trace), builder_(&builder), scopes_(&scopes) {}

  Handle add(Entry entry) {
    entry.scope = scopes_->current();
    entry.where = builder_->location();
    entries_.push_back(std::move(entry));
    return {trace_, static_cast<std::uint32_t>(entries_.size() - 1)};
  }

  /// Throws unless the entry may be used at this point of the trace.
  Entry& operator[](Handle handle) {
    if (handle.trace != trace_) {
      fail_at(builder_->location(), ErrorKind::InvalidKernel,
              "{} is used outside its kernel: it was made by another, or by another specialisation of this one. "
              "Keep none in a static or captured variable.",
              thing_);
    }
    Entry& entry = entries_[handle.number];
    scopes_->require_open(entry.scope, thing_, entry.where);
    return entry;
  }

 private:
  std::string_view thing_;
  std::uint32_t trace_;
  const ir::Builder* builder_;
  const Scopes* scopes_;
  std::deque<Entry> entries_;  // References stay valid as it grows.
};

}  // namespace cubelet::lang
