// The sizes and weights of a GPT-2, as Hugging Face's transformers saves them.
#pragma once

#include <cubelet/tensor.hpp>

#include <filesystem>

namespace gpt2 {

struct Config {
  int vocabulary = 0;
  int context = 0;  // The most tokens in a text.
  int width = 0;
  int inner_width = 0;
  int heads = 0;
  int layers = 0;
  int end_of_text = 0;  // A token.
  double epsilon = 0;
};

struct Linear {
  cubelet::Tensor weight;  // [inputs, outputs]
  cubelet::Tensor bias;
};

struct Layer {
  cubelet::TensorNormalizeOptions before_attention;
  Linear to_heads;  // Queries, keys and values.
  Linear from_heads;
  cubelet::TensorNormalizeOptions before_perceptron;
  Linear widen;
  Linear narrow;
};

struct Weights {
  Config config;
  cubelet::Tensor tokens;     // [vocabulary, width]
  cubelet::Tensor positions;  // [context, width]
  std::vector<Layer> layers;
  cubelet::TensorNormalizeOptions before_logits;
};

/// From a folder with config.json and model.safetensors.
Weights load_weights(const cubelet::Device& device, const std::filesystem::path& folder, cubelet::DType dtype);

}  // namespace gpt2
