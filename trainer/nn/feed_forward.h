#pragma once

#include <torch/nn/modules/linear.h>

#include "trainer/base/api.h"
#include "trainer/nn/activations.h"

namespace trainer {

using Linear = std::shared_ptr<torch::nn::LinearImpl>;

/// Layers of a linear map, an activation and dropout.
class TRAINER_API FeedForward final : public torch::nn::Module {
 public:
  struct Options {
    Place place;
    std::optional<int64_t> input_dim;
    int64_t num_layers = 0;
    OneOrList<int64_t> hidden_dims;
    OneOrList<Spec<Activation>> activations;
    OneOrList<double> dropout;

    void describe(Fields& field);
    void check() const;
  };

  FeedForward(const Options& options, const Width& input);

  /// From [rows, input width] to [rows, output width].
  [[nodiscard]] torch::Tensor forward(torch::Tensor values) const;
  [[nodiscard]] const Width& output_width() const { return width_; }

 private:
  struct Layer {
    Linear linear;
    std::shared_ptr<Activation> activation;
    double dropout;
  };

  std::vector<Layer> layers_;
  Width width_;
};

}  // namespace trainer
