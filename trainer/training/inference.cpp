#include "trainer/training/inference.h"

#include <format>

#include "registry/wording.h"
#include "trainer/distributed/devices.h"
#include "trainer/training/archive.h"
#include "trainer/training/corpus.h"
#include "trainer/training/evaluation.h"
#include "trainer/training/run_folder.h"

namespace trainer {
namespace {

void load_weights(const Model& model, const Archive& archive, const std::string& name) {
  for (const Parameter& parameter : parameters_of(model)) {
    if (std::ranges::count(archive.pruned, parameter.name) > 0) prune(parameter);
  }
  const SafetensorsFile weights(name, archive.weights);
  const NamedTensors state = state_of(model);
  load_state(state, weights);
  std::vector<std::string> surplus = weights.tensor_names();
  std::erase_if(surplus, [&](const std::string& tensor) { return state.contains(tensor); });
  if (!surplus.empty()) {
    throw Error(Code::invalid_weights,
                std::format("`{}` has {}, for which the model has no place", name, quote_all(surplus, 4)));
  }
}

}  // namespace

TrainedModel::TrainedModel(const InferenceOptions& options, const Registry& registry, Reporter& reporter)
    : reporter_(reporter), device_(device_for(options.cuda_device)), batch_size_(options.batch_size) {
  std::error_code ignored;
  const Path file =
      std::filesystem::is_directory(options.archive, ignored) ? options.archive / kArchiveName : options.archive;
  Archive archive = Archive::read(file);
  const std::string config_name = file.string() + "!config.json";
  const Config config({config_name, archive.config}, options.overrides);
  experiment_ = read_experiment(config, registry);
  for (const Diagnostic& remark : config.take_findings()) {
    if (remark.span.file != config_name) reporter.diagnose(remark);  // The others were made before training.
  }

  vocabulary_ = std::move(archive.vocabulary);
  PretrainedStore pretrained(reporter, archive.pretrained);
  reader_ = experiment_.evaluation_reader().build(pretrained);
  model_ = experiment_.model.build(BuildContext{vocabulary_, pretrained});
  reporter.diagnose_all(config.take_findings());
  load_weights(*model_, archive, file.string() + "!weights.safetensors");
  move_to(*model_, device_);
}

Dataset TrainedModel::read(const std::string& input, Purpose purpose) const {
  Dataset dataset = read_dataset(*reader_, input, purpose, reporter_);
  dataset.index(vocabulary_);
  return dataset;
}

Scores TrainedModel::evaluate(const std::string& input) {
  const Dataset dataset = read(input, Purpose::supervision);
  const BatchPlan plan =
      batch_size_ ? cut_into_batches(all_rows(dataset), *batch_size_, false) : experiment_.evaluation_plan(dataset);
  Group alone(device_);
  return trainer::evaluate(*model_, dataset, plan, "evaluation", alone, reporter_);
}

void TrainedModel::predict(const std::string& input, const std::function<void(const Json&)>& sink) {
  constexpr int64_t kDefaultBatchSize = 32;
  const Dataset dataset = read(input, Purpose::prediction);
  const torch::NoGradGuard no_grad;
  model_->eval();
  Progress progress{.task = "prediction", .total = std::ssize(dataset), .unit = "rows"};
  for (const Rows& rows : cut_into_batches(all_rows(dataset), batch_size_.value_or(kDefaultBatchSize), false)) {
    const Batch batch(dataset, rows, device_);
    for (const Json& prediction : model_->decode(batch, run_forward(*model_, batch))) sink(prediction);
    progress.done += batch.size();
    progress.amount = static_cast<double>(progress.done);
    reporter_.progress(progress);
  }
}

}  // namespace trainer
