#include "trainer/training/training_loop.h"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <format>
#include <fstream>

#include "registry/wording.h"
#include "trainer/diagnosis/replicas.h"
#include "trainer/training/archive.h"
#include "trainer/training/epoch_table.h"
#include "trainer/training/evaluation.h"
#include "trainer/training/stepper.h"

namespace trainer {
namespace {

/// Each rank's resident memory, now and at its peak, under AllenNLP's names.
Scores memory_of_ranks(Group& group) {
  constexpr double kMebibyte = 1024 * 1024;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  double reserved_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> reserved_pages >> resident_pages;
  const Json own = {resident_pages * getpagesize() / kMebibyte,
                    static_cast<double>(usage.ru_maxrss) * 1024 / kMebibyte};

  Scores memory;
  for (int rank = 0; const Json& sizes : group.gather(own)) {
    memory[std::format("training_worker_{}_memory_MB", rank)] = sizes.at(0);
    memory[std::format("peak_worker_{}_memory_MB", rank++)] = sizes.at(1);
  }
  return memory;
}

class TrainingLoop {
 public:
  TrainingLoop(const Assignment& assignment, Learner& learner, const RunFolder& folder, Group& group,
               Reporter& reporter)
      : assignment_(assignment),
        experiment_(assignment.experiment),
        learner_(learner),
        model_(*learner.model),
        folder_(folder),
        group_(group),
        reporter_(reporter),
        stepper_(assignment.corpus.train, learner, group, reporter),
        history_(experiment_.trainer) {}

  void run() {
    if (group_.is_primary()) folder_.mark_started();
    for (int64_t epoch = 0; epoch < learner_.length.epochs; ++epoch) {
      conclude_epoch(run_epoch(epoch));
      if (!history_.is_out_of_patience()) continue;
      reporter_.say(
          std::format("Out of patience: {} brought no gain.", counted(epoch - history_.best_epoch(), "epoch")));
      break;
    }
    // The archive comes first, so that a failure on the test data loses nothing.
    if (group_.is_primary()) write_archive();
    if (const auto& test = assignment_.corpus.test; test && experiment_.evaluate_on_test) evaluate_best(*test);
    reporter_.say(
        std::format("\nThe weights of epoch {} are in {}", history_.best_epoch(), folder_.archive().string()));
  }

 private:
  EpochResult run_epoch(int64_t epoch) {
    const auto start = std::chrono::steady_clock::now();
    EpochResult result{epoch, train_epoch(epoch), std::nullopt};
    if (const auto& validation = assignment_.corpus.validation) {
      result.validation = score(*validation, "validation");
    }
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }

  Scores train_epoch(int64_t epoch) {
    const BatchPlan plan = experiment_.training_plan(assignment_.corpus.train, epoch);
    Progress progress{.task = std::format("epoch {}", epoch), .total = learner_.length.steps_per_epoch, .unit = "rows"};
    EpochTotals totals(learner_);
    learner_.begin_epoch(epoch, assignment_.corpus, group_, reporter_);
    for (size_t first = 0; first < plan.size(); first += learner_.batches_per_step) {
      if (group_.is_primary()) reporter_.progress(progress);
      const std::vector<StepRecord> records = stepper_.step(plan, first, epoch);
      totals.add(records);
      ++progress.done;
      progress.amount += records.front().rows;
      progress.loss = totals.loss();
    }
    if (group_.is_primary()) reporter_.progress(progress);
    learner_.usage->finish_epoch();
    Scores scores = totals.scores();
    scores.merge(collect_scores(model_, group_));
    return scores;
  }

  Scores score(const Dataset& dataset, const std::string& task) {
    return experiment_.evaluation_loader().size_place().blame(
        [&] { return evaluate(model_, dataset, experiment_.evaluation_plan(dataset), task, group_, reporter_); });
  }

  void conclude_epoch(const EpochResult& result) {
    const bool best = history_.add(result);
    if (best) check_replicas(learner_.parameters, stepper_.steps_taken(), group_);
    history_.record("", memory_of_ranks(group_));
    for (const Phase& phase : learner_.phases) {
      if (phase.scheduler) {
        phase.scheduler->after_epoch(result.validation ? history_.score_of(*result.validation) : NAN);
      }
    }
    if (result.epoch == 0) reporter_.say(table_header(result));
    reporter_.say(table_row(result, best));
    if (!group_.is_primary()) return;
    if (best) {
      write_safetensors(folder_.best_weights(), state_of(model_),
                        [this] { group_.announce("the saving of the weights"); });
    }
    write_json(folder_.epoch_metrics(result.epoch), history_.metrics());
    write_json(folder_.metrics(), history_.metrics());
  }

  void write_archive() {
    Archive archive{to_text(assignment_.config.value(), 2) + "\n",
                    assignment_.corpus.vocabulary,
                    Blob::read(folder_.best_weights()),
                    {},
                    assignment_.pretrained.remembered()};
    for (const Parameter& parameter : parameters_of(model_)) {
      if (is_pruned(parameter.tensor)) archive.pruned.push_back(parameter.name);
    }
    archive.write(folder_.archive(), [this] { group_.announce("the writing of the archive"); });
  }

  void evaluate_best(const Dataset& test) {
    if (group_.is_primary()) load_state(state_of(model_), SafetensorsFile(folder_.best_weights()));
    broadcast_state(model_, group_);
    history_.record("test_", score(test, "test"));
    if (group_.is_primary()) write_json(folder_.metrics(), history_.metrics());
  }

  const Assignment& assignment_;
  const Experiment& experiment_;
  Learner& learner_;
  Model& model_;
  const RunFolder& folder_;
  Group& group_;
  Reporter& reporter_;
  Stepper stepper_;
  History history_;
};

}  // namespace

void run_training_loop(const Assignment& assignment, Learner& learner, const RunFolder& folder, Group& group,
                       Reporter& reporter) {
  TrainingLoop(assignment, learner, folder, group, reporter).run();
}

}  // namespace trainer
