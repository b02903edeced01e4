#pragma once

#include <torch/nn/module.h>

#include <memory>
#include <optional>
#include <string>

#include "trainer/base/api.h"

// Layers whose values come from a checkpoint. Unlike libtorch's own, they skip random initialization.
namespace trainer {

struct TRAINER_API LoadedLinear final : torch::nn::Module {
  /// LoRA's update: `scale * up(down(dropout(input)))` is added to the output.
  struct Adapter {
    torch::Tensor down;
    torch::Tensor up;
    double scale;
    double dropout;
  };

  torch::Tensor weight;
  torch::Tensor bias;
  std::optional<Adapter> adapter;

  LoadedLinear(int64_t inputs, int64_t outputs, bool has_bias = true);
  torch::Tensor operator()(const torch::Tensor& input) const;
};

struct TRAINER_API LoadedLayerNorm final : torch::nn::Module {
  torch::Tensor weight;
  torch::Tensor bias;
  double epsilon;

  LoadedLayerNorm(int64_t width, double epsilon, bool has_bias = true);
  torch::Tensor operator()(const torch::Tensor& input) const;
};

struct TRAINER_API LoadedEmbedding final : torch::nn::Module {
  torch::Tensor weight;
  int64_t padding_index;  ///< The row that gets no gradient, or -1.

  LoadedEmbedding(int64_t rows, int64_t width, int64_t padding_index = -1);
  torch::Tensor operator()(const torch::Tensor& ids) const;
};

/// Registers `child` under a dotted `path`, creating empty intermediate modules, to match a checkpoint's names.
TRAINER_API void register_at(torch::nn::Module& parent, const std::string& path,
                             std::shared_ptr<torch::nn::Module> child);

/// Makes a `Layer` and registers it under a dotted `path`.
template <class Layer, class... Arguments>
TRAINER_API std::shared_ptr<Layer> add_layer(torch::nn::Module& parent, const std::string& path,
                                             const Arguments&... arguments) {
  auto layer = std::make_shared<Layer>(arguments...);
  register_at(parent, path, layer);
  return layer;
}

}  // namespace trainer
