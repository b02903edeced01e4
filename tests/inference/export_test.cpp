#include <format>

#include "tests/support/runs.h"
#include "trainer/models/model.h"

namespace trainer::test {
namespace {

constexpr const char* kExportedModels = R"(
function(kind, name, changes={})
  local base = (import 'words.jsonnet') { validation_data_path: null, trainer+: { num_epochs: 1, optimizer+: { lr: 0.002 } } };
  local pieces = { type: 'pretrained_transformer', model_name: name };
  local words = pieces { type: 'pretrained_transformer_mismatched' };
  local classifier(pooler) = base {
    dataset_reader+: { tokenizer: pieces + changes, token_indexers: { tokens: pieces + changes }, max_instances: 12 },
    model+: { text_field_embedder: { token_embedders: { tokens: pieces } }, seq2vec_encoder: pooler },
  };
  {
    classifier: classifier({ type: 'bert_pooler', pretrained_model: name }),
    encoder: classifier('cls_pooler'),
    tagger: base {
      dataset_reader: { type: 'conll', token_indexers: { tokens: words } },
      train_data_path: 'tagged.txt',
      model: {
        type: 'simple_tagger',
        text_field_embedder: { token_embedders: { tokens: words { sub_token_mode: 'first' } } },
        encoder: 'pass_through',
      },
    },
    choice: base {
      dataset_reader: { type: 'commonsenseqa', transformer_model_name: name },
      train_data_path: 'choices.jsonl',
      model: { type: 'transformer_mc', transformer_model: name },
    },
  }[kind])";

struct Exporting : Workspace {
  Strings reference_arguments = {*this / "expected"};
  std::vector<Run> runs;
  std::vector<std::vector<Json>> predictions;

  Exporting() {
    write("models.libsonnet", kExportedModels);
    write("tagged.txt", "the O\nreddish B-COLOUR\nsky O\n\nbox B-THING\n");
    write("choices.jsonl", R"({"id": "1", "answerKey": "A", "question": {"stem": "the sky", "choices": )"
                           R"([{"label": "A", "text": "blue"}, {"label": "B", "text": "a box"}]}})");
    write("texts.jsonl", "{\"sentence\": \"The Reddish box is old\"}\n{\"sentence\": \"blue\"}\n");
    write("choice.jsonl", R"({"prefix": "the sky", "alternatives": ["red", "so very blue", "a box"]})");
  }

  /// Trains, predicts and exports. Returns what the export said.
  std::string add(const std::string& arguments, const std::string& input = "texts.jsonl") {
    write("exported.jsonnet", std::format("(import 'models.libsonnet')({})", arguments));
    const Run& trained = runs.emplace_back(train("exported"));
    predictions.push_back(json_lines(run({"predict", trained.folder, input}).out));
    const Outcome exported = run({"export", trained.folder, trained.folder / "hub"});
    INFO(exported.err);
    REQUIRE(exported.status == 0);
    reference_arguments.insert(reference_arguments.end(), {trained.folder / "hub", *this / input});
    return exported.err;
  }

  Json predictions_of_transformers() {
    run_reference("exported.py", reference_arguments);
    return json_in(path() / "expected");
  }

  void check_same_predictions() {
    const Json expected = predictions_of_transformers();
    for (size_t i = 0; i < predictions.size(); ++i) {
      CAPTURE(i);
      REQUIRE(predictions[i].size() == expected.at(i).size());
      const Json ours = Json(predictions[i]).flatten();
      const Json theirs = expected[i].flatten();
      for (const auto& [key, value] : theirs.items()) {
        CAPTURE(key);
        if (value.is_string()) CHECK(ours.at(key) == value);
        if (value.is_number()) CHECK_THAT(ours.at(key).get<double>(), WithinAbs(value.get<double>(), 1e-4));
      }
    }
  }
};

}  // namespace

TEST_CASE_METHOD(Exporting, "transformers loads an exported BERT with its head and labels, and predicts the same") {
  CHECK_THAT(add("'classifier', 'sentence-transformers/all-MiniLM-L6-v2'"),
             ContainsSubstring("holds a BertForSequenceClassification"));
  add("'classifier', 'bert', {tokenizer_kwargs: {do_lower_case: false}}");
  add("'tagger', 'bert'");
  add("'choice', 'bert'", "choice.jsonl");
  check_same_predictions();
}

TEST_CASE_METHOD(Exporting, "the same holds for an exported RoBERTa and DistilBERT") {
  std::filesystem::create_directory_symlink(test_data() / "oracle/models", path() / "models");
  add("'classifier', 'models/roberta'");
  add("'tagger', 'models/roberta'");
  add("'choice', 'models/roberta'", "choice.jsonl");
  add("'tagger', 'models/distilbert'");
  check_same_predictions();
}

TEST_CASE_METHOD(Exporting, "a model that transformers lacks is exported as its fine-tuned encoder, with a note") {
  CHECK_THAT(add("'encoder', 'bert'"), ContainsSubstring("note[partial-export]") && ContainsSubstring("`bert_pooler`"));
  const NamedTensors weights = runs.front().weights();
  const auto state = predictions_of_transformers()[0][0].at("first_state").get<std::vector<float>>();
  const Json logits = json_of(torch::linear(torch::tensor(state), weights.at("_classification_layer.weight"),
                                            weights.at("_classification_layer.bias")));
  for (size_t i = 0; i < logits.size(); ++i) {
    CHECK_THAT(predictions[0][0]["logits"].at(i).get<double>(), WithinAbs(logits[i].get<double>(), 1e-4));
  }
}

TEST_CASE_METHOD(Exporting, "export refuses a model without a transformer, and a folder that is in use") {
  const Outcome bare = run({"export", train("words").folder, "hub"});
  CHECK(bare.status == 2);
  CHECK_THAT(bare.err, ContainsSubstring("the model has 0 pretrained transformers"));
  CHECK_FALSE(file_exists(path() / "hub"));
  const std::string before = text_of(path() / "bert/config.json");
  CHECK_THAT(run({"export", train("bert").folder, "bert"}).err, ContainsSubstring("folder-in-use"));
  CHECK(text_of(path() / "bert/config.json") == before);
}

}  // namespace trainer::test
