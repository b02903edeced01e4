#include "trainer/diagnosis/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace trainer {
namespace {

constexpr const char* kLeftAlone = "its gradient stays `None`, so the optimizer leaves it alone";

enum class Finding {
  fine,
  conditional,
  declared,
  unread_pretrained,
  discarded_pretrained,
  leftover,
  left_out,
  cut_off,
  unassigned,
  untested,
  dormant,
  fixed,
};

Finding classify(const ParameterInfo& parameter, const Usage& usage, const UsagePolicy& policy) {
  const bool fixed = policy.no_grad(parameter.name);
  const bool read = usage.read || usage.read_elsewhere;
  const bool is_prunable = parameter.pretrained && !read && policy.pretrained == PretrainedPolicy::prune;
  if ((fixed || !usage.trainable) && is_prunable) return Finding::unread_pretrained;
  if (fixed) return Finding::fixed;
  if (!usage.trainable) return Finding::dormant;
  if (usage.gradients > 0 && !usage.in_a_phase) return Finding::unassigned;
  if (usage.gradients > 0 && usage.gradients == usage.losses) return Finding::fine;
  if (usage.updates_itself || policy.allow(parameter.name)) {
    return usage.gradients > 0 ? Finding::fine : Finding::declared;
  }
  if (usage.losses == 0 && usage.read) return parameter.pretrained ? Finding::declared : Finding::untested;
  if (usage.gradients > 0) return Finding::conditional;
  if (usage.reaches_loss) return Finding::cut_off;
  if (parameter.pretrained) return read ? Finding::discarded_pretrained : Finding::unread_pretrained;
  return usage.read ? Finding::left_out : Finding::leftover;
}

Treatment treatment_of(Finding finding, PretrainedPolicy policy) {
  switch (finding) {
    case Finding::unread_pretrained:
      if (policy == PretrainedPolicy::prune) return Treatment::pruned;
      [[fallthrough]];
    case Finding::discarded_pretrained:
      return policy == PretrainedPolicy::keep ? Treatment::trained : Treatment::frozen;
    case Finding::declared:
    case Finding::leftover:
      return Treatment::frozen;
    case Finding::left_out:
    case Finding::untested:
      return Treatment::suspect;
    case Finding::dormant:
      return Treatment::dormant;
    case Finding::fixed:
      return Treatment::fixed;
    default:
      return Treatment::trained;
  }
}

Diagnostic explain_pretrained(const ParameterSet& set, Finding finding, const UsagePolicy& policy) {
  const std::string fact = "the pretrained " + set.clause("is unused", "are unused");
  if (policy.is_advisory) return set.diagnose(Code::unused_pretrained, fact, Severity::note).with_note(kLeftAlone);
  if (policy.pretrained == PretrainedPolicy::error) {
    return set.diagnose(Code::unused_pretrained, fact, Severity::error)
        .with_note(fmt::format("`{}` is 'error'", policy.names.pretrained))
        .with_help("'freeze' and 'prune' train without it");
  }
  const Treatment treatment = treatment_of(finding, policy.pretrained);
  const std::string verb = set.modules.size() == 1 ? "is" : "are";
  std::string outcome = "and " + verb + (treatment == Treatment::pruned ? " pruned" : " frozen");
  if (treatment == Treatment::trained) outcome = "but " + verb + " kept";
  Diagnostic diagnostic = set.diagnose(Code::unused_pretrained, fmt::format("{}, {}", fact, outcome), Severity::note);
  if (policy.pretrained == PretrainedPolicy::prune && treatment != Treatment::pruned) {
    diagnostic.with_note("it cannot be pruned: the model reads it, although the loss does not depend on it");
  }
  return diagnostic;
}

/// Adds a note for each of the first few places where the set's gradients end, and points at the first one's line.
void describe_cuts(const ParameterSet& set, const ParameterInfos& parameters, const std::vector<Usage>& usage,
                   Diagnostic& diagnostic) {
  constexpr size_t kMostCuts = 3;
  const auto name = [&](int index, const char* fallback) {
    return index == kNoParameter ? fallback : "`" + module_of(parameters[static_cast<size_t>(index)].name) + "`";
  };
  std::vector<std::string> notes;
  std::optional<Span> first;
  for (size_t i = 0; i < parameters.size() && notes.size() < kMostCuts; ++i) {
    if (std::ranges::count(set.members, parameters[i].name, &ParameterInfo::name) == 0) continue;
    const std::optional<Cut>& cut = usage[i].cut;
    std::string note = cut ? fmt::format("the gradient is cut by {}, between {} and {}", cut->how,
                                         name(cut->before, "the input"), name(cut->after, "the loss"))
                           : "the trace shows no cut, so a custom autograd function may be returning no gradient";
    if (cut && !cut->span.file.empty()) {
      if (!first) first = cut->span;
      if (cut->span.line != first->line || cut->span.file != first->file) {
        note += fmt::format(", at {}:{}", cut->span.file, cut->span.line);
      }
    }
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  diagnostic.notes.insert(diagnostic.notes.begin(), notes.begin(), notes.end());
  if (!first) return;
  diagnostic.span = *first;
  diagnostic.label = "the gradient ends here";
}

std::optional<Diagnostic> explain(const ParameterSet& set, Finding finding, const UsagePolicy& policy) {
  const auto declare = [&](const std::string& option) {
    return fmt::format("if that is intended, add {} to `{}`", set.regexes(), option);
  };
  switch (finding) {
    case Finding::conditional:
      return set.diagnose(Code::conditional_parameters,
                          fmt::format("only some batches give {} a gradient", set.subject()), Severity::note);
    case Finding::unread_pretrained:
    case Finding::discarded_pretrained:
      return explain_pretrained(set, finding, policy);
    case Finding::leftover:
      if (policy.is_advisory) {
        return set.diagnose(Code::unused_parameters, set.clause("is unused", "are unused"), Severity::warning)
            .with_note(kLeftAlone)
            .with_help("remove it; " + declare(policy.names.allow));
      }
      return set
          .diagnose(Code::unused_parameters, set.clause("is unused, and is frozen", "are unused, and are frozen"),
                    Severity::warning)
          .with_note("no probe batch used it; it thaws if a later batch gives it a gradient")
          .with_help(declare(policy.names.allow));
    case Finding::left_out:
      return set
          .diagnose(Code::disconnected_parameters,
                    set.clause("runs, but its result is", "run, but their results are") + " left out of the loss",
                    Severity::warning)
          .with_note(policy.is_advisory ? kLeftAlone : "training stops if a whole epoch gives it no gradient")
          .with_help(declare(policy.names.allow));
    case Finding::cut_off:
      return set
          .diagnose(Code::disconnected_parameters,
                    set.clause("affects the loss but receives", "affect the loss but receive") + " no gradient",
                    Severity::error)
          .with_note("`find_unused_parameters` would hide this, not fix it")
          .with_help(policy.names.freeze_by_hand.empty() ? declare(policy.names.no_grad)
                                                         : "if that is intended, " + policy.names.freeze_by_hand);
    case Finding::unassigned:
      return diagnose_unassigned(set, policy.names);
    default:
      return std::nullopt;
  }
}

}  // namespace

Diagnostic diagnose_unassigned(const ParameterSet& set, const OptionNames& names) {
  return set
      .diagnose(Code::disconnected_parameters,
                set.clause("gets gradients, but is", "get gradients, but are") + " in no phase", Severity::error)
      .with_help(fmt::format("add {} to a phase's `parameters`, or to `{}`", set.regexes(), names.no_grad));
}

Verdict judge(const ParameterInfos& parameters, const std::vector<Usage>& usage, const UsagePolicy& policy) {
  Verdict verdict;
  std::vector<Finding> findings;
  for (size_t i = 0; i < parameters.size(); ++i) {
    findings.push_back(classify(parameters[i], usage[i], policy));
    const Treatment treatment = treatment_of(findings.back(), policy.pretrained);
    const bool settled = usage[i].in_a_phase || treatment == Treatment::pruned || treatment == Treatment::fixed;
    verdict.treatments.push_back(settled ? treatment : Treatment::unassigned);
  }
  for (const Finding finding : std::set(findings.begin(), findings.end())) {
    std::vector<bool> chosen;
    for (const Finding other : findings) chosen.push_back(other == finding);
    for (const ParameterSet& set : group_by_component(parameters, chosen)) {
      auto diagnostic = explain(set, finding, policy);
      if (!diagnostic) continue;
      if (finding == Finding::cut_off) describe_cuts(set, parameters, usage, *diagnostic);
      verdict.diagnostics.push_back(std::move(*diagnostic));
    }
  }
  return verdict;
}

}  // namespace trainer
