// Chooses among a graphics API's adapters by the options in a device's name, for Vulkan and WebGPU alike.
//
// The options are a kind (discrete, integrated, virtual or software), a number, and switches such as `no-f16`, in any
// order. The number counts adapters of that kind or, with no kind, all of them from the best down.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cubelet::gpu {

/// The PCI vendor id that both APIs report for NVIDIA's GPUs.
inline constexpr std::uint32_t kNvidiaVendor = 0x10DE;

struct Adapter {
  std::string name;
  DeviceKind kind = DeviceKind::DiscreteGpu;  // One of the GPUs, or Software.
};

/// Whether `word` is among the options.
bool has_option(std::span<const std::string> options, std::string_view word);

/// Whether the options give a kind or a number, and not only switches.
bool names_adapter(std::span<const std::string> options);

/// For messages: "The adapters are vulkan:discrete:0 (NVIDIA H100), vulkan:software:0 (llvmpipe)."
std::string list_adapters(std::string_view backend, std::span<const Adapter> adapters);

/// The place in `adapters` of the one that `options` select. `switches` are the other words that the back end knows.
/// Throws an Error that lists the adapters: InvalidArgument if the options are malformed, Unavailable if none matches.
std::size_t choose_adapter(std::string_view backend, std::span<const Adapter> adapters,
                           std::span<const std::string> options, std::span<const std::string_view> switches);

}  // namespace cubelet::gpu
