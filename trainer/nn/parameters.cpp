#include "trainer/nn/parameters.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include <algorithm>
#include <unordered_set>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/model_view.h"
#include "trainer/distributed/tensor_views.h"
#include "trainer/nn/device_listener.h"

namespace trainer {
namespace {

/// `inherited` has the module's prefix as its name, and the fields that the parameters inside the module inherit.
void collect(const torch::nn::Module& module, Parameter inherited, Parameters& parameters) {
  const auto* component = dynamic_cast<const Module*>(&module);
  inherited.grows_with_vocabulary = component != nullptr && component->grows_with_vocabulary();
  if (component != nullptr) {
    inherited.pretrained = inherited.pretrained || component->is_pretrained();
    if (!component->place().path().empty()) {
      inherited.place = component->place();
      inherited.owner = inherited.name;
    }
  }
  for (const auto& item : module.named_parameters(/*recurse=*/false)) {
    if (!item.value().defined()) continue;
    Parameter& parameter = parameters.emplace_back(inherited);
    parameter.name += item.key();
    parameter.tensor = item.value();
  }
  for (const auto& child : module.named_children()) {
    Parameter inner = inherited;
    inner.name += child.key() + ".";
    collect(*child.value(), inner, parameters);
  }
}

}  // namespace

Parameters parameters_of(const torch::nn::Module& module) {
  Parameters parameters;
  collect(module, {}, parameters);
  std::unordered_set<const void*> seen;
  std::erase_if(parameters, [&](const Parameter& parameter) {
    return !seen.insert(parameter.tensor.unsafeGetTensorImpl()).second;
  });
  return parameters;
}

std::vector<torch::Tensor> tensors_of(const Parameters& parameters) {
  std::vector<torch::Tensor> tensors;
  for (const Parameter& parameter : parameters) tensors.push_back(parameter.tensor);
  return tensors;
}

bool matches_any_of(const Regex& regex, const Parameters& parameters) {
  return std::ranges::any_of(parameters, [&](const Parameter& parameter) { return regex.matches(parameter.name); });
}

void check_matches(const Regex& regex, const Parameters& parameters, Severity severity) {
  if (matches_any_of(regex, parameters)) return;
  Diagnostic diagnostic = regex.place().diagnose(Code::unmatched_regex,
                                                 fmt::format("`{}` matches no parameter", regex.pattern()), severity);
  std::vector<std::string> parts;
  for (const Parameter& parameter : parameters) {
    std::ranges::copy(split(parameter.name, '.'), std::back_inserter(parts));
  }
  if (!parameters.empty()) {
    diagnostic.with_note(fmt::format("the first parameter is `{}`, and the last is `{}`", parameters.front().name,
                                     parameters.back().name));
  }
  if (const auto near = nearest(regex.pattern(), parts)) diagnostic.with_help(fmt::format("did you mean `{}`?", *near));
  regex.place().report(diagnostic);
}

void prune(const Parameter& parameter) { prune(parameter.tensor, parameter.name); }

NamedTensors state_of(const torch::nn::Module& module) {
  NamedTensors state;
  for (const Parameter& parameter : parameters_of(module)) {
    if (!is_pruned(parameter.tensor)) state[parameter.name] = parameter.tensor;
  }
  state.merge(buffers_of(module));
  return state;
}

void resize_buffers(const torch::nn::Module& module, const BufferShapes& shapes) {
  for (const auto& [name, buffer] : module.named_buffers().pairs()) {
    if (!shapes.contains(name) || buffer.sizes() == shapes.at(name)) continue;
    buffer.set_data(torch::empty(shapes.at(name), buffer.options()));
  }
}

void move_to(const torch::nn::Module& module, torch::Device device) {
  std::vector<torch::Tensor> tensors = tensors_of(parameters_of(module));
  std::erase_if(tensors, is_pruned);
  std::ranges::move(module.buffers(), std::back_inserter(tensors));
  for (const torch::Tensor& tensor : tensors) {
    if (tensor.device() != device) tensor.set_data(tensor.detach().to(device));
  }
  if (const auto* listener = dynamic_cast<const DeviceListener*>(&module)) listener->after_move();
  for (const auto& inner : module.modules(/*include_self=*/false)) {
    if (const auto* listener = dynamic_cast<const DeviceListener*>(inner.get())) listener->after_move();
  }
}

void load_state(const NamedTensors& state, const WeightsFile& file) {
  std::vector<std::string> absent;
  for (const auto& [name, tensor] : state) {
    if (!file.contains(name)) absent.push_back(name);
  }
  if (!absent.empty()) {
    Diagnostic diagnostic(Code::missing_tensor, fmt::format("`{}` lacks {}", file.name(), quote_all(absent, 4)));
    diagnostic.parameters = absent;
    throw Error(diagnostic);
  }
  const torch::NoGradGuard no_grad;
  for (const auto& [name, tensor] : state) {
    const torch::Tensor& stored = file.view(name);
    if (stored.sizes() != tensor.sizes()) {
      throw Error(Code::size_mismatch, fmt::format("`{}` is {} in `{}`, but {} in the model", name,
                                                   c10::str(stored.sizes()), file.name(), c10::str(tensor.sizes())));
    }
    copy_values(tensor, stored);
  }
}

}  // namespace trainer
