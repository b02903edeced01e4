// The `rewrite` plugin's network, and its training.

#include <fmt/format.h>

#include "tests/plugins/rewriting.h"
#include "tests/support/paths.h"
#include "tests/support/tiny_bert.h"

namespace trainer::test {
namespace {

/// The model's network for one dialogue, written with libtorch's operations on images.
class ImageNetwork {
 public:
  explicit ImageNetwork(Model& model) : model_(model), weights_(model.named_parameters()) {}

  /// [cells, classes]
  [[nodiscard]] torch::Tensor logits(const Ids& tokens, int64_t rows) const {
    const torch::Tensor embeddings = weights_["word_embedder.token_embedder_tokens.weight"].index({tokens.values});
    const torch::Tensor states =
        model_.named_children()["text_encoder"]->as<Seq2SeqEncoder>()->forward(tokens.with(embeddings)).values;
    const torch::Tensor down1 = block("down1", image(embeddings, states, rows));
    const torch::Tensor down2 = block("down2", pooled(down1));
    const torch::Tensor up2 = block("up2", joined(down2, block("down3", pooled(down2))));
    return torch::linear(block("up1", joined(down1, up2))[0].flatten(1).t(), weights_["unet.output.weight"],
                         weights_["unet.output.bias"]);
  }

 private:
  [[nodiscard]] torch::Tensor image(const torch::Tensor& embeddings, const torch::Tensor& states, int64_t rows) const {
    const auto pairs = [&](const torch::Tensor& vectors) {
      const auto both = torch::broadcast_tensors({vectors.slice(0, 0, rows).unsqueeze(1), vectors.slice(0, rows)});
      return std::pair(both[0], both[1]);
    };
    const auto [h, u] = pairs(states);
    const auto [e, f] = pairs(embeddings);
    const auto own = [&](const std::string& name) { return weights_["pair_features." + name]; };
    const torch::Tensor scalars = torch::stack(
        {(h * u).sum(2), torch::cosine_similarity(h, u, 2), (e * f).sum(2), torch::cosine_similarity(e, f, 2),
         torch::cat({h, u}, 2).matmul(own("linear_weight").flatten()) + own("linear_bias"),
         (h.matmul(own("bilinear_weight")) * u).sum(2) + own("bilinear_bias")});
    return torch::cat({(h * u).permute({2, 0, 1}), scalars}).unsqueeze(0);
  }

  [[nodiscard]] torch::Tensor block(const std::string& name, torch::Tensor image) const {
    for (const int round : {1, 2}) {
      const auto own = [&](const char* layer, const char* part) {
        return weights_[fmt::format("unet.{}.{}{}.{}", name, layer, round, part)];
      };
      image = torch::conv2d(image, own("conv", "weight"), own("conv", "bias"), 1, 1);
      image = torch::batch_norm(image, own("norm", "weight"), own("norm", "bias"), {}, {}, true, 0, 1e-5, false).relu();
    }
    return image;
  }

  static torch::Tensor pooled(const torch::Tensor& image) { return torch::max_pool2d(image, 2, 2, 0, 1, true); }

  static torch::Tensor joined(const torch::Tensor& fine, const torch::Tensor& coarse) {
    return torch::cat({fine, torch::upsample_bilinear2d(coarse, fine.sizes().slice(2), true)}, 1);
  }

  Model& model_;
  torch::OrderedDict<std::string, torch::Tensor> weights_;
};

torch::Tensor flat_gradient(Model& model, const torch::Tensor& loss) {
  model.zero_grad();
  loss.backward();
  std::vector<torch::Tensor> parts;
  for (const torch::Tensor& parameter : model.parameters()) parts.push_back(parameter.grad().flatten());
  return torch::cat(parts);
}

torch::Tensor cell_logits(Model& model, const Dataset& dataset, const Rows& rows) {
  return run_forward(model, Batch(dataset, rows, torch::kCPU)).tensors.at("logits");
}

/// A workspace with the first lines of `rewrite_zh`, for a user's config that was written for AllenNLP.
struct RewriteUser {
  std::string config;
  Workspace workspace;

  explicit RewriteUser(const Path& data) : config(data / "configs" / "rewrite_user.jsonnet") {
    for (const auto& [name, count] : std::map<std::string, size_t>{{"train.txt", 4}, {"dev.txt", 2}}) {
      Strings lines = split(text_of(data / "data" / "rewrite_zh" / name), '\n');
      lines.resize(count);
      workspace.write(name, join(lines, "\n"));
    }
  }

