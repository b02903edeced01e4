#include <fmt/format.h>
#include <torch/nn/modules/conv.h>

#include "trainer/kernels/maxima.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/feed_forward.h"
#include "trainer/nn/layers.h"

namespace trainer {
namespace {

class CnnEncoder final : public Seq2VecEncoder {
 public:
  struct Options {
    Place place;
    std::optional<int64_t> embedding_dim;
    int64_t num_filters = 0;
    std::vector<int64_t> ngram_filter_sizes = {2, 3, 4, 5};
    std::optional<Spec<Activation>> activation;
    std::optional<int64_t> output_dim;

    void describe(Fields& field) {
      describe_input_width(field, "embedding_dim", embedding_dim);
      field("num_filters", num_filters, "The number of filters for each kernel size.")
          .required()
          .at_least(1)
          .fits_int32();
      field("ngram_filter_sizes", ngram_filter_sizes, "The kernel sizes. A shorter sequence gives zeros.")
          .not_empty()
          .at_least(1)
          .fits_int32();
      field("conv_layer_activation", activation, "By default, `relu`.");
      field("output_dim", output_dim, "Adds a linear projection to this width.").at_least(1).fits_int32();
    }
  };

  CnnEncoder(const Options& options, const Width& input, const BuildContext& /*context*/)
      : width_{options.num_filters * std::ssize(options.ngram_filter_sizes), options.place / "num_filters"} {
    check_width(options.embedding_dim, options.place / "embedding_dim", input);
    if (options.activation) activation_ = register_module("_activation", options.activation->build());
    for (const int64_t size : options.ngram_filter_sizes) {
      filters_.push_back(
          add_layer<torch::nn::Conv1dImpl>(*this, fmt::format("conv_layer_{}", filters_.size()),
                                           torch::nn::Conv1dOptions(input.size, options.num_filters, size)));
    }
    if (!options.output_dim) return;
    projection_ = add_layer<torch::nn::LinearImpl>(*this, "projection_layer", width_.size, *options.output_dim);
    width_ = {*options.output_dim, options.place / "output_dim"};
  }

  torch::Tensor forward(const Packed& tokens) override {
    std::vector<torch::Tensor> pooled;
    for (const auto& filter : filters_) pooled.push_back(max_pooled(*filter, tokens));
    const torch::Tensor joined = torch::cat(pooled, 1);
    return projection_ ? projection_->forward(joined) : joined;
  }

  [[nodiscard]] Width output_width() const override { return width_; }

 private:
  /// [sequences, filters], over the windows that lie entirely inside a sequence.
  [[nodiscard]] torch::Tensor max_pooled(const torch::nn::Conv1dImpl& filter, const Packed& tokens) const {
    const int64_t size = filter.weight.size(2);
    std::vector<int64_t> members;
    std::vector<int64_t> counts;
    tokens.layout->for_each([&](int64_t first, int64_t length) {
      counts.push_back(std::max<int64_t>(length - size + 1, 0));
      for (int64_t start = first; start < first + counts.back(); ++start) {
        for (int64_t i = 0; i < size; ++i) members.push_back(start + i);
      }
    });
    const torch::Device device = tokens.values.device();
    const torch::Tensor windows = tokens.values.index_select(0, index_tensor(members, device))
                                      .view({std::ssize(members) / size, size * tokens.values.size(1)});
    const torch::Tensor responses = torch::linear(windows, filter.weight.transpose(1, 2).flatten(1), filter.bias);
    return sequence_maxima({activation_ ? activation_->forward(responses) : responses.relu(),
                            std::make_shared<const Layout>(std::move(counts), device)});
  }

  Width width_;
  std::vector<std::shared_ptr<torch::nn::Conv1dImpl>> filters_;
  std::shared_ptr<Activation> activation_;
  Linear projection_;
};

}  // namespace

void register_cnn(Registry& registry) {
  registry.add<Seq2VecEncoder, CnnEncoder>("cnn", "Convolutions, each max-pooled over the sequence.");
}

}  // namespace trainer
