#include "trainer/inference/trained_model.h"

#include "trainer/inference/pretrained_archive.h"

namespace trainer {
namespace {

SavedModel open_saved(const InferenceOptions& options, bool is_pretrained, Registry& registry, Reporter& reporter) {
  if (!is_pretrained) {
    return {options.archive, options.overrides, registry, reporter, options.predictor.name.has_value()};
  }
  return {std::pair(options.archive, archive_of_pretrained(options.archive, options.input, reporter)),
          options.overrides, registry, reporter};
}

NumericOptions numerics_for(const SavedModel& saved, const InferenceOptions& options) {
  NumericOptions numerics = saved.experiment().trainer.numerics;
  if (options.amp_dtype) numerics.amp_dtype = options.amp_dtype;
  if (options.use_amp || options.amp_dtype) {
    numerics.use_amp = options.use_amp.value_or(true) ? NumericOptions::Amp::on : NumericOptions::Amp::off;
  }
  return numerics;
}

}  // namespace

TrainedModel::TrainedModel(const InferenceOptions& options, torch::Device device, Registry& registry,
                           Reporter& reporter)
    : is_pretrained(names_pretrained_model(options.archive)),
      saved(open_saved(options, is_pretrained, registry, reporter)),
      numerics(numerics_for(saved, options)),
      pretrained(saved.own_store(reporter)),
      vocabulary(saved.vocabulary()) {
  numerics.apply(device);
  saved.check_backbones(registry, pretrained);
  reader = saved.experiment().evaluation_reader().build(pretrained);
}

std::shared_ptr<Model> TrainedModel::build(const std::optional<std::string>& weights_file, torch::Device device,
                                           Reporter& reporter) {
  pretrained.report_to(reporter);
  const auto weights = weights_file ? std::optional(open_weights(*weights_file, reporter)) : std::nullopt;
  std::shared_ptr<Model> model = saved.build(vocabulary, pretrained, weights);
  move_to(*model, device);
  return model;
}

}  // namespace trainer
