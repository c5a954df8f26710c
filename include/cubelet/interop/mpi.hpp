// Makes a communicator of the application's MPI ranks. Link with cubelet::mpi.
#pragma once

#include <mpi.h>

#include <cubelet/distributed/communicator.hpp>

#include <optional>

namespace cubelet::mpi {

/// Whether NCCL moves the data, once MPI has introduced the ranks.
enum class Nccl : std::uint8_t {
  IfPossible,  ///< If every rank has the library, and a `cuda` device on a card of its own.
  Never,       ///< MPI does, through the host where it must.
};

/// What `adopt` may be told.
struct Options {
  /// By default the ranks on one machine take its GPUs in turn, or share its cores.
  std::optional<Device> device = {};
  Nccl nccl = Nccl::IfPossible;
  CommunicatorOptions communicator = {};
};

/// All ranks of `ranks` call this, after `MPI_Init`. It works on a duplicate, so its messages never meet the
/// application's. If one rank cannot open its device, all throw.
Communicator adopt(MPI_Comm ranks, const Options& options = {});

}  // namespace cubelet::mpi
