
#include <fmt/format.h>

#include "tests/support/recorded.h"
#include "tests/support/tables.h"
#include "tests/support/tiny_bert.h"
#include "trainer/io/hash.h"
#include "trainer/models/model.h"

namespace trainer::test {
namespace {

constexpr const char* kExportedModels = R"(
function(kind, name, changes={})
  local base = (import 'words.jsonnet') {
    validation_data_path: null,
    trainer+: { num_epochs: 1, optimizer+: { lr: 0.002 }, cuda_device: -1 },
  };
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
    own_classifier: self.encoder { model: pieces { type: 'pretrained_classifier' } },
    own_tagger: self.tagger { model: pieces { type: 'pretrained_tagger' } },
    lora: self.own_classifier { model+: { lora: { target_modules: 'all-linear' } } },
    choice: base {
      dataset_reader: { type: 'commonsenseqa', transformer_model_name: name },
      train_data_path: 'choices.jsonl',
      model: { type: 'transformer_mc', transformer_model: name },
    },
  }[kind])";

struct Exporting : TableWorkspace {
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

  /// Trains, predicts and exports. Returns the export's standard error.
  std::string add(const std::string& arguments, const std::string& input = "texts.jsonl") {
    write("exported.jsonnet", fmt::format("(import 'models.libsonnet')({})", arguments));
    return add_run(train("exported"), input);
  }

  std::string add_run(const Run& finished, const std::string& input = "texts.jsonl") {
    const Run& trained = runs.emplace_back(finished);
    predictions.push_back(json_lines(run({"predict", trained.folder, input}).out));
    const Outcome exported = run({"export", trained.folder, trained.folder / "hub"});
    INFO(exported.err);
    REQUIRE(exported.status == 0);
    reference_arguments.insert(reference_arguments.end(), {trained.folder / "hub", *this / input});
    return exported.err;
  }

  void add_berts() {
    CHECK_THAT(add("'classifier', 'sentence-transformers/all-MiniLM-L6-v2'"),
               ContainsSubstring("holds a BertForSequenceClassification"));
    add("'classifier', 'bert', {tokenizer_kwargs: {do_lower_case: false}}");
    add("'tagger', 'bert'");
    add("'choice', 'bert'", "choice.jsonl");
  }

  void add_robertas_and_distilbert() {
    std::filesystem::create_directory_symlink(test_data() / "oracle/models", path() / "models");
    add("'classifier', 'models/roberta'");
    add("'tagger', 'models/roberta'");
    add("'choice', 'models/roberta'", "choice.jsonl");
    add("'tagger', 'models/distilbert'");
  }

  void add_own_heads() {
    add("'own_classifier', 'bert'");
    for (const auto& [name, changes] : tiny_architectures()) {
      write_tiny_bert(path() / name, changes);
      for (const char* kind : {"lora", "own_tagger"}) add(fmt::format("'{}', '{}'", kind, name));
    }
  }

  /// What `init` writes for each task. The scores are small, since they are compared to within 1e-4.
  void add_tasks() {
    std::filesystem::create_directory_symlink(test_data() / "oracle/models", path() / "models");
    const Strings distilbert = {"--model", "models/distilbert"};
    add_run(train_on_column("Team", "'model.class_weights': 'balanced'", distilbert));
    add_run(train_on_column("Colours", "", distilbert));
    add_run(train_on_column("Colours", "'model.class_weights': 'balanced'", {"--model", "models/roberta"}));
    add_run(train_on_column("red", "", {"--task", "regression"}));
    add_run(train_on_column("red", "", {"--task", "regression", "--model", "models/distilbert"}));
    init({"entities.jsonl", "--model", "models/distilbert"});
    add_run(train("made", kTwoEpochsOfSgd));
  }

  void add_encoder() {
    CHECK_THAT(add("'encoder', 'bert'"),
               ContainsSubstring("note[partial-export]") && ContainsSubstring("`bert_pooler`"));
  }

  /// For each exported folder: sketches of its tensors, and a hash of each other file.
  [[nodiscard]] Json exported_folders() const {
    Json folders = Json::array();
    for (const Run& trained : runs) {
      Json& files = folders.emplace_back();
      for (const Path& file : std::filesystem::directory_iterator(trained.folder / "hub")) {
        const Blob content = Blob::read(file);
        files[file.filename().string()] = file.extension() == ".safetensors"
                                              ? sketches_of(read_safetensors(content))
                                              : Json(fmt::format("{:016x}", stable_hash(content.view())));
      }
    }
    return folders;
  }

  /// Loads the folders with `transformers`, and records them with its predictions under `name`.
  [[nodiscard]] Json live_predictions(const std::string& name) const {
    run_reference("exported.py", reference_arguments);
    Json expected = json_in(path() / "expected");
    record(name, {{"folders", exported_folders()}, {"predictions", expected}}, 4);
    return expected;
  }

