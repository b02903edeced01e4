
#include <fmt/format.h>

#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"

namespace trainer::test {

TEST_CASE_METHOD(Workspace, "patience stops the run, and the best weights are tested and archived") {
  // The signs are the wrong way round, so the first epoch stays the best while the model learns.
  const Run result = train("words", on_ranks(2) + R"(
      'trainer.num_epochs': 50, 'trainer.patience': 3, 'trainer.validation_metric': ['-accuracy', '+loss'],
      test_data_path: 'validation.jsonl', evaluate_on_test: true)");
  const Json metrics = result.metrics();
  CHECK(metrics["best_epoch"] == 0);
  CHECK(metrics["epoch"] == 3);
  CHECK(metrics["validation_loss"] < metrics["best_validation_loss"]);
  CHECK(metrics["test_loss"] == metrics["best_validation_loss"]);
  CHECK(json_in(result.folder / "metrics_epoch_0.json")["validation_loss"] == metrics["best_validation_loss"]);

  const Json evaluated = parse_json(run({"evaluate", result.archive(), "validation.jsonl"}).out);
  CHECK(evaluated["accuracy"] == metrics["test_accuracy"]);
  CHECK_THAT(evaluated["loss"].get<double>(), WithinAbs(metrics["test_loss"].get<double>(), 1e-6));
}

TEST_CASE_METHOD(Workspace, "a run is reproducible, and each seed changes it") {
  const NamedTensors weights = train("bert").weights();
  CHECK(largest_difference(weights, train("bert").weights()) == 0);
  for (const std::string seed : {"random_seed", "numpy_seed", "pytorch_seed"}) {
    CHECK(largest_difference(weights, train("bert", seed + ": 7").weights()) > 1e-3);
  }
}

TEST_CASE_METHOD(Workspace, "grad_norm limits a step, and true only measures it") {
  const std::string one_step = "'trainer.num_epochs': 1, 'data_loader.batch_size': 49,";
  const NamedTensors start = train("words", one_step + "'trainer.optimizer': {type: 'sgd', lr: 0}").weights();
  const auto step_length = [&](const Run& result) {
    double squares = 0;
    for (const auto& [name, tensor] : result.weights()) {
      squares += (tensor - start.at(name)).square().sum().item<double>();
    }
    return std::sqrt(squares);
  };
  const std::string plain = one_step + "'trainer.optimizer': {type: 'sgd', lr: 1},";
  const Run measured = train("words", plain + "'trainer.grad_norm': true");
  CHECK_THAT(step_length(measured), WithinRel(measured.metrics()["training_grad_norm"].get<double>(), 1e-4));
  CHECK_THAT(step_length(train("words", plain + "'trainer.grad_norm': 0.01")), WithinRel(0.01, 1e-4));
}

TEST_CASE_METHOD(Workspace,
                 "an L2 regularizer is weight decay, counts in the training loss, and skips what is frozen") {
  const std::string common = on_ranks(2) + "'trainer.grad_norm': false,";
  const Run decayed = train("bert", common + "'trainer.optimizer.weight_decay': 0.02");
  const Run penalized = train(
      "bert",
      common +
          "'trainer.optimizer.weight_decay': 0, 'model.regularizer.regexes': [['.', {alpha: 0.01}], ['bias', 'l1']]");
  CHECK(largest_difference(decayed.weights(), penalized.weights()) < 1e-5);
  const Json metrics = penalized.metrics();
  CHECK(metrics["training_reg_loss"] > 0.1);
  CHECK_THAT(metrics["training_loss"].get<double>() - metrics["training_reg_loss"].get<double>(),
             WithinAbs(decayed.metrics()["training_loss"].get<double>(), 1e-5));
}

TEST_CASE_METHOD(Workspace, "an L1 regularizer moves each weight by the same amount") {
  const std::string one_step =
      "'trainer.num_epochs': 1, 'data_loader.batch_size': 49, 'trainer.optimizer': {type: 'sgd', lr: 1},";
  const NamedTensors plain = train("words", one_step).weights();
  const NamedTensors penalized =
      train("words", one_step + "'model.regularizer.regexes': [['bias', {type: 'l1', alpha: 0.25}]]").weights();
  const auto change = [&](const char* name) { return (penalized.at(name) - plain.at(name)).abs(); };
  CHECK(change("_classification_layer.bias").allclose(torch::full({3}, 0.25)));
  CHECK(change("_classification_layer.weight").max().item<double>() < 1e-6);
}

TEST_CASE_METHOD(Workspace, "each way of freezing keeps the transformer as it was") {
  const std::string freeze =
      GENERATE("'trainer.no_grad': ['transformer_model']",
               "'trainer.optimizer.parameter_groups': [[['transformer_model'], {requires_grad: false}]]",
               "'model.text_field_embedder.token_embedders.tokens.train_parameters': false");
  const Run result = train("bert", on_ranks(2) + freeze);
  CHECK(result.diagnostics().empty());
  const WeightsFile pretrained(path() / "bert/model.safetensors");
  const NamedTensors weights = result.weights();
  for (const std::string& name : pretrained.tensor_names()) {
    CHECK(weights.at("_text_field_embedder.token_embedder_tokens.transformer_model." + name)
              .equal(pretrained.view(name)));
  }
}

TEST_CASE_METHOD(Workspace, "reduce_on_plateau acts on the validation score, on all ranks") {
  // No epoch counts as a gain after the first, so the third runs at a rate of nearly 0.
  const Run result = train("words", on_ranks(2) + R"('trainer.num_epochs': 3, 'trainer.learning_rate_scheduler':
      {type: 'reduce_on_plateau', mode: 'max', patience: 0, factor: 1e-9, threshold_mode: 'abs', threshold: 100})");
  const auto loss = [&](int epoch) {
    return json_in(result.folder / fmt::format("metrics_epoch_{}.json", epoch))["validation_loss"].get<double>();
  };
  CHECK(loss(0) - loss(1) > 0.1);
  CHECK_THAT(loss(2), WithinAbs(loss(1), 1e-6));
}

TEST_CASE_METHOD(Workspace, "several embedders are concatenated, and empty texts train") {
  write("train.jsonl", text_of(path() / "train.jsonl") + R"({"text": "", "label": "red"})");
  const Run result = train("bert", R"(
      'dataset_reader.tokenizer.add_special_tokens': false,
      'dataset_reader.token_indexers.words': 'single_id',
      'model.text_field_embedder.token_embedders.words': {embedding_dim: 3},
      'model.seq2vec_encoder.embedding_dim': 19,
      'data_loader.batch_size': )" + std::to_string(GENERATE(1, 4)));
  CHECK(result.weights().at("_classification_layer.weight").sizes().vec() == std::vector<int64_t>{3, 19});
  CHECK(result.metrics()["training_loss"].is_number());
}

TEST_CASE_METHOD(Workspace, "datasets_for_vocab_creation selects the data that the vocabulary is built from") {
  write("validation.jsonl", R"({"text": "purple", "label": "red"})");
  const auto words = [&](const std::string& overrides) {
    return text_of(train("words", overrides, 0, {"--dry-run"}).folder / "vocabulary/tokens.txt");
  };
  CHECK_THAT(words(""), ContainsSubstring("purple"));
  CHECK_THAT(words("datasets_for_vocab_creation: ['train']"), !ContainsSubstring("purple"));
}

TEST_CASE_METHOD(Workspace, "the archive check reuses the memory of the optimizer's state") {
  // Each layer's attention has 16 MiB, so the model has about 100.
  write_tiny_bert(path() / "bert", {{"hidden_size", 1024}, {"num_hidden_layers", 6}});
  const Run run = train("bert",
                        "'trainer.optimizer': 'adam', 'trainer.num_epochs': 1, "
                        "'trainer.checkpointer.save_completed_epochs': false");
  // The file and the loaded model are together as large as Adam's state.
  CHECK(run.peak_mebibytes < run.metrics().at("peak_worker_0_memory_MB").get<double>() + 64);
}

}  // namespace trainer::test
