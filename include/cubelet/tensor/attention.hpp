// Scaled dot-product attention on tensors.
#pragma once

#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

/// Which keys a query sees, and how their scores are scaled. A key counts only if all of these let it.
struct TensorAttentionOptions {
  /// The queries are the last positions of their sequence, and none sees a later key. So the last query sees all keys.
  bool causal = false;
  /// Broadcasts to [..., H, L, S]. Bools are true for the keys that count, and floats are added to the scaled scores.
  std::optional<Tensor> mask = {};
  /// How many keys each sequence has, as integers that broadcast to [...]. Those past that may hold anything.
  std::optional<Tensor> lengths = {};
  /// Multiplies the scores. By default it is `1 / sqrt(D)`.
  std::optional<double> scale = {};
};

/// `softmax(scale * q k' + mask) v`, of [..., H, L, E], for `q` of [..., H, L, D], `k` of [..., G, S, D] and `v` of
/// [..., G, S, E]. The scores are never stored, and a query that sees no key gets zeros.
///
/// The three have one of the types f16, bf16, f32 and f64, and D and E are at most 256. G divides H, and each `H / G`
/// neighbouring heads share their keys and values. The result's axes lie in memory in the order that those of `q` do.
Tensor attention(Tensor q, Tensor k, Tensor v, TensorAttentionOptions options = {});

}  // namespace cubelet
