#include "tests/support/runs.h"

namespace trainer::test {

TEST_CASE_METHOD(Workspace, "mistakes that need the built model come together, once, before step 1") {
  const Strings flags = GENERATE(Strings{}, Strings{"--dry-run"});
  const Run result = train("bert", on_ranks(2) + R"(
      'model.seq2vec_encoder.embedding_dim': 768,
      'trainer.validation_metric': '+acuracy',
      'trainer.optimizer.parameter_groups': [[['pooller'], {lr: 0}]],
      'trainer.no_grad': ['decoder'])",
                           2, flags);
  const std::vector<Diagnostic> errors = result.diagnostics();
  REQUIRE(codes_of(errors) == Strings{"size-mismatch", "unknown-metric", "unmatched-regex", "unmatched-regex"});
  CHECK(errors[0].message == "`model.seq2vec_encoder.embedding_dim` is 768, but its input is 16 wide");
  CHECK(errors[0].notes.at(0) ==
        "the width 16 comes from `model.text_field_embedder.token_embedders.tokens.model_name`");
  CHECK(errors[1].help == "did you mean `accuracy`?");
  CHECK(errors[2].help == "did you mean `pooler`?");
  CHECK(occurrences(result.err, "error[") == 4);
  CHECK_FALSE(file_exists(result.folder / "metrics.json"));
}

TEST_CASE_METHOD(Workspace, "parts that do not fit together are named under --dry-run") {
  write("empty.jsonl", "\n");
  write("long.jsonl", to_text({{"text", std::string(70, '!')}, {"label", "red"}}));
  const auto [config, overrides, code, text] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"words", "'dataset_reader.token_indexers': {words: 'single_id'}", "input-mismatch", "keys are `tokens`, but"},
      {"words", "'dataset_reader.token_indexers': {tokens: {namespace: 'words'}}", "input-mismatch",
       "no indexer fills"},
      {"words", "'model.text_field_embedder.token_embedders.tokens.num_embeddings': 3", "size-mismatch", "3 vectors"},
      {"words", "'model.num_labels': 2", "size-mismatch", "3 labels"},
      {"words", "'model.seq2vec_encoder': {type: 'bert_pooler', pretrained_model: 'bert'}", "size-mismatch",
       "16 wide, but its input is 8 wide"},
      {"words", "'trainer.optimizer.parameter_groups': [[['weight'], {}], [['_layer'], {}]]", "conflicting-options",
       "_classification_layer.weight"},
      {"words", "'trainer.no_grad': ['.']", "conflicting-options", "no parameter"},
      {"words", "'data_loader.batch_size': 50, 'data_loader.drop_last': true", "out-of-range", "no batch"},
      {"words",
       "validation_data_path: null, 'trainer.learning_rate_scheduler': {type: 'reduce_on_plateau', mode: 'max'}",
       "missing-key", "validation_data_path"},
      {"words", "validation_data_path: 'absent.jsonl'", "unreadable-file", "absent.jsonl"},
      {"words", "validation_data_path: 'empty.jsonl'", "invalid-data", "no rows"},
      {"bert", "'dataset_reader.tokenizer': 'whitespace'", "input-mismatch", "does not come from the tokenizer"},
      {"bert", "'dataset_reader.token_indexers.tokens': 'single_id'", "input-mismatch", "does not fit"},
      {"bert", "validation_dataset_reader: 'text_classification_json'", "input-mismatch", "does not fit"},
      {"words", "validation_data_loader: {batch_sampler: {type: 'bucket', batch_size: 2, sorting_keys: ['txt']}}",
       "input-mismatch", "no field `txt`"},
      {"bert", "'dataset_reader.token_indexers.words': {namespace: 'tags'}", "input-mismatch", "shares the namespace"},
      {"bert", "validation_data_path: 'long.jsonl'", "invalid-data", "72 word pieces"},
  }));
  const Diagnostic error = train(config, overrides, 2, {"--dry-run"}).diagnostics().back();
  CHECK(name_of(error.code) == code);
  CHECK_THAT(error.message, ContainsSubstring(text));
  CHECK_FALSE(error.span.file.empty());
}

TEST_CASE_METHOD(Workspace, "a model that does not fit in memory gives out-of-memory, not an internal error") {
  const std::string table = "'model.text_field_embedder.token_embedders.tokens.";
  const Run result = train(
      "words",
      table + "num_embeddings': 1e9, " + table + "embedding_dim': 1e7, 'model.seq2vec_encoder.embedding_dim': 1e7", 3);
  CHECK(codes_of(result.diagnostics()) == Strings{"out-of-memory"});
}

TEST_CASE_METHOD(Workspace, "a regex that matches nothing is only a warning beside one that matches") {
  const Run result =
      train("words", "'trainer.optimizer.parameter_groups': [[['bias', 'layer_norm'], {weight_decay: 0}]]");
  REQUIRE(codes_of(result.diagnostics()) == Strings{"unmatched-regex"});
  CHECK(result.diagnostics()[0].config_path == "trainer.optimizer.parameter_groups.0.0.1");
}

}  // namespace trainer::test
