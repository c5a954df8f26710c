// Chooses between `cpu` and a GPU for each step.
//
// A step goes where it and its transfers take less time. By that alone a loop of cheap steps would never move, since no
// one of them pays for the transfer. So what a step loses by staying is kept as a credit with its arrays, and they move
// once the credit covers the cost: at worst that is twice the time that foresight would have taken. Programs repeat
// themselves, so the next such loop moves at once if the last one would have repaid that.
#pragma once

#include <cubelet/tensor/offload.hpp>

#include <atomic>
#include <deque>
#include <shared_mutex>

#include "tensor/offload/demand.hpp"
#include "tensor/run/policy.hpp"

namespace cubelet::lazy {

class Placer final : public Policy {
 public:
  struct Costs {
    Calibration cpu;
    Calibration gpu;
    int cores = 1;  // That shared the work from which `cpu` comes.
  };

  /// `options.gpu` is the one that it uses, if any.
  Placer(const Device& cpu, OffloadOptions options, const Costs& costs)
      : cpu_(cpu), options_(std::move(options)), costs_(costs) {}

  [[nodiscard]] const Device& device() const { return cpu_; }
  [[nodiscard]] std::vector<Placement> placements() const;

  void run(const Snapshot& graph, const Step& step, Bound& bound) override;
  void note_read(std::int64_t bytes) override;
  void sync() override;

 private:
  enum class Side : std::uint8_t { Cpu, Gpu };
  enum class Reason : std::uint8_t { NoGpu, Lacks, Tied, Threshold, NoMemory, Faster, Credit, Habit };

  struct Decision {
    Side side = Side::Cpu;
    Reason reason = Reason::Faster;
    std::string_view name = {};
    std::int64_t size = 0;
    std::string_view lack = {};
    std::array<double, 2> work = {};  // Seconds on each side.
    std::array<double, 2> transfers = {};
    double credit = 0;  // That its arrays are left with.
    double gain = 0;    // And its results.
  };

  [[nodiscard]] Decision decide(const Demand& demand) const;
  [[nodiscard]] Decision weigh(const Demand& demand) const;
  void run_on_gpu(const Snapshot& graph, const Step& step, const Demand& demand, Bound& bound) const;
  void remember(const Demand& demand, const Decision& decision);
  [[nodiscard]] std::string explain(const Decision& decision) const;

  const Device cpu_;
  const OffloadOptions options_;
  const Costs costs_;

  // An assignment runs alone: a step that uploaded other elements of its array meanwhile would keep a stale copy.
  std::shared_mutex steps_;

  mutable std::mutex mutex_;
  std::deque<Decision> decisions_;

  // Bytes of results lately, and those of them that the host has asked for.
  std::atomic<double> made_ = 1;
  std::atomic<double> read_ = 1;
  // Of the latest step.
  std::atomic<std::int64_t> last_size_ = 0;
  std::atomic<double> last_gain_ = 0;
};

}  // namespace cubelet::lazy
