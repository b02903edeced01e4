#include <format>
#include <set>

#include "tests/support/configs.h"
#include "tests/support/process.h"
#include "trainer/data/random.h"
#include "trainer/data/reader.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/parameters.h"
#include "trainer/text/unicode.h"

namespace trainer::test {
namespace {

Strings hub_models() { return {"bert-base-cased", "distilbert-base-uncased", "roberta-base", "xlm-roberta-base"}; }

/// The script writes a file for each model into `scratch`, named by its position.
void run_for_models(const std::string& script, const std::string& input, const Scratch& scratch,
                    const Strings& models) {
  Strings arguments = {input, scratch.path()};
  arguments.insert(arguments.end(), models.begin(), models.end());
  run_reference(script, arguments);
}

std::string transformer_block(const std::string& model, const std::string& more = "") {
  return std::format("{{type: 'pretrained_transformer', model_name: '{}', {}}}", model, more);
}

std::vector<int32_t> ids_of(const Tokens& tokens) {
  std::vector<int32_t> ids;
  for (const Token& token : tokens) ids.push_back(token.id.value_or(-1));
  return ids;
}

Strings texts_that_differ(const std::string& model, const Strings& texts, const Json& expected) {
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
  return differing;
}

void check_token_ids(const Strings& texts) {
  const Scratch scratch;
  run_for_models("token_ids.py", scratch.write("texts", to_text(texts)), scratch, hub_models());
  for (int index = 0; const std::string& model : hub_models()) {
    Strings differing = texts_that_differ(model, texts, json_in(scratch / std::to_string(index++)));
    const size_t count = differing.size();
    differing.resize(std::min<size_t>(count, 5));
    INFO(model << ", such as " << Json(differing).dump(-1, ' ', true));
    CHECK(count == 0);
  }
}

/// Special tokens, spaces, marks and scripts in any order.
Strings awkward_texts() {
  const Strings parts = {"[SEP]",  "[sep]", "[MASK]", "<mask>", "<s>",    "</s>",         "<pad>",  "<unk>",  " ",
                         " ",      "  ",    "\t",     "\n",     "\u00A0", "\u200B",       "\u200D", "\u0301", "\u0323",
                         "\u2581", "'s",    "'LL",    "'",      "a",      "Word",         "12",     "½",      "İ",
                         "ΟΔΟΣ",   "ﬁ",     "ｶﾞ",     "你好",   "한",     "\u1112\u1161", "कि",     "😀",     "🇩🇪",
                         "...",    "##",    "Ġ"};
  Strings texts = {"", " ", std::string(100, 'a'), std::string(101, 'a')};
  Random random{1};
  while (texts.size() < 4000) {
    std::string& text = texts.emplace_back();
    for (uint64_t left = 1 + (random.next() % 6); left > 0; --left) text += parts[random.next() % parts.size()];
  }
  return texts;
}

void check_hidden_states(const std::string& model, const std::string& pairs, const WeightsFile& expected) {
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
  Dataset dataset = reader->read(TextFile::read(pairs), Purpose::prediction, reporter);
  dataset.index(vocabulary);
  const auto embedder = build<TokenEmbedder>(block, context);
  embedder->eval();

  const Packed states = embedder->forward(Batch(dataset, all_rows(dataset), torch::kCPU).text("tokens").at("t"));
  NamedTensors ours = {{"states", states.values}};
  NamedTensors parameters;
  if (expected.contains("pooled")) {
    const auto pooler = build<Seq2VecEncoder>(std::format("{{type: 'bert_pooler', pretrained_model: '{}'}}", model),
                                              embedder->output_width(), context);
    ours["pooled"] = pooler->forward(states);
    parameters = state_of(*pooler);
  }
  torch::Tensor loss = torch::zeros({});
  for (const auto& [name, output] : ours) loss = loss + output.matmul(expected.view("direction")).mean();
  loss.backward();

  parameters.merge(state_of(*embedder->children().front()));
  for (const auto& [name, parameter] : parameters) ours[name] = parameter.grad().slice(0, 0, 128);
  REQUIRE(ours.size() + 1 == expected.tensor_names().size());
  for (const auto& [name, tensor] : ours) {
    CAPTURE(model, name);
    CHECK((tensor - expected.view(name)).abs().max().item<double>() < 1e-4);
  }
}

}  // namespace

TEST_CASE("token ids equal those of transformers on every line of the public data") {
  std::set<std::string> lines;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test_data() / "data")) {
    if (!entry.is_regular_file()) continue;
    TextFile::read(entry.path()).for_each_line([&](std::string_view line, int) { lines.emplace(line); });
  }
  REQUIRE(lines.size() > 100000);
  check_token_ids({lines.begin(), lines.end()});
}

