#include "trainer/diagnosis/probe.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include <algorithm>
#include <set>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/probe_pass.h"
#include "trainer/diagnosis/pruning.h"
#include "trainer/diagnosis/random_state.h"
#include "trainer/diagnosis/replay.h"
#include "trainer/diagnosis/replicas.h"
#include "trainer/diagnosis/saved_values.h"
#include "trainer/diagnosis/untracked_state.h"

namespace trainer {
namespace {

/// How many batches are tried before a loss counts as absent or constant. Labels may be rare.
constexpr size_t kSearchedBatches = 512;

NamedTensors unpruned_state(const ModelView& model) {
  NamedTensors state = model.buffers();
  for (const ParameterInfo& parameter : model.parameters) {
    if (!is_pruned(parameter.tensor)) state[parameter.name] = parameter.tensor;
  }
  return state;
}

/// A snapshot of what a forward pass may change: parameters, buffers and `requires_grad` flags.
class SavedState {
 public:
  explicit SavedState(const ModelView& model) : values_([&model] { return unpruned_state(model); }) {
    for (const ParameterInfo& parameter : model.parameters) {
      flags_.emplace_back(parameter.tensor, parameter.tensor.requires_grad());
    }
  }

  void restore() const {
    values_.restore();
    for (const auto& [tensor, trainable] : flags_) tensor.set_requires_grad(trainable);
  }

 private:
  SavedValues values_;
  std::vector<std::pair<torch::Tensor, bool>> flags_;
};

/// One rank's part in a probe.
class Prober {
 public:
  Prober(const ModelView& model, const ProbeData& data, const ProbeSettings& settings, Group& group)
      : model_(model),
        data_(data),
        settings_(settings),
        group_(group),
        registration_(model),
        findings_{std::vector<Usage>(model.parameters.size())} {
    for (const std::vector<bool>& members : settings.phases) {
      for (size_t i = 0; i < members.size(); ++i) findings_.usage[i].in_a_phase |= members[i];
    }
  }

  Findings run() {
    for_own_batches(data_.probed_batches, [&](size_t index, size_t phase) { observe_training(index, phase); });
    if (settings_.policy.self_contained && group_.is_primary()) find_untracked_state();
    for (size_t i = 0; i < data_.evaluations.size(); ++i) {
      if (group_.owns(i)) observe_evaluation(data_.evaluations[i]);
    }
    Findings all = findings_.merged(group_);
    all.useless_loss = judge_loss(all);
    return all;
  }

  /// Restores the model, but keeps an initialization that the model would not repeat.
  void restore(const SavedState& saved) const {
    saved.restore();
    if (!initialized_) return;
    const StateWrites again = ProbePass(model_, data_.batch(first_batch_, 0), group_.device()).writes;
    saved.restore();
    if (std::ranges::none_of(initial_names_, [&](const std::string& name) { return again.contains(name); })) {
      initialized_->restore();
    }
  }

 private:
  /// Visits this rank's share of `most` batches from across the data, in each phase.
  template <class Visitor>
  void for_own_batches(size_t most, const Visitor& visit) const {
    const size_t count = std::min(most, data_.training_batches);
    for (size_t i = 0; i < count; ++i) {
      if (!group_.owns(i)) continue;
      group_.announce("the probe");
      const size_t index = count == 1 ? 0 : i * (data_.training_batches - 1) / (count - 1);
      for (size_t phase = 0; phase < settings_.phases.size(); ++phase) visit(index, phase);
    }
  }

  void observe_training(size_t index, size_t phase) {
    if (passes_++ == 0) first_batch_ = index;
    const auto batch = [&] { return data_.batch(index, phase); };
    ProbePass pass(model_, batch(), group_.device());
    if (passes_ == 1) first_pass_ = {pass.loss, pass.read_buffers};
    note_own_updates(pass);
    const bool has_new_zeros = count_usage(pass, phase);
    note_loss(pass);
    pass.gradients.clear();
    record_findings(pass, batch);
    if (!has_new_zeros) return;
    const std::vector<ZeroOrigin> origins = find_zero_origins(model_, batch().forward);
    for (size_t i = 0; i < origins.size(); ++i) {
      if (!origins[i].site.empty()) findings_.usage[i].zero_origin = origins[i];
    }
  }

