#include <format>

#include "trainer/nn/bert_checkpoint.h"
#include "trainer/nn/layers.h"
#include "trainer/nn/parameters.h"
#include "trainer/nn/seq2vec_encoder.h"

namespace trainer {
namespace {

constexpr const char* kInputWidthDoc = "The input's width, which is checked if it is given.";

class BagOfEmbeddings final : public Seq2VecEncoder {
 public:
  struct Options {
    Place place;
    std::optional<int64_t> embedding_dim;
    bool averaged = false;

    void describe(Fields& field) {
      field("embedding_dim", embedding_dim, kInputWidthDoc).at_least(1);
      field("averaged", averaged, "Takes the mean in place of the sum.");
    }
  };

  BagOfEmbeddings(const Options& options, const Width& input, const BuildContext& /*context*/)
      : width_(input), averaged_(options.averaged) {
    check_width(options.embedding_dim, options.place / "embedding_dim", input);
  }

  torch::Tensor forward(const Packed& tokens) override {
    const Layout& layout = *tokens.layout;
    const torch::Tensor sums =
        tokens.values.new_zeros({layout.size(), width_.size}).index_add_(0, layout.sequences, tokens.values);
    return averaged_ ? sums / layout.mask.sum(1, /*keepdim=*/true).clamp_min(1) : sums;
  }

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
      field("embedding_dim", embedding_dim, kInputWidthDoc).at_least(1);
      field("cls_is_last_token", cls_is_last_token, "Takes the last token in place of the first.");
    }
  };

  ClsPooler(const Options& options, const Width& input, const BuildContext& /*context*/)
      : width_(input), last_(options.cls_is_last_token) {
    check_width(options.embedding_dim, options.place / "embedding_dim", input);
  }

  torch::Tensor forward(const Packed& tokens) override { return last_ ? tokens.last_tokens() : tokens.first_tokens(); }

  [[nodiscard]] Width output_width() const override { return width_; }

 private:
  Width width_;
  bool last_;
};

/// It trains a copy of the checkpoint's pooler, as in AllenNLP, so the embedder's own stays unused.
class BertPooler final : public Seq2VecEncoder {
 public:
  struct Options {
    Place place;
    std::string pretrained_model;
    bool requires_grad = true;
    double dropout = 0;

    void describe(Fields& field) {
      field("pretrained_model", pretrained_model, "A name on the Hugging Face hub, or a folder.")
          .required()
          .not_empty();
      field("requires_grad", requires_grad, "Whether the pooler learns.");
      field("dropout", dropout, "Applied to the result.").at_least(0).below(1);
    }
  };

  BertPooler(const Options& options, const Width& input, const BuildContext& context)
      : width_{BertConfig::read(options.pretrained_model, context.pretrained).hidden_size,
               options.place / "pretrained_model"},
        dropout_(options.dropout),
        dense_(add_layer<LoadedLinear>(*this, "pooler.dense", width_.size, width_.size)) {
    if (width_.size != input.size) {
      options.place.report(
          width_.source
              .diagnose(Code::size_mismatch, std::format("`{}` is {} wide, but its input is {} wide",
                                                         width_.source.path(), width_.size, input.size))
              .with_note(std::format("the width {} comes from `{}`", input.size, input.source.path())));
    }
    if (const auto checkpoint = open_bert_checkpoint(options.pretrained_model, context.pretrained)) {
      load_state(state_of(*this), *checkpoint);
    }
    for (const torch::Tensor& parameter : parameters()) parameter.set_requires_grad(options.requires_grad);
  }

  torch::Tensor forward(const Packed& tokens) override {
    return torch::dropout(torch::tanh((*dense_)(tokens.first_tokens())), dropout_, is_training());
  }

  [[nodiscard]] Width output_width() const override { return width_; }
  [[nodiscard]] bool is_pretrained() const override { return true; }

 private:
  Width width_;
  double dropout_;
  std::shared_ptr<LoadedLinear> dense_;
};

}  // namespace

void register_seq2vec_encoders(Registry& registry) {
  registry.add<Seq2VecEncoder, BagOfEmbeddings>("bag_of_embeddings", "The sum or mean of the tokens' vectors.");
  registry.add<Seq2VecEncoder, BagOfEmbeddings>("boe", "Short for `bag_of_embeddings`.");
  registry.add<Seq2VecEncoder, ClsPooler>("cls_pooler", "The first token's vector.");
  registry.add<Seq2VecEncoder, BertPooler>("bert_pooler",
                                           "The first token's vector, through BERT's pretrained pooler.");
}

}  // namespace trainer
