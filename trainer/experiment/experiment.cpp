#include "trainer/experiment/experiment.h"

#include <fmt/format.h>

#include "registry/plugin_loader.h"
#include "trainer/experiment/old_syntax.h"
#include "trainer/experiment/python_choice.h"

namespace trainer {
namespace {

void check_data_keys(const Experiment& experiment) {
  const Place& root = experiment.place;
  const Place split = root / "validation_split";
  if (split.given() && (root / "validation_data_path").given()) {
    root.report(
        split.diagnose(Code::conflicting_options, "`validation_split` and `validation_data_path` are both given")
            .with_help("remove one, or set it to null"));
  }
  if (experiment.evaluate_on_test && !(root / "test_data_path").given()) {
    root.report((root / "evaluate_on_test").diagnose(Code::missing_key, "`evaluate_on_test` needs `test_data_path`"));
  }
  for (size_t i = 0;
       const std::string& name : experiment.datasets_for_vocab_creation.value_or(std::vector<std::string>())) {
    const Place item = root / "datasets_for_vocab_creation" / i++;
    if (!item.is_valid() || (root / (name + "_data_path")).given()) continue;
    root.report(item.diagnose(Code::missing_key, fmt::format("the data set `{0}` needs `{0}_data_path`", name)));
  }
  for (const char* key : {"patience", "validation_metric", "validate_every_num_steps"}) {
    const Place option = root / "trainer" / key;
    if (!option.given() || !option.is_valid() || (root / "validation_data_path").given() || split.given()) continue;
    root.report(option
                    .diagnose(Code::conflicting_options,
                              fmt::format("`{}` has no effect without `validation_data_path`", key), Severity::warning)
                    .with_note("all epochs run, and the last counts as the best"));
  }
}

void check_distribution(const DistributedOptions& distributed, const TrainerOptions& trainer) {
  if (const auto strict = distributed.find_unused_turned_off();
      strict && trainer.unused_parameters.pretrained == "keep") {
    const Place policy = trainer.unused_parameters.place / "pretrained";
    policy.report(policy
                      .diagnose(Code::conflicting_options,
                                fmt::format("`{}` is 'keep', but `{}` is false", policy.path(), strict->path()))
                      .with_note("a kept parameter gets no gradient, but false requires one for every parameter")
                      .with_help("use 'freeze' or 'prune'"));
  }
  if (trainer.cuda_device) {
    const Place device = trainer.place / "cuda_device";
    device.report(device.diagnose(Code::conflicting_options, "`distributed.cuda_devices` overrides `cuda_device`",
                                  Severity::note));
  }
}

}  // namespace

void Experiment::describe(Fields& field) {
  field("plugins", plugins, "The plugins whose components the config uses: installed ones by name, or paths.");
  field("dataset_reader", dataset_reader, "Turns a data file into instances.");
  field("validation_dataset_reader", validation_dataset_reader,
        "Reads the validation and test data. By default, `dataset_reader`.");
  field("train_data_path", train_data_path, "A file or a URL. It may be compressed, or `ARCHIVE!MEMBER`.")
      .required()
      .not_empty();
  field("validation_data_path", validation_data_path, "Scored after each epoch.");
  field.custom("validation_split",
               "In place of `validation_data_path`: holds out this share of the training rows, at most 0.5.",
               &ValidationSplit::schema, [this](const Node& node) { ValidationSplit::read(node, validation_split); });
  field("test_data_path", test_data_path, "Scored at the end, with `evaluate_on_test`.");
  field("evaluate_on_test", evaluate_on_test, "Scores the best weights on the test data.");
  field("datasets_for_vocab_creation", datasets_for_vocab_creation,
        "The data sets that the vocabulary is built from. By default, all.")
      .one_of({"train", "validation", "test"});
  field("vocabulary", vocabulary, "Gives words and labels their ids.").defaults_to("from_instances");
  field.unsupported("type", "default");
  field.unsupported("batch_weight_key", "");
  field.unsupported("include_in_archive");
  field.unsupported("evaluation");
  field("model", model, "The model to train.");
  field("data_loader", data_loader, "Makes the batches.").required();
  field("validation_data_loader", validation_data_loader,
        "Makes the validation and test batches. By default, `data_loader`.");
  field("trainer", trainer, "How the model is trained.").required();
  field("distributed", distributed, "Trains on several ranks.");
  field("random_seed", random_seed, "Seeds the order of the data, and `validation_split`.");
  field("numpy_seed", numpy_seed, "Also seeds the order of the data.");
  field("pytorch_seed", pytorch_seed, "Seeds weight initialization and dropout.");
}

void Experiment::check() const {
  check_data_keys(*this);
  if (distributed) check_distribution(*distributed, trainer);
}

const Spec<DatasetReader>& Experiment::evaluation_reader() const {
  return validation_dataset_reader ? *validation_dataset_reader : dataset_reader;
}

BatchPlan Experiment::training_plan(const BatchSource& source, int64_t epoch, size_t step_size) const {
  return data_loader.plan(source, {random_seed, numpy_seed, epoch}, step_size);
}

BatchPlan Experiment::evaluation_plan(const BatchSource& source) const {
  return evaluation_loader().plan_all(source, {random_seed, numpy_seed});
}

void load_plugins_of(const Config& config, Registry& registry) {
  const Json* names = find_value(config.value(), {"plugins"});
  for (size_t i = 0; names != nullptr && names->is_array() && i < names->size(); ++i) {
    if (names->at(i).is_string()) (config.root() / "plugins" / i).blame([&] { load_plugin(names->at(i), registry); });
  }
}

Experiment read_experiment(const Config& config, Registry& registry) {
  load_plugins_of(config, registry);
  choose_types(config, registry);
  auto experiment = read_config<Experiment>(config, registry);
  check_python_types(config, registry);
  explain_old_syntax(config);
  return experiment;
}

}  // namespace trainer
