// The calls that all ranks make: each checks its arguments, and hands packed buffers to the transport.
#include "distributed/agreement.hpp"
#include "distributed/payload.hpp"
#include "distributed/reductions.hpp"
#include "ir/fail.hpp"

namespace cubelet {
namespace distributed {
namespace {

/// How many equal parts a source and a target have: one, or one for each rank.
struct Parts {
  std::size_t source = 1;
  std::size_t target = 1;
};

void require_matching(const Call& call, const Buffer<Any>& source, const Buffer<Any>& target, Parts parts) {
  if (source.size() % parts.source != 0) {
    call.refuse(
        fmt::format("the source has {}, which cannot be cut into {} equal parts", describe(source), parts.source));
  }
  const std::size_t wanted = source.size() / parts.source * parts.target;
  if (target.size() != wanted || target.dtype() != source.dtype() ||
      region_of(target).element_bytes != region_of(source).element_bytes) {
    call.refuse(fmt::format("the source has {}, so the target needs {} of that type, and it has {}", describe(source),
                            wanted, describe(target)));
  }
}

Buffer<Any> own_part(const Member& member, const Buffer<Any>& buffer, std::size_t parts) {
  const std::size_t length = buffer.size() / parts;
  return parts == 1 ? buffer : buffer.slice(member.rank * length, length);
}

/// `source`, or a copy if it overlaps the target in a way that transports do not take.
Buffer<Any> safe_source(const Member& member, const Buffer<Any>& source, const Buffer<Any>& target, Parts parts) {
  if (!source.overlaps(target)) return source;
  const bool may_be_in_place = parts.source == 1 || parts.target == 1;
  if (may_be_in_place && own_part(member, source, parts.source).is_same(own_part(member, target, parts.target))) {
    return source;
  }
  const Buffer<Any> bytes = member.device.empty(DType::U8, source.size_bytes());
  member.device.copy(bytes_of(source), bytes);
  return source.dtype() == DType::None ? bytes : retyped(bytes, source.dtype());
}

/// What the ranks must agree on, besides the function and the source's type and size.
struct Terms {
  std::optional<Reduction> reduction = {};
  std::optional<int> root = {};
};

void check_terms(const Call& call, const Buffer<Any>& source, Terms terms) {
  const std::string_view reduction = refusing_together(call, [&] {
    if (terms.root) call.require_rank(*terms.root, "root");
    return terms.reduction ? checked_name(call, *terms.reduction, source) : "";
  });
  if (!call.member.options.check) return;
  std::string description = fmt::format("{} of {}", call.name, describe(source));
  if (terms.reduction) description += fmt::format(" by {}", reduction);
  if (terms.root) description += fmt::format(" with root {}", *terms.root);
  require_agreement(call, description);
}

using Move = detail::Callback<void, const Buffer<Any>&, const Buffer<Any>&>;

/// A collective from a source to a target. `target` is null on a rank that gets nothing.
void run_collective(const Call& call, const Payload& source, const Payload* target, Parts parts, Terms terms,
                    Move move) {
  const Buffer<Any> from = refusing_together(call, [&] { return source_of(call, source); });
  const Target to = refusing_together(call, [&] { return target != nullptr ? Target(call, *target) : Target(); });
  if (target != nullptr) refusing_together(call, [&] { require_matching(call, from, to.buffer(), parts); });
  check_terms(call, from, terms);
  if (from.empty()) return;
  call.communicate([&] { move(safe_source(call.member, from, to.buffer(), parts), to.buffer()); });
  to.commit();
}

void run_reduction(const Call& call, const Payload& source, const Payload* target, Parts parts, Terms terms,
                   Reduce reduce) {
  run_collective(call, source, target, parts, terms, [&](const Buffer<Any>& from, const Buffer<Any>& to) {
    reduce_on_wire(call.member, from, parts.source, to, *terms.reduction, reduce);
  });
}

std::size_t one_each(const Member& member) { return static_cast<std::size_t>(member.size); }

}  // namespace
}  // namespace distributed

using distributed::bytes_of;
using distributed::Call;
using distributed::one_each;

int Communicator::rank() const { return member_->rank; }
int Communicator::size() const { return member_->size; }
const Device& Communicator::device() const { return member_->device; }
std::string_view Communicator::transport() const { return member_->transport->name(); }

void Communicator::all_reduce(const Payload& source, const Payload& target, Reduction reduction) const {
  distributed::run_reduction(
      Call(*member_, "all_reduce"), source, &target, {}, {.reduction = reduction},
      [&](auto& from, auto& to, Reduction how) { member_->transport->all_reduce(from, to, how); });
}

void Communicator::reduce(const Payload& source, const Payload& target, int root, Reduction reduction) const {
  const Call call(*member_, "reduce");
  distributed::run_reduction(
      call, source, rank() == root ? &target : nullptr, {}, {.reduction = reduction, .root = root},
      [&](auto& from, auto& to, Reduction how) { member_->transport->reduce(from, to, how, root); });
}

void Communicator::reduce_scatter(const Payload& source, const Payload& target, Reduction reduction) const {
  distributed::run_reduction(
      Call(*member_, "reduce_scatter"), source, &target, {.source = one_each(*member_)}, {.reduction = reduction},
      [&](auto& from, auto& to, Reduction how) { member_->transport->reduce_scatter(from, to, how); });
}

void Communicator::broadcast(const Payload& elements, int root) const {
  const Call call(*member_, "broadcast");
  const distributed::Target target = refusing_together(
      call, [&] { return rank() == root ? distributed::Target() : distributed::Target(call, elements); });
  const Buffer<Any> buffer =
      refusing_together(call, [&] { return rank() == root ? source_of(call, elements) : target.buffer(); });
  distributed::check_terms(call, buffer, {.root = root});
  if (buffer.empty()) return;
  call.communicate([&] { member_->transport->broadcast(bytes_of(buffer), root); });
  target.commit();
}

void Communicator::all_gather(const Payload& source, const Payload& target) const {
  distributed::run_collective(
      Call(*member_, "all_gather"), source, &target, {.target = one_each(*member_)}, {},
      [&](auto& from, auto& to) { member_->transport->all_gather(bytes_of(from), bytes_of(to)); });
}

void Communicator::all_to_all(const Payload& source, const Payload& target) const {
  distributed::run_collective(Call(*member_, "all_to_all"), source, &target, {one_each(*member_), one_each(*member_)},
                              {}, [&](auto& from, auto& to) {
                                // They are the same only for a rank that is alone, which keeps what it has.
                                if (!from.is_same(to)) member_->transport->all_to_all(bytes_of(from), bytes_of(to));
                              });
}

void Communicator::barrier() const {
  const Call call(*member_, "barrier");
  if (member_->options.check) require_agreement(call, "barrier");
  call.communicate([&] { member_->transport->barrier(); });
}

}  // namespace cubelet
