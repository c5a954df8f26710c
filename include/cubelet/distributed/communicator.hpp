// Communicator: moves and reduces buffers and tensors among several devices, through NCCL or MPI.
#pragma once

#include <cubelet/tensor/tensor.hpp>

#include <chrono>
#include <functional>
#include <variant>

namespace cubelet {

namespace distributed {
class Member;
struct Access;
}  // namespace distributed

/// How the ranks' elements are joined.
enum class Reduction : std::uint8_t { Sum, Product, Min, Max, Mean };

/// The elements that a communicator reads or writes: those of a buffer, or those of any tensor in row-major order.
class Payload {
 public:
  template <class T>
  Payload(const Buffer<T>& buffer) : elements_(std::in_place_type<Buffer<Any>>, buffer) {}
  Payload(Tensor tensor) : elements_(std::move(tensor)) {}

 private:
  friend distributed::Access;

  std::variant<Buffer<Any>, Tensor> elements_;
};

/// Elements to send to the rank `peer`, or to receive from it.
struct Message {
  Payload payload;
  int peer;
};

/// How a communicator checks, waits and cuts its messages. All ranks give the same `check` and `piece_bytes`.
struct CommunicatorOptions {
  /// Ranks compare each call before its data moves, and throw if they disagree. Every call then waits for its peers.
  bool check = false;
  /// A wait for other ranks that lasts this long is an `Error`, after which the communicator is of no use.
  std::chrono::duration<double> timeout = std::chrono::minutes(10);
  /// How much MPI is given at once, and so the size of staging and scratch memory. It is at most 1 GiB.
  std::uint64_t piece_bytes = std::uint64_t{2} << 20U;
};

/// A cheap handle to one rank's place in a group of devices, from `mpi::adopt` or `nccl::connect`. All ranks make the
/// same collective calls in the same order, one at a time. Each is ordered on the current stream, as a launch is.
class Communicator {
 public:
  // There is no move, so that no handle is ever empty.
  Communicator(const Communicator&) = default;
  Communicator& operator=(const Communicator&) = default;

  /// This rank's number, from 0, and how many there are.
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// The device whose buffers and tensors it takes.
  [[nodiscard]] const Device& device() const;
  /// What moves the data: "mpi" or "nccl".
  [[nodiscard]] std::string_view transport() const;

  /// Joins the ranks' sources element by element, into every rank's target.
  void all_reduce(const Payload& source, const Payload& target, Reduction reduction = Reduction::Sum) const;
  /// The same into the target of `root` alone. The others' targets are not looked at.
  void reduce(const Payload& source, const Payload& target, int root, Reduction reduction = Reduction::Sum) const;
  /// Joins the sources, which have `size()` equal parts, and gives part `r` of the result to rank `r`.
  void reduce_scatter(const Payload& source, const Payload& target, Reduction reduction = Reduction::Sum) const;

  /// Gives every rank the elements that `root` has.
  void broadcast(const Payload& elements, int root) const;
  /// Makes the source of rank `r` part `r` of every target.
  void all_gather(const Payload& source, const Payload& target) const;
  /// Makes part `t` of the source of rank `s` part `s` of the target of rank `t`.
  void all_to_all(const Payload& source, const Payload& target) const;

  /// Messages between two ranks arrive in order. A send may wait for its receive, so ranks that send to each other use
  /// `exchange`.
  void send(const Payload& source, int peer) const;
  void receive(const Payload& target, int peer) const;
  /// Sends and receives all these at once. While they travel it calls `meanwhile`, whose work may overlap them and must
  /// leave their elements alone.
  void exchange(const std::vector<Message>& sends, const std::vector<Message>& receives,
                const std::function<void()>& meanwhile = {}) const;

  /// Waits until every rank's current stream has done its work so far.
  void barrier() const;

 private:
  friend distributed::Access;
  explicit Communicator(std::shared_ptr<distributed::Member> member) : member_(std::move(member)) {}

  std::shared_ptr<distributed::Member> member_;
};

}  // namespace cubelet
