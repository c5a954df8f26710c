// The transformer. Biases, the activation and the residual sums fuse into the products that come before them.
#include "model.hpp"

#include <fmt/core.h>

#include <numbers>

namespace gpt2 {
using namespace cubelet;
namespace {

Tensor apply(const Linear& linear, Tensor x) { return matmul(std::move(x), linear.weight) + linear.bias; }

Tensor gelu(const Tensor& x) {
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(kSlope * (x + 0.044715 * x * x * x)));
}

/// Adds the keys and values of `x` to the cache. Each row then attends to the cache up to its own position.
Tensor attend(const Layer& layer, const Tensor& cache, Tensor x, const Tensor& positions) {
  const std::int64_t rows = x.shape(0);
  const Tensor heads = reshape(apply(layer.to_heads, std::move(x)), {rows, 3, cache.shape(2), cache.shape(3)});
  scatter_into(heads[{kAll, Slice{1}}], reshape(positions, {rows, 1, 1, 1}), cache, 0);

  const auto by_head = [](const Tensor& part) { return moveaxis(part, 1, 0); };
  Tensor mixed = attention(by_head(heads[{kAll, 0}]), by_head(cache[{kAll, 0}]), by_head(cache[{kAll, 1}]),
                           {.causal = true, .lengths = positions[-1] + 1});
  return apply(layer.from_heads, reshape(moveaxis(std::move(mixed), 0, 1), {rows, -1}));
}

Tensor perceive(const Layer& layer, Tensor x) { return apply(layer.narrow, gelu(apply(layer.widen, std::move(x)))); }

}  // namespace

Model::Model(Weights weights) : weights_(std::move(weights)) {
  const Dims shape{config().context, 2, config().heads, config().width / config().heads};
  caches_.resize(config().layers);
  for (Tensor& cache : caches_) cache = empty(weights_.tokens.device(), shape, weights_.tokens.dtype());
}

Tensor Model::forward(const Tensor& tokens, const Tensor& positions) const {
  Tensor x = take(weights_.tokens, tokens) + take(weights_.positions, positions);
  for (int number = 0; number < config().layers; ++number) {
    const Layer& layer = weights_.layers[number];
    x = x + attend(layer, caches_[number], layer_norm(x, -1, layer.before_attention), positions);
    x = x + perceive(layer, layer_norm(x, -1, layer.before_perceptron));
  }
  return matmul(weights_.tokens, layer_norm(x[-1], -1, weights_.before_logits), {.dtype = DType::F32});
}

Tensor Model::read(std::span<const int> tokens) {
  require_room_for(tokens);
  const Device& device = weights_.tokens.device();
  const int start = std::exchange(length_, length_ + static_cast<int>(tokens.size()));
  Tensor logits = forward(asarray(device, tokens), arange(device, start, length_, 1, DType::I32));
  evaluate(logits);
  return logits;
}

Tensor Model::read(int token) {
  require_room_for({&token, 1});
  if (!step_) {
    const Device& device = weights_.tokens.device();
    step_ = device.capture([&] {
      const Tensor zero = zeros(device, {1}, DType::I32);
      step_logits_ = forward(zero + step_token_, zero + step_position_);
    });
  }
  step_token_.set(token);
  step_position_.set(length_++);
  step_->replay();
  return step_logits_;
}

void Model::require_room_for(std::span<const int> tokens) const {
  const auto fail = [](const std::string& message) { throw Error(ErrorKind::InvalidArgument, message); };
  if (tokens.empty()) fail("there is no token to read");
  if (length_ + std::ssize(tokens) > config().context) {
    fail(fmt::format("the text has {} tokens, and the model reads {}", length_ + tokens.size(), config().context));
  }
  for (const int token : tokens) {
    if (token < 0 || token >= config().vocabulary) {
      fail(fmt::format("the model has {} tokens, and none with the number {}", config().vocabulary, token));
    }
  }
}

}  // namespace gpt2
