// The checking mode: ranks describe a call in words, and compare the words.
#pragma once

#include "distributed/member.hpp"

namespace cubelet::distributed {

/// All ranks call this. Unless they have one `description`, all throw, and stay in step.
void require_agreement(const Call& call, const std::string& description);

/// Takes the place of that on a rank that has found fault with its own arguments, so that the others throw too.
void announce_refusal(const Call& call);

/// Makes a check of this rank's own, before `require_agreement`. If it throws, the ranks stay in step.
template <class Check>
auto refusing_together(const Call& call, const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    if (call.member.options.check && error.kind() == ErrorKind::InvalidArgument) announce_refusal(call);
    throw;
  }
}

/// What this rank has to say of its dealings with one other.
struct Statement {
  int peer;
  std::string description;
};

/// Each of the peers makes a statement to this rank too. Gives theirs where they differ.
std::vector<Statement> find_objections(const Call& call, std::span<const Statement> statements);

}  // namespace cubelet::distributed
