#include "trainer/training/train.h"

#include <fmt/format.h>

#include "trainer/base/json_codec.h"
#include "trainer/diagnosis/exceptions.h"
#include "trainer/launch/signals.h"
#include "trainer/launch/supervisor.h"
#include "trainer/run/fingerprint.h"
#include "trainer/run/run_log.h"
#include "trainer/training/training_loop.h"

namespace trainer {
namespace {

/// One node's part in a run.
class TrainingJob {
 public:
  TrainingJob(RunInputs& inputs, const RunFolder& folder, bool dry_run)
      : inputs_(inputs), folder_(folder), dry_run_(dry_run) {}

  /// `log` is node 0's.
  void run(const Placement& placement, Reporter& reporter, RunLog* log = nullptr) {
    const DistributedOptions distributed = inputs_.experiment.distributed.value_or(DistributedOptions());
    Job job{.timeout_place = distributed.place / "timeout",
            .log_folder = folder_.path(),
            .max_restarts = distributed.max_restarts,
            .saves_on_stop = true};
    if (inputs_.experiment.distributed || !placement.is_alone()) job.timeout = distributed.timeout;
    job.prepare = [&](Reporter& own_reporter) {
      placement.node == 0 ? prepare_primary(own_reporter) : inputs_.load(own_reporter);
    };
    job.before_restart = [&](Reporter& own_reporter) { find_checkpoint(own_reporter); };
    if (log != nullptr) job.on_result = [log](const Json& record) { log->show(record); };
    supervise(placement, job, reporter, [&](Group& group, Reporter& own_reporter) { run_rank(group, own_reporter); });
  }

 private:
  void prepare_primary(Reporter& reporter) {
    if (const auto earlier = folder_.earlier_config()) {
      check_same_config(*earlier, inputs_.config);
    } else {
      folder_.write_config(inputs_.config.value());
    }
    inputs_.load(reporter);
    if (folder_.earlier_config()) find_checkpoint(reporter);
    if (!checkpoint_) folder_.write_vocabulary(inputs_.data.vocabulary);
  }

  void find_checkpoint(Reporter& reporter) {
    folder_.discard_partial_files();
    checkpoint_ = folder_.checkpoints().newest(reporter);
    if (checkpoint_) {
      check_same_run(*checkpoint_, inputs_);
    } else {
      reporter.say("There is no checkpoint yet, so training starts from the beginning.");
    }
  }

  void run_rank(Group& group, Reporter& reporter) {
    inputs_.pretrained.report_to(reporter);
    try {
      TrainState state(inputs_, group, reporter);
      reporter.say(fmt::format("{}: {}\n", dry_run_ ? "Ready to train" : "Training", state.start().summary));
      if (!dry_run_) TrainingLoop(inputs_, state, folder_, group, reporter).run(checkpoint_);
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      if (!is_out_of_memory(error)) throw;
      throw Error(inputs_.experiment.model.place()
                      .diagnose(Code::out_of_memory,
                                "there is not enough memory for the model, its gradients and the optimizer")
                      .with_note(first_line_of_cause(error))
                      .with_help("use a smaller model, or freeze a part with `trainer.no_grad`"));
    }
  }

  RunInputs& inputs_;
  const RunFolder& folder_;
  bool dry_run_;
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace

std::optional<Json> train(const Config& config, const Registry& registry, const TrainOptions& options,
                          Reporter& reporter) {
  RunInputs inputs(config, registry, reporter);
  const Experiment& experiment = inputs.experiment;
  const Placement placement =
      experiment.distributed
          ? place_ranks(*experiment.distributed, options.node_rank)
          : place_one_rank(experiment.trainer.cuda_device, experiment.trainer.place / "cuda_device", options.node_rank);
  if (placement.node > 0) {
    const RunFolder folder(options.folder, RunFolder::Mode::guest);
    TrainingJob(inputs, folder, options.dry_run).run(placement, reporter);
    return std::nullopt;
  }

  const RunFolder folder(options.folder, placement.attempt > 0 ? RunFolder::Mode::recover : options.mode);
  RunLog log(folder.path(), reporter);
  if (file_exists(folder.replaced_run())) {
    reporter.say(fmt::format("The earlier run stays in {} until step 1.", folder.replaced_run().string()));
  }
  log.diagnose_all(inputs.warnings);
  try {
    TrainingJob(inputs, folder, options.dry_run).run(placement, log, &log);
  } catch (const Error& error) {
    log.close("failed", error.diagnostics());
    throw;
  } catch (const Interrupted&) {
    log.close("interrupted");
    throw;
  }
  log.close(options.dry_run ? "checked" : "finished");
  if (options.dry_run) return std::nullopt;
  return std::optional<Json>(std::in_place, parse_json(Blob::read(folder.metrics()).view()));
}

void inspect_config(const Config& config, const Registry& registry, Reporter& reporter,
                    const std::function<void(const Outline&)>& sink) {
  RunInputs inputs(config, registry, reporter);
  reporter.diagnose_all(inputs.warnings);
  inputs.load(reporter);
  Group alone(
      {}, torch::kCPU, [](const Heartbeat&) {}, [&](const Json& record) { sink(record.get<RunRecord>().outline); });
  const TrainState state(inputs, alone, reporter);
}

}  // namespace trainer
