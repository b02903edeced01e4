#include "trainer/engine/non_finite.h"

#include <algorithm>
#include <format>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/replay.h"

namespace trainer {

void NonFinitePolicy::handle(const std::vector<OwnBatch>& batches, int64_t step, const std::string& phase) {
  constexpr int64_t kMostWarnings = 3;
  const TrainerOptions& options = learner_.experiment.trainer;
  if (options.on_non_finite == "stop") {
    throw Error(diagnose(batches, step, phase)
                    .with_help("mend the model or the rows; `trainer.on_non_finite: 'skip'` leaves such steps out"));
  }
  if (std::exchange(last_skipped_step_, step) == step) return;  // An earlier phase has counted it.
  if (++skipped_in_epoch_ > options.max_skipped_steps) {
    throw Error(
        diagnose(batches, step, phase)
            .with_note(std::format("this epoch has already skipped {}", counted(options.max_skipped_steps, "step")))
            .with_help("mend the model or the rows, or raise `trainer.max_skipped_steps`"));
  }
  if (++warnings_ > kMostWarnings) return;
  Diagnostic warning = diagnose(batches, step, phase).with_note("all ranks skip the update");
  warning.severity = Severity::warning;
  if (warnings_ == kMostWarnings) warning.with_note("further ones are only counted, in `skipped_steps`");
  reporter_.diagnose(warning);
}

/// What is wrong with this rank's first bad batch, or null.
Json NonFinitePolicy::replay(const std::vector<OwnBatch>& batches) const {
  const Json metric_states = learner_.model->metric_states();
  Json finding;
  for (const OwnBatch& own : batches) {
    group_.announce("the search for a non-finite value");
    const auto origin = find_non_finite(learner_.parameters, [&] { return learner_.forward(own.batch, own.position); });
    if (!origin) continue;
    finding = {{"rank", group_.rank()},
               {"rows", own.batch.origin()},
               {"in_gradient", origin->in_gradient},
               {"site", origin->site},
               {"parameter", origin->parameter}};
    break;
  }
  learner_.model->reset_metrics();
  learner_.model->merge_metrics(metric_states);
  return finding;
}

// The reduction has spread one rank's NaN to all, so each looks at its own batches again.
Diagnostic NonFinitePolicy::diagnose(const std::vector<OwnBatch>& batches, int64_t step, const std::string& phase) {
  std::vector<Json> findings = group_.gather(replay(batches));
  std::erase(findings, nullptr);
  Diagnostic diagnostic =
      learner_.model->place().diagnose(Code::non_finite, std::format("the gradient is not finite in step {}", step));
  if (!phase.empty()) diagnostic.with_note(std::format("the phase is `{}`", phase));
  if (findings.empty()) {
    return diagnostic.with_note("each batch's own is finite, so their sum, its norm or the regularizer overflows");
  }

  const Json& first = findings.front();
  if (first["in_gradient"] == false) diagnostic.message = std::format("the loss is not finite in step {}", step);
  const auto parameter =
      std::ranges::find(learner_.parameters, first["parameter"].get<std::string>(), &Parameter::name);
  if (parameter != learner_.parameters.end()) {
    parameter->place.locate(diagnostic);
    diagnostic.parameters = {parameter->name};
  }
  if (const std::string site = first["site"]; !site.empty()) {
    diagnostic.with_note(
        std::format("it begins at {}{}", first["in_gradient"] == true ? "the gradient of " : "", site));
  }
  for (const Json& finding : findings) diagnostic.ranks.push_back(finding["rank"]);
  return diagnostic.with_note(
      std::format("the batch, on rank {}, has {}", diagnostic.ranks.front(), first["rows"].get<std::string>()));
}

}  // namespace trainer
