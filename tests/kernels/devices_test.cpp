// Every model on a device that is not the CPU: the stand-in everywhere, and a GPU where there is one.

#include <fmt/format.h>

#include "tests/plugins/fixtures/workspace.h"
#include "tests/support/runs.h"

namespace trainer::test {
namespace {

constexpr const char* kModelsOnDevices = R"(
local words = import 'words.jsonnet';
local bert = import 'bert.jsonnet';
local pieces = { type: 'pretrained_transformer', model_name: 'bert' };
local classifier(model) = words { model+: model };
local tagger(model, indexers, embedders) = words {
  dataset_reader: { type: 'conll', token_indexers: indexers },
  train_data_path: 'tagged.txt',
  validation_data_path: 'tagged.txt',
  model: { text_field_embedder: { token_embedders: embedders }, label_encoding: 'BIO' } + model,
};
local mismatched = { tokens: pieces { type: 'pretrained_transformer_mismatched' } };
local layers = { num_layers: 1, hidden_dims: 8, activations: 'prelu', dropout: 0.1 };
{
  bert: bert { trainer+: { optimizer: 'huggingface_adamw', num_gradient_accumulation_steps: 2 } },
  windows: bert { model+: {
    text_field_embedder: { token_embedders: { tokens: pieces { max_length: 5, last_layer_only: false } } },
    seq2vec_encoder: { type: 'bert_pooler', pretrained_model: 'bert' },
  } },
  cnn: classifier({ seq2vec_encoder: { type: 'cnn', num_filters: 3 }, feedforward: layers })
       { trainer+: { optimizer: 'adagrad', moving_average: {}, grad_clipping: 0.1 } },
  encoders: classifier({
    seq2seq_encoder: { type: 'compose', encoders: [
      { type: 'pytorch_transformer', num_layers: 1, num_attention_heads: 2, feedforward_hidden_dim: 8,
        positional_encoding: 'sinusoidal' },
      { type: 'feedforward', feedforward: layers },
      { type: 'rnn', hidden_size: 4 },
    ] },
    seq2vec_encoder: { type: 'gru', hidden_size: 4, bidirectional: true },
  }),
  regularized: classifier({ regularizer: { regexes: [['weight', 'l2']] } }),
  choices: words {
    dataset_reader: { type: 'commonsenseqa', transformer_model_name: 'bert' },
    train_data_path: 'choices.jsonl',
    validation_data_path: 'choices.jsonl',
    model: { type: 'transformer_mc', transformer_model: 'bert' },
  },
  tagger: tagger({ type: 'simple_tagger', encoder: 'pass_through' }, mismatched, mismatched),
  crf: tagger(
    { type: 'crf_tagger', encoder: { type: 'lstm', hidden_size: 4, bidirectional: true }, label_weights: { O: 0.5 } },
    { tokens: 'single_id', token_characters: 'characters' },
    { tokens: { embedding_dim: 4 }, token_characters: {
      type: 'character_encoding',
      embedding: { embedding_dim: 3, vocab_namespace: 'token_characters' },
      encoder: { type: 'cnn', num_filters: 3, ngram_filter_sizes: [3] },
    } }),
  rewrite: (import 'configs/task_camrest.jsonnet') {
    train_data_path: 'dialogues.txt',
    validation_data_path: 'dialogues.txt',
    // The stand-in's LSTM rounds differently, which would flip the U-Net's ReLUs and maxima.
    model+: { feature_sel: 127, unet_down_channel: 4, text_encoder: 'pass_through' },
    data_loader: { batch_size: 2 },
    trainer: words.trainer,
  },
})";

struct Devices : Workspace {
  Devices() {
    std::filesystem::create_directory_symlink(Path(kSourceFolder) / "configs", path() / "configs");
    std::filesystem::create_directory_symlink(PluginWorkspace::example_folder(), path() / "example");
    write("models.libsonnet", kModelsOnDevices);
    std::string tagged;
    std::string choices;
    std::string dialogues;
    for (const std::string colour : {"red", "green", "blue", "reddish", "very old", "not so blue"}) {
      tagged += fmt::format("the O\n{} B-COLOUR\nsky I-COLOUR\n\nbox O\n\n", colour.substr(0, colour.find(' ')));
      dialogues += fmt::format("a {0} box\t\tso old\t\tis it old\t\tis a {0} box old\n", colour);
      const Json options = {{{"label", "A"}, {"text", colour}}, {{"label", "B"}, {"text", "a box"}}};
      choices +=
          to_text({{"id", colour}, {"answerKey", "A"}, {"question", {{"stem", "the sky"}, {"choices", options}}}});
      choices += "\n";
    }
    write("tagged.txt", tagged);
    write("choices.jsonl", choices);
    write("dialogues.txt", dialogues);
  }

