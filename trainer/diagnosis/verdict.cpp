#include "trainer/diagnosis/verdict.h"

#include <format>
#include <set>

#include "trainer/diagnosis/parameter_names.h"

namespace trainer {
namespace {

enum class Finding {
  fine,
  conditional,
  declared,
  unread_pretrained,
  discarded_pretrained,
  leftover,
  left_out,
  cut_off,
};

Finding classify(const Parameter& parameter, const Usage& usage, int64_t batches,
                 const UnusedParameterOptions& options) {
  const bool read = usage.read || usage.read_to_evaluate;
  if (!parameter.tensor.requires_grad()) {
    return parameter.pretrained && !read && options.pretrained == "prune" ? Finding::unread_pretrained
                                                                          : Finding::declared;
  }
  if (usage.gradients == batches) return Finding::fine;
  if (any_matches(options.allow, parameter.name)) return usage.gradients > 0 ? Finding::fine : Finding::declared;
  if (usage.gradients > 0) return Finding::conditional;
  if (usage.reaches_loss) return Finding::cut_off;
  if (parameter.pretrained) return read ? Finding::discarded_pretrained : Finding::unread_pretrained;
  return usage.read ? Finding::left_out : Finding::leftover;
}

Treatment treatment_of(Finding finding, const std::string& policy) {
  switch (finding) {
    case Finding::unread_pretrained:
      if (policy == "prune") return Treatment::pruned;
      [[fallthrough]];
    case Finding::discarded_pretrained:
      return policy == "keep" ? Treatment::trained : Treatment::frozen;
    case Finding::declared:
    case Finding::leftover:
      return Treatment::frozen;
    case Finding::left_out:
      return Treatment::doubted;
    default:
      return Treatment::trained;
  }
}

Diagnostic explain_pretrained(const ParameterSet& set, Finding finding, const UnusedParameterOptions& options) {
  const std::string fact = std::format("the pretrained {} is unused", set.subject());
  if (options.pretrained == "error") {
    return set.diagnose(Code::unused_pretrained, fact, Severity::error)
        .with_note(std::format("`{}` is 'error'", (options.place / "pretrained").path()))
        .with_help("'freeze' and 'prune' train without it");
  }
  const Treatment treatment = treatment_of(finding, options.pretrained);
  const char* outcome = "and is frozen";
  if (treatment == Treatment::pruned) outcome = "and is pruned";
  if (treatment == Treatment::trained) outcome = "but is kept";
  Diagnostic diagnostic = set.diagnose(Code::unused_pretrained, std::format("{}, {}", fact, outcome), Severity::note);
  if (options.pretrained == "prune" && treatment != Treatment::pruned) {
    diagnostic.with_note("it cannot be pruned: the model reads it, although the loss does not depend on it");
  }
  return diagnostic;
}

std::optional<Diagnostic> explain(const ParameterSet& set, Finding finding, const UnusedParameterOptions& options) {
  const auto declare = [&](std::string_view key) {
    return std::format("if that is intended, add {} to `trainer.{}`", set.regexes(), key);
  };
  switch (finding) {
    case Finding::conditional:
      return set.diagnose(Code::conditional_parameters,
                          std::format("only some batches give {} a gradient", set.subject()), Severity::note);
    case Finding::unread_pretrained:
    case Finding::discarded_pretrained:
      return explain_pretrained(set, finding, options);
    case Finding::leftover:
      return set
          .diagnose(Code::unused_parameters, std::format("no probe batch used {}, which is frozen", set.subject()),
                    Severity::warning)
          .with_note("it thaws if a later batch gives it a gradient")
          .with_help(declare("unused_parameters.allow"));
    case Finding::left_out:
      return set
          .diagnose(Code::disconnected_parameters,
                    std::format("{} runs, but its result is left out of the loss", set.subject()), Severity::warning)
          .with_note("training stops if a whole epoch gives it no gradient")
          .with_help(declare("unused_parameters.allow"));
    case Finding::cut_off:
      return set
          .diagnose(Code::disconnected_parameters, std::format("{} shapes the loss but can never learn", set.subject()),
                    Severity::error)
          .with_note("its result reaches the loss without a gradient: through `detach`, a no-grad region or integers")
          .with_note("`find_unused_parameters` would hide this, not mend it")
          .with_help(declare("no_grad"));
    default:
      return std::nullopt;
  }
}

}  // namespace

void UnusedParameterOptions::describe(Fields& field) {
  field("pretrained", pretrained, "What happens to pretrained parameters that the model does not use.")
      .one_of({"freeze", "prune", "keep", "error"});
  field("allow", allow, "Regexes for parameters that may go without a gradient.");
}

Verdict judge(const Parameters& parameters, const Observations& observations, const UnusedParameterOptions& options) {
  Verdict verdict;
  std::vector<Finding> findings;
  for (size_t i = 0; i < parameters.size(); ++i) {
    findings.push_back(classify(parameters[i], observations.usage[i], observations.batches, options));
    verdict.treatments.push_back(treatment_of(findings.back(), options.pretrained));
  }
  for (const Finding finding : std::set(findings.begin(), findings.end())) {
    std::vector<bool> chosen;
    for (const Finding other : findings) chosen.push_back(other == finding);
    for (const ParameterSet& set : group_by_component(parameters, chosen)) {
      if (auto diagnostic = explain(set, finding, options)) verdict.diagnostics.push_back(std::move(*diagnostic));
    }
  }
  return verdict;
}

}  // namespace trainer
