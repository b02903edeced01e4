#include "trainer/training/archive_check.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include <cmath>

#include "trainer/diagnosis/gradient_stash.h"
#include "trainer/diagnosis/replicas.h"
#include "trainer/diagnosis/saved_values.h"
#include "trainer/diagnosis/sites.h"
#include "trainer/training/engine_setup.h"
#include "trainer/training/model_copy.h"

namespace trainer {
namespace {

/// One pass in evaluation mode, after which the model is as it was.
Output score_once(Model& model, const Batch& batch) {
  const torch::NoGradGuard no_grad;
  const ModelView view = view_of_model(model, {});
  const SavedValues buffers(view.buffers);
  Output output;
  model.eval();
  view.isolate([&] {
    seed_batch(0, kEvaluationEpoch, 0, 0, batch.device());
    output = run_forward(model, batch);
  });
  model.train();
  buffers.restore();
  return output;
}

/// The largest difference between two results, relative to the size of their values.
double distance_between(const torch::Tensor& first, const torch::Tensor& second) {
  if (!first.defined() || !second.defined()) return first.defined() == second.defined() ? 0 : INFINITY;
  if (first.sizes() != second.sizes()) return INFINITY;
  if (first.numel() == 0) return 0;
  const auto values_of = [](const torch::Tensor& tensor) {
    return as_real(plain_gradient(tensor.detach())).to(torch::kCPU, torch::kFloat64).nan_to_num(1e30, 1e30, -1e30);
  };
  const torch::Tensor values = values_of(first);
  const torch::Tensor sizes = values.abs() + values.abs().median() + 1e-12;
  return ((values - values_of(second)).abs() / sizes).max().item<double>();
}

/// The name of the first output that differs by more than two passes of the live model do. The loss is compared last,
/// and has the empty name.
std::optional<std::string> differing_result(Model& live, Model& loaded, const Batch& batch, const Output& scored) {
  constexpr double kRounding = 1e-4;
  constexpr double kNoiseMargin = 10;
  const auto result_in = [](const Output& output, const std::string& name) {
    if (name.empty()) return output.loss;
    return output.tensors.contains(name) ? output.tensors.at(name) : torch::Tensor();
  };
  std::vector<std::string> names;
  for (const auto& [name, tensor] : scored.tensors) names.push_back(name);
  names.emplace_back();

  const Output theirs = score_once(loaded, batch);
  std::optional<Output> again;
  for (const std::string& name : names) {
    const double distance = distance_between(result_in(scored, name), result_in(theirs, name));
    if (distance <= kRounding) continue;
    if (!again) again = score_once(live, batch);
    if (distance > kNoiseMargin * distance_between(result_in(scored, name), result_in(*again, name))) return name;
  }
  return std::nullopt;
}

struct Computation {
  std::string result;  ///< The operation's name, with a checksum.
  std::string site;
  bool has_module = false;
};

/// The operations of a pass that are not mere views.
std::vector<Computation> operations_of(Model& model, const Batch& batch) {
  const ParameterInfos parameters = view_of(model).parameters;
  Lineage lineage(tensors_of(parameters));
  std::vector<Computation> operations;
  const OperationWatch watch([&](const Operation& operation) {
    const Lineage::Position position = lineage.follow(operation);
    if (operation.outputs.empty() || operation.inputs.empty()) return;
    const torch::Tensor& result = operation.outputs.front();
    if (!operation.overwrites && result.is_alias_of(operation.inputs.front())) return;
    operations.emplace_back(fmt::format("{} {}", operation.name, checksum_of(result).item<int64_t>()),
                            describe_site(operation.name, position, parameters), position.parameter != kNoParameter);
  });
  score_once(model, batch);
  return operations;
}

/// The site of the live model's first operation that the loaded one does not reproduce, preferably in a module.
std::optional<std::string> first_divergence(Model& live, Model& loaded, const Batch& batch) {
  std::set<std::string> repeated;
  for (const Computation& theirs : operations_of(loaded, batch)) repeated.insert(theirs.result);
  std::vector<Computation> own = operations_of(live, batch);
  std::erase_if(own, [&](const Computation& one) { return repeated.contains(one.result); });
  if (own.empty()) return std::nullopt;
  return std::ranges::max_element(own, {}, &Computation::has_module)->site;
}

/// `load` is called only if the live model can be scored. Without validation data, a model that fails in evaluation
/// mode is not an error, and the check is skipped.
std::optional<Diagnostic> compare_with_loaded(const RunInputs& inputs, Model& live, torch::Device device,
                                              const std::function<Model&()>& load, const std::string& subject) {
  const BatchSource& source = inputs.data.validation ? *inputs.data.validation : *inputs.data.train;
  const Experiment& experiment = inputs.experiment;
  const BatchPlan plan =
      inputs.data.validation ? experiment.evaluation_plan(source) : experiment.training_plan(source, 0);
  const Batch batch = source.batch(plan.front(), device);
  Output scored;
  try {
    scored = score_once(live, batch);
  } catch (const Error&) {
    if (inputs.data.validation) throw;
    live.train();
    return std::nullopt;
  }

  Model& loaded = load();
  const std::optional<std::string> name = differing_result(live, loaded, batch, scored);
  if (!name) return std::nullopt;
  const bool predicts_alike = name->empty() && !scored.tensors.empty();
  Diagnostic diagnostic = live.place().diagnose(Code::archive_differs,
                                                fmt::format("{} {} than the model that is scored", subject,
                                                            name->empty() ? "another loss" : "other `" + *name + "`"),
                                                predicts_alike ? Severity::warning : Severity::error);
  if (const auto site = first_divergence(live, loaded, batch)) diagnostic.with_note("they first differ at " + *site);
  diagnostic.with_note("the batch has " + batch.origin())
      .with_help(
          "keep all state that the forward pass reads in registered parameters or buffers, and update it in place");
  if (!predicts_alike) throw Error(diagnostic);
  return diagnostic;
}

}  // namespace

std::optional<Diagnostic> check_reload(const RunInputs& inputs, Model& model, torch::Device device) {
  std::optional<ModelCopy> copy;
  const auto load = [&]() -> Model& {
    // Another seed, since a later load of the archive does not have the run's random state either.
    torch::manual_seed(static_cast<uint64_t>(inputs.experiment.pytorch_seed) + 1);
    return copy.emplace(inputs, model, device).model();
  };
  return compare_with_loaded(inputs, model, device, load, "loaded from its archive, the model would give");
}

std::optional<Diagnostic> check_archive(const RunInputs& inputs, Model& model, const Path& file, torch::Device device) {
  MutedReporter reporter;
  Registry registry = inputs.registry;
  const SavedModel saved(file.string(), {}, registry, reporter);
  PretrainedStore pretrained = saved.own_store(reporter);
  const std::shared_ptr<Model> loaded = saved.build(saved.vocabulary(), pretrained);
  move_to(*loaded, device);
  const auto load = [&]() -> Model& { return *loaded; };
  return compare_with_loaded(inputs, model, device, load, fmt::format("`{}` gives", file.string()));
}

}  // namespace trainer
