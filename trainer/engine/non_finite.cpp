#include "trainer/engine/non_finite.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/replay.h"

namespace trainer {
namespace {

/// Without a replay, only the loss itself can be judged.
std::optional<NonFiniteOrigin> origin_in(const MicroBatch& batch, const ModelView& model) {
  if (batch.info.forward) return find_non_finite(model, batch.info.forward);
  if (batch.weight == 0 || !batch.loss.defined() || batch.loss.isfinite().all().item<bool>()) return std::nullopt;
  return NonFiniteOrigin();
}

void describe_finding(const Json& finding, const ParameterInfos& parameters, Diagnostic& diagnostic) {
  const auto parameter = std::ranges::find(parameters, finding["parameter"].get<std::string>(), &ParameterInfo::name);
  if (parameter != parameters.end()) {
    parameter->locate(diagnostic);
    diagnostic.parameters = {parameter->name};
  }
  if (const std::string site = finding["site"]; !site.empty()) {
    diagnostic.with_note(
        fmt::format("it begins at {}{}", finding["in_gradient"] == true ? "the gradient of " : "", site));
  }
  const int rank = finding["rank"];
  const std::string origin = finding["origin"];
  diagnostic.with_note(origin.empty() ? fmt::format("it comes from rank {}", rank)
                                      : fmt::format("the batch, on rank {}, has {}", rank, origin));
}

}  // namespace

bool NonFinitePolicy::is_singular(const std::vector<MicroBatch>& batches) const {
  bool singular = false;
  model_.isolate([&] {
    singular = std::ranges::any_of(batches, [&](const MicroBatch& batch) {
      return batch.info.forward && has_singular_gradient(model_.parameters, batch.info.forward);
    });
  });
  return std::ranges::count(group_.gather(singular), Json(true)) > 0;
}

void NonFinitePolicy::handle(const std::vector<MicroBatch>& batches, int64_t step, const std::string& phase) {
  constexpr int64_t kMostWarnings = 3;
  if (std::exchange(last_skipped_step_, step) == step && options_.max_skipped_steps) return;  // By an earlier phase.
  const int64_t limit = options_.max_skipped_steps.value_or(0);
  if (++skipped_in_epoch_ > limit) {
    Diagnostic error = diagnose(batches, step, phase);
    if (limit > 0) error.with_note(fmt::format("this epoch has already skipped {}", counted(limit, "step")));
    if (error.help.empty()) error.with_help("fix the model or the rows" + options_.skip_help);
    throw Error(error);
  }
  if (++warnings_ > kMostWarnings) return;
  Diagnostic warning = diagnose(batches, step, phase).with_note("all ranks skip the update");
  warning.severity = Severity::warning;
  if (warnings_ == kMostWarnings) warning.with_note("further skipped steps are only counted, in `skipped_steps`");
  reporter_.diagnose(warning);
}

/// What is wrong with this rank's first bad batch, or null.
Json NonFinitePolicy::examine(const std::vector<MicroBatch>& batches) const {
  Json finding;
  model_.isolate([&] {
    for (const MicroBatch& batch : batches) {
      group_.announce("the search for a non-finite value");
      const std::optional<NonFiniteOrigin> origin = origin_in(batch, model_);
      if (!origin) continue;
      finding = {{"rank", group_.rank()},
                 {"origin", batch.info.origin ? batch.info.origin() : ""},
                 {"in_gradient", origin->in_gradient},
                 {"site", origin->site},
                 {"parameter", origin->parameter}};
      return;
    }
  });
  return finding;
}

// The reduction has spread one rank's NaN to all, so each rank replays its own batches.
Diagnostic NonFinitePolicy::diagnose(const std::vector<MicroBatch>& batches, int64_t step,
                                     const std::string& phase) const {
  const auto is_replayable = [](const MicroBatch& batch) { return batch.weight == 0 || batch.info.forward; };
  const Json own = {{"replayed", std::ranges::all_of(batches, is_replayable)}, {"finding", examine(batches)}};
  bool all_replayed = true;
  std::vector<Json> findings;
  for (const Json& rank : group_.gather(own)) {
    all_replayed = all_replayed && rank["replayed"] == true;
    if (!rank["finding"].is_null()) findings.push_back(rank["finding"]);
  }

  const bool in_loss = !findings.empty() && findings.front()["in_gradient"] == false;
  Diagnostic diagnostic = model_.diagnose(
      Code::non_finite, fmt::format("the {} is not finite in step {}", in_loss ? "loss" : "gradient", step));
  if (!phase.empty()) diagnostic.with_note(fmt::format("the phase is `{}`", phase));
  if (!findings.empty()) {
    describe_finding(findings.front(), model_.parameters, diagnostic);
  } else if (all_replayed) {
    diagnostic.with_note(
        "each batch's loss and gradient are finite, so their sum, its norm or the regularizer overflows");
  }
  for (const Json& finding : findings) diagnostic.ranks.push_back(finding["rank"]);
  if (!all_replayed) diagnostic.with_help(options_.replay_help);
  return diagnostic;
}

}  // namespace trainer
