// Continues a text with GPT-2, and prints each token as it comes. docs/gpt2.md says how to fetch the weights.
#include <fmt/core.h>

#include <charconv>
#include <chrono>
#include <random>

#include "model.hpp"
#include "tokenizer.hpp"

namespace {
using namespace cubelet;

constexpr std::string_view kUsage = R"(usage: gpt2 [OPTION...] FOLDER PROMPT
  --tokens N        the most tokens to add (100)
  --temperature T   0 takes the likeliest token; more is bolder (0.8)
  --seed N          repeats an earlier run
  --dtype NAME      f32, f16 or bf16 (f32)
CUBELET_DEVICE picks the device.)";

struct Options {
  std::string folder;
  std::string prompt;
  int tokens = 100;
  double temperature = 0.8;
  std::uint64_t seed = std::random_device()();
  DType dtype = DType::F32;
};

template <class T>
T number_of(std::string_view option, std::string_view text) {
  T number{};
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault == std::errc() && end == text.end() && number >= 0 && std::isfinite(number)) return number;
  throw std::invalid_argument(fmt::format("{} takes a number from 0 up, and not '{}'", option, text));
}

DType dtype_of(std::string_view name) {
  for (const DType dtype : {DType::F32, DType::F16, DType::BF16}) {
    if (name == name_of(dtype)) return dtype;
  }
  throw std::invalid_argument(fmt::format("--dtype takes f32, f16 or bf16, and not '{}'", name));
}

void set_option(Options& options, std::string_view name, std::string_view value) {
  if (name == "--tokens") {
    options.tokens = number_of<int>(name, value);
  } else if (name == "--temperature") {
    options.temperature = number_of<double>(name, value);
  } else if (name == "--seed") {
    options.seed = number_of<std::uint64_t>(name, value);
  } else if (name == "--dtype") {
    options.dtype = dtype_of(value);
  } else {
    throw std::invalid_argument(fmt::format("there is no option {}\n{}", name, kUsage));
  }
}

Options parse(std::span<char*> words) {
  Options options;
  std::vector<std::string> rest;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    const std::size_t equals = word.find('=');
    if (word == "--") {
      while (++index < words.size()) rest.emplace_back(words[index]);
    } else if (!word.starts_with("--")) {
      rest.emplace_back(word);
    } else if (equals != std::string_view::npos) {
      set_option(options, word.substr(0, equals), word.substr(equals + 1));
    } else {
      set_option(options, word, ++index < words.size() ? words[index] : "");
    }
  }
  if (rest.size() != 2) throw std::invalid_argument(fmt::format("give a folder, and a prompt in quotes\n{}", kUsage));
  options.folder = rest[0];
  options.prompt = rest[1];
  return options;
}

/// With Gumbel's noise added, the greatest logit is a draw from their softmax. That makes one reduction.
int draw(const Tensor& logits, double temperature, const RandomGenerator& random) {
  if (temperature == 0) return argmax(logits).item<int>();
  return argmax(logits - temperature * log(-log(random.uniform(logits.shape())))).item<int>();
}

void run(const Options& options) {
  const Device device = Device::best();
  const gpt2::Tokenizer tokenizer(options.folder);
  gpt2::Model model(gpt2::load_weights(device, options.folder, options.dtype));
  const RandomGenerator random(device, options.seed);
  const gpt2::Config& config = model.config();

  Tensor logits =
      model.read(options.prompt.empty() ? std::vector{config.end_of_text} : tokenizer.encode(options.prompt));
  fmt::print("{}", options.prompt);
  constexpr int kWarmTokens = 2;  // Kernels are compiled until then.
  auto start = std::chrono::steady_clock::now();
  int count = 0;
  while (count < options.tokens) {
    const int token = draw(logits, options.temperature, random);
    if (token == config.end_of_text) break;
    const std::string_view bytes = tokenizer.decode(token);
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    std::fflush(stdout);
    if (++count == kWarmTokens) start = std::chrono::steady_clock::now();
    if (count == options.tokens || model.length() == config.context) break;
    logits = model.read(token);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::puts("");
  std::fflush(stdout);
  if (model.length() == config.context) fmt::print(stderr, "The model reads no more than {} tokens.\n", config.context);
  if (count <= kWarmTokens) return;
  fmt::print(stderr, "{:.1f} tokens a second on {}, with the seed {}\n", (count - kWarmTokens) / elapsed.count(),
             device.properties().name, options.seed);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span words(argv + 1, argv + argc);
  if (std::ranges::count(words, std::string_view("--help")) > 0) {
    fmt::print("{}\n", kUsage);
  } else {
    run(parse(words));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpt2: %s\n", error.what());
  return 1;
}
