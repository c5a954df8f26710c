// Decides where a step runs, and runs it there.
#include "tensor/offload/placer.hpp"

#include <fmt/format.h>

#include "runtime/deferred.hpp"

namespace cubelet::lazy {
namespace {

/// For what only guides a choice. An update that another thread overwrites does no harm.
constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

/// Whether others may read and write its memory on the host at any time.
bool is_tied(Node& node) {
  const std::lock_guard lock(graph_mutex());
  return node.is_exposed || node.is_volatile || node.residence.is_captured;
}

std::string show_time(double seconds) {
  constexpr double kMilli = 1e-3;
  return seconds < kMilli ? fmt::format("{:.3g} us", seconds / kMilli / kMilli)
                          : fmt::format("{:.3g} ms", seconds / kMilli);
}

}  // namespace

Placer::Decision Placer::weigh(const Demand& demand) const {
  constexpr std::int64_t kElementsOfThread = 1 << 16;  // Fewer do not wake another.
  const auto threads = static_cast<double>(std::clamp<std::int64_t>(demand.size / kElementsOfThread, 1, costs_.cores));
  Decision decision{.work = {demand.seconds_on(costs_.cpu, costs_.cores / threads), demand.seconds_on(costs_.gpu)}};
  auto& [to_host, to_gpu] = decision.transfers;
  double credit = 0;
  double gain = 0;
  for (Node* node : demand.arrays) {
    const Residence& residence = node->residence;
    const std::lock_guard lock(residence.mutex);
    const auto bytes = static_cast<double>(node->bytes());
    if (residence.is_away) to_host += costs_.gpu.download.seconds_for(bytes);
    if (residence.copy.empty()) to_gpu += costs_.gpu.upload.seconds_for(bytes);
    credit = std::max(credit, residence.credit.load(kRelaxed));
    gain = std::max(gain, residence.gain.load(kRelaxed));
  }
  decision.gain = gain + std::max(decision.work[0] - decision.work[1], 0.0);
  const double download = costs_.gpu.download.seconds_for(demand.result_bytes);
  if (gain == 0 && to_gpu > 0 && last_size_.load(kRelaxed) == demand.size &&
      last_gain_.load(kRelaxed) > to_gpu + download + decision.gain) {
    decision.side = Side::Gpu;
    decision.reason = Reason::Habit;
    return decision;
  }
  // The results come back as often as results lately have.
  const double share_read = std::min(read_.load(kRelaxed) / made_.load(kRelaxed), 1.0);
  decision.work[1] += share_read * download;
  const double saving = std::abs(decision.work[0] - decision.work[1]);
  const bool gpu_is_faster = decision.work[1] < decision.work[0];
  const double price = gpu_is_faster ? to_gpu - to_host : to_host - to_gpu;
  const bool goes = saving + credit >= price;
  decision.side = goes == gpu_is_faster ? Side::Gpu : Side::Cpu;
  decision.reason = goes && saving < price ? Reason::Credit : Reason::Faster;
  decision.credit = goes ? 0 : credit + saving;
  return decision;
}

Placer::Decision Placer::decide(const Demand& demand) const {
  if (!options_.gpu) return {Side::Cpu, Reason::NoGpu};
  if (runtime::current_recording(cpu_) != 0 || (demand.target != nullptr && is_tied(*demand.target))) {
    return {Side::Cpu, Reason::Tied};
  }
  if (const std::string_view lack = demand.lack_of(options_.gpu->properties()); !lack.empty()) {
    return {.side = Side::Cpu, .reason = Reason::Lacks, .lack = lack};
  }
  if (demand.size < options_.cpu_below) return {Side::Cpu, Reason::Threshold};
  if (demand.size >= options_.gpu_from) return {Side::Gpu, Reason::Threshold};
  return weigh(demand);
}

void Placer::run_on_gpu(const Snapshot& graph, const Step& step, const Demand& demand, Bound& bound) const {
  const Device& gpu = *options_.gpu;
  std::vector<Buffer<Any>> copies;
  copies.reserve(demand.arrays.size());
  for (Node* node : demand.arrays) copies.push_back(copy_on(gpu, *node, is_tied(*node) ? Keep::No : Keep::Yes));
  // Their memory on the host takes no pages until they come home.
  std::vector<Buffer<Any>> homes;
  homes.reserve(demand.results.size());
  for (const Node* node : demand.results) homes.push_back(cpu_.empty(node->dtype, node->size));

  run_step(graph, step, gpu, bound, [&](const Node& node) {
    return &copies[std::ranges::lower_bound(demand.arrays, &node, std::less()) - demand.arrays.begin()];
  });
  for (std::size_t number = 0; number < homes.size(); ++number) {
    Residence& residence = demand.results[number]->residence;
    const std::lock_guard lock(residence.mutex);
    residence.copy = std::exchange(bound.made[number], std::move(homes[number]));
    residence.is_away = true;
  }
  if (demand.target == nullptr) return;
  const std::lock_guard lock(demand.target->residence.mutex);
  demand.target->residence.is_away = true;
}

void Placer::run(const Snapshot& graph, const Step& step, Bound& bound) {
  const Demand demand(graph, step);
  std::unique_lock alone(steps_, std::defer_lock);
  std::shared_lock beside_others(steps_, std::defer_lock);
  demand.target != nullptr ? alone.lock() : beside_others.lock();
  Decision decision = decide(demand);
  if (decision.side == Side::Gpu) {
    try {
      run_on_gpu(graph, step, demand, bound);
    } catch (const Error& error) {
      // An assignment may have been made in part, and must not be made twice.
      if (error.kind() != ErrorKind::OutOfMemory || demand.target != nullptr) throw;
      decision = {Side::Cpu, Reason::NoMemory};
    }
  }
  if (decision.side == Side::Cpu) run_at_home(graph, step, cpu_, bound);
  remember(demand, decision);
}

void Placer::remember(const Demand& demand, const Decision& decision) {
  constexpr std::size_t kRemembered = 256;
  constexpr double kFading = 0.875;
  for (const auto* nodes : {&demand.arrays, &demand.results}) {
    for (Node* node : *nodes) {
      node->residence.credit.store(decision.credit, kRelaxed);
      if (nodes == &demand.results || node == demand.target) node->residence.is_unread.store(true, kRelaxed);
    }
  }
  for (Node* node : demand.results) node->residence.gain.store(decision.gain, kRelaxed);
  last_size_.store(demand.size, kRelaxed);
  last_gain_.store(decision.gain, kRelaxed);
  made_.store(made_.load(kRelaxed) * kFading + demand.result_bytes, kRelaxed);
  read_.store(read_.load(kRelaxed) * kFading, kRelaxed);
  const std::lock_guard lock(mutex_);
  if (decisions_.size() == kRemembered) decisions_.pop_front();
  Decision& kept = decisions_.emplace_back(decision);
  kept.name = demand.name;
  kept.size = demand.size;
}

void Placer::note_read(std::int64_t bytes) {
  read_.store(std::min(read_.load(kRelaxed) + static_cast<double>(bytes), made_.load(kRelaxed)), kRelaxed);
}

void Placer::sync() {
  if (options_.gpu) options_.gpu->sync();
}

std::string Placer::explain(const Decision& decision) const {
  switch (decision.reason) {
    case Reason::NoGpu: return "there is no GPU";
    case Reason::Lacks: return fmt::format("the GPU lacks {}", decision.lack);
    case Reason::Tied: return "a captured graph, or a buffer outside, has its memory on the host";
    case Reason::NoMemory: return "the GPU has no memory left";
    case Reason::Habit: return "the last run of steps of this size repaid the move";
    case Reason::Threshold:
      return decision.side == Side::Cpu ? fmt::format("it is below cpu_below, {}", options_.cpu_below)
                                        : fmt::format("it reaches gpu_from, {}", options_.gpu_from);
    default:
      return fmt::format(
          "{}: {} and transfers of {} on cpu, against {} and {} on the GPU",
          decision.reason == Reason::Credit ? "earlier steps have lost what the move costs" : "it is faster",
          show_time(decision.work[0]), show_time(decision.transfers[0]), show_time(decision.work[1]),
          show_time(decision.transfers[1]));
  }
}

std::vector<Placement> Placer::placements() const {
  const std::lock_guard lock(mutex_);
  std::vector<Placement> all;
  all.reserve(decisions_.size());
  for (const Decision& decision : decisions_) {
    all.push_back({std::string(decision.name), decision.size, decision.side == Side::Gpu ? *options_.gpu : cpu_,
                   explain(decision)});
  }
  return all;
}

}  // namespace cubelet::lazy
