#include "trainer/nn/encoders.h"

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

void register_poolers(Registry& registry) {
  registry.add<Seq2VecEncoder, BagOfEmbeddings>("bag_of_embeddings", "The sum or mean of the tokens' vectors.");
  registry.add<Seq2VecEncoder, BagOfEmbeddings>("boe", "Short for `bag_of_embeddings`.");
  registry.add<Seq2VecEncoder, ClsPooler>("cls_pooler", "The first token's vector.");
}

}  // namespace trainer