  /// Checks that the folders are still those that `transformers` loaded, and returns what it predicted then.
  [[nodiscard]] Json recorded_predictions(const std::string& name) const {
    INFO("after an intended change to training or to the export, run scripts/record");
    const Json expected = json_in(recorded(name));
    check_close(exported_folders(), expected.at("folders"), 1e-5);
    return expected.at("predictions");
  }

  void check_same_predictions(const Json& expected) const {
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

  /// Our head on the exported encoder's first state gives our logits.
  void check_same_encoder(const Json& expected) const {
    const NamedTensors weights = runs.front().weights();
    const auto state = expected.at(0).at(0).at("first_state").get<std::vector<float>>();
    const Json logits = json_of(torch::linear(torch::tensor(state), weights.at("_classification_layer.weight"),
                                              weights.at("_classification_layer.bias")));
    check_close(predictions[0][0].at("logits"), logits, 1e-4);
  }
};

}  // namespace

TEST_CASE_METHOD(Exporting, "an exported BERT has the files and predictions recorded with transformers", "[hub]") {
  add_berts();
  check_same_predictions(recorded_predictions("export/bert.json"));
}

TEST_CASE_METHOD(Exporting, "transformers loads an exported BERT with its head and labels, and predicts the same",
                 "[live][records]") {
  add_berts();
  check_same_predictions(live_predictions("export/bert.json"));
}

TEST_CASE_METHOD(Exporting,
                 "an exported RoBERTa and DistilBERT have the files and predictions recorded with transformers") {
  add_robertas_and_distilbert();
  check_same_predictions(recorded_predictions("export/roberta_distilbert.json"));
}

TEST_CASE_METHOD(Exporting, "transformers loads an exported RoBERTa and DistilBERT, and predicts the same",
                 "[live][records]") {
  add_robertas_and_distilbert();
  check_same_predictions(live_predictions("export/roberta_distilbert.json"));
}

TEST_CASE_METHOD(Exporting,
                 "each architecture's exported heads have the files and predictions recorded with transformers") {
  add_own_heads();
  check_same_predictions(recorded_predictions("export/own_heads.json"));
}

TEST_CASE_METHOD(Exporting,
                 "transformers loads each architecture with its heads and merged adapters, and predicts the same",
                 "[live][records]") {
  add_own_heads();
  check_same_predictions(live_predictions("export/own_heads.json"));
}

TEST_CASE_METHOD(Exporting, "each task of init is exported with the files and predictions recorded with transformers") {
  add_tasks();
  check_same_predictions(recorded_predictions("export/tasks.json"));
  // Read back as pretrained models, they have their problem types and thresholds.
  for (const size_t i : {1U, 3U}) {
    check_close(json_lines(output_of({"predict", runs[i].folder / "hub", "texts.jsonl"})).at(0).at("logits"),
                predictions[i][0].at("logits"), 1e-5);
  }
  const Json scores =
      parse_json(output_of({"evaluate", runs[1].folder / "hub", "table_dev.csv", "-o", "dataset_reader.text_key=Body",
                            "-o", "dataset_reader.label_keys=['blue', 'green', 'red']"}));
  CHECK_THAT(scores.at("macro_f1").get<double>(),
             WithinAbs(runs[1].metrics().at("best_validation_macro_f1").get<double>(), 1e-12));
}

TEST_CASE_METHOD(Exporting, "transformers loads each task of init with its problem type, and predicts the same",
                 "[live][records]") {
  add_tasks();
  check_same_predictions(live_predictions("export/tasks.json"));
}

TEST_CASE_METHOD(Exporting, "a model that transformers does not support is exported as its encoder, with a note") {
  add_encoder();
  check_same_encoder(recorded_predictions("export/encoder.json"));
}

TEST_CASE_METHOD(Exporting, "transformers loads the fine-tuned encoder of a model that it does not support",
                 "[live][records]") {
  add_encoder();
  check_same_encoder(live_predictions("export/encoder.json"));
}

TEST_CASE_METHOD(Exporting, "export refuses a model without a transformer, and a folder that is in use") {
  const Outcome bare = run({"export", train("words").folder, "hub"});
  CHECK(bare.status == 2);
  CHECK_THAT(bare.err, ContainsSubstring("the model has 0 pretrained transformers"));
  CHECK_FALSE(file_exists(path() / "hub"));
  CHECK_THAT(run({"export", train("bert").folder, "hub", "--adapter"}).err, ContainsSubstring("without `lora`"));
  CHECK_FALSE(file_exists(path() / "hub"));
  const std::string before = text_of(path() / "bert/config.json");
  CHECK_THAT(run({"export", train("bert").folder, "bert"}).err, ContainsSubstring("folder-in-use"));
  CHECK(text_of(path() / "bert/config.json") == before);
}

}  // namespace trainer::test
