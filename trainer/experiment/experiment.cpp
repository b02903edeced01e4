#include "trainer/experiment/experiment.h"

#include <algorithm>
#include <format>
#include <limits>

#include "registry/plugin_loader.h"

namespace trainer {
namespace {

void read_signed_metrics(const Node& node, std::vector<SignedMetric>& metrics) {
  if (node.value.is_array()) {
    for (size_t i = 0; i < node.value.size(); ++i) read_signed_metrics(node[i], metrics);
    return;
  }
  if (!node.expect(node.value.is_string(), "a string or a list of strings")) return;
  const auto text = node.value.get<std::string>();
  if (text.starts_with('+') || text.starts_with('-')) {
    metrics.push_back({node.place, text.substr(1), text.starts_with('+') ? 1.0 : -1.0});
  } else {
    node.place.report(node.place.diagnose(Code::out_of_range, std::format("the metric `{}` needs a sign", text))
                          .with_help(std::format("write '+{0}' if higher is better, and '-{0}' if lower is", text)));
  }
}

void read_grad_norm(const Node& node, std::optional<double>& limit) {
  if (node.value.is_null() || node.value == false) return;
  if (!node.expect(node.value.is_number() || node.value == true, "a number, true or false")) return;
  limit = node.value == true ? std::numeric_limits<double>::infinity() : node.value.get<double>();
}

void describe_outdated_trainer_keys(Fields& field) {
  field.ignored("num_serialized_models_to_keep", "it is an old name",
                "use `trainer.checkpointer.keep_most_recent_by_count`");
  for (const char* key : {"run_confidence_checks", "run_sanity_checks"}) {
    field.ignored(key, "the probe before step 1 takes the place of those checks", "see `trainer.unused_parameters`");
  }
  field.ignored("enable_default_callbacks", "there are none");
  field.ignored("grad_scaling", "bfloat16 needs no scaling of gradients");
  field.unsupported("momentum_scheduler");
}

void check_data_keys(const Experiment& experiment) {
  const Place& root = experiment.place;
  if (experiment.evaluate_on_test && !(root / "test_data_path").given()) {
    root.report((root / "evaluate_on_test").diagnose(Code::missing_key, "`evaluate_on_test` needs `test_data_path`"));
  }
  for (size_t i = 0;
       const std::string& name : experiment.datasets_for_vocab_creation.value_or(std::vector<std::string>())) {
    const Place item = root / "datasets_for_vocab_creation" / i++;
    if (!item.is_valid() || (root / (name + "_data_path")).given()) continue;
    root.report(item.diagnose(Code::missing_key, std::format("the data set `{0}` needs `{0}_data_path`", name)));
  }
  for (const char* key : {"patience", "validation_metric", "validate_every_num_steps"}) {
    const Place option = root / "trainer" / key;
    if (!option.given() || !option.is_valid() || (root / "validation_data_path").given()) continue;
    root.report(option
                    .diagnose(Code::conflicting_options,
                              std::format("`{}` has no effect without `validation_data_path`", key), Severity::warning)
                    .with_note("all epochs run, and the last counts as the best"));
  }
}

void check_distribution(const DistributedOptions& distributed, const TrainerOptions& trainer) {
  if (const auto strict = distributed.strictness(); strict && trainer.unused_parameters.pretrained == "keep") {
    const Place policy = trainer.unused_parameters.place / "pretrained";
    policy.report(policy
                      .diagnose(Code::conflicting_options,
                                std::format("`{}` is 'keep', but `{}` is false", policy.path(), strict->path()))
                      .with_note("a kept parameter gets no gradient, which false forbids")
                      .with_help("use 'freeze' or 'prune'"));
  }
  if (trainer.cuda_device) {
    const Place device = trainer.place / "cuda_device";
    device.report(device.diagnose(Code::conflicting_options,
                                  "`distributed.cuda_devices` takes the place of `cuda_device`", Severity::note));
  }
}

}  // namespace

void TrainerOptions::describe(Fields& field) {
  field("type", type, "AllenNLP's name for this trainer.").one_of({"gradient_descent"}).unsupported({"no_op"});
  field("num_epochs", num_epochs, "Passes over the training data.").at_least(1);
  field("patience", patience, "Stops after this many epochs without a better `validation_metric`.").at_least(1);
  field
      .custom("validation_metric", "Picks the best epoch: '+name', '-name', or a list of these to sum.",
              &Codec<OneOrList<std::string>>::schema,
              [this](const Node& node) { read_signed_metrics(node, validation_metric); })
      .defaults_to("-loss")
      .not_empty();
  field("cuda_device", cuda_device, "A GPU id, or -1 for the CPU. By default, GPU 0 if there is one.").at_least(-1);
  numerics.describe(field);
  field("optimizer", optimizer, "Updates the weights.").defaults_to("adam");
  field("learning_rate_scheduler", learning_rate_scheduler, "Changes the learning rate.");
  field
      .custom(
          "grad_norm", "Scales the gradient down to this norm. True only measures it.",
          [] { return schema::nullable(schema::either(schema::plain("number"), schema::boolean())); },
          [this](const Node& node) { read_grad_norm(node, grad_norm); })
      .above(0);
  field("grad_clipping", grad_clipping, "Then cuts each value of the gradient to this size.").above(0);
  field("moving_average", moving_average, "Validates and saves an average of the weights over the steps.");
  field("validate_every_num_steps", validate_every_num_steps,
        "Also validates inside epochs. The best weights may then be from there.")
      .at_least(1);
  field.custom("checkpointer", "When the run is saved for `--recover`.",
               &Codec<std::optional<CheckpointOptions>>::schema, [this](const Node& node) {
                 if (!node.value.is_null()) Codec<CheckpointOptions>::read(node, checkpointer);
               });
  field("callbacks", callbacks, "They watch the run.");
  field("should_log_learning_rate", should_log_learning_rate,
        "Adds each parameter group's last rate to the training metrics.");
  describe_outdated_trainer_keys(field);
  field("num_gradient_accumulation_steps", num_gradient_accumulation_steps, "Batches in a step, on each rank.")
      .at_least(1);
  field("no_grad", no_grad, "Regexes for parameters that do not learn.");
  field("unused_parameters", unused_parameters, "What happens to parameters that get no gradient.")
      .defaults_to(Json::object());
  field("phases", phases,
        "Several losses, each with its own parameters and optimizer, which a step runs in this order.");
  field("on_non_finite", on_non_finite, "What follows a step whose loss or gradient is NaN or infinite.")
      .one_of({"stop", "skip"});
  field("max_skipped_steps", max_skipped_steps, "How many such steps an epoch may skip before the run stops.")
      .at_least(1);
}

void TrainerOptions::check() const {
  const auto warn_if_given = [&](const char* key, std::string_view reason) {
    if (!(place / key).given() || !(place / key).is_valid()) return;
    place.report((place / key)
                     .diagnose(Code::conflicting_options, std::format("`{}` has no effect, since {}", key, reason),
                               Severity::warning));
  };
  if (on_non_finite == "stop") warn_if_given("max_skipped_steps", "`on_non_finite` is 'stop'");
  for (const char* key : {"optimizer", "learning_rate_scheduler"}) {
    const auto has_own = [&](const PhaseOptions& phase) { return (phase.place / key).given(); };
    if (!phases.empty() && std::ranges::all_of(phases, has_own)) warn_if_given(key, "each phase has its own");
  }
  for (auto phase = phases.begin(); phase != phases.end(); ++phase) {
    if (phase->name.empty() || std::ranges::find(phases.begin(), phase, phase->name, &PhaseOptions::name) == phase) {
      continue;
    }
    place.report((phase->place / "name")
                     .diagnose(Code::conflicting_options, std::format("the phase `{}` is listed twice", phase->name)));
  }
}

void Experiment::describe(Fields& field) {
  field("plugins", plugins, "The plugins whose components the config uses: installed ones by name, or paths.");
  field("dataset_reader", dataset_reader, "Turns a data file into instances.");
  field("validation_dataset_reader", validation_dataset_reader, "Reads all but the training data, if it differs.");
  field("train_data_path", train_data_path, "A file or a URL. It may be compressed, or `ARCHIVE!MEMBER`.")
      .required()
      .not_empty();
  field("validation_data_path", validation_data_path, "Scored after each epoch.");
  field("test_data_path", test_data_path, "Scored at the end, with `evaluate_on_test`.");
  field("evaluate_on_test", evaluate_on_test, "Scores the best weights on the test data.");
  field("datasets_for_vocab_creation", datasets_for_vocab_creation,
        "Whose words the vocabulary gets. By default, those of all.")
      .one_of({"train", "validation", "test"});
  field("vocabulary", vocabulary, "Gives words and labels their ids.").defaults_to("from_instances");
  field.unsupported("type", "default");
  field.unsupported("batch_weight_key", "");
  field.unsupported("include_in_archive");
  field.unsupported("evaluation");
  field("model", model, "What is trained.");
  field("data_loader", data_loader, "Makes the batches.").required();
  field("validation_data_loader", validation_data_loader,
        "Makes the batches of all but the training data, if it differs.");
  field("trainer", trainer, "How the model is trained.").required();
  field("distributed", distributed, "Trains on several ranks.");
  field("random_seed", random_seed, "Seeds the order of the data.");
  field("numpy_seed", numpy_seed, "Seeds the order of the data too.");
  field("pytorch_seed", pytorch_seed, "Seeds the first weights and dropout.");
}

void Experiment::check() const {
  check_data_keys(*this);
  if (distributed) check_distribution(*distributed, trainer);
}

const Spec<DatasetReader>& Experiment::evaluation_reader() const {
  return validation_dataset_reader ? *validation_dataset_reader : dataset_reader;
}

BatchPlan Experiment::training_plan(const Dataset& dataset, int64_t epoch, size_t step_size) const {
  return data_loader.plan(dataset, {random_seed, numpy_seed, epoch}, step_size);
}

BatchPlan Experiment::evaluation_plan(const Dataset& dataset) const {
  return evaluation_loader().plan_all(dataset, {random_seed, numpy_seed});
}

void load_plugins_of(const Config& config, Registry& registry) {
  const Json* names = find_value(config.value(), {"plugins"});
  for (size_t i = 0; names != nullptr && names->is_array() && i < names->size(); ++i) {
    if (names->at(i).is_string()) (config.root() / "plugins" / i).blame([&] { load_plugin(names->at(i), registry); });
  }
}

Experiment read_experiment(const Config& config, Registry& registry) {
  load_plugins_of(config, registry);
  return read_config<Experiment>(config, registry);
}

}  // namespace trainer