  std::string model(const std::string& name) {
    write(name + "_model.jsonnet", fmt::format("(import 'models.libsonnet').{}", name));
    return name + "_model";
  }

  Run on_stand_in(const std::string& config, const std::string& overrides = "", int status = 0, Strings flags = {}) {
    flags.insert(flags.end(), {"--plugin", PluginWorkspace::fixture("stand_in")});
    return train(config, overrides + "distributed: null, 'trainer.cuda_device': 0,", status, flags);
  }

  /// The stand-in draws the random numbers of the CPU's plain paths.
  void check_equals_cpu(const std::string& config, const std::string& overrides = "", const Strings& flags = {}) {
    CAPTURE(config);
    const ScopedVariable plain("TRAINER_KERNELS", "plain");
    check_same_result(train(config, overrides + "distributed: null, 'trainer.cuda_device': -1", 0, flags),
                      on_stand_in(config, overrides, 0, flags));
  }

  void check_host_synchronizations(const std::string& name) {
    CAPTURE(name);
    // The tagger fetches its tags. The CRF also fetches its transitions and scores.
    const std::map<std::string, int> more = {{"tagger", 1}, {"crf", 4}};
    const Run run = on_stand_in(model(name), "'trainer.callbacks': ['print_waits'],");
    CHECK_THAT(text_of(run.folder / "out_worker0.log"),
               ContainsSubstring(fmt::format("step 2 waits {}\n", 1 + (more.contains(name) ? more.at(name) : 0))));
  }

  void check_bfloat16_loss(const std::string& name) {
    CAPTURE(name);
    const ScopedVariable plain("TRAINER_KERNELS", "plain");
    const double exact = train(model(name)).metrics().at("training_loss");
    const double rounded = train(model(name), "'trainer.use_amp': true").metrics().at("training_loss");
    CHECK(rounded != exact);
    CHECK_THAT(rounded, WithinRel(exact, 0.05));
  }

  void require_gpu() {
    if (run({"train", "words.jsonnet", "-s", "probe", "--dry-run", "-o", "{'trainer.cuda_device': 0}"}).status != 0) {
      SKIP("there is no GPU");
    }
  }
};

Strings built_in_models() { return {"bert", "windows", "cnn", "encoders", "regularized", "choices", "tagger", "crf"}; }

constexpr const char* kShortSgd =
    "'trainer.num_epochs': 2, 'data_loader.batch_size': 40, 'trainer.optimizer.type': 'sgd',";

constexpr const char* kNoDropout =
    "'model.dropout': 0, 'model.text_field_embedder.token_embedders.tokens.eval_mode': true,";

}  // namespace

TEST_CASE_METHOD(Devices, "the stand-in device rejects a model that leaves a tensor on the host") {
  std::ignore = train("odd", "'model.oddity': 'homebound'");
  CHECK_THAT(on_stand_in("odd", "'model.oddity': 'homebound',", 3).err,
             ContainsSubstring("mixes the stand-in device with the CPU"));
}

TEST_CASE_METHOD(Devices, "a BERT classifier and a CRF tagger train on the stand-in device as on the CPU") {
  for (const char* name : {"bert", "crf"}) check_equals_cpu(model(name));
}

TEST_CASE_METHOD(Devices, "each built-in model trains on the stand-in device as on the CPU", "[slow]") {
  for (const std::string& name : built_in_models()) check_equals_cpu(model(name));
}

TEST_CASE_METHOD(Devices, "a model of each plugin trains on the stand-in device as on the CPU") {
  check_equals_cpu(model("rewrite"));
  check_equals_cpu("example/config", std::string(kShortSgd) + "plugins: [],",
                   {"--plugin", PluginWorkspace::example_plugin()});
  check_equals_cpu("configs/gallery/gan", "'trainer.num_epochs': 1, 'data_loader.batch_size': 40,");
}

TEST_CASE_METHOD(Devices, "the gallery's other models train on the stand-in device as on the CPU", "[slow]") {
  for (const std::string name :
       {"leftover_layer", "batchnorm_twice", "routed_experts", "layer_drop", "rare_head", "ignored_labels", "two_heads",
        "shared_layer", "late_unfreeze", "uneven_metrics", "drifting_centroid", "shard_sizes", "tied_weights",
        "frozen_teacher", "straight_through", "custom_function"}) {
    check_equals_cpu("configs/gallery/" + name, kShortSgd);
  }
}

