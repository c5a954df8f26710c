// The GPT-2 example, on a tiny model: its numbers, its tokens, its command line, and files that are damaged.
#include <fmt/core.h>

#include <algorithm>

#include "examples/gpt2/tiny.hpp"
#include "gpt2/model.hpp"
#include "gpt2/tokenizer.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using Tokens = std::vector<int>;

gpt2::Model load(const TinyGpt2& tiny, DType dtype = DType::F32) {
  return gpt2::Model(gpt2::load_weights(device(), tiny.path(), dtype));
}

double error_of(const Tensor& logits, const std::vector<double>& expected) {
  const std::vector<float> found = logits.download<float>();
  EXPECT_EQ(found.size(), expected.size());
  double sum_of_squares = 0;
  for (std::size_t token = 0; token < found.size(); ++token)
    sum_of_squares += std::pow(found[token] - expected[token], 2);
  return std::sqrt(sum_of_squares / static_cast<double>(found.size()));
}

TEST(Gpt2Model, DecodingWithTheCacheGivesTheLogitsOfTheWholeText) {
  const TinyGpt2 tiny;
  gpt2::Model model = load(tiny);
  Tokens text{7, 260, 0};
  EXPECT_LT(error_of(model.read(text), tiny.logits(text)), 1e-5);
  for (const int token : {99, 7, 258}) {
    text.push_back(token);
    EXPECT_LT(error_of(model.read(token), tiny.logits(text)), 1e-5);
  }
  text.insert(text.end(), {3, 2, 1});
  EXPECT_LT(error_of(model.read(Tokens{3, 2, 1}), tiny.logits(text)), 1e-5);
  model.clear();
  EXPECT_LT(error_of(model.read(5), tiny.logits({5})), 1e-5);
}

TEST(Gpt2Model, Bf16IsRightToAFewOfItsSteps) {
  const TinyGpt2 tiny("transformer.");
  EXPECT_LT(error_of(load(tiny, DType::BF16).read(42), tiny.logits({42})), 4 * 0x1p-8);
}

TEST(Gpt2Limits, TokensThatDoNotFitAreRefused) {
  const TinyGpt2 tiny;
  gpt2::Model model = load(tiny);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"13 tokens", "reads 12"}, [&] { model.read(Tokens(13)); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"the number 261"}, [&] { model.read(261); }));
  EXPECT_EQ(model.length(), 0);
}

TEST(Gpt2Tokenizer, MergesByRankWithinWords) {
  const TinyGpt2 tiny;
  const gpt2::Tokenizer tokenizer(tiny.path());
  EXPECT_EQ(tokenizer.encode("abc abc  abd"), (Tokens{258, 259, ' ', ' ', 256, 'd'}));
  EXPECT_EQ(tokenizer.encode(""), Tokens{});
  EXPECT_EQ(tokenizer.encode(std::string(100'000, 'b') + 'c').size(), 100'000U);
  const std::string text = "ab\u00AD naïve\t中\x7F\r\n";
  std::string again;
  for (const int token : tokenizer.encode(text)) again += tokenizer.decode(token);
  EXPECT_EQ(again, text);
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"not UTF-8", "byte 3"}, [&] { (void)tokenizer.encode("caf\xE9 au"); }));
}

TEST(Gpt2Files, TextAsWindowsSavesItWorks) {
  const TinyGpt2 tiny;
  write_file(tiny.path("merges.txt"), "\xEF\xBB\xBF#version: 0.2\r\nb c\r\na b\r\n\r\na bc \r\nĠ abc");
  tiny.edit("config.json", "{", "\xEF\xBB\xBF{\r\n");
  EXPECT_EQ(gpt2::Tokenizer(tiny.path()).encode(" abc"), Tokens{259});
  EXPECT_EQ(load(tiny).config().layers, TinyGpt2::kLayers);
}

testing::AssertionResult is_refused(const TinyGpt2& tiny, const std::string& file, const std::string& fault) {
  return throws(ErrorKind::InvalidArgument, {tiny.path(file), fault}, [&] {
    load(tiny);
    const gpt2::Tokenizer tokenizer(tiny.path());
  });
}