  [[nodiscard]] Outcome run(Strings arguments, const std::string& overrides) const {
    arguments.insert(arguments.end(),
                     {config, "--include-package", "rewrite", "-o",
                      "{train_data_path: 'train.txt', validation_data_path: 'dev.txt', " + overrides + "}"});
    return workspace.run(arguments);
  }
};

void check_user_config_trains(const std::string& model_name, const std::string& width) {
  const RewriteUser user(test_data());
  const std::string overrides =
      on_ranks(2) + fmt::format("'model.word_embedder.token_embedders.bert.model_name': '{}',", model_name) +
      "'data_loader.batch_size': 2, 'trainer.num_epochs': 1, 'trainer.checkpointer': {save_completed_epochs: false},";
  const Outcome refused = user.run({"train", "-s", "refused"}, overrides);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("size-mismatch") && ContainsSubstring("1152") && ContainsSubstring(width));

  const Run run{user.run({"train", "-s", "run"}, overrides + "'model.text_encoder.input_dim': " + width),
                user.workspace.path() / "run"};
  INFO(run.err);
  REQUIRE(run.status == 0);
  CHECK_THAT(run.err, ContainsSubstring("unused-pretrained") && ContainsSubstring("pooler.dense` is unused"));
  CHECK(run.metrics().contains("best_validation_F3"));

  const Outcome predicted = user.workspace.run({"predict", run.archive(), "dev.txt"});
  INFO(predicted.err);
  const std::vector<Json> rows = json_lines(predicted.out);
  REQUIRE(rows.size() == 2);
  for (const Json& row : rows) CHECK_FALSE(row.at("predicted_tokens").get<std::string>().empty());
}

}  // namespace

TEST_CASE("rewrite: the U-Net has the published size, and unselected features have no parameters") {
  const auto [width, channels, count] =
      GENERATE(table<int, int, int64_t>({{400, 64, 1018083}, {400, 256, 13472643}, {1152, 64, 1451235}}));
  Rewriting rewriting("", fmt::format("word_embedder: {{token_embedders: {{tokens: {{embedding_dim: {}}}}}}},"
                                      "text_encoder: 'pass_through', feature_sel: 114, unet_down_channel: {}",
                                      width, channels));
  std::ignore = rewriting.read({"data", kAnnDialogue});
  const auto parts = rewriting.model()->named_children();
  int64_t total = 0;
  for (const torch::Tensor& parameter : parts["unet"]->parameters()) total += parameter.numel();
  CHECK(total == count);
  CHECK(parts["pair_features"]->named_parameters().keys() == Strings{"linear_weight", "linear_bias"});
}

TEST_CASE("rewrite: packed cells give the logits and gradients of libtorch's image operations") {
  Rewriting rewriting(kOfAndThe);
  const Dataset dataset = rewriting.read({"data", GENERATE(kLampDialogue, "a b c d\t\te f g\t\te a g")});
  const auto model = rewriting.model();
  model->to(torch::kFloat64);
  const Batch batch(dataset, {0}, torch::kCPU);
  const Output output = run_forward(*model, batch);
  const torch::Tensor expected =
      ImageNetwork(*model).logits(batch.at("tokens/tokens/tokens"), std::ssize(dialogue_field(dataset, "context")));
  CHECK(torch::allclose(output.tensors.at("logits"), expected, 1e-5, 1e-5));
  const torch::Tensor loss =
      torch::cross_entropy_loss(expected, batch.at("grid").values, torch::tensor({0.2, 0.4, 0.4}, torch::kFloat64));
  CHECK(torch::allclose(flat_gradient(*model, output.loss), flat_gradient(*model, loss), 1e-5, 1e-5));
}

TEST_CASE("rewrite: a prediction does not depend on the rest of its batch") {
  Rewriting rewriting(GENERATE("joint_encoding: true", "joint_encoding: false"));
  const Dataset dataset = rewriting.read({"data", std::string(kLampDialogue) + "a\t\ta\n" + kAnnDialogue});
  const auto model = rewriting.model();
  CHECK(cell_logits(*model, dataset, {1}).isfinite().all().item<bool>());  // In training, with a single cell.
  model->eval();
  const torch::Tensor alone = torch::cat(
      {cell_logits(*model, dataset, {0}), cell_logits(*model, dataset, {1}), cell_logits(*model, dataset, {2})});
  CHECK(torch::allclose(cell_logits(*model, dataset, {0, 1, 2}), alone, 1e-5, 1e-6));
}