TEST_CASE_METHOD(Devices, "the gallery's faults get their diagnoses on the stand-in device") {
  for (const auto& [name, code] : {std::pair("detached_decoder", "disconnected-parameters"),
                                   {"nan_loss", "non-finite"},
                                   {"nan_gradient", "non-finite"},
                                   {"in_place", "modified-in-place"},
                                   {"bad_row", "forward-failed"},
                                   {"huge_row", "out-of-memory"}}) {
    CHECK(codes_of(on_stand_in(std::string("configs/gallery/") + name, "", 3).diagnostics()) == Strings{code});
  }
}

TEST_CASE_METHOD(Devices, "a step of a BERT classifier or a CRF tagger has one host synchronization, plus decoding") {
  for (const char* name : {"bert", "crf"}) check_host_synchronizations(name);
}

TEST_CASE_METHOD(Devices, "each model's step has one host synchronization, apart from decoding", "[slow]") {
  for (const std::string& name : built_in_models()) check_host_synchronizations(name);
  check_host_synchronizations("rewrite");
}

TEST_CASE_METHOD(Devices, "a run on the stand-in device resumes and predicts") {
  const std::string plugin =
      fmt::format("plugins: ['{}'], 'trainer.cuda_device': 0,", PluginWorkspace::fixture("stand_in"));
  const std::string common = plugin + "'trainer.learning_rate_scheduler': null, 'trainer.optimizer': 'adam',";
  const Run first = train("bert", common + "'trainer.num_epochs': 1");
  const Run resumed = recover("bert", first.folder, common);
  check_identical_result(train("bert", common), resumed);
  const Outcome predicted = run({"predict", resumed.archive(), "validation.jsonl", "--cuda-device", "0", "--plugin",
                                 PluginWorkspace::fixture("stand_in")});
  INFO(predicted.err);
  CHECK(json_lines(predicted.out).size() == 14);
}

TEST_CASE_METHOD(Devices, "a BERT classifier and a CRF tagger learn in bfloat16 nearly what they learn in float32") {
  for (const char* name : {"bert", "crf"}) check_bfloat16_loss(name);
}

TEST_CASE_METHOD(Devices, "each model learns in bfloat16 nearly what it learns in float32", "[slow]") {
  for (const std::string& name : built_in_models()) check_bfloat16_loss(name);
  check_bfloat16_loss("rewrite");
}

TEST_CASE_METHOD(Devices, "a run on the fast paths equals one on the plain paths") {
  const auto [name, overrides] = GENERATE(table<std::string, std::string>({{"bert", kNoDropout}, {"crf", ""}}));
  const std::string common = overrides + "'trainer.optimizer': {type: 'sgd', lr: 0.1}";
  const Run fast = train(model(name), common);
  const ScopedVariable plain("TRAINER_KERNELS", "plain");
  check_same_result(train(model(name), common), fast);
}

TEST_CASE_METHOD(Devices, "`tf32` without a GPU gets a warning") {
  CHECK_THAT(train("words", "'trainer.tf32': true, 'trainer.cuda_device': -1, 'trainer.deterministic': true").err,
             ContainsSubstring("`tf32` has no effect without a GPU"));
}

TEST_CASE_METHOD(Devices, "a GPU trains as the CPU does, and nearly so in bfloat16 with flash attention") {
  require_gpu();
  const std::string gpu = std::string(kNoDropout) + "'trainer.cuda_device': 0,";
  const Run exact = train("bert", std::string(kNoDropout) + "'trainer.cuda_device': -1");
  check_same_result(exact, train("bert", gpu));
  CHECK_THAT(train("bert", gpu + "'trainer.use_amp': true").metrics().at("training_loss").get<double>(),
             WithinRel(exact.metrics().at("training_loss").get<double>(), 0.05));
}

TEST_CASE_METHOD(Devices, "with `deterministic`, each built-in model repeats its run on a GPU") {
  require_gpu();
  const std::string overrides = "'trainer.cuda_device': 0, 'trainer.deterministic': true";
  for (const std::string& name : built_in_models()) {
    CAPTURE(name);
    check_identical_result(train(model(name), overrides), train(model(name), overrides));
  }
}

}  // namespace trainer::test
