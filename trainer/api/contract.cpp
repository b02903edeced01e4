#include "trainer/api/contract.h"

#include <fmt/format.h>

#include <cstdlib>

#include "registry/plugin_loader.h"
#include "trainer/api/builtins.h"
#include "trainer/base/muted_reporter.h"
#include "trainer/diagnosis/parameter_set.h"
#include "trainer/inference/prediction_loop.h"
#include "trainer/training/training_loop.h"

namespace trainer {
namespace {

struct TemporaryFolder {
  std::string path = std::filesystem::temp_directory_path() / "trainer-contract-XXXXXX";

  TemporaryFolder() {
    if (mkdtemp(path.data()) == nullptr) throw Error(Code::unwritable_file, fmt::format("cannot create `{}`", path));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

/// A parameter counts as trained if it received a gradient and its values changed. Weight decay alone does not count.
std::vector<Diagnostic> find_untrained_parameters(const GradientEngine& engine, const TrainerOptions& options,
                                                  const std::vector<torch::Tensor>& initial_values) {
  const ParameterInfos& parameters = engine.model().parameters;
  std::vector<bool> untrained;
  for (size_t i = 0; const ParameterInfo& parameter : parameters) {
    const bool active = engine.is_active(i);
    const bool exempt = !parameter.tensor.requires_grad() || (parameter.pretrained && !active) ||
                        any_matches(options.unused_parameters.allow, parameter.name);
    untrained.push_back(!exempt && (!active || parameter.tensor.equal(initial_values[i])));
    ++i;
  }
  std::vector<Diagnostic> errors;
  for (const ParameterSet& set : group_by_component(parameters, untrained)) {
    errors.push_back(set.diagnose(Code::contract_broken, set.subject() + " did not learn", Severity::error)
                         .with_help(fmt::format("make the loss depend on it, remove it, or add {} to `trainer.no_grad`",
                                                set.regexes())));
  }
  return errors;
}

std::vector<Json> predictions_of(Model& model, const Experiment& experiment, const Vocabulary& vocabulary,
                                 PretrainedStore& pretrained) {
  constexpr int64_t kBatchSize = 8;
  const std::string location = experiment.validation_data_path.value_or(experiment.train_data_path);
  const auto dataset = read_for_model(*experiment.evaluation_reader().build(pretrained),
                                      {location, Purpose::prediction}, vocabulary, pretrained.reporter());
  Group alone(torch::kCPU);
  std::vector<Json> rows;
  PredictionLoop(model, kBatchSize, alone, pretrained.reporter(), [&](const InputRow& /*input*/, const Json& row) {
    rows.push_back(row);
  }).predict_all(*dataset);
  return rows;
}

std::vector<Diagnostic> run_contract(const ContractOptions& options) {
  Registry registry = builtin_registry();
  for (const std::string& plugin : options.plugins) load_plugin(plugin, registry);
  MutedReporter reporter;
  const Config config(read_source(options.config), options.overrides);
  RunInputs inputs(config, registry, reporter);
  inputs.load(reporter);

  const TemporaryFolder temporary;
  const RunFolder folder(temporary.path, RunFolder::Mode::fresh);
  Group alone(torch::kCPU);
  TrainState state(inputs, alone, reporter);
  std::vector<torch::Tensor> initial_values;
  for (const ParameterInfo& parameter : state.engine().model().parameters) {
    initial_values.push_back(is_pruned(parameter.tensor) ? torch::Tensor() : parameter.tensor.detach().clone());
  }
  TrainingLoop(inputs, state, folder, alone, reporter).run(std::nullopt);
  std::vector<Diagnostic> errors = find_untrained_parameters(state.engine(), inputs.experiment.trainer, initial_values);

  const SavedModel saved(folder.archive(), {}, inputs.registry, reporter);
  PretrainedStore archived = saved.own_store(reporter);
  const auto before = predictions_of(state.model(), inputs.experiment, inputs.data.vocabulary, inputs.pretrained);
  const auto after =
      predictions_of(*saved.build(saved.vocabulary(), archived), inputs.experiment, saved.vocabulary(), archived);
  if (const auto [trained, loaded] = std::ranges::mismatch(before, after); trained != before.end()) {
    errors.push_back(
        state.model()
            .place()
            .diagnose(Code::contract_broken,
                      fmt::format("the saved model predicts differently for row {}", trained - before.begin() + 1))
            .with_note("trained: " + to_text(*trained).substr(0, 300))
            .with_note("loaded: " + to_text(*loaded).substr(0, 300))
            .with_help(
                "register each tensor as a parameter or a buffer, and use randomness only while `is_training()`"));
  }
  return errors;
}

}  // namespace

std::vector<Diagnostic> check_contract(const ContractOptions& options) {
  try {
    return run_contract(options);
  } catch (const Error& error) {
    std::vector<Diagnostic> errors = error.diagnostics();
    for (Diagnostic& one : errors) {
      if (one.code == Code::archive_differs) one.code = Code::contract_broken;
    }
    return errors;
  }
}

}  // namespace trainer