TEST_CASE("rewrite: training batches are scored only on request") {
  const bool wanted = GENERATE(false, true);
  Rewriting rewriting("", fmt::format("enable_training_log: {}", wanted));
  const Dataset dataset = rewriting.read({"data", kAnnDialogue});
  const auto model = rewriting.model();
  std::ignore = cell_logits(*model, dataset, {0});
  CHECK(model->scores().contains("EM") == wanted);
}

TEST_CASE("rewrite: a word has its last piece's vector, in texts longer than BERT takes") {
  const Scratch bert;
  write_tiny_bert(bert.path());
  const std::string reader = GENERATE("use_bert: true, joint_encoding: true", "use_bert: true");
  const auto logits = [&](const std::string& embedder) {
    Rewriting rewriting(reader, fmt::format("word_embedder: {{token_embedders: {{bert: {{model_name: '{}', {}}}}}}}",
                                            bert.path().string(), embedder));
    const Dataset dataset = rewriting.read(
        {"data", "red\t\treddish\t\tgreen\t\tblue\t\tblue\n" + join(Strings(40, "reddish"), " ") + "\t\ta\t\ta"});
    const auto segments = dataset.columns().at("tokens/bert/type_ids").row(0);
    CHECK(std::vector(segments.begin(), segments.begin() + 7) == std::vector<int32_t>{0, 0, 0, 1, 1, 1, 0});
    const auto model = rewriting.model();
    model->eval();
    return cell_logits(*model, dataset, {0, 1});
  };
  const torch::Tensor pooled = logits("type: 'pretrained_transformer'");
  CHECK(pooled.equal(logits("type: 'pretrained_transformer_mismatched', sub_token_mode: 'last'")));
  CHECK_FALSE(pooled.equal(logits("type: 'pretrained_transformer_mismatched', sub_token_mode: 'first'")));
}

TEST_CASE("rewrite: the recipe learns a few dialogues on two ranks, and predicts them") {
  Workspace workspace;
  workspace.write("recipe.jsonnet", text_of(Path(kSourceFolder) / "configs" / "task_camrest.jsonnet"));
  // Each batch has all three, so that BatchNorm sees the same statistics in training as afterwards.
  const std::string three = std::string(kLampDialogue) + kMarsDialogue + kAnnDialogue;
  workspace.write("train.txt", join(Strings(100, three), ""));
  workspace.write("dev.txt", three);
  const Run run = workspace.train("recipe", on_ranks(2) + R"(
    train_data_path: 'train.txt', validation_data_path: 'dev.txt', 'data_loader.batch_sampler': null,
    'data_loader.batch_size': 3, 'model.loss_weights': [1, 5, 10], 'trainer.num_epochs': 1,
    'trainer.learning_rate_scheduler': null, 'trainer.optimizer.lr': 0.02)");
  CHECK(run.metrics().at("best_validation_EM") == 1);
  workspace.write("asked.jsonl", R"({"context": ["Ann met Bob Ray"], "current": "Did he like her"})");
  const Outcome predicted = workspace.run({"predict", run.archive(), "asked.jsonl"});
  INFO(predicted.err);
  CHECK(json_lines(predicted.out) == std::vector<Json>{{{"predicted_tokens", "did bob ray like ann"}}});
}

TEST_CASE("rewrite: a user's AllenNLP config passes the check as it is") {
  const Outcome checked = RewriteUser(test_data()).run({"check"}, "");
  INFO(checked.err);
  CHECK(checked.status == 0);
  for (const char* key : {"lazy", "language", "cuda_device", "num_serialized_models_to_keep"}) {
    CHECK_THAT(checked.err, ContainsSubstring(fmt::format("`{}`", key)));
  }
}

TEST_CASE("rewrite: a user's AllenNLP config trains a tiny BERT on two ranks once its width is right") {
  check_user_config_trains("bert", "16");
}

TEST_CASE("rewrite: a user's AllenNLP config trains on two ranks once its width is right", "[slow]") {
  check_user_config_trains("bert-base-multilingual-cased", "768");
}

}  // namespace trainer::test
