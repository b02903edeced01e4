#include <format>

#include "tests/support/configs.h"
#include "tests/support/process.h"
#include "trainer/data/reader.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/parameters.h"
#include "trainer/nn/encoders.h"
#include "trainer/text/unicode.h"

namespace trainer::test {
namespace {

constexpr const char* kMiniLm = "sentence-transformers/all-MiniLM-L6-v2";
constexpr const char* kBertBase = "bert-base-uncased";

std::string transformer_block(const std::string& model, const std::string& more = "") {
  return std::format("{{type: 'pretrained_transformer', model_name: '{}', {}}}", model, more);
}

std::vector<int32_t> ids_of(const Tokens& tokens) {
  std::vector<int32_t> ids;
  for (const Token& token : tokens) ids.push_back(token.id.value_or(-1));
  return ids;
}

void check_token_ids(const std::string& model, const Strings& texts) {
  const Scratch scratch;
  run_reference("token_ids.py", {model, scratch.write("texts", to_text(texts)), scratch / "expected"});
  const Json expected = json_in(scratch / "expected");
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const auto whole = build<Tokenizer>(transformer_block(model), store);
  const auto cutting = build<Tokenizer>(transformer_block(model, "max_length: 24"), store);

  Strings differing;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (expected["ids"].at(i) != ids_of(whole->tokenize(texts[i]))) differing.push_back(texts[i]);
  }
  for (size_t i = 0; i < expected["pair_ids"].size(); ++i) {
    const Tokens pair = cutting->tokenize_pair(texts[i], texts[i + 1]);
    Json types = Json::array();
    for (const Token& token : pair) types.push_back(token.type_id);
    if (expected["pair_ids"][i] != ids_of(pair) || expected["pair_types"][i] != types) {
      differing.push_back(texts[i] + " + " + texts[i + 1]);
    }
  }
  INFO(model << ", the first of " << differing.size() << ": "
             << (differing.empty() ? "" : Json(differing[0]).dump(-1, ' ', true)));
  CHECK(differing.size() == 0);  // NOLINT(readability-container-size-empty): a failure then prints the count.
}

}  // namespace

TEST_CASE("token ids equal those of transformers on every line of the public data") {
  Strings lines;
  for (const char* set : {"banking77", "wnut17", "rewrite_zh"}) {
    for (const auto& entry : std::filesystem::directory_iterator(test_data() / "data" / set)) {
      TextFile::read(entry.path()).for_each_line([&](std::string_view line, int) { lines.emplace_back(line); });
    }
  }
  REQUIRE(lines.size() > 130000);
  check_token_ids(GENERATE(kMiniLm, kBertBase), lines);
}

TEST_CASE("token ids equal those of transformers for every character of Unicode") {
  Strings texts = {"",
                   " ",
                   "a[SEP]b [sep] [MASK]x",
                   "İstanbul ΟΔΟΣ",
                   "e\u0323\u0301\u0302",
                   std::string(100, 'a'),
                   std::string(101, 'a')};
  for (char32_t character = 0; character <= 0x10FFFF; ++character) {
    const bool surrogate = character >= 0xD800 && character <= 0xDFFF;
    const bool empty_plane = character >= 0x34000 && (character < 0xE0000 || character > 0xE0200);
    if (!surrogate && (!empty_plane || character % 0x1001 == 0)) {
      texts.push_back(unicode::encode(std::u32string{U'a', character, U'b'}));
    }
  }
  check_token_ids(kMiniLm, texts);
}

TEST_CASE("hidden states and gradients equal those of transformers") {
  const std::string model = GENERATE(kMiniLm, kBertBase);
  CAPTURE(model);
  const Scratch scratch;
  const std::string pairs = scratch.write("pairs", R"({"text": "Where is my card?", "pair": "It left on Monday."}
{"text": "Hi", "pair": "!"}
{"text": "A much longer text, so that the others are padded: naïve café, 你好, [PAD] and unpronounceable words.", "pair": "Yes."})");
  run_reference("bert_states.py", {model, pairs, scratch / "expected"});
  const WeightsFile expected(scratch / "expected");

  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const Vocabulary vocabulary;
  const BuildContext context{vocabulary, store};
  const std::string block = transformer_block(model);
  const auto reader = build<DatasetReader>(
      std::format(
          "{{type: 'text_classification_json', text_pair_key: 'pair', tokenizer: {0}, token_indexers: {{t: {0}}}}}",
          block),
      store);
  Dataset dataset = reader->read(TextFile::read(pairs), Purpose::prediction);
  dataset.index(vocabulary);
  const auto embedder = build<TokenEmbedder>(block, context);
  const auto pooler = build<Seq2VecEncoder>(std::format("{{type: 'bert_pooler', pretrained_model: '{}'}}", model),
                                            embedder->output_width(), context);
  embedder->eval();

  const Packed states = embedder->forward(Batch(dataset, all_rows(dataset), torch::kCPU).text("tokens").at("t"));
  const torch::Tensor pooled = pooler->forward(states);
  (states.values.matmul(expected.view("direction")).mean() + pooled.matmul(expected.view("direction")).mean())
      .backward();

  const auto error = [&](const std::string& name, const torch::Tensor& ours) {
    return (ours - expected.view(name)).abs().max().item<double>();
  };
  CHECK(error("states", states.values) < 1e-4);
  CHECK(error("pooled", pooled) < 1e-4);
  NamedTensors parameters = state_of(*pooler);
  parameters.merge(state_of(*embedder->children().front()));
  CHECK(parameters.size() + 3 == expected.tensor_names().size());
  for (const auto& [name, parameter] : parameters) {
    CAPTURE(name);
    CHECK(error(name, parameter.grad()) < 1e-4);
  }
}

}  // namespace trainer::test
