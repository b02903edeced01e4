#include "trainer/optim/optimizer.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/distributed/tensor_views.h"
#include "trainer/engine/gradients.h"
#include "trainer/kernels/zero_pages.h"

namespace trainer {
namespace {

/// Common configs list the spellings of several architectures in one group, so only a group that stays empty is
/// an error.
void check_selector(const GroupSelector& selector, const Parameters& parameters) {
  if (selector.regexes.empty()) {
    selector.place.report(selector.place.diagnose(Code::unmatched_regex, "this group has no regex"));
  }
  const bool has_members =
      std::ranges::any_of(selector.regexes, [&](const Regex& regex) { return matches_any_of(regex, parameters); });
  for (const Regex& regex : selector.regexes) {
    check_matches(regex, parameters, has_members ? Severity::warning : Severity::error);
  }
}

}  // namespace

const torch::Tensor& Optimizer::State::slot(const std::string& name, const torch::Tensor& parameter, double first) {
  torch::Tensor& tensor = tensors[name];
  if (!tensor.defined()) tensor = first == 0 ? lazy_zeros_like(parameter) : torch::full_like(parameter, first);
  return tensor;
}

void Optimizer::step(double gradient_scale) {
  const torch::NoGradGuard no_grad;
  for (size_t group = 0; group < groups_.size(); ++group) {
    std::vector<torch::Tensor> with_gradients = groups_[group].parameters;
    std::erase_if(with_gradients, [](const torch::Tensor& parameter) { return !parameter.grad().defined(); });
    for (const torch::Tensor& parameter : with_gradients) ++state_of(parameter).steps;
    // As in PyTorch, a complex parameter is updated through its real view, which borrows its state for this call.
    std::vector<std::pair<torch::Tensor, torch::Tensor>> views;
    for (torch::Tensor& parameter : with_gradients) {
      if (!parameter.is_complex()) continue;
      const auto& [original, view] = views.emplace_back(parameter, as_real(parameter.detach()));
      view.mutable_grad() = as_real(original.grad());
      std::swap(state_of(view), state_of(original));
      parameter = view;
    }
    update_all(with_gradients, group, gradient_scale);
    for (const auto& [original, view] : views) {
      std::swap(state_of(view), state_of(original));
      states_.erase(view.unsafeGetTensorImpl());
    }
  }
}

void Optimizer::update_all(const std::vector<torch::Tensor>& parameters, size_t group, double gradient_scale) {
  scale_gradients(parameters, gradient_scale);
  for (const torch::Tensor& parameter : parameters) update(parameter, group, state_of(parameter));
}

std::vector<std::vector<torch::Tensor>> select_groups(const Parameters& parameters,
                                                      const std::vector<GroupSelector>& selectors) {
  for (const GroupSelector& selector : selectors) check_selector(selector, parameters);
  std::vector<std::vector<torch::Tensor>> groups(selectors.size() + 1);
  std::map<std::pair<size_t, size_t>, std::vector<std::string>> overlaps;
  for (const Parameter& parameter : parameters) {
    size_t chosen = selectors.size();
    for (size_t i = 0; i < selectors.size(); ++i) {
      if (!any_matches(selectors[i].regexes, parameter.name)) continue;
      if (chosen < i) overlaps[{chosen, i}].push_back(parameter.name);
      chosen = std::min(chosen, i);
      if (const auto wanted = selectors[i].requires_grad) parameter.tensor.set_requires_grad(*wanted);
    }
    groups[chosen].push_back(parameter.tensor);
  }
  for (const auto& [group_pair, names] : overlaps) {
    const Place& place = selectors[group_pair.second].place;
    Diagnostic diagnostic = place.diagnose(Code::conflicting_options,
                                           fmt::format("the parameter groups {} and {} both match {}", group_pair.first,
                                                       group_pair.second, quote_all(names, 2)));
    diagnostic.parameters = names;
    place.report(diagnostic.with_help("a parameter can be in one group only; narrow one of the regexes"));
  }
  return groups;
}

}  // namespace trainer
