#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "trainer/base/diagnostic.h"
#include "trainer/diagnosis/call_site.h"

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
  /// Where the source defines a module around it, by its dotted name. Null if that cannot be known.
  std::function<Span(const std::string&)> definition_of = nullptr;
  bool keeps_sparse_gradient = false;  ///< For an optimizer that needs it. Other gradients are made dense.
};

using ParameterInfos = std::vector<ParameterInfo>;
using NamedTensors = std::map<std::string, torch::Tensor>;

[[nodiscard]] std::vector<torch::Tensor> tensors_of(const ParameterInfos& parameters);

/// The parts of a message's help that differ between C++ and Python models.
struct Idioms {
  std::string register_weight =
      "pass it to `register_module` or `register_parameter`; if it must not learn, make it a buffer";
  std::string training_flag = "`is_training()`";

  [[nodiscard]] static Idioms of_python() {
    return {"keep modules in an `nn.ModuleList` or `nn.ModuleDict`, and make a tensor an `nn.Parameter`",
            "`training=self.training`"};
  }
};

/// Where a model keeps a tensor that it has not registered.
struct Attribute {
  std::string name;  ///< Such as "layers[0].weight".
  Span span;
};

/// All that the engine and the diagnoses know of a model, which need not be a libtorch module.
struct ModelView {
  using Action = std::function<void()>;

  ParameterInfos parameters;  ///< A tied parameter is listed once.
  /// A function, since a forward pass may replace a buffer.
  std::function<NamedTensors()> buffers = [] { return NamedTensors(); };
  /// The parameters that are registered at the time of the call, to detect any that were added.
  std::function<NamedTensors()> current_parameters = [] { return NamedTensors(); };
  std::function<void(bool)> set_training = [](bool) {};
  /// Runs extra forward passes, and undoes their effect on non-tensor state, such as metrics.
  std::function<void(const Action&)> isolate = [](const Action& passes) { passes(); };
  Locator locate = [](Diagnostic&) {};
  CallSiteFinder call_site = nullptr;
  std::function<std::optional<Attribute>(const torch::Tensor&)> find_attribute = [](const torch::Tensor&) {
    return std::nullopt;
  };
  /// Whether a tensor outside this view is trained anyway, such as another model's parameter.
  std::function<bool(const torch::Tensor&)> is_trained_elsewhere = [](const torch::Tensor&) { return false; };
  Idioms idioms = {};

  /// A diagnostic that points at the model.
  [[nodiscard]] Diagnostic diagnose(Code code, std::string message) const;
};

/// A sparse buffer is added as its dense parts, such as `NAME.values`, which share its memory.
void add_buffer(const std::string& name, const torch::Tensor& buffer, NamedTensors& buffers);
[[nodiscard]] NamedTensors buffers_of(const torch::nn::Module& module);

/// Throws `invalid-weights` for a parameter that is itself sparse. A sparse gradient is allowed.
void require_dense_parameters(const ModelView& model);

/// `module` must outlive the view.
[[nodiscard]] ModelView view_of(torch::nn::Module& module);

}  // namespace trainer
