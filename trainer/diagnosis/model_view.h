#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// Points a diagnostic at where something is defined.
using Locator = std::function<void(Diagnostic&)>;
/// Selects parameters by name.
using NamePredicate = std::function<bool(const std::string&)>;

/// A parameter, with what messages say about it.
struct ParameterInfo {
  std::string name;  ///< Dotted, as in a PyTorch state dict.
  torch::Tensor tensor;
  std::string owner = {};  ///< The prefix of `name`, with its dot, by which messages group parameters.
  bool pretrained = false;
  Locator locate = [](Diagnostic&) {};
};

using ParameterInfos = std::vector<ParameterInfo>;

[[nodiscard]] std::vector<torch::Tensor> tensors_of(const ParameterInfos& parameters);

/// All that the engine and the diagnoses know of a model, which need not be a libtorch module.
struct ModelView {
  using NamedBuffers = std::vector<std::pair<std::string, torch::Tensor>>;
  using Action = std::function<void()>;

  ParameterInfos parameters;  ///< A tied one comes once.
  /// Asked each time, since a forward pass may replace a buffer.
  std::function<NamedBuffers()> named_buffers = [] { return NamedBuffers(); };
  std::function<void(bool)> set_training = [](bool) {};
  /// Runs extra forward passes, and undoes their effect on state that is in no tensor, such as metrics.
  std::function<void(const Action&)> isolate = [](const Action& passes) { passes(); };
  Locator locate = [](Diagnostic&) {};

  [[nodiscard]] std::vector<torch::Tensor> buffers() const;
  /// A diagnostic that points at the model.
  [[nodiscard]] Diagnostic diagnose(Code code, std::string message) const;
};

/// `module` must outlive the view.
[[nodiscard]] ModelView view_of(torch::nn::Module& module);

}  // namespace trainer
