// Reads a model's configuration, and finds its tensors by their names.
#include "weights.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "files.hpp"
#include "safetensors.hpp"

namespace gpt2 {
namespace {

Config read_config(const std::filesystem::path& path) {
  Config config;
  read_json(path, read_text(path), [&](const nlohmann::json& fields) {
    const nlohmann::json usual{{"model_type", "gpt2"},
                               {"activation_function", "gelu_new"},
                               {"scale_attn_weights", true},
                               {"scale_attn_by_inverse_layer_idx", false},
                               {"tie_word_embeddings", true}};
    for (const auto& [name, value] : usual.items()) {
      if (fields.value(name, value) == value) continue;
      refuse(path, fmt::format("its {} is {}, and this program runs only {}", name, fields[name].dump(), value.dump()));
    }
    const auto size = [&](const char* name) {
      constexpr int kLargest = 1 << 24;
      const double value = fields.at(name);
      if (value < 1 || value > kLargest) refuse(path, fmt::format("its {} is not from 1 to {}", name, kLargest));
      return static_cast<int>(value);
    };
    config = {.vocabulary = size("vocab_size"),
              .context = size("n_positions"),
              .width = size("n_embd"),
              .inner_width = fields.value("n_inner", nlohmann::json()).is_null() ? 4 * size("n_embd") : size("n_inner"),
              .heads = size("n_head"),
              .layers = size("n_layer"),
              .end_of_text = fields.at("eos_token_id"),
              .epsilon = fields.at("layer_norm_epsilon")};
  });
  if (config.width % config.heads != 0) refuse(path, "its n_head does not divide its n_embd");
  return config;
}

}  // namespace

Weights load_weights(const cubelet::Device& device, const std::filesystem::path& folder, cubelet::DType dtype) {
  const Config config = read_config(folder / "config.json");
  const Safetensors file(folder / "model.safetensors");
  const std::string prefix = file.has("transformer.wte.weight") ? "transformer." : "";
  const int width = config.width;
  if (file.has(fmt::format("{}h.{}.ln_1.weight", prefix, config.layers))) {
    refuse(folder / "config.json", "its n_layer is less than the number of layers in model.safetensors");
  }

  const auto load = [&](const std::string& name, const cubelet::Dims& shape) {
    cubelet::Tensor tensor = astype(file.load(device, prefix + name, shape), dtype);
    evaluate(tensor);
    return tensor;
  };
  const auto norm = [&](const std::string& name) {
    return cubelet::TensorNormalizeOptions{load(name + ".weight", {width}), load(name + ".bias", {width}),
                                           config.epsilon};
  };
  const auto linear = [&](const std::string& name, int inputs, int outputs) {
    return Linear{load(name + ".weight", {inputs, outputs}), load(name + ".bias", {outputs})};
  };

  Weights weights{.config = config,
                  .tokens = load("wte.weight", {config.vocabulary, width}),
                  .positions = load("wpe.weight", {config.context, width}),
                  .before_logits = norm("ln_f")};
  for (int number = 0; number < config.layers; ++number) {
    const std::string layer = fmt::format("h.{}.", number);
    weights.layers.push_back({.before_attention = norm(layer + "ln_1"),
                              .to_heads = linear(layer + "attn.c_attn", width, 3 * width),
                              .from_heads = linear(layer + "attn.c_proj", width, width),
                              .before_perceptron = norm(layer + "ln_2"),
                              .widen = linear(layer + "mlp.c_fc", width, config.inner_width),
                              .narrow = linear(layer + "mlp.c_proj", config.inner_width, width)});
  }
  return weights;
}

}  // namespace gpt2
