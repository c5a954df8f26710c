// A tiny GPT-2 with seeded weights: its files, and its logits as the host computes them.
#pragma once

#include <map>

#include "support/scratch.hpp"

namespace cubelet::test {

class TinyGpt2 {
 public:
  static constexpr int kVocabulary = 261;  // The bytes, "ab", "bc", "abc", " abc" and the end of a text.
  static constexpr int kContext = 12;
  static constexpr int kWidth = 16;
  static constexpr int kHeads = 2;
  static constexpr int kLayers = 2;

  /// Its tensors' names start with `prefix`.
  explicit TinyGpt2(const std::string& prefix = "");

  [[nodiscard]] std::string path(const std::string& name = "") const { return folder_ / name; }
  /// Replaces the first `from` in a file.
  void edit(const std::string& name, const std::string& from, const std::string& to) const;

  /// Those of the token that follows `tokens`.
  [[nodiscard]] std::vector<double> logits(const std::vector<int>& tokens) const;

 private:
  using Row = std::vector<double>;

  void write_weights(const std::string& prefix);
  void write_tokens() const;
  [[nodiscard]] Row normalized(const std::string& name, Row x) const;
  [[nodiscard]] Row linear(const std::string& name, const Row& x) const;

  Scratch folder_;
  std::map<std::string, std::vector<float>> weights_;
};

}  // namespace cubelet::test
