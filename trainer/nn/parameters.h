#pragma once

#include <string>
#include <vector>

#include "trainer/diagnosis/pruning.h"
#include "trainer/nn/module.h"
#include "trainer/weights/weights_file.h"

namespace trainer {

/// A parameter, with what messages need to say about it.
struct TRAINER_API Parameter {
  std::string name;  ///< Dotted, as in a PyTorch state dict.
  torch::Tensor tensor;
  Place place;        ///< The block of the innermost component that holds it.
  std::string owner;  ///< That component's prefix of `name`, with its dot.
  bool pretrained = false;
  bool grows_with_vocabulary = false;
};

using Parameters = std::vector<Parameter>;

/// In the order of registration. A tied parameter comes once, under its first name.
[[nodiscard]] TRAINER_API Parameters parameters_of(const torch::nn::Module& module);
[[nodiscard]] std::vector<torch::Tensor> tensors_of(const Parameters& parameters);

/// Reports `unmatched-regex`, with some names that exist, unless `regex` matches a parameter.
void check_matches(const Regex& regex, const Parameters& parameters, Severity severity = Severity::error);
[[nodiscard]] bool matches_any_of(const Regex& regex, const Parameters& parameters);

void prune(const Parameter& parameter);

/// The parameters and buffers that are not pruned, sharing the module's memory.
[[nodiscard]] TRAINER_API NamedTensors state_of(const torch::nn::Module& module);

using BufferShapes = std::map<std::string, std::vector<int64_t>>;
/// Reallocates, uninitialized, each named buffer whose shape differs. A forward pass may have resized the saved ones.
void resize_buffers(const torch::nn::Module& module, const BufferShapes& shapes);

/// As `Module::to`, which would fail on pruned parameters.
void move_to(const torch::nn::Module& module, torch::Device device);

/// Copies a stored tensor into each of `state`. One that is absent or has another shape is an error that names it.
TRAINER_API void load_state(const NamedTensors& state, const WeightsFile& file);

}  // namespace trainer
