#include "plugins/gallery/text_model.h"

#include "plugins/gallery/gallery.h"

namespace trainer::gallery {

Mlp::Mlp(const Options& options, int64_t width)
    : hidden_(register_module("hidden", torch::nn::Linear(width, options.hidden_dim))),
      output_(register_module("output", torch::nn::Linear(options.hidden_dim, width))) {}

torch::Tensor Mlp::forward(const torch::Tensor& input) const {
  return output_->forward(hidden_->forward(input).tanh());
}

TextModel::TextModel(const Options& options, const BuildContext& context)
    : embedder_(register_module("embedder", options.text_field_embedder.build(context))),
      head_(add_linear("head", context.vocabulary.size("labels"))),
      accuracy_(register_metric(std::make_shared<Accuracy>())) {}

Linear TextModel::add_linear(const std::string& name, std::optional<int64_t> outputs) {
  return register_module(name, torch::nn::Linear(width(), outputs.value_or(width())));
}

torch::Tensor TextModel::embed(const Batch& batch) const {
  return embedder_->forward(batch.text("tokens")).padded().sum(1);
}

Output TextModel::score(const torch::Tensor& logits, const Batch& batch) const {
  Output output{{}, 0, {{"logits", logits}}};
  if (!batch.has("label")) return output;
  accuracy_->update(logits, batch.at("label").values);
  output.loss = torch::cross_entropy_loss(logits, batch.at("label").values);
  output.weight = static_cast<double>(batch.size());
  return output;
}

torch::Tensor RareWordModel::rare_rows(const Batch& batch) const {
  return batch.at("tokens/tokens/tokens").padded().eq(rare_id_).any(1, /*keepdim=*/true);
}

void register_blocks(Registry& registry) { registry.add<Mlp, Mlp>("mlp", "Two layers that keep the width."); }

}  // namespace trainer::gallery
