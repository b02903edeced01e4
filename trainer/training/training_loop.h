#pragma once

#include <chrono>

#include "trainer/inference/evaluation.h"
#include "trainer/io/optional_output.h"
#include "trainer/run/epoch_log.h"
#include "trainer/run/epoch_totals.h"
#include "trainer/run/report_recorder.h"
#include "trainer/run/run_folder.h"
#include "trainer/training/train_state.h"

namespace trainer {

/// One rank's part in training: the epochs, then the archive and the test score. Rank 0 writes the files.
class TrainingLoop {
 public:
  TrainingLoop(const RunInputs& inputs, TrainState& state, const RunFolder& folder, Group& group, Reporter& reporter);

  /// Resumes from the primary rank's `checkpoint`, if it has one. Asked to stop, it saves and throws `Interrupted`.
  void run(const std::optional<Checkpoint>& checkpoint);

 private:
  using Clock = std::chrono::steady_clock;

  void resume(const std::optional<Checkpoint>& checkpoint);
  void replay_schedules();
  void save_checkpoint();

  void run_epoch();
  void train_on(const BatchPlan& plan);
  void validate_mid_epoch();
  void conclude_epoch(size_t batches, std::optional<Scores> validation);
  void finish();

  [[nodiscard]] bool has_epochs_left() const;
  [[nodiscard]] bool may_validate() const;
  [[nodiscard]] Scores validate();
  [[nodiscard]] Scores score(const BatchSource& source, const Evaluation& evaluation);
  /// Runs the error analysis on the validation data, and adds it to the report.
  void report_results();
  void save_best();
  void write_epoch_metrics();
  void refresh_report();

  [[nodiscard]] int64_t steps_for(size_t batches) const;
  /// The steps before `position_`. If the number of ranks has changed, all are counted at the current step size.
  [[nodiscard]] int64_t steps_taken() const { return earlier_steps_ + steps_for(position_.batch); }
  [[nodiscard]] double epoch_seconds() const;
  [[nodiscard]] TrainingView view(bool validated = false) const;

  const RunInputs& inputs_;
  const TrainerOptions& options_;
  TrainState& state_;
  const RunFolder& folder_;
  Group& group_;
  Reporter& reporter_;
  std::vector<std::shared_ptr<Callback>> callbacks_;
  Json fingerprint_;
  Clock::time_point epoch_start_ = Clock::now();
  Clock::time_point last_save_ = Clock::now();
  Clock::time_point last_report_ = Clock::now();
  std::string table_header_;
  OptionalOutput epoch_metrics_;
  int64_t earlier_steps_ = 0;  ///< Of the finished epochs.

  // What a checkpoint holds, beside the `TrainState`.
  Position position_;
  EpochLog epochs_;
  size_t planned_step_size_ = 1;  ///< An epoch keeps its plan, also if it is resumed on other ranks.
  bool validation_due_ = false;
  double earlier_seconds_ = 0;  ///< Of this epoch, before the run was resumed.
  std::optional<uint32_t> best_checksum_;
  EpochTotals totals_;
  History history_;
  ReportRecorder recorder_;
};

}  // namespace trainer
