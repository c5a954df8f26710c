// Attention, as a call of the kernel library.
#include <cubelet/kernels/attention.hpp>
#include <cubelet/tensor/attention.hpp>

#include "kernels/attention/checks.hpp"
#include "tensor/graph/operation.hpp"

namespace cubelet {

using namespace lazy;
namespace attending = kernels::detail::attending;

namespace {

attending::Described described(const Tensor& x) { return {x.shape(), x.dtype()}; }

std::optional<attending::Described> described(const std::optional<Tensor>& x) {
  return x ? std::optional(described(*x)) : std::nullopt;
}

/// Heads that were split from the features of `q` can then be joined again as a view.
Window packed_like_queries(const Tensor& q, std::int64_t features) {
  Window model = Access::window(q);
  model.shape[model.shape.size() - 1] = features;
  return packed_like(model);
}

}  // namespace

Tensor attention(Tensor q, Tensor k, Tensor v, TensorAttentionOptions options) {
  const kernels::Shape shape = attending::check(
      {described(q), described(k), described(v), described(options.mask), described(options.lengths), options.scale});
  const double scores = static_cast<double>(product(std::span(shape).first(shape.size() - 1))) *
                        static_cast<double>(attending::positions_of(k.shape()));
  Call call{.name = attending::kFunction,
            .results = {{packed_like_queries(q, shape.back()), q.dtype()}},
            .scratch = 1,
            .operations = 2 * scores * static_cast<double>(q.shape()[shape.size() - 1] + shape.back())};
  for (Tensor* each : {&q, &k, &v}) call.inputs.emplace_back(std::move(*each), Reads::Array);
  call.run = [has_mask = options.mask.has_value(), has_lengths = options.lengths.has_value(), causal = options.causal,
              scale = options.scale](Call::Inputs in, Call::Outputs out) {
    kernels::AttentionOptions own{.causal = causal, .scale = scale};
    if (has_mask) own.mask = array_of(in[3]);
    if (has_lengths) own.lengths = array_of(in.back());
    kernels::attention(array_of(in[0]), array_of(in[1]), array_of(in[2]), out[0], own);
  };
  for (std::optional<Tensor>* each : {&options.mask, &options.lengths}) {
    if (*each) call.inputs.emplace_back(std::move(**each), Reads::Array);
  }
  return defer(std::move(call));
}

}  // namespace cubelet
