#include "trainer/training/phase.h"

#include <algorithm>
#include <format>

#include "trainer/base/wording.h"
#include "trainer/experiment/experiment.h"

namespace trainer {
namespace {

void check_phase(const PhaseOptions& phase, const Model& model, const Parameters& parameters) {
  for (const Regex& regex : phase.parameters) check_matches(regex, parameters);
  const std::vector<std::string> known = model.phases();
  if (std::ranges::count(known, phase.name) > 0) return;
  phase.place.report((phase.place / "name")
                         .diagnose(Code::unknown_phase, std::format("the model has no phase `{}`", phase.name))
                         .with_help(suggest(phase.name, known, "phases")));
}

Phase build_phase(const PhaseOptions& own, const TrainerOptions& options, const Parameters& parameters,
                  const TrainingLength& length) {
  Phase phase;
  phase.name = own.name;
  Parameters members;
  for (const Parameter& parameter : parameters) {
    phase.members.push_back(any_matches(own.parameters, parameter.name));
    if (phase.members.back()) members.push_back(parameter);
  }
  // The trainer's own has groups for the whole model. It still updates only the members: the rest have no gradient.
  phase.optimizer = own.optimizer ? own.optimizer->build(members) : options.optimizer.build(parameters);
  if (const auto& scheduler =
          own.learning_rate_scheduler ? own.learning_rate_scheduler : options.learning_rate_scheduler) {
    phase.scheduler = scheduler->build(*phase.optimizer, length);
  }
  return phase;
}

}  // namespace

void PhaseOptions::describe(Fields& field) {
  field("name", name, "One of the model's phases.").required().not_empty();
  field("parameters", parameters, "Regexes for the parameters that its loss trains.").required().not_empty();
  field("optimizer", optimizer, "By default, one like the trainer's.");
  field("learning_rate_scheduler", learning_rate_scheduler, "By default, one like the trainer's.");
}

std::vector<Phase> build_phases(const TrainerOptions& options, const Model& model, const Parameters& parameters,
                                const TrainingLength& length) {
  if (options.phases.empty()) {
    if (!model.phases().empty()) {
      options.place.report((options.place / "phases")
                               .diagnose(Code::missing_key, "the model has several losses, so `trainer` needs `phases`")
                               .with_note("its phases: " + quote_all(model.phases())));
    }
    PhaseOptions whole;
    whole.parameters = {Regex(".")};
    return {build_phase(whole, options, parameters, length)};
  }
  std::vector<Phase> phases;
  for (const PhaseOptions& own : options.phases) {
    check_phase(own, model, parameters);
    phases.push_back(build_phase(own, options, parameters, length));
  }
  return phases;
}

}  // namespace trainer
