#include <torch/nn/init.h>

#include <format>

#include "registry/wording.h"
#include "trainer/nn/bert.h"
#include "trainer/nn/embedders.h"

namespace trainer {
namespace {

class Embedding final : public TokenEmbedder {
 public:
  struct Options {
    Place place;
    int64_t embedding_dim = 0;
    std::optional<int64_t> num_embeddings;
    std::string vocab_namespace = "tokens";
    bool trainable = true;

    void describe(Fields& field) {
      field("embedding_dim", embedding_dim, "The width of a vector.").required().at_least(1);
      field("num_embeddings", num_embeddings, "The number of vectors. By default, one for each word.").at_least(1);
      field("vocab_namespace", vocab_namespace, "The indexer's namespace.");
      field("trainable", trainable, "Whether the vectors learn.");
    }
  };

  Embedding(const Options& options, const BuildContext& context) {
    const int64_t rows = options.num_embeddings.value_or(context.vocabulary.size(options.vocab_namespace));
    if (rows == 0) {
      throw Error((options.place / "vocab_namespace")
                      .diagnose(Code::input_mismatch,
                                std::format("no indexer fills the namespace `{}`", options.vocab_namespace))
                      .with_help(suggest(options.vocab_namespace, context.vocabulary.namespaces(), "namespaces")));
    }
    weight_ = register_parameter(
        "weight", torch::nn::init::xavier_uniform_(torch::empty({rows, options.embedding_dim})), options.trainable);
  }

  Packed forward(const TokenFeatures& features) override {
    const Ids& ids = input(features, "tokens", "single_id");
    if (ids.id_count > weight_.size(0)) {
      throw Error(
          place()
              .diagnose(Code::size_mismatch, std::format("the embedding has {} vectors, but its indexer has {} words",
                                                         weight_.size(0), ids.id_count))
              .with_help("leave `num_embeddings` out, and make `vocab_namespace` the indexer's `namespace`"));
    }
    return ids.with(torch::embedding(weight_, ids.values));
  }

  [[nodiscard]] Width output_width() const override { return {weight_.size(1), place() / "embedding_dim"}; }

 private:
  torch::Tensor weight_;
};

class TransformerEmbedder final : public TokenEmbedder {
 public:
  struct Changes {
    bool add_pooling_layer = true;
    std::optional<double> hidden_dropout_prob;
    std::optional<double> attention_probs_dropout_prob;

    void describe(Fields& field) {
      field("add_pooling_layer", add_pooling_layer, "Whether the model holds its pooler at all.");
      field("hidden_dropout_prob", hidden_dropout_prob, "Replaces the model's own value.").at_least(0).below(1);
      field("attention_probs_dropout_prob", attention_probs_dropout_prob, "Replaces the model's own value.")
          .at_least(0)
          .below(1);
    }
  };

  struct Options {
    std::string model_name;
    bool train_parameters = true;
    bool last_layer_only = true;
    bool load_weights = true;
    std::optional<Changes> transformer_kwargs;
    Place place;

    void describe(Fields& field) {
      field("model_name", model_name, "A name on the Hugging Face hub, or a folder.").required().not_empty();
      field("train_parameters", train_parameters, "Whether the transformer learns.");
      field("last_layer_only", last_layer_only, "Gives the last layer's states. Only true is supported.");
      field("load_weights", load_weights, "False starts from random weights, and needs no checkpoint.");
      field("transformer_kwargs", transformer_kwargs, "Changes to the pretrained configuration.");
    }

    void check() const {
      if (last_layer_only) return;
      place.report((place / "last_layer_only").diagnose(Code::out_of_range, "a mix of layers is not supported"));
    }
  };

  TransformerEmbedder(const Options& options, const BuildContext& context)
      : config_(BertConfig::read(options.model_name, context.pretrained)) {
    const Changes changes = options.transformer_kwargs.value_or(Changes());
    config_.hidden_dropout_prob = changes.hidden_dropout_prob.value_or(config_.hidden_dropout_prob);
    config_.attention_probs_dropout_prob =
        changes.attention_probs_dropout_prob.value_or(config_.attention_probs_dropout_prob);
    bert_ = add_layer<Bert>(*this, "transformer_model", config_, changes.add_pooling_layer);
    if (!options.load_weights) {
      bert_->randomize();
    } else if (const auto checkpoint = open_bert_checkpoint(options.model_name, context.pretrained)) {
      bert_->load_checkpoint(*checkpoint);
    }
    for (const torch::Tensor& parameter : parameters()) parameter.set_requires_grad(options.train_parameters);
  }

  Packed forward(const TokenFeatures& features) override {
    const Ids& tokens = input(features, "token_ids", "pretrained_transformer");
    const Ids& types = input(features, "type_ids", "pretrained_transformer");
    check_fit(tokens.id_count, config_.vocab_size, "word pieces");
    check_fit(types.id_count, config_.type_vocab_size, "token types");
    check_fit(tokens.layout->longest, config_.max_position_embeddings, "positions");
    return bert_->forward(tokens, types.values);
  }

  [[nodiscard]] Width output_width() const override { return {config_.hidden_size, place() / "model_name"}; }
  [[nodiscard]] bool is_pretrained() const override { return true; }

 private:
  void check_fit(int64_t needed, int64_t available, std::string_view what) const {
    if (needed <= available) return;
    throw Error((place() / "model_name")
                    .diagnose(Code::size_mismatch,
                              std::format("the model has {} {}, but its input needs {}", available, what, needed))
                    .with_help("give the tokenizer, the indexer and the embedder the same `model_name`"));
  }

  BertConfig config_;
  std::shared_ptr<Bert> bert_;
};

}  // namespace

const Ids& TokenEmbedder::input(const TokenFeatures& features, const std::string& name,
                                std::string_view indexer) const {
  if (features.contains(name)) return features.at(name);
  throw Error(place()
                  .diagnose(Code::input_mismatch,
                            std::format("the token indexer `{}` does not fit this embedder", place().key()))
                  .with_help(std::format("give the reader an indexer of type `{}` under that key", indexer)));
}

void register_token_embedders(Registry& registry) {
  registry.add<TokenEmbedder, Embedding>("embedding", "A learned vector for each word.");
  registry.add<TokenEmbedder, TransformerEmbedder>("pretrained_transformer", "The states of a pretrained BERT.");
}

}  // namespace trainer
