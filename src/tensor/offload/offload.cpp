// Opens the devices of a policy, and puts it in charge of its `cpu`.
#include <cubelet/tensor/offload.hpp>

#include "tensor/offload/placer.hpp"

namespace cubelet {

Offload::Offload(const OffloadOptions& options) {
  if (options.cpu_below < 0 || options.gpu_from < options.cpu_below) {
    lazy::refuse("Offload", "cpu_below is {} and gpu_from {}, and they must rise from 0", options.cpu_below,
                 options.gpu_from);
  }
  const Device cpu = Device::open("cpu");
  OffloadOptions chosen = options;
  if (!chosen.gpu) chosen.gpu = Device::best();
  if (chosen.gpu->properties().kind == DeviceKind::Cpu) chosen.gpu.reset();
  lazy::Placer::Costs costs;
  if (chosen.gpu && options.cpu_below < options.gpu_from)
    costs = {lazy::calibration_of(cpu), lazy::calibration_of(*chosen.gpu), cpu.properties().processors};
  placer_ = std::make_shared<lazy::Placer>(cpu, chosen, costs);
  lazy::set_policy(cpu, placer_);
}

const Device& Offload::device() const { return placer_->device(); }

std::vector<Placement> Offload::placements() const { return placer_->placements(); }

}  // namespace cubelet
