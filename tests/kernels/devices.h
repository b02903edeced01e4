#pragma once

#include <fmt/format.h>

#include "tests/plugins/fixtures/workspace.h"
#include "tests/support/runs.h"

namespace trainer::test {

inline constexpr const char* kModelsOnDevices = R"(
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
      { type: 'rnn', hidden_size: 4, num_layers: 2, dropout: 0.1 },
    ] },
    seq2vec_encoder: { type: 'gru', hidden_size: 4, bidirectional: true },
  }),
  regularized: classifier({ regularizer: { regexes: [['weight', 'l2']] } }),
  weighted: classifier({ class_weights: 'balanced' }),
  labels: classifier({ problem_type: 'multi_label_classification', class_weights: 'balanced' })
          { dataset_reader+: { problem_type: 'multi_label_classification' } },
  scores: classifier({ problem_type: 'regression' }) {
    dataset_reader+: { problem_type: 'regression' },
    train_data_path: 'scores.csv',
    validation_data_path: 'scores.csv',
    trainer+: { optimizer+: { lr: 0.01 } },
  },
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

/// A config for each kind of model, with its data.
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
    write("scores.csv", "text,label\nred,1\nso red,2.5\nblue,-1\nthe box,0\nso blue,-2\nsky,0.5\n");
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

  /// The stand-in device draws the same random numbers as the CPU's plain paths.
  void check_equals_cpu(const std::string& config, const std::string& overrides = "", const Strings& flags = {}) {
    CAPTURE(config);
    const ScopedVariable plain("TRAINER_KERNELS", "plain");
    check_same_result(train(config, overrides + "distributed: null, 'trainer.cuda_device': -1", 0, flags),
                      on_stand_in(config, overrides, 0, flags));
  }

  void check_host_synchronizations(const std::string& name) {
    CAPTURE(name);
    // The tagger copies its tags to the host. The CRF copies its transitions and scores.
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
};

inline Strings built_in_models() {
  return {"bert",   "windows", "cnn",     "encoders", "regularized", "weighted",
          "labels", "scores",  "choices", "tagger",   "crf"};
}

inline constexpr const char* kShortSgd =
    "'trainer.num_epochs': 2, 'data_loader.batch_size': 40, 'trainer.optimizer.type': 'sgd',";

inline constexpr const char* kNoDropout =
    "'model.dropout': 0, 'model.text_field_embedder.token_embedders.tokens.eval_mode': true,";

inline constexpr const char* kCheckpointing =
    "'model.text_field_embedder.token_embedders.tokens.gradient_checkpointing': true,";

}  // namespace trainer::test
