#include "trainer/training/model_copy.h"

#include <fmt/format.h>

#include "trainer/diagnosis/random_state.h"
#include "trainer/distributed/tensor_views.h"

namespace trainer {

ModelCopy::ModelCopy(const RunInputs& inputs) : pretrained_(inputs.pretrained) {
  pretrained_.report_to(reporter_);
  const RandomState randomness(torch::kCPU);
  const Spec<Model>& spec = (inputs.start ? inputs.start->experiment() : inputs.experiment).model;
  model_ = spec.build(BuildContext{inputs.data.vocabulary, pretrained_, /*restoring=*/true});
  std::ignore = inputs.config.take_findings();  // Building the original has already reported these.
  randomness.restore();
}

ModelCopy::ModelCopy(const RunInputs& inputs, const Model& original, torch::Device device, int64_t epochs)
    : ModelCopy(inputs) {
  move_to(*model_, device);
  for (int64_t epoch = 0; epoch < epochs; ++epoch) model_->begin_epoch(epoch);
  take_tensors(original);
}

void ModelCopy::take_tensors(const Model& original) const {
  const Parameters theirs = parameters_of(original);
  for (const Parameter& own : parameters_of(*model_)) {
    const auto found = std::ranges::find(theirs, own.name, &Parameter::name);
    if (found == theirs.end()) continue;
    own.tensor.set_requires_grad(found->tensor.requires_grad());
    if (is_pruned(found->tensor)) prune(own);
  }
  const NamedTensors source = state_of(original);
  BufferShapes shapes;
  for (const auto& [name, tensor] : source) shapes[name] = tensor.sizes().vec();
  resize_buffers(*model_, shapes);

  const NamedTensors target = state_of(*model_);
  const auto shape_in = [](const NamedTensors& state, const std::string& name) {
    return state.contains(name) ? c10::str(state.at(name).sizes()) : "absent";
  };
  NamedTensors all = source;
  all.insert(target.begin(), target.end());
  for (const auto& [name, any] : all) {
    if (shape_in(source, name) == shape_in(target, name)) continue;
    throw Error(original.place()
                    .diagnose(Code::archive_differs, "the model could not be loaded from its archive")
                    .with_note(fmt::format("`{}` is {}, but {} when the model is built again", name,
                                           shape_in(source, name), shape_in(target, name)))
                    .with_help("register the same tensors each time, also where `BuildContext::restoring` is set"));
  }
  for (const auto& [name, tensor] : target) copy_values(tensor, source.at(name));
}

Parameters ModelCopy::counterparts(const Parameters& parameters) const {
  const Parameters own = parameters_of(*model_);
  Parameters found;
  for (const Parameter& parameter : parameters) {
    found.push_back(*std::ranges::find(own, parameter.name, &Parameter::name));
  }
  return found;
}

}  // namespace trainer
