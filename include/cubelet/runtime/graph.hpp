// Graphs: work that is captured once, and replayed at the least cost to the host.
#pragma once

#include <cubelet/lang/detail/number.hpp>

#include <memory>

namespace cubelet {

class Scalar;

namespace detail {

class GraphState;
struct Internals;
struct ScalarState;

std::shared_ptr<ScalarState> make_scalar(const Number& value);
void set_scalar(ScalarState& scalar, const Number& value);

}  // namespace detail

/// A launch argument for a `Value` or a `Divisor` that a graph reads again at each replay. A launch outside a graph
/// takes it for its present value. Copies share the number.
template <detail::HostNumber T>
class GraphScalar {
 public:
  /// With its first value.
  explicit GraphScalar(T value = {}) : state_(detail::make_scalar(detail::Number::of(value))) {}

  // There is no move, so that no handle is ever empty.
  GraphScalar(const GraphScalar&) = default;
  GraphScalar& operator=(const GraphScalar&) = default;

  /// Changes it for the replays that follow. Those that are queued keep the value that they had.
  void set(T value) const { detail::set_scalar(*state_, detail::Number::of(value)); }

 private:
  friend Scalar;
  friend detail::ScalarState& state_of(const GraphScalar& scalar) { return *scalar.state_; }

  std::shared_ptr<detail::ScalarState> state_;
};

/// A cheap handle to the work that `Device::capture` recorded. It keeps the buffers and the code that it needs.
class Graph {
 public:
  // There is no move, so that no handle is ever empty.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

  /// Queues all the work again, on the current stream.
  void replay() const;

 private:
  friend detail::Internals;
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace cubelet
