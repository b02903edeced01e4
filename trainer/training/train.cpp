#include "trainer/training/train.h"

#include <fmt/format.h>

#include "trainer/base/json_codec.h"
#include "trainer/diagnosis/exceptions.h"
#include "trainer/launch/communication.h"
#include "trainer/launch/signals.h"
#include "trainer/launch/supervisor.h"
#include "trainer/run/fingerprint.h"
#include "trainer/run/run_files.h"
#include "trainer/run/run_log.h"
#include "trainer/training/training_loop.h"

namespace trainer {
namespace {

/// One node's part in a run.
class TrainingJob {
 public:
  TrainingJob(RunInputs& inputs, RunFolder& folder, bool dry_run)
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
      job.log_folder = folder_.path();
    };
    job.before_restart = [&](Reporter& own_reporter) {
      inputs_.pretrained.pin(folder_.commits());
      find_checkpoint(own_reporter);
    };
    if (log != nullptr) job.on_result = [log](const Json& record) { log->show(record); };
    supervise(placement, job, reporter, [&](Group& group, Reporter& own_reporter) { run_rank(group, own_reporter); });
  }

 private:
  void prepare_primary(Reporter& reporter) {
    const std::optional<Json>& earlier = folder_.earlier_config();
    if (earlier) {
      check_same_config(*earlier, inputs_.config);
      inputs_.pretrained.pin(folder_.commits());
    } else {
      folder_.write_config(inputs_.config.value());
    }
    inputs_.load(reporter, earlier ? folder_.read_labels() : Vocabulary());
    if (const auto old_run = dry_run_ ? std::nullopt : folder_.take_over()) {
      reporter.say(fmt::format("The earlier run is kept in {} until this one has finished.", old_run->string()));
    }
    if (earlier) plan_recovery(*earlier, reporter);
    if (!checkpoint_ && !has_finished_) folder_.write_vocabulary(inputs_.data.vocabulary);
  }

  void plan_recovery(const Json& earlier_config, Reporter& reporter) {
    if (const auto data = folder_.data_of_finished_run()) {
      check_same_data(*data, kCheckpointFormatVersion, inputs_.data);
      has_finished_ = !has_more_epochs(earlier_config, inputs_.config);
    }
    if (has_finished_) {
      reporter.say(fmt::format("The run has already finished. Its model is in {}", folder_.archive().string()));
    } else if (file_exists(folder_.archive()) && folder_.checkpoints().is_empty()) {
      throw Error(
          Diagnostic(Code::run_changed, "the run has an archive, but no checkpoint to resume from")
              .in(folder_.archive())
              .with_help("train it further in another folder with `from_archive`, or replace it with `--force`"));
    } else {
      find_checkpoint(reporter);
    }
  }

  void find_checkpoint(Reporter& reporter) {
    delete_partial_files(folder_.path());
    checkpoint_ = folder_.checkpoints().newest(reporter);
    if (checkpoint_) {
      check_same_run(*checkpoint_, inputs_);
    } else {
      reporter.say("There is no checkpoint yet, so training starts from the beginning.");
    }
  }

  void run_rank(Group& group, Reporter& reporter) {
    if (group.gather(has_finished_).front() == true) return;
    inputs_.pretrained.report_to(reporter);
    try {
      TrainState state(inputs_, group, reporter);
      reporter.say(fmt::format("{}: {}\n", dry_run_ ? "Ready to train" : "Training", state.start().summary));
      if (!dry_run_) TrainingLoop(inputs_, state, folder_, group, reporter).run(checkpoint_);
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      if (is_overflow(error)) {
        throw Error(inputs_.config.root()
                        .diagnose(Code::out_of_range,
                                  "a number from the config, such as a scheduled learning rate, has overflowed")
                        .with_note(first_line_of_cause(error)));
      }
      if (!is_out_of_memory(error) || is_nccl_error(error.what())) throw;
      throw Error(
          inputs_.experiment.model.place()
              .diagnose(Code::out_of_memory,
                        "there is not enough memory for the model, its gradients and the optimizer")
              .with_note(first_line_of_cause(error))
              .with_help(
                  "use a smaller model, freeze a part with `trainer.no_grad`, or set `distributed.shard_optimizer`; "
                  "on a GPU, see whether `nvidia-smi` lists other processes"));
    }
  }

  RunInputs& inputs_;
  RunFolder& folder_;
  bool dry_run_;
  bool has_finished_ = false;  ///< The run to recover has nothing left to do. Only node 0 knows.
  std::optional<Checkpoint> checkpoint_;
};

RunFolder::Mode mode_for(RunFolder::Mode asked, const Placement& placement) {
  if (placement.attempt == 0) return asked;
  return asked == RunFolder::Mode::force ? RunFolder::Mode::force_restart : RunFolder::Mode::recover;
}

/// Restores the folder's old run after a replacement that failed or was a dry run, and says where each one is.
void keep_old_run(RunFolder& folder, Reporter& reporter) {
  folder.undo_take_over();
  if (folder.path() == folder.root()) return;
  reporter.say(fmt::format("The earlier run stays in {}, and the files of this one are in {}.{}",
                           folder.root().string(), folder.path().string(),
                           folder.checkpoints().is_empty() ? "" : " `--recover` resumes this one."));
}

}  // namespace

std::optional<Json> train(const Config& config, const Registry& registry, const TrainOptions& options,
                          Reporter& reporter) {
  const TrainingSignals signals;
  RunInputs inputs(config, registry, reporter);
  const Experiment& experiment = inputs.experiment;
  const Placement placement =
      experiment.distributed
          ? place_ranks(*experiment.distributed, options.node_rank)
          : place_one_rank(experiment.trainer.cuda_device, experiment.trainer.place / "cuda_device", options.node_rank);
  experiment.trainer.numerics.apply(placement.devices.front());
  const RunFolder::Mode mode = mode_for(options.mode, placement);
  if (placement.node > 0) {
    RunFolder folder(options.folder, RunFolder::Mode::guest);
    if (mode == RunFolder::Mode::recover) inputs.pretrained.pin(folder.commits());  // If the nodes share the folder.
    TrainingJob(inputs, folder, options.dry_run).run(placement, reporter);
    return std::nullopt;
  }

  RunFolder folder(options.folder, mode, [&](const Json& earlier) { return is_same_config(earlier, config); });
  RunLog log(folder, reporter);
  log.diagnose_all(inputs.warnings);
  try {
    TrainingJob(inputs, folder, options.dry_run).run(placement, log, &log);
  } catch (const Error& error) {
    log.close("failed", error.diagnostics());
    keep_old_run(folder, reporter);
    throw;
  } catch (const Interrupted&) {
    log.close("interrupted");
    if (!folder.has_started()) keep_old_run(folder, reporter);
    throw;
  } catch (...) {
    keep_old_run(folder, reporter);
    throw;
  }
  log.close(options.dry_run ? "checked" : "finished");
  if (options.dry_run) {
    keep_old_run(folder, reporter);
    return std::nullopt;
  }
  folder.mark_finished();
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