TEST(Gpt2Files, OneThatIsMissingOrCutIsNamed) {
  for (const std::string file : {"config.json", "model.safetensors", "vocab.json"}) {
    const TinyGpt2 tiny;
    for (const std::uintmax_t size : {fs::file_size(tiny.path(file)) - 1, std::uintmax_t{20}, std::uintmax_t{0}}) {
      fs::resize_file(tiny.path(file), size);
      EXPECT_TRUE(is_refused(tiny, file, file.ends_with("json") ? "damaged" : "cut short")) << size;
    }
    fs::remove(tiny.path(file));
    EXPECT_TRUE(is_refused(tiny, file, "No such file"));
  }
}

TEST(Gpt2Files, OneThatIsDamagedIsNamed) {
  const std::vector<std::array<std::string, 5>> cases{
      {"config.json", R"("n_head": 2)", R"("n_head": 3)", "config.json", "does not divide"},
      {"config.json", R"("n_head": 2)", R"("n_head": 0)", "config.json", "n_head is not from 1"},
      {"config.json", "n_embd", "width", "config.json", "n_embd"},
      {"config.json", "gpt2", "llama", "config.json", "model_type is \"llama\""},
      {"config.json", R"("n_layer": 2)", R"("n_layer": 3)", "model.safetensors", "no tensor 'h.2.ln_1.weight'"},
      {"config.json", R"("n_layer": 2)", R"("n_layer": 1)", "config.json", "n_layer is less"},
      {"config.json", "261", "300", "model.safetensors", "shape [261, 16], and the model needs [300, 16]"},
      {"model.safetensors", "", "version https://", "model.safetensors", "not in the safetensors format"},
      {"model.safetensors", "F32", "I32", "model.safetensors", "'wte.weight' is of I32"},
      {"model.safetensors", "F32", "F16", "model.safetensors", "16704 bytes for 4176 elements"},
      {"vocab.json", "\\u0041", "AA", "vocab.json", "the byte 65"},
      {"merges.txt", "a bc", "a bd", "merges.txt", "line 4"},
  };
  for (const auto& [edited, from, to, named, fault] : cases) {
    const TinyGpt2 tiny;
    tiny.edit(edited, from, to);
    EXPECT_TRUE(is_refused(tiny, named, fault));
  }
}

/// Its output and its errors, if it ends as expected.
std::string run_program(const TinyGpt2& tiny, const std::string& arguments, int expected_status = 0) {
  const std::string command =
      fmt::format("'{}' '{}' {} >'{}' 2>&1", GPT2_PROGRAM, tiny.path(), arguments, tiny.path("output"));
  const int status = std::system(command.c_str());
  EXPECT_EQ(WEXITSTATUS(status), expected_status) << arguments;
  return read_file(tiny.path("output"));
}

TEST(Gpt2Program, PrintsTheLikeliestTokensUntilTheTextEndsOrTheContextIsFull) {
  const TinyGpt2 tiny;
  const gpt2::Tokenizer tokenizer(tiny.path());
  Tokens text{'x', 259};
  std::string expected = "x abc";
  while (text.size() <= TinyGpt2::kContext) {
    const std::vector<double> logits = tiny.logits(text);
    text.push_back(static_cast<int>(std::ranges::max_element(logits) - logits.begin()));
    expected += tokenizer.decode(text.back());
  }
  EXPECT_EQ(run_program(tiny, "--temperature 0 'x abc'"), expected.substr(0, expected.find("<|endoftext|>")) + "\n");
  tiny.edit("config.json", R"("eos_token_id": 260)", R"("eos_token_id": 0)");
  expected += "\nThe model reads no more than 12 tokens.";
  EXPECT_EQ(run_program(tiny, "--temperature=0 'x abc'").substr(0, expected.size()), expected);
}

TEST(Gpt2Program, ASeedRepeatsItsText) {
  const TinyGpt2 tiny;
  const std::string text = run_program(tiny, "'' --tokens 2 --seed 1");
  EXPECT_EQ(run_program(tiny, "'' --tokens 2 --seed 1"), text);
  EXPECT_NE(run_program(tiny, "'' --tokens 2 --seed 2"), text);
}

TEST(Gpt2Program, WrongArgumentsAreNamed) {
  const TinyGpt2 tiny;
  EXPECT_EQ(run_program(tiny, "x --tokens many", 1), "gpt2: --tokens takes a number from 0 up, and not 'many'\n");
  EXPECT_TRUE(run_program(tiny, "x --top 3", 1).starts_with("gpt2: there is no option --top"));
  EXPECT_TRUE(run_program(tiny, "two words", 1).starts_with("gpt2: give a folder, and a prompt in quotes"));
}

}  // namespace
}  // namespace cubelet::test
