#include "tests/plugins/fixtures/habits_workspace.h"

namespace trainer::test {
namespace {

constexpr const char* kSmallBuckets = "'distributed.bucket_cap_mb': 0.0001,";

/// The overrides put the layers under test into the model.
void check_penalty(Habits& workspace, const std::string& variant, const std::string& overrides) {
  CAPTURE(variant, overrides);
  const std::string habit = "penalty/" + variant;
  const Run ranks = workspace.show(habit, overrides);
  CHECK(Habits::said(ranks).empty());
  const ScopedVariable plain("TRAINER_KERNELS", "plain");
  check_same_result(workspace.show(habit, overrides + Habits::kAlone), ranks);
}

}  // namespace

TEST_CASE_METHOD(Habits, "re-entrant checkpointing equals the plain model, wherever else its layer runs") {
  const Run plain = show("checkpointed/ppp", kAlone);
  for (const char* calls : {"ccc", "pcc", "ccp", "cpc"}) {
    const Run ranks = show(std::string("checkpointed/") + calls, kSmallBuckets);
    INFO(calls << "\n" << ranks.err);
    CHECK(said(ranks).empty());
    check_same_result(plain, ranks);
  }
}

TEST_CASE_METHOD(Habits, "a re-entrant checkpoint on a frozen input is named as a cut") {
  const Run result = show("checkpointed/c", "'trainer.no_grad': ['embedder']", 3);
  CHECK_THAT(result.err, ContainsSubstring("`layer` affects the loss but receives no gradient"));
}

TEST_CASE_METHOD(Habits,
                 "a backward pass inside the forward pass gives the same result as adding its term to the loss") {
  check_same_result(show("inner_backward/summed", kAlone), check_healthy("inner_backward"));
  const std::string scaled = "'trainer.use_amp': true, 'trainer.amp_dtype': 'float16',";
  CHECK(largest_difference(show("inner_backward/summed", scaled).weights(), show("inner_backward", scaled).weights()) <
        1e-3);
}

TEST_CASE_METHOD(Habits, "own_loop.h includes an inner backward pass, or reports that it cannot") {
  const std::string overrides =
      "{" + with("inner_backward") +
      "validation_data_path: null, 'trainer.optimizer': {type: 'sgd', lr: 0.01, momentum: 0.9}}";
  REQUIRE(run({"own-loop", config + ".jsonnet", overrides, "batches"}).status == 0);
  const Run configured = train(config, overrides.substr(1, overrides.size() - 2));
  CHECK(largest_difference(configured.weights(), read_safetensors(Blob::read(path() / "own.safetensors"))) < 1e-6);
  CHECK_THAT(run({"own-loop", config + ".jsonnet", overrides, "tensors"}).err,
             ContainsSubstring("call `backward_batch`"));
}

TEST_CASE_METHOD(Habits, "adversarial training and WGAN-GP's penalty get no warning, and equal one process") {
  for (const char* habit : {"fgm", "freelb", "wgan_gp"}) check_healthy(habit);
}

TEST_CASE_METHOD(Habits, "a user's hook sees the gradient of the loss itself") {
  const std::string one_step =
      "'trainer.num_epochs': 1, 'data_loader.batch_size': 25, 'trainer.optimizer.weight_decay': 0,";
  const torch::Tensor start = show("plain", one_step + "'trainer.optimizer.lr': 0").weights().at("head.bias");
  for (const char* habit : {"clipping_hook/parameter", "clipping_hook/result"}) {
    const torch::Tensor end = check_healthy(habit, one_step + "'trainer.optimizer.lr': 1,").weights().at("head.bias");
    CHECK_THAT((end - start).abs().max().item<double>(), WithinAbs(0.001, 1e-6));
  }
}

TEST_CASE_METHOD(Habits, "a gradient penalty passes through each built-in encoder, and libtorch's attention") {
  for (const char* layers : {
           "'model.encoder': {type: 'lstm', hidden_size: 4, bidirectional: true}, 'model.pooler': {type: 'gru', "
           "hidden_size: 8},",
           "'model.encoder': {type: 'pytorch_transformer', num_layers: 1, num_attention_heads: 2, "
           "feedforward_hidden_dim: 8},",
           "'model.encoder': {type: 'feedforward', feedforward: {num_layers: 1, hidden_dims: 8, activations: 'gelu', "
           "dropout: 0.1}},"
           "'model.pooler': {type: 'cnn', num_filters: 4, ngram_filter_sizes: [1, 2]},",
       }) {
    check_penalty(*this, "", layers);
  }
  check_penalty(*this, "attention", "");
}

TEST_CASE_METHOD(Habits, "a gradient penalty passes through a BERT, with checkpointing and in validation too") {
  config = "habits_bert";
  const std::string quick = "'trainer.num_epochs': 1, 'model.pooler': 'cls_pooler',";
  check_penalty(*this, "scored", quick);
  const std::string checkpointing = "'model.text_field_embedder.token_embedders.tokens.gradient_checkpointing': true,";
  check_same_result(show("penalty", quick), show("penalty", quick + checkpointing));
}

TEST_CASE_METHOD(
    Habits, "a penalty that the probe has not seen gets second-order kernels, and the run resumes to the same bits") {
  const std::string lstm = "'model.pooler': {type: 'lstm', hidden_size: 8}, validation_data_path: null,";
  CHECK(largest_difference(show("penalty/late", lstm).weights(), show("penalty/late", lstm + kAlone).weights()) < 1e-5);
  const Run first = show("penalty/late", lstm);
  const std::string longer = lstm + "'trainer.num_epochs': 3";
  check_identical_result(recover(config, first.folder, with("penalty/late") + longer), show("penalty/late", longer));
}

}  // namespace trainer::test
