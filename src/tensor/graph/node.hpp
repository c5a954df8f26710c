// The graph of lazy tensors.
//
// A node is an array that is packed in some order, and a tensor is a window into one. That holds before the node has
// memory too, so views know nothing of laziness.
#pragma once

#include <atomic>
#include <mutex>

#include "tensor/graph/operation.hpp"

namespace cubelet::lazy {

/// A stored node's copy on another device, which only a `Policy` makes.
struct Residence {
  mutable std::mutex mutex;
  Buffer<Any> copy;                       // Current, or empty.
  std::atomic<double> credit = 0;         // Seconds that steps have lost by its being where it is.
  std::atomic<double> gain = 0;           // Seconds that the GPU had to offer, over all the steps that led to it.
  std::atomic<bool> is_away = false;      // The node's own buffer is out of date.
  std::atomic<bool> is_captured = false;  // A captured graph uses that buffer.
  std::atomic<bool> is_unread = false;    // By the host, since a step wrote it.
};

struct Node : std::enable_shared_from_this<Node> {
  enum class Kind : std::uint8_t {
    Stored,  // It has a buffer. Maps and results become this.
    Map,     // A formula of its operands, which have its shape.
    Call,    // Has no elements itself. Its operands are the call's inputs.
    Result,  // Of the call that is its one operand.
  };

  Node(Kind kind, const Device& device, DType dtype, Window whole);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] std::int64_t bytes() const { return size * static_cast<std::int64_t>(size_of(dtype)); }

  const Device device;
  const DType dtype;
  const Window whole;
  const std::int64_t size;
  Formula formula;
  std::unique_ptr<Call> call;
  std::vector<std::weak_ptr<Node>> results;  // Of a call.
  std::uint64_t recording = 0;               // The capture that it was made in, or 0.
  std::atomic<bool> is_void = false;         // The work of that recording will never run.
  Residence residence;

  // The rest changes under `graph_mutex`. An evaluation may read what it has claimed, and any buffer, with no lock.
  Kind kind;
  Buffer<Any> buffer;
  std::vector<Operand> operands;
  std::vector<std::weak_ptr<Node>> readers;  // One for each operand that is or was this node.
  int backlog = 0;                           // Grows with the work that is pending below it.
  bool was_computed = false;                 // Within a kernel that did not store it.
  bool is_volatile = false;                  // A captured graph or another library writes it.
  bool is_exposed = false;                   // Other nodes may have the same memory.
  bool is_listed = false;                    // In `exposed_and_read`.
  std::uint64_t visit = 0;                   // The last snapshot that had it. While that lives, it is a claim.
  int number = 0;                            // Its place there.
};

/// Guards the graph. It is never held while a kernel is compiled or run.
std::mutex& graph_mutex();

/// The exposed nodes that lazy ones may read.
std::vector<std::weak_ptr<Node>>& exposed_and_read();
/// Marks a stored node as exposed. It needs the lock.
void expose(const std::shared_ptr<Node>& node);

/// A tensor over a buffer that nothing else has.
Tensor stored(Buffer<Any> buffer, Window window);
/// A new one, whose elements are undefined.
Tensor allocate(const Device& device, DType dtype, Window whole);

/// `map`, for a tensor that its caller evaluates at once. It has elements.
Tensor map_now(Formula formula, DType dtype, std::vector<Operand> operands, const Device& device, Window whole);

/// Throws if the node is void.
void require_elements(const Node& node);

}  // namespace cubelet::lazy
