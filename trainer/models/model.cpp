#include "trainer/models/model.h"

#include <ATen/autocast_mode.h>
#include <c10/util/ScopeExit.h>

#include <cmath>

#include "trainer/diagnosis/exceptions.h"
#include "trainer/diagnosis/mistakes.h"
#include "trainer/kernels/fallback.h"
#include "trainer/models/failures.h"

namespace trainer {
namespace {

void check_output(const Output& output, const Model& model) {
  TORCH_CHECK(std::isfinite(output.weight) && output.weight >= 0, "the loss's weight is ", output.weight);
  if (output.weight == 0) return;
  TORCH_CHECK(output.loss.defined(), "its output has a weight, but no scalar loss");
  require_scalar_loss(output.loss, [&](Diagnostic& error) { model.place().locate(error); });
}

Output checked_forward(KernelFallback& fallback, Model& model, const Batch& batch, const std::string& phase) {
  Output output;
  const auto forward = [&] {
    // A model that uses autocast would otherwise keep reading stale copies of its weights.
    const auto cache_guard = c10::make_scope_exit([] { at::autocast::clear_cache(); });
    output =
        model.place().blame([&] { return phase.empty() ? model.forward(batch) : model.forward_phase(batch, phase); });
    return output.loss;
  };
  fallback.run(forward, batch.device(), [&] { model.zero_grad(); });
  check_output(output, model);
  if (output.loss.defined()) model.observe(batch, output);
  return output;
}

}  // namespace

Json json_of(const torch::Tensor& tensor) {
  if (!tensor.is_cpu() || tensor.requires_grad()) return json_of(tensor.detach().cpu());
  if (tensor.dim() == 0) return tensor.is_floating_point() ? Json(tensor.item<double>()) : Json(tensor.item<int64_t>());
  if (tensor.dim() == 1 && tensor.is_floating_point()) {
    const torch::Tensor values = tensor.to(torch::kFloat64).contiguous();
    return std::vector(values.const_data_ptr<double>(), values.const_data_ptr<double>() + values.numel());
  }
  Json items = Json::array();
  for (const torch::Tensor& item : tensor.unbind()) items.push_back(json_of(item));
  return items;
}

void Model::CommonOptions::describe(Fields& field) {
  field("initializer", initializer, "Overrides the initial values of parameters.");
  field("regularizer", regularizer, "Adds a penalty on the weights to the training loss.");
  field("metrics", metrics, "Metrics in addition to the model's own.");
  field.ignored("ddp_accelerator", "it belongs in `distributed`");
}

void Model::adopt(const CommonOptions& options, const BuildContext& context) {
  regularizer_ = options.regularizer.value_or(RegularizerRules());
  for (const Spec<OutputMetric>& metric : options.metrics) {
    added_metrics_.push_back(register_metric(metric.build(context.vocabulary)));
  }
  if (options.initializer && !context.restoring) options.initializer->apply(parameters_of(*this), context.pretrained);
}

std::vector<Json> Model::decode(const Batch& batch, const Output& output) const {
  std::vector<Json> rows(static_cast<size_t>(batch.size()), Json::object());
  for (const auto& [name, tensor] : output.tensors) {
    const Json values = json_of(tensor);
    for (size_t row = 0; row < rows.size(); ++row) rows[row][name] = values.at(row);
  }
  return rows;
}

Scores Model::scores() const {
  Scores scores;
  for (const auto& metric : metrics_) {
    Scores own = metric->scores();
    scores.merge(own);
    for (const auto& [name, score] : own) {  // `merge` leaves behind the names that are already taken.
      for (int copy = 2; !scores.emplace(name + "#" + std::to_string(copy), score).second;) ++copy;
    }
  }
  return scores;
}

void Model::reset_metrics() {
  for (const auto& metric : metrics_) metric->clear();
}

Json Model::metric_states() const {
  Json states = Json::array();
  for (const auto& metric : metrics_) states.push_back(metric->state());
  return states;
}

void Model::merge_metrics(const Json& states) {
  for (size_t i = 0; i < metrics_.size(); ++i) metrics_[i]->merge(states.at(i));
}

std::vector<std::string> Model::metric_names() const {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  for (const auto& metric : metrics_) {
    const Scores scores = metric->scores();
    const std::string name = scores.empty() ? "metric" : scores.begin()->first;
    names.push_back(++uses[name] == 1 ? name : name + "#" + std::to_string(uses[name]));
  }
  return names;
}

void Model::observe(const Batch& batch, const Output& output) {
  const torch::NoGradGuard no_grad;
  for (const auto& metric : added_metrics_) metric->place().blame([&] { metric->observe(batch, output.tensors); });
}

Output run_forward(Model& model, const Batch& batch, const std::string& phase) {
  KernelFallback kernels;
  return run_forward_with(kernels, model, batch, phase);
}

Output run_forward_with(KernelFallback& kernels, Model& model, const Batch& batch, const std::string& phase) {
  try {
    return checked_forward(kernels, model, batch, phase);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    Diagnostic diagnostic = diagnose_exception(error, Code::forward_failed, model, batch);
    if (diagnostic.code == Code::forward_failed) {
      const auto forward = [&](const Batch& row) { checked_forward(kernels, model, row, phase); };
      name_failing_row(batch, batch.device(), forward, first_line_of_cause(error), diagnostic);
    }
    throw Error(diagnostic);
  }
}

}  // namespace trainer
