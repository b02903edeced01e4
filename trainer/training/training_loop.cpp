#include "trainer/training/training_loop.h"

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>
#include <malloc.h>

#include "trainer/base/wording.h"
#include "trainer/inference/error_analysis.h"
#include "trainer/kernels/autocast.h"
#include "trainer/launch/signals.h"
#include "trainer/run/epoch_table.h"
#include "trainer/run/fingerprint.h"
#include "trainer/run/memory_use.h"
#include "trainer/training/archive_check.h"
#include "trainer/weights/safetensors.h"

namespace trainer {
namespace {

constexpr std::chrono::seconds kReportInterval(30);
/// Short epochs would otherwise spend most of their time on the report.
constexpr std::chrono::seconds kMinReportInterval(1);
constexpr int64_t kAlwaysReportedEpochs = 10;

/// Swaps the model's weights with their moving average, if there is one, for the lifetime of this object.
class AveragedWeights {
 public:
  explicit AveragedWeights(const TrainState& state) : state_(state) { state_.swap_moving_average(); }
  AveragedWeights(const AveragedWeights&) = delete;
  AveragedWeights& operator=(const AveragedWeights&) = delete;
  ~AveragedWeights() { state_.swap_moving_average(); }

 private:
  const TrainState& state_;
};

}  // namespace

TrainingLoop::TrainingLoop(const RunInputs& inputs, TrainState& state, const RunFolder& folder, Group& group,
                           Reporter& reporter)
    : inputs_(inputs),
      options_(inputs.experiment.trainer),
      state_(state),
      folder_(folder),
      group_(group),
      reporter_(reporter),
      fingerprint_(group.is_primary() ? fingerprint_of(inputs) : Json()),
      totals_(options_, state.is_regularized()),
      history_(options_),
      recorder_(state.engine().model().parameters, state.start()) {
  for (const Spec<Callback>& callback : options_.callbacks) callbacks_.push_back(callback.build());
}

void TrainingLoop::run(const std::optional<Checkpoint>& checkpoint) {
  resume(checkpoint);
  if (group_.is_primary()) {
    folder_.mark_started(inputs_.config.value(), fingerprint_.at("data"), inputs_.pretrained.commits());
  }
  refresh_report();
  for (const auto& callback : callbacks_) callback->on_start(view());
  try {
    while (has_epochs_left() && !history_.should_stop_early()) run_epoch();
  } catch (const Interrupted&) {
    save_checkpoint();
    reporter_.say(fmt::format("Stopped after step {}. `--recover` resumes from there.", steps_taken()));
    refresh_report();
    throw;
  } catch (const Error&) {
    group_.deliver(recorder_.record());  // The job ends with the first rank that fails.
    throw;
  }
  if (history_.should_stop_early()) {
    reporter_.say(fmt::format("Early stopping: no improvement in {}.",
                              counted(position_.epoch - 1 - history_.best_epoch(), "epoch")));
  }
  finish();
}

void TrainingLoop::run_epoch() {
  if (position_.batch == 0) planned_step_size_ = state_.batches_per_step();
  BatchPlan plan = inputs_.experiment.training_plan(*inputs_.data.train, position_.epoch, planned_step_size_);
  if (const int64_t steps_left = state_.length().max_steps - earlier_steps_; steps_left < steps_for(plan.size())) {
    plan.resize(
        std::max(position_.batch, static_cast<size_t>(std::max<int64_t>(steps_left, 0)) * state_.batches_per_step()));
  }
  if (position_.batch == 0) state_.begin_epoch(position_.epoch, steps_taken());
  train_on(plan);
  state_.finish_epoch();
  conclude_epoch(plan.size(), may_validate() ? std::optional(validate()) : std::nullopt);
  if (options_.checkpointer.save_completed_epochs) save_checkpoint();
}

void TrainingLoop::train_on(const BatchPlan& plan) {
  const CheckpointOptions& saving = options_.checkpointer;
  const auto is_multiple = [](int64_t step, std::optional<int64_t> interval) {
    return interval && step % *interval == 0;
  };
  const auto before_update = [this](const Update& update) {
    for (const auto& callback : callbacks_) callback->before_update(view(), update);
  };
  Progress progress{fmt::format("epoch {}", position_.epoch), steps_for(position_.batch), steps_for(plan.size()), 0,
                    "rows"};
  for (validate_mid_epoch(); position_.batch < plan.size(); validate_mid_epoch()) {
    if (group_.is_primary()) reporter_.progress(progress);
    const int64_t step = steps_taken() + 1;
    // An interval's save is skipped if the end of the epoch saves anyway. One that a signal requests is not, so that it
    // does not wait for the validation.
    const bool epoch_saves = saving.save_completed_epochs && position_.batch + state_.batches_per_step() >= plan.size();
    const double unsaved = std::chrono::duration<double>(Clock::now() - last_save_).count();
    const bool wants_save =
        take_save_request() || (!epoch_saves && unsaved >= saving.save_every_num_seconds.value_or(INFINITY));
    const std::vector<ControlRecord> records = state_.step(plan, position_, step, wants_save, before_update);
    position_.batch = std::min(plan.size(), position_.batch + state_.batches_per_step());
    totals_.add(records);
    recorder_.add_step(step, records, state_.learning_rates());
    if (Clock::now() - last_report_ > kReportInterval) refresh_report();
    for (const auto& callback : callbacks_) callback->on_step(view(), step_loss(records));
    progress = {progress.task, progress.done + 1, progress.total, progress.amount + records.front().rows,
                progress.unit, totals_.loss()};

    const bool is_mid_epoch = position_.batch < plan.size();
    validation_due_ = is_mid_epoch && is_multiple(step, options_.validate_every_num_steps) && may_validate();
    if (records.back().stops > 0) throw Interrupted();
    if (records.back().saves > 0 || (!epoch_saves && is_multiple(step, saving.save_every_num_batches))) {
      save_checkpoint();
    }
  }
  if (group_.is_primary()) reporter_.progress(progress);
}

void TrainingLoop::validate_mid_epoch() {
  if (!validation_due_) return;
  const Scores scores = validate();
  validation_due_ = false;
  const bool best = history_.add_validation(scores, position_.epoch);
  reporter_.say(mid_epoch_row(steps_taken(), scores, options_.validation_metric, best));
  if (best) save_best();
}

void TrainingLoop::conclude_epoch(size_t batches, std::optional<Scores> validation) {
  EpochResult result{position_.epoch, totals_.scores(state_.learning_rates(), state_.engine().loss_scale()),
                     std::move(validation), epoch_seconds()};
  result.training.merge(collect_scores(state_.model(), group_));
  const bool best = history_.add(result);
  history_.record("", memory_of_ranks(group_));
  epochs_.add({batches, result.validation ? std::optional(history_.score_of(*result.validation)) : std::nullopt});
  state_.step_schedulers(epochs_.entries().back().score);
  const std::string header = table_header(result, options_.validation_metric);
  if (header != table_header_) reporter_.say(table_header_ = header);
  reporter_.say(table_row(result, options_.validation_metric, best));
  if (best) save_best();
  if (group_.is_primary()) write_epoch_metrics();
  recorder_.add_epoch(result, group_.gather(state_.take_seconds()));
  if (result.epoch < kAlwaysReportedEpochs || Clock::now() - last_report_ > kMinReportInterval) refresh_report();
  for (const auto& callback : callbacks_) callback->on_epoch(view(result.validation.has_value()), history_.metrics());

  earlier_steps_ += steps_for(batches);
  position_ = {position_.epoch + 1, 0};
  totals_.clear();
  earlier_seconds_ = 0;
  epoch_start_ = Clock::now();
}

void TrainingLoop::finish() {
  refresh_report();
  // Frees the optimizers' state to make room for the files below, and for the model that is loaded from them.
  state_.release_optimizers();
  malloc_trim(0);
  Model& model = state_.model();
  std::optional<WeightsFile> best;
  // The archive comes first, so that a failure on the test data loses nothing.
  if (group_.is_primary()) {
    Archive archive = inputs_.archive_without_weights();
    state_.complete_weights(folder_.best_weights());
    archive.weights = Blob::read(folder_.best_weights());
    for (const Parameter& parameter : parameters_of(model)) {
      if (is_pruned(parameter.tensor)) archive.pruned.push_back(parameter.name);
    }
    archive.outline = recorder_.record().outline;
    archive.write(folder_.archive(), [this] { group_.announce("archive writing"); });
    best.emplace(folder_.best_weights().string(), archive.weights);
  }
  state_.load(std::exchange(best, std::nullopt));
  if (const auto& test = inputs_.data.test; test && inputs_.experiment.evaluate_on_test) {
    history_.record("test_", score(*test, {"test"}));
  }
  if (inputs_.data.validation && can_analyze(model)) report_results();
  if (group_.is_primary()) {
    write_json(folder_.metrics(), history_.metrics());
    group_.announce("the archive check");
    if (const auto warning = check_archive(inputs_, model, folder_.archive(), group_.device())) {
      reporter_.diagnose(*warning);
    }
  }
  for (const auto& callback : callbacks_) callback->on_end(view(), history_.metrics());
  reporter_.say(fmt::format("\nThe weights of epoch {} are in {}", history_.best_epoch(), folder_.archive().string()));
}

bool TrainingLoop::has_epochs_left() const {
  // Epochs may differ in length, so their planned number is only an estimate where `max_steps` alone decides.
  const bool counts_epochs = !options_.max_steps || (options_.place / "num_epochs").given();
  return (!counts_epochs || position_.epoch < options_.num_epochs) &&
         (position_.batch > 0 || earlier_steps_ < state_.length().max_steps);
}

bool TrainingLoop::may_validate() const {
  return inputs_.data.validation && std::ranges::all_of(callbacks_, [&](const auto& callback) {
           return callback->allows_validation(position_.epoch);
         });
}

Scores TrainingLoop::validate() {
  const AveragedWeights averaged(state_);
  Scores scores = score(*inputs_.data.validation, {.task = "validation", .tunes_thresholds = true});
  // As in AllenNLP: the share of the regularizer in the loss, which validation leaves out.
  if (state_.is_regularized()) scores["reg_loss"] = 0;
  return scores;
}

Scores TrainingLoop::score(const BatchSource& source, const Evaluation& evaluation) {
  const Experiment& experiment = inputs_.experiment;
  const Autocast autocast(group_.device(), state_.validation_amp_type());
  // A forward pass may write to parameters, as an embedding's `max_norm` does. Undo that, or the ranks would diverge.
  const auto put_back =
      c10::make_scope_exit([saved = state_.engine().forward_state().save_parameters()] { saved.restore(); });
  return experiment.evaluation_loader().size_place().blame([&] {
    return evaluate(state_.model(), source, experiment.evaluation_plan(source), evaluation, group_, reporter_);
  });
}

void TrainingLoop::report_results() {
  Results own;
  const auto analyze = [&](const Batch& batch, const Output& output) {
    analyze_batch(state_.model(), inputs_.data.vocabulary, batch, output, own);
  };
  std::ignore = score(*inputs_.data.validation, {.task = "error analysis", .on_batch = analyze});
  RunRecord record = recorder_.record();
  Results& all = record.results.emplace();
  for (const Json& part : group_.gather(own)) all.merge(part.get<Results>());
  if (group_.is_primary()) group_.deliver(record);
}

void TrainingLoop::save_best() {
  state_.engine().check_replicas(steps_taken());
  if (!group_.is_primary()) return;
  const AveragedWeights averaged(state_);
  best_checksum_ =
      write_safetensors(folder_.best_weights(), state_.weights_to_save(), [this] { group_.announce("weight saving"); });
}

void TrainingLoop::write_epoch_metrics() {
  epoch_metrics_.write(reporter_, [this] {
    write_json(folder_.epoch_metrics(position_.epoch), history_.metrics());
    write_json(folder_.metrics(), history_.metrics());
  });
}

void TrainingLoop::refresh_report() {
  if (group_.is_primary()) group_.deliver(recorder_.record());
  last_report_ = Clock::now();
}

int64_t TrainingLoop::steps_for(size_t batches) const {
  return static_cast<int64_t>((batches + state_.batches_per_step() - 1) / state_.batches_per_step());
}

double TrainingLoop::epoch_seconds() const {
  return earlier_seconds_ + std::chrono::duration<double>(Clock::now() - epoch_start_).count();
}

TrainingView TrainingLoop::view(bool validated) const {
  return {state_.model(), folder_.path(), reporter_, group_.is_primary(), position_.epoch, steps_taken(), validated};
}

}  // namespace trainer
