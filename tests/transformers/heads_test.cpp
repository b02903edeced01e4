// The parts of a checkpoint other than its backbone: its head, its labels and its pooling.

#include <fmt/format.h>

#include "tests/plugins/fixtures/workspace.h"
#include "tests/support/configs.h"
#include "tests/support/recorded.h"
#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"
#include "tests/transformers/reference_models.h"
#include "trainer/data/reader.h"
#include "trainer/models/model.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"

namespace trainer::test {
namespace {

constexpr const char* kOwnHead = "model: {type: 'pretrained_classifier', model_name: 'bert'},";

struct FineTuned : Workspace {
  const Strings hub_names = {"distilbert/distilbert-base-uncased-finetuned-sst-2-english", "dslim/bert-base-NER"};
  const Strings sentences = {"Ada Lovelace wrote to Babbage in London", "A dull , overlong film from Warner Bros"};

  FineTuned() {
    write("texts.jsonl", to_text({{"sentence", sentences[0]}}) + "\n" + to_text({{"sentence", sentences[1]}}));
  }

  [[nodiscard]] std::vector<Json> predictions_of(const std::string& model) const {
    const Outcome outcome = run({"predict", model, "texts.jsonl"});
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return json_lines(outcome.out);
  }

  void check_hub_predictions(const Json& expected) const {
    for (size_t model = 0; model < hub_names.size(); ++model) {
      const std::vector<Json> rows = predictions_of(hub_names[model]);
      REQUIRE(rows.size() == sentences.size());
      for (size_t row = 0; row < rows.size(); ++row) {
        for (const auto& [key, value] : expected.at(model).at(row).items()) check_close(rows[row].at(key), value, 1e-4);
      }
    }
  }