TEST_CASE("token ids equal those of transformers for special tokens and every character of Unicode") {
  constexpr char32_t kCharactersInText = 16;
  Strings texts = awkward_texts();
  for (char32_t first = 0; first <= 0x10FFFF; first += kCharactersInText) {
    const bool surrogate = first >= 0xD800 && first <= 0xDFFF;
    const bool empty_plane = first >= 0x34000 && (first < 0xE0000 || first > 0xE0200);
    if (surrogate || (empty_plane && first % 0x1010 != 0)) continue;
    std::u32string text;
    for (char32_t character = first; character < first + kCharactersInText; ++character) {
      text += {U'a', character, U'b', U' '};
    }
    texts.push_back(unicode::encode(text));
  }
  check_token_ids(texts);
}

TEST_CASE("hidden states and gradients equal those of transformers") {
  const Scratch scratch;
  const std::string pairs = scratch.write("pairs", R"({"text": "Where is my card?", "pair": "It left on Monday."}
{"text": "Hi", "pair": "!"}
{"text": "A longer text, so that the others are padded: naïve café, 你好, [PAD], <pad>, xylophony.", "pair": "Yes."})");
  Strings models = hub_models();
  models.emplace_back("sentence-transformers/all-MiniLM-L6-v2");
  run_for_models("hidden_states.py", pairs, scratch, models);
  for (int index = 0; const std::string& model : models) {
    check_hidden_states(model, pairs, WeightsFile(scratch / std::to_string(index++)));
  }
}

TEST_CASE("a tokenizer feature that we do not compute is refused by name") {
  const auto [model, pointer, value, named] = GENERATE(table<std::string, std::string, Json, std::string>({
      {"bert", "/model/type", "WordLevel", "WordLevel"},
      {"bert", "/normalizer/type", "NFKC", "NFKC"},
      {"bert", "/pre_tokenizer/type", "Whitespace", "Whitespace"},
      {"bert", "/added_tokens/0", {{"id", 9}, {"content", "x"}, {"single_word", true}}, "single_word"},
      {"roberta", "/model/dropout", 0.1, "dropout"},
      {"roberta", "/model/byte_fallback", true, "byte_fallback"},
      {"roberta", "/model/end_of_word_suffix", "</w>", "end_of_word_suffix"},
      {"roberta", "/pre_tokenizer/use_regex", false, "use_regex"},
      {"roberta", "/post_processor/type", "ByteLevel", "ByteLevel"},
  }));
  Json definition = json_in(test_data() / "oracle/models" / model / "tokenizer.json");
  definition[Json::json_pointer(pointer)] = value;
  const Scratch scratch;
  write_json(scratch / "tokenizer.json", definition);
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const Diagnostic error =
      error_from([&] { std::ignore = build<Tokenizer>(transformer_block(scratch.path()), store); });
  CHECK(error.code == Code::invalid_pretrained);
  CHECK_THAT(error.message, ContainsSubstring(named) && ContainsSubstring("not supported"));
}

}  // namespace trainer::test
