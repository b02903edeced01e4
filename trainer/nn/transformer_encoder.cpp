#include <fmt/format.h>
#include <torch/nn/init.h>
#include <torch/nn/modules/normalization.h>

#include "trainer/kernels/attention.h"
#include "trainer/kernels/dense.h"
#include "trainer/kernels/dropout.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/feed_forward.h"
#include "trainer/nn/layers.h"

namespace trainer {
namespace {

struct EncoderOptions {
  Place place;
  std::optional<int64_t> input_dim;
  int64_t num_layers = 0;
  int64_t feedforward_hidden_dim = 2048;
  int64_t num_attention_heads = 8;
  std::optional<std::string> positional_encoding;
  int64_t positional_embedding_size = 512;
  double dropout_prob = 0.1;
  std::string activation = "relu";

  void describe(Fields& field) {
    describe_input_width(field, "input_dim", input_dim);
    field("num_layers", num_layers, "Each has attention and a feed-forward block.")
        .required()
        .at_least(1)
        .at_most(10000);
    field("feedforward_hidden_dim", feedforward_hidden_dim, "The hidden width of the feed-forward block.")
        .at_least(1)
        .fits_int32();
    field("num_attention_heads", num_attention_heads, "It must divide the input's width.").at_least(1).fits_int32();
    field("positional_encoding", positional_encoding, "The positional encoding added to the input. By default, none.")
        .one_of({"sinusoidal", "embedding"});
    field("positional_embedding_size", positional_embedding_size, "The longest sequence that `embedding` takes.")
        .at_least(1)
        .fits_int32();
    field("dropout_prob", dropout_prob, "Applied throughout.").at_least(0).below(1);
    field("activation", activation, "The feed-forward block's activation.").one_of({"relu", "gelu"});
  }
};

/// `torch.nn.TransformerEncoderLayer`, on packed tokens.
class EncoderLayer final : public torch::nn::Module {
 public:
  EncoderLayer(const EncoderOptions& options, int64_t width) : options_(options) {
    const auto attention = add_layer<torch::nn::Module>(*this, "self_attn");
    in_weight_ = attention->register_parameter("in_proj_weight", torch::empty({3 * width, width}));
    in_bias_ = attention->register_parameter("in_proj_bias", torch::zeros({3 * width}));
    out_proj_ = add_layer<torch::nn::LinearImpl>(*attention, "out_proj", width, width);
    up_proj_ = add_layer<torch::nn::LinearImpl>(*this, "linear1", width, options.feedforward_hidden_dim);
    down_proj_ = add_layer<torch::nn::LinearImpl>(*this, "linear2", options.feedforward_hidden_dim, width);
    attention_norm_ = add_layer<torch::nn::LayerNormImpl>(*this, "norm1", std::vector{width});
    output_norm_ = add_layer<torch::nn::LayerNormImpl>(*this, "norm2", std::vector{width});
    torch::nn::init::zeros_(out_proj_->bias);
    for (const torch::Tensor& parameter : parameters()) {
      if (parameter.dim() > 1) torch::nn::init::xavier_uniform_(parameter);
    }
  }

  [[nodiscard]] Packed forward(const Packed& input) const {
    const double rate = is_training() ? options_.dropout_prob : 0;
    const torch::Tensor attended =
        attend(input.with(torch::linear(input.values, in_weight_, in_bias_)), options_.num_attention_heads, rate);
    const torch::Tensor middle =
        linear_add_norm(attended, {out_proj_->weight, out_proj_->bias}, rate, input.values,
                        {attention_norm_->weight, attention_norm_->bias}, attention_norm_->options.eps());
    const torch::Tensor intermediate = options_.activation == "gelu"
                                           ? linear_gelu(middle, {up_proj_->weight, up_proj_->bias})
                                           : up_proj_->forward(middle).relu();
    return input.with(linear_add_norm(drop_out(intermediate, rate), {down_proj_->weight, down_proj_->bias}, rate,
                                      middle, {output_norm_->weight, output_norm_->bias}, output_norm_->options.eps()));
  }

 private:
  EncoderOptions options_;
  torch::Tensor in_weight_;
  torch::Tensor in_bias_;
  Linear out_proj_;
  Linear up_proj_;
  Linear down_proj_;
  std::shared_ptr<torch::nn::LayerNormImpl> attention_norm_;
  std::shared_ptr<torch::nn::LayerNormImpl> output_norm_;
};

/// [tokens, width]: all sines, then all cosines, for wavelengths from 1 to 10,000. An odd width ends with a zero.
torch::Tensor sinusoids(const torch::Tensor& positions, int64_t width) {
  const int64_t scales = width / 2;
  const double step = std::log(1e4) / static_cast<double>(std::max<int64_t>(scales - 1, 1));
  const torch::Tensor rates = (torch::arange(scales, positions.options().dtype(torch::kFloat32)) * -step).exp();
  const torch::Tensor angles = positions.unsqueeze(1) * rates;
  return torch::constant_pad_nd(torch::cat({angles.sin(), angles.cos()}, 1), {0, width % 2});
}

class TransformerEncoder final : public Seq2SeqEncoder {
 public:
  using Options = EncoderOptions;

  TransformerEncoder(const Options& options, const Width& input, const BuildContext& /*context*/)
      : width_(input), sinusoidal_(options.positional_encoding == "sinusoidal") {
    check_width(options.input_dim, options.place / "input_dim", input);
    if (input.size % options.num_attention_heads != 0) {
      options.place.report((options.place / "num_attention_heads")
                               .diagnose(Code::size_mismatch, fmt::format("{} heads do not divide the width {}",
                                                                          options.num_attention_heads, input.size)));
    }
    for (int64_t i = 0; i < options.num_layers; ++i) {
      layers_.push_back(add_layer<EncoderLayer>(*this, fmt::format("_transformer.layers.{}", i), options, input.size));
    }
    if (options.positional_encoding != "embedding") return;
    positions_ =
        add_layer<LoadedEmbedding>(*this, "_positional_embedding", options.positional_embedding_size, input.size);
    torch::nn::init::normal_(positions_->weight);
  }

  Packed forward(const Packed& tokens) override {
    Packed states = tokens;
    if (sinusoidal_) states.values = states.values + sinusoids(tokens.layout->positions, width_.size);
    if (positions_) {
      if (tokens.layout->longest > positions_->weight.size(0)) {
        throw Error(
            (place() / "positional_embedding_size")
                .diagnose(Code::size_mismatch, fmt::format("the encoder has {} positions, but a text has {} tokens",
                                                           positions_->weight.size(0), tokens.layout->longest)));
      }
      states.values = states.values + (*positions_)(tokens.layout->positions);
    }
    for (const auto& layer : layers_) states = layer->forward(states);
    return states;
  }

  [[nodiscard]] Width output_width() const override { return width_; }

 private:
  Width width_;
  bool sinusoidal_;
  std::shared_ptr<LoadedEmbedding> positions_;
  std::vector<std::shared_ptr<EncoderLayer>> layers_;
};

}  // namespace

void register_transformer_encoder(Registry& registry) {
  registry.add<Seq2SeqEncoder, TransformerEncoder>("pytorch_transformer",
                                                   "PyTorch's transformer encoder, from random weights.");
}

}  // namespace trainer
