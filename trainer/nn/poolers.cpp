#include <format>

#include "trainer/nn/bert_pooler.h"
#include "trainer/nn/parameters.h"
#include "trainer/nn/transformer.h"

namespace trainer {
namespace {

class BagOfEmbeddings final : public Seq2VecEncoder {
 public:
  struct Options {
    Place place;
    std::optional<int64_t> embedding_dim;
    bool averaged = false;

    void describe(Fields& field) {
      describe_input_width(field, "embedding_dim", embedding_dim);
      field("averaged", averaged, "Takes the mean in place of the sum.");
    }
  };

  BagOfEmbeddings(const Options& options, const Width& input, const BuildContext& /*context*/)
      : width_(input), averaged_(options.averaged) {
    check_width(options.embedding_dim, options.place / "embedding_dim", input);
  }

  torch::Tensor forward(const Packed& tokens) override { return averaged_ ? tokens.means() : tokens.sums(); }

  [[nodiscard]] Width output_width() const override { return width_; }

 private:
  Width width_;
  bool averaged_;
};

class ClsPooler final : public Seq2VecEncoder {
 public:
  struct Options {
    Place place;
    std::optional<int64_t> embedding_dim;
    bool cls_is_last_token = false;

    void describe(Fields& field) {
      describe_input_width(field, "embedding_dim", embedding_dim);
      field("cls_is_last_token", cls_is_last_token, "Takes the last token in place of the first.");
    }
  };

  ClsPooler(const Options& options, const Width& input, const BuildContext& /*context*/)
      : width_(input), last_(options.cls_is_last_token) {
    check_width(options.embedding_dim, options.place / "embedding_dim", input);
  }

  torch::Tensor forward(const Packed& tokens) override { return last_ ? tokens.last_tokens() : tokens.first_tokens(); }

  [[nodiscard]] bool reads_first_token_only() const override { return !last_; }
  [[nodiscard]] Width output_width() const override { return width_; }

 private:
  Width width_;
  bool last_;
};

}  // namespace

void BertPooler::Options::describe(Fields& field) {
  field("pretrained_model", pretrained_model, "A name on the Hugging Face hub, or a folder.").required().not_empty();
  field("requires_grad", requires_grad, "Whether the pooler learns.");
  field("dropout", dropout, "Applied to the result.").at_least(0).below(1);
  weights.describe(field);
  field.ignored("transformer_kwargs", "no change that trainer takes bears on the pooler");
}

BertPooler::BertPooler(const Options& options, const Width& input, const BuildContext& context)
    : dropout_(options.dropout) {
  const auto config = TransformerConfig::read(options.pretrained_model, context.pretrained);
  width_ = {config.hidden_size, options.place / "pretrained_model"};
  dense_ = add_layer<LoadedLinear>(*this, "pooler.dense", width_.size, width_.size);
  if (width_.size != input.size) {
    options.place.report(width_.source
                             .diagnose(Code::size_mismatch, std::format("`{}` is {} wide, but its input is {} wide",
                                                                        width_.source.path(), width_.size, input.size))
                             .with_note(std::format("the width {} comes from `{}`", input.size, input.source.path())));
  }
  const auto checkpoint = options.weights.open(options.pretrained_model, context);
  if (checkpoint && checkpoint->contains("pooler.dense.weight")) {
    load_state(state_of(*this), *checkpoint);
  } else {
    randomize(*this, config);
    if (checkpoint) {
      options.place.report(width_.source.diagnose(
          Code::missing_tensor,
          std::format("`{}` has no pooler, so this one starts from random weights", checkpoint->name()),
          Severity::warning));
    }
  }
  for (const torch::Tensor& parameter : parameters()) parameter.set_requires_grad(options.requires_grad);
}

torch::Tensor BertPooler::forward(const Packed& tokens) {
  return torch::dropout(torch::tanh((*dense_)(tokens.first_tokens())), dropout_, is_training());
}

void register_poolers(Registry& registry) {
  registry.add<Seq2VecEncoder, BagOfEmbeddings>("bag_of_embeddings", "The sum or mean of the tokens' vectors.");
  registry.add<Seq2VecEncoder, BagOfEmbeddings>("boe", "Short for `bag_of_embeddings`.");
  registry.add<Seq2VecEncoder, ClsPooler>("cls_pooler", "The first token's vector.");
  registry.add<Seq2VecEncoder, BertPooler>("bert_pooler",
                                           "The first token's vector, through BERT's pretrained pooler.");
}

}  // namespace trainer