  /// Runs the first batch again. If its loss has changed, further passes tell a one-time initialization from state that
  /// keeps changing.
  void find_untracked_state() {
    const auto loss = [&] { return loss_of_pass(model_, data_.batch(first_batch_, 0).forward, group_.device()); };
    const auto repeats = [&] { return is_same_loss(first_pass_.loss, loss(), group_.device()); };
    // NOLINTNEXTLINE(misc-redundant-expression): state that alternates shows only in one of two passes.
    if (!first_pass_.loss || (repeats() && repeats())) return;
    const SavedState saved(model_);
    const std::optional<double> first = loss();
    saved.restore();
    const std::optional<double> second = loss();
    if (!first || !second || is_same_loss(first, second, group_.device())) return;
    std::vector<std::string> abandoned;
    std::ranges::set_difference(first_pass_.read_buffers,
                                ProbePass(model_, data_.batch(first_batch_, 0), group_.device()).read_buffers,
                                std::back_inserter(abandoned));
    if (group_.size() == 1 && abandoned.empty()) return;
    findings_.add(diagnose_untracked_state(model_, {*first, *second}, abandoned, settings_.policy.names));
  }

  void note_own_updates(const ProbePass& pass) {
    for (size_t i = 0; i < findings_.usage.size(); ++i) {
      const std::string& name = model_.parameters[i].name;
      findings_.usage[i].updates_itself |= std::ranges::count(pass.updated_in_backward, name) > 0 ||
                                           (pass.writes.contains(name) && pass.writes.at(name).applies_gradient);
    }
    if (pass.updated_in_backward.empty()) return;
    Diagnostic found = model_.diagnose(Code::stateful_forward, fmt::format("a hook updates {} during the backward pass",
                                                                           quote_all(pass.updated_in_backward, 3)));
    if (group_.size() == 1) found.severity = Severity::warning;
    found.parameters = pass.updated_in_backward;
    findings_.add(found.with_note("a gradient is then still multiplied by its batch's weight, and not yet averaged")
                      .with_help("remove the hook, and leave the update to the optimizer"));
  }

  void observe_evaluation(const ForwardPass& forward) {
    const torch::NoGradGuard no_grad;
    model_.set_training(false);
    const ProbePass pass(model_, {.forward = forward}, group_.device());
    for (size_t i = 0; i < pass.read.size(); ++i) findings_.usage[i].read_elsewhere |= pass.read[i];
    record_findings(pass, [&] { return BatchInfo{.forward = forward}; });
    model_.set_training(true);
  }

  /// Returns whether a parameter's first gradient is zero.
  bool count_usage(const ProbePass& pass, size_t phase) {
    bool has_new_zeros = false;
    for (size_t i = 0; i < findings_.usage.size(); ++i) {
      Usage& usage = findings_.usage[i];
      const bool counts = settings_.phases[phase][i] || !usage.in_a_phase;
      if (pass.read[i]) (counts ? usage.read : usage.read_elsewhere) = true;
      if (!counts || !model_.parameters[i].tensor.requires_grad()) continue;
      usage.trainable = true;
      if (!pass.loss) continue;
      ++usage.losses;
      if (pass.gradients[i].defined()) {
        usage.squared_norms += settings_.norms({pass.gradients[i]}).square().item<double>();
        has_new_zeros = (++usage.gradients == 1 && usage.squared_norms == 0) || has_new_zeros;
      }
      usage.reaches_loss = usage.reaches_loss || pass.influences[i].reaches;
      if (!usage.cut) usage.cut = pass.influences[i].cut;
    }
    return has_new_zeros;
  }

  /// Records a pass's findings other than usage. New writes and suspicious tensors are checked in a second pass over
  /// the same batch.
  void record_findings(const ProbePass& pass, const std::function<BatchInfo()>& batch) {
    if (auto error = registration_.find_additions(model_, settings_.policy.self_contained)) throw Error(*error);
    findings_.runs_backward |= pass.runs_backward;
    for (const Diagnostic& diagnostic : pass.diagnostics) findings_.add(diagnostic);
    const auto is_new = [&](const auto& entry) { return !judged_.contains(entry.first); };
    if (!pass.foreign.has_suspects() && std::ranges::none_of(pass.writes, is_new)) return;

    const ProbePass again(model_, batch(), group_.device(), pass.writes);
    for (const Diagnostic& found : again.foreign.diagnose(pass.foreign, settings_.policy.self_contained)) {
      findings_.add(found);
    }
    for (const auto& [name, write] : pass.writes) judge_write(name, write, again);
    if (passes_ != 1 || initial_names_.empty()) return;
    findings_.initializes = true;
    initialized_.emplace([this] {
      NamedTensors state = unpruned_state(model_);
      std::erase_if(state, [&](const auto& entry) { return !initial_names_.contains(entry.first); });
      return state;
    });
  }

