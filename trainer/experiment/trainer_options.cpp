#include "trainer/experiment/trainer_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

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
    node.place.report(node.place.diagnose(Code::out_of_range, fmt::format("the metric `{}` needs a sign", text))
                          .with_help(fmt::format("write '+{0}' if higher is better, and '-{0}' if lower is", text)));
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
    field.ignored(key, "the probe before step 1 replaces those checks", "see `trainer.unused_parameters`");
  }
  field.ignored("enable_default_callbacks", "there are none");
  field.ignored("grad_scaling", "the loss is scaled if and only if `use_amp` uses float16");
  field.unsupported("momentum_scheduler");
}

}  // namespace

void CheckpointOptions::describe(Fields& field) {
  field("type", type, "AllenNLP's name for this checkpointer.").one_of({"default"});
  field("save_completed_epochs", save_completed_epochs, "Saves after each epoch.");
  field("save_every_num_seconds", save_every_num_seconds, "Also saves this many seconds after the last save.").above(0);
  field("save_every_num_batches", save_every_num_batches, "Also saves at intervals of this many steps.").at_least(1);
  field("keep_most_recent_by_count", keep_most_recent_by_count,
        "How many checkpoints to keep. The default is 2, and null keeps all.")
      .at_least(1);
  field.unsupported("keep_most_recent_by_age");
  field.ignored("num_serialized_models_to_keep", "it is an old name", "use `keep_most_recent_by_count`");
}

void PhaseOptions::describe(Fields& field) {
  field("name", name, "One of the model's phases.").required().not_empty();
  field("parameters", parameters, "Regexes for the parameters that its loss trains.").required().not_empty();
  field("optimizer", optimizer, "By default, a separate instance of the trainer's.");
  field("learning_rate_scheduler", learning_rate_scheduler, "By default, a separate instance of the trainer's.");
}

void UnusedParameterOptions::describe(Fields& field) {
  field("pretrained", pretrained, "What happens to pretrained parameters that the model does not use.")
      .one_of({"freeze", "prune", "keep", "error"});
  field("allow", allow, "Regexes for parameters that may go without a gradient.");
}

void TrainerOptions::describe(Fields& field) {
  field("type", type, "AllenNLP's name for this trainer.").one_of({"gradient_descent"}).unsupported({"no_op"});
  field("num_epochs", num_epochs, "Passes over the training data.").at_least(1);
  field("max_steps", max_steps, "Stops after this many steps. `num_epochs` then applies only if it is given.")
      .at_least(1);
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
          "grad_norm", "Clips the gradient's global norm to this value. True only logs the norm.",
          [] { return schema::nullable(schema::either(schema::plain("number"), schema::boolean())); },
          [this](const Node& node) { read_grad_norm(node, grad_norm); })
      .above(0);
  field("grad_clipping", grad_clipping, "Clamps each gradient element to this magnitude, after `grad_norm`.")
      .above(0)
      .fits_float32();
  field("moving_average", moving_average, "Validates and saves an average of the weights over the steps.");
  field("validate_every_num_steps", validate_every_num_steps,
        "Also validates at intervals of this many steps. The best weights may then be from mid-epoch.")
      .at_least(1);
  field.custom("checkpointer", "When the run is saved for `--recover`.",
               &Codec<std::optional<CheckpointOptions>>::schema, [this](const Node& node) {
                 if (!node.value.is_null()) Codec<CheckpointOptions>::read(node, checkpointer);
               });
  field("callbacks", callbacks, "Hooks in the training loop, such as loggers.");
  field("should_log_learning_rate", should_log_learning_rate,
        "Adds each parameter group's latest learning rate to the training metrics.");
  describe_outdated_trainer_keys(field);
  field("num_gradient_accumulation_steps", num_gradient_accumulation_steps, "Batches in a step, on each rank.")
      .at_least(1)
      .fits_int32();
  field("no_grad", no_grad, "Regexes for parameters that do not learn.");
  field("unused_parameters", unused_parameters, "What happens to parameters that get no gradient.")
      .defaults_to(Json::object());
  field("phases", phases,
        "Several losses, each with its own parameters and optimizer, which a step runs in this order.");
  field("on_non_finite", on_non_finite, "What to do when a step's loss or gradient is NaN or infinite.")
      .one_of({"stop", "skip"});
  field("max_skipped_steps", max_skipped_steps, "How many non-finite steps an epoch may skip before the run stops.")
      .at_least(1);
}

void TrainerOptions::check() const {
  const auto warn_if_given = [&](const char* key, std::string_view reason) {
    if (!(place / key).given() || !(place / key).is_valid()) return;
    place.report((place / key)
                     .diagnose(Code::conflicting_options, fmt::format("`{}` has no effect, since {}", key, reason),
                               Severity::warning));
  };
  numerics.check(place);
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
                     .diagnose(Code::conflicting_options, fmt::format("the phase `{}` is listed twice", phase->name)));
  }
}

}  // namespace trainer
