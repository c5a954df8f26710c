// A chain of commands as a CUDA graph.
#pragma once

#include <vector>

#include "backends/cuda/context.hpp"
#include "runtime/backend.hpp"

namespace cubelet::cuda {

class Graph final : public runtime::NativeGraph {
 public:
  Graph(const Context& context, std::span<const runtime::GraphNode> nodes);

  [[nodiscard]] CUgraphExec instance() const { return instance_.get(); }
  void update(std::size_t node, const runtime::GraphNode& launch) override;

 private:
  CUgraphNode add(const runtime::GraphNode& node);

  const Context& context_;
  Owned<CUgraph> graph_;  // An update names its nodes.
  std::vector<CUgraphNode> nodes_;
  Owned<CUgraphExec> instance_;  // The driver keeps it until its replays have run.
};

}  // namespace cubelet::cuda