  void judge_write(const std::string& name, const StateWrite& write, const ProbePass& again) {
    judged_.insert(name);
    if (again.put_back.contains(name)) return;
    const bool recurs = again.writes.contains(name);
    StateWrite judged = recurs ? again.writes.at(name) : write;
    judged.recurs = recurs;
    findings_.add(name, judged);
    if (passes_ == 1 && !recurs && !write.resizes) initial_names_.insert(name);
  }

  void note_loss(const ProbePass& pass) {
    if (!pass.loss) return;
    losses_.push_back(*pass.loss);
    for (const torch::Tensor& gradient : pass.gradients) {
      has_nonzero_gradient_ = has_nonzero_gradient_ || (gradient.defined() && gradient.any().item<bool>());
    }
  }

  /// The losses of all ranks, or nothing if any has given a gradient that is not zero.
  [[nodiscard]] std::optional<std::vector<double>> losses_without_gradient() const {
    std::vector<double> losses;
    for (const Json& rank : group_.gather(Json::array({has_nonzero_gradient_, losses_}))) {
      if (rank[0] == true) return std::nullopt;
      losses.insert(losses.end(), rank[1].begin(), rank[1].end());
    }
    return losses;
  }

  [[nodiscard]] std::optional<Diagnostic> judge_loss(const Findings& all) {
    const auto is_constant = [](const std::optional<std::vector<double>>& losses) {
      return losses && std::ranges::adjacent_find(*losses, std::not_equal_to()) == losses->end();
    };
    std::optional<std::vector<double>> losses = losses_without_gradient();
    if (is_constant(losses) && data_.training_batches > data_.probed_batches) {
      for_own_batches(kSearchedBatches, [&](size_t index, size_t phase) {
        if (!has_nonzero_gradient_) note_loss(ProbePass(model_, data_.batch(index, phase), group_.device()));
      });
      losses = losses_without_gradient();
    }
    if (!losses || data_.training_batches == 0 || std::ranges::none_of(all.usage, &Usage::trainable)) {
      return std::nullopt;
    }
    const std::string tried =
        counted(static_cast<int64_t>(std::min(kSearchedBatches, data_.training_batches)), "batch", "batches");
    if (losses->empty()) {
      return model_
          .diagnose(Code::invalid_loss, "no batch has a loss with a positive weight, so nothing would be learned")
          .with_note("the probe has tried " + tried)
          .with_help(settings_.policy.names.no_loss);
    }
    if (is_constant(losses) && losses->size() > 1) {
      return model_.diagnose(Code::invalid_loss, fmt::format("the loss is {:g} in every batch", losses->front()))
          .with_note(fmt::format("the probe has tried {}, and none gave a gradient other than zero", tried))
          .with_help("check that the loss is computed from the model's output, and that there is more than one label");
    }
    if (std::ranges::any_of(all.usage, &Usage::gradients)) return std::nullopt;
    return model_
        .diagnose(Code::invalid_loss,
                  "the loss is not connected to the autograd graph, so no parameter gets a gradient")
        .with_help("compute it with tensor operations, and without `item` or a new tensor on the way");
  }

  const ModelView& model_;
  const ProbeData& data_;
  const ProbeSettings& settings_;
  Group& group_;
  Registration registration_;
  Findings findings_;
  int passes_ = 0;
  size_t first_batch_ = 0;
  struct {
    std::optional<double> loss;
    std::set<std::string> read_buffers;
  } first_pass_;
  std::set<std::string> judged_;
  std::set<std::string> initial_names_;  ///< What only the first pass wrote to.
  std::optional<SavedValues> initialized_;
  std::vector<double> losses_;
  bool has_nonzero_gradient_ = false;
};

}  // namespace

Findings run_probe(const ModelView& model, const ProbeData& data, const ProbeSettings& settings, Group& group) {
  const RandomState randomness(group.device());
  const torch::AutoGradMode recording(true);
  Findings findings;
  if (data.copy) {
    findings = Prober(*data.copy, data, settings, group).run();
  } else {
    const SavedState saved(model);
    model.isolate([&] {
      Prober prober(model, data, settings, group);
      findings = prober.run();
      prober.restore(saved);
    });
    if (!findings.writes.empty()) broadcast_state(model, group);
  }
  randomness.restore();
  return findings;
}

}  // namespace trainer
