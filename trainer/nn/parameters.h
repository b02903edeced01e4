#pragma once

#include <string>
#include <vector>

#include "trainer/nn/module.h"
#include "trainer/weights/weights_file.h"

namespace trainer {

/// A parameter, with what messages need to say about it.
struct Parameter {
  std::string name;  ///< Dotted, as in a PyTorch state dict.
  torch::Tensor tensor;
  Place place;        ///< The block of the innermost component that holds it.
  std::string owner;  ///< That component's prefix of `name`, with its dot.
  bool pretrained = false;
  bool grows_with_vocabulary = false;
};

using Parameters = std::vector<Parameter>;

/// In the order of registration. A tied parameter comes once, under its first name.
[[nodiscard]] Parameters parameters_of(const torch::nn::Module& module);
[[nodiscard]] std::vector<torch::Tensor> tensors_of(const Parameters& parameters);

/// Reports `unmatched-regex`, with some names that exist, unless `regex` matches a parameter.
void check_matches(const Regex& regex, const Parameters& parameters, Severity severity = Severity::error);
[[nodiscard]] bool matches_any_of(const Regex& regex, const Parameters& parameters);

/// Frees the values and keeps the shape. Any later read throws a `c10::Error` that `pruned_name_in` recognizes.
void prune(const Parameter& parameter);
[[nodiscard]] bool is_pruned(const torch::Tensor& tensor);
/// The parameter whose use caused `error`, if that is what happened.
[[nodiscard]] std::optional<std::string> pruned_name_in(const std::exception& error);

/// The parameters and buffers that are not pruned, sharing the module's memory.
[[nodiscard]] NamedTensors state_of(const torch::nn::Module& module);

/// As `Module::to`, which would trip over pruned parameters.
void move_to(const torch::nn::Module& module, torch::Device device);

/// Copies a stored tensor into each of `state`. One that is absent or has another shape is an error that names it.
void load_state(const NamedTensors& state, const WeightsFile& file);

}  // namespace trainer
