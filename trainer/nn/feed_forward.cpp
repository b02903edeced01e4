#include "trainer/nn/feed_forward.h"

#include <fmt/format.h>

#include "trainer/nn/layers.h"

#include "trainer/kernels/dropout.h"

namespace trainer {

void FeedForward::Options::describe(Fields& field) {
  describe_input_width(field, "input_dim", input_dim);
  field("num_layers", num_layers, "Each layer, including the last, is linear, then activation, then dropout.")
      .required()
      .at_least(1)
      .at_most(10000);
  field("hidden_dims", hidden_dims, "Each layer's output width.").required().at_least(1).fits_int32();
  field("activations", activations, "Each layer's activation.").required();
  field("dropout", dropout, "Each layer's dropout.").defaults_to(0).at_least(0).below(1);
}

void FeedForward::Options::check() const {
  const auto check_length = [&](const char* key, const auto& values) {
    if (!values.is_list || std::ssize(values.items) == num_layers || num_layers < 1) return;
    place.report((place / key)
                     .diagnose(Code::conflicting_options, fmt::format("`{}` is a list of {}, but `num_layers` is {}",
                                                                      key, values.items.size(), num_layers)));
  };
  check_length("hidden_dims", hidden_dims);
  check_length("activations", activations);
  check_length("dropout", dropout);
}

FeedForward::FeedForward(const Options& options, const Width& input)
    : width_{input.size, options.place / "hidden_dims"} {
  check_width(options.input_dim, options.place / "input_dim", input);
  for (size_t i = 0; std::cmp_less(i, options.num_layers); ++i) {
    const int64_t inputs = std::exchange(width_.size, options.hidden_dims.at(i));
    // One activation for all layers is one module, as in AllenNLP, so PReLU's slope is shared.
    const bool shared = i > 0 && !options.activations.is_list;
    layers_.push_back(
        {add_layer<torch::nn::LinearImpl>(*this, fmt::format("_linear_layers.{}", i), inputs, width_.size),
         shared ? layers_.front().activation : options.activations.at(i).build(), options.dropout.at(i)});
    register_at(*this, fmt::format("_activations.{}", i), layers_.back().activation);
  }
}

torch::Tensor FeedForward::forward(torch::Tensor values) const {
  for (const auto& [linear, activation, dropout] : layers_) {
    values = drop_out(activation->forward(linear->forward(values)), dropout, is_training());
  }
  return values;
}

}  // namespace trainer