  /// The output of the model's own pooling.
  [[nodiscard]] Json vectors_of(const std::string& model) const {
    RecordingReporter reporter;
    PretrainedStore store(reporter);
    const Vocabulary vocabulary;
    const BuildContext context{vocabulary, store};
    const std::string block = transformer_block(model);
    const auto reader = build<DatasetReader>(
        fmt::format("{{type: 'text_classification_json', tokenizer: {0}, token_indexers: {{t: {0}}}}}", block), store);
    Dataset dataset = reader->read(TextFile::read(path() / "texts.jsonl"), Purpose::prediction, reporter);
    dataset.index(vocabulary);
    const auto embedder = build<TokenEmbedder>(block, context);
    embedder->eval();
    const auto pooler =
        build<Seq2VecEncoder>(fmt::format("{{type: 'sentence_transformers_pooler', pretrained_model: '{}'}}", model),
                              embedder->output_width(), context);
    return json_of(
        pooler->forward(embedder->forward(Batch(dataset, all_rows(dataset), torch::kCPU).text("tokens").at("t"))));
  }
};

}  // namespace

TEST_CASE_METHOD(FineTuned, "fine-tuned hub models predict by name what was recorded from transformers", "[hub]") {
  check_hub_predictions(json_in(recorded("hub_heads.json")));
}

TEST_CASE_METHOD(FineTuned, "fine-tuned hub models predict by name what transformers predicts", "[live][records]") {
  run_reference("exported.py",
                {*this / "expected", hub_names[0], *this / "texts.jsonl", hub_names[1], *this / "texts.jsonl"});
  check_hub_predictions(json_in(path() / "expected"));
  record("hub_heads.json", json_in(path() / "expected"));
}

TEST_CASE_METHOD(FineTuned, "a sentence model's own pooling gives the vectors recorded from sentence-transformers",
                 "[hub]") {
  check_close(vectors_of(kMiniLm), json_in(recorded("sentence_vectors.json")), 1e-4);
}

TEST_CASE_METHOD(FineTuned, "a dense module whose path cannot be its name is refused") {
  const std::string folder = GENERATE("", "2.Dense", "../Dense");
  write_tiny_bert(path() / "sentences");
  create_folder(path() / "sentences/pooling");
  write("sentences/pooling/config.json", R"({"pooling_mode_mean_tokens": true})");
  write_json(path() / "sentences/modules.json",
             {{{"type", "models.Pooling"}, {"path", "pooling"}}, {{"type", "models.Dense"}, {"path", folder}}});
  const Diagnostic error = error_from([&] { std::ignore = vectors_of(path() / "sentences"); });
  CHECK(error.code == Code::invalid_pretrained);
  CHECK(error.span.file.ends_with("modules.json"));
  CHECK_THAT(error.message, ContainsSubstring("path"));
}

TEST_CASE_METHOD(FineTuned, "each kind of pooling gives the vectors of sentence-transformers", "[live][records]") {
  run_reference("sentence_vectors.py", {*this / "expected", *this / "mixed", kMiniLm, sentences[0], sentences[1]});
  const Json expected = json_in(path() / "expected");
  for (const auto& [model, vectors] : expected.items()) check_close(vectors_of(model), vectors, 1e-4);
  record("sentence_vectors.json", expected.at(kMiniLm), 1);
}

TEST_CASE_METHOD(FineTuned, "a Hugging Face folder evaluates with its own labels, and trains further with its head") {
  const Run first = train("bert", kOwnHead);
  CHECK_THAT(first.err, ContainsSubstring("note[unmatched-weights]") && ContainsSubstring("classifier"));
  REQUIRE(run({"export", first.folder, "tuned"}).status == 0);
  const double loss = first.metrics().at("best_validation_loss");
  const Json scores = Json::parse(run({"evaluate", "tuned", "validation.jsonl", "--batch-size", "4"}).out);
  CHECK(scores.at("accuracy") == first.metrics().at("best_validation_accuracy"));

  // One row gives the vocabulary another order of labels than the head's.
  const std::string tuned = "model: {type: 'pretrained_classifier', model_name: 'tuned'}, 'trainer.optimizer.lr': 0,";
  const Run further = train("bert", tuned + "train_data_path: 'one_row.jsonl'");
  CHECK_THAT(further.err, !ContainsSubstring("unmatched-weights"));
  CHECK_THAT(further.metrics().at("best_validation_loss").get<double>(), WithinAbs(loss, 1e-6));

  write("other.jsonl", R"({"text": "a box", "label": "pink"})");
  CHECK_THAT(run({"evaluate", "tuned", "other.jsonl"}).err,
             ContainsSubstring("`pink`") && ContainsSubstring("`green`"));
  CHECK_THAT(train("bert", tuned + "train_data_path: 'other.jsonl'", 2).err, ContainsSubstring("`new_head: true`"));
  train("bert", tuned + "train_data_path: 'other.jsonl', 'model.new_head': true");
  CHECK_THAT(run({"predict", "bert", "texts.jsonl"}).err, ContainsSubstring("has no head"));

  const Run dropping = train("bert", "'model.text_field_embedder.token_embedders.tokens.model_name': 'tuned'");
  CHECK_THAT(dropping.err, ContainsSubstring("note[unmatched-weights]") && ContainsSubstring("classifier"));
}

TEST_CASE_METHOD(Workspace, "another architecture is refused by its `model_type` before any other file is read") {
  std::filesystem::remove_all(path() / "bert");
  write_json(path() / "bert/config.json", {{"model_type", "t5"}});
  const std::string model = GENERATE("", kOwnHead, "model: {type: 'transformer_mc', transformer_model: 'bert'}");
  CHECK_THAT(train("bert", model, 2).err,
             ContainsSubstring("`model_type: \"t5\"`") && ContainsSubstring("`plugins: ['python']`"));
}

TEST_CASE_METHOD(Workspace, "a plugin adds a backbone") {
  Json config = json_in(path() / "bert/config.json");
  config["model_type"] = "lookup";
  write_json(path() / "bert/config.json", config);
  const std::string plugin = PluginWorkspace::fixture("every_kind");
  const Run trained = train("bert", kOwnHead + on_ranks(2), 0, {"--plugin", plugin});
  const Json scores = Json::parse(run({"evaluate", trained.archive(), "validation.jsonl", "--plugin", plugin}).out);
  CHECK(scores.at("accuracy") == trained.metrics().at("best_validation_accuracy"));
  CHECK_THAT(run({"evaluate", trained.archive(), "validation.jsonl"}).err, ContainsSubstring("every_kind"));
}

}  // namespace trainer::test
