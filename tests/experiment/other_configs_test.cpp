// Configs that are for AllenNLP 0.x, or for Python classes: each error says what to do.

#include "tests/support/configs.h"
#include "trainer/base/json_codec.h"

namespace trainer::test {
namespace {

constexpr const char* kCurrentConfig = R"({
  dataset_reader: { type: 'text_classification_json' },
  train_data_path: 'train.jsonl',
  model: {
    type: 'basic_classifier',
    text_field_embedder: { token_embedders: { tokens: { type: 'embedding', embedding_dim: 4 } } },
    seq2vec_encoder: { type: 'bag_of_embeddings' },
  },
  data_loader: { batch_size: 2 },
  trainer: { optimizer: 'adam' },
})";

std::vector<Diagnostic> errors_after(const std::string& changes) {
  std::vector<Diagnostic> found = findings_in({"old.jsonnet", std::string(kCurrentConfig) + " + {" + changes + "}"});
  std::erase_if(found, [](const Diagnostic& finding) { return finding.severity != Severity::error; });
  return found;
}

/// What "write `KEY: VALUE`" advises, without the key.
std::string advised_value(const std::string& help) {
  const size_t start = help.find(": ") + 2;
  return help.substr(start, help.find('`', start) - start);
}

}  // namespace

TEST_CASE("a form of AllenNLP 0.x gets one error, whose replacement is valid") {
  // The old form, its place, and the block that takes the replacement in place of `$`.
  const auto [old_form, path, new_form] = GENERATE(table<std::string, std::string, std::string>({
      {"data_loader:: 0, iterator: {type: 'basic', batch_size: 8}", "iterator", "data_loader: $"},
      {"data_loader:: 0, iterator: {type: 'bucket', sorting_keys: [['tokens', 'num_tokens']]}", "iterator",
       "data_loader: $"},
      {"dataset_reader+: {tokenizer: {type: 'word', word_splitter: {type: 'just_spaces'}}}", "dataset_reader.tokenizer",
       "dataset_reader+: {tokenizer: $}"},
      {"dataset_reader+: {token_indexers: {bert: {type: 'bert-pretrained', pretrained_model: 'bert-base-cased'}}}",
       "dataset_reader.token_indexers.bert", "dataset_reader+: {token_indexers: {tokens: $}}"},
      {"model+: {initializer: [['weight', {type: 'normal'}], ['bias', 'prevent']]}", "model.initializer",
       "model+: {initializer: $}"},
      {"model+: {regularizer: [['weight', {type: 'l2'}]]}", "model.regularizer", "model+: {regularizer: $}"},
      {"trainer+: {cuda_device: [0, 1]}", "trainer.cuda_device", "distributed: $"},
  }));
  CAPTURE(old_form);
  const std::vector<Diagnostic> errors = errors_after(old_form);
  REQUIRE(errors.size() == 1);
  CHECK(errors.front().config_path == path);
  CHECK_THAT(errors.front().message, ContainsSubstring("is AllenNLP 0.x's syntax"));
  std::string replaced = new_form;
  CHECK(errors_after(replaced.replace(replaced.find('$'), 1, advised_value(errors.front().help))).empty());
}

TEST_CASE("an embedder without token_embedders is told where its embedders go") {
  const auto errors = errors_after("model+: {text_field_embedder: {tokens: {type: 'embedding', embedding_dim: 4}}}");
  REQUIRE(errors.size() == 1);
  CHECK(parse_json(advised_value(errors.front().help)) == Json{{"token_embedders", {{"tokens", "..."}}}});
}

TEST_CASE("an unknown type's error suggests --include-package, and names allennlp_models for a type of AllenNLP") {
  const auto [changes, note] = GENERATE(table<std::string, std::string>({
      {"model: {type: 'their_model'}", "if it is a Python class, pass `--include-package PACKAGE`"},
      {"dataset_reader: {type: 'their_reader'}", "if it is a Python class, pass `--include-package PACKAGE`"},
      {"model: {type: 'esim'}", "with `--include-package allennlp_models`, AllenNLP itself builds"},
  }));
  const std::vector<Diagnostic> errors = errors_after(changes);
  REQUIRE(errors.size() == 1);
  CHECK_THAT(errors.front().notes.back(), ContainsSubstring(note));
}

}  // namespace trainer::test
