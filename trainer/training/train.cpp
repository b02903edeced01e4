#include "trainer/training/train.h"

#include <format>

#include "registry/wording.h"
#include "trainer/distributed/devices.h"
#include "trainer/distributed/supervisor.h"
#include "trainer/models/failures.h"
#include "trainer/training/training_loop.h"

namespace trainer {
namespace {

Job job_for(const Experiment& experiment, const Path& folder) {
  Job job;
  job.log_folder = folder;
  if (const auto& distributed = experiment.distributed) {
    for (const int64_t id : distributed->cuda_devices) {
      job.devices.push_back(device_for(id, distributed->place / "cuda_devices" / job.devices.size()));
    }
    job.timeout = distributed->timeout;
    job.timeout_place = distributed->place / "timeout";
  } else {
    const std::optional<int64_t> id = experiment.trainer.cuda_device;
    job.devices = {
        device_for(id ? *id : std::min<int64_t>(count_gpus() - 1, 0), experiment.trainer.place / "cuda_device")};
  }
  return job;
}

std::string summary_of(const Learner& learner, const Corpus& corpus, const Group& group) {
  int64_t weights = 0;
  for (size_t i = 0; i < learner.parameters.size(); ++i) {
    weights += learner.usage->is_active(i) ? learner.parameters[i].tensor.numel() : 0;
  }
  return std::format("{} weights, {}, {} of {}, {}", abbreviated(static_cast<double>(weights)),
                     counted(std::ssize(corpus.train), "row"), counted(learner.length.epochs, "epoch"),
                     counted(learner.length.steps_per_epoch, "step"),
                     counted(group.size(), group.device().is_cpu() ? "CPU rank" : "GPU"));
}

void train_on_rank(const Assignment& assignment, const RunFolder& folder, bool dry_run, Group& group,
                   Reporter& reporter) {
  try {
    Learner learner(assignment, group, reporter);
    reporter.say(std::format("{}: {}\n", dry_run ? "Ready to train" : "Training",
                             summary_of(learner, assignment.corpus, group)));
    if (!dry_run) run_training_loop(assignment, learner, folder, group, reporter);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
    throw Error(
        assignment.experiment.model.place()
            .diagnose(Code::out_of_memory, "there is not enough memory for the model, its gradients and the optimizer")
            .with_note(first_line_of_cause(error))
            .with_help("use a smaller model, freeze a part with `trainer.no_grad`, or set "
                       "`distributed.gradient_as_bucket_view`"));
  }
}

void run_job(const Config& config, const Experiment& experiment, const Job& job, const RunFolder& folder, bool dry_run,
             Reporter& log) {
  folder.write_config(config.value());
  PretrainedStore pretrained(log);
  const Corpus corpus = Corpus::read(experiment, pretrained, log);
  log.diagnose_all(config.take_findings());
  folder.write_vocabulary(corpus.vocabulary);

  supervise(job, log, [&](Group& group, Reporter& reporter) {
    pretrained.report_to(reporter);
    train_on_rank({config, experiment, corpus, pretrained}, folder, dry_run, group, reporter);
  });
}

/// Best effort: the failure may well be that the disk is full.
void record_failure(const Error& error, const RunLog& log) {
  try {
    for (const Diagnostic& diagnostic : error.diagnostics()) log.record(diagnostic);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::optional<Json> train(const Config& config, const Registry& registry, const TrainOptions& options,
                          Reporter& reporter) {
  const auto experiment = read_experiment(config, registry);
  const std::vector<Diagnostic> remarks = config.take_findings();
  const Job job = job_for(experiment, options.folder);

  const RunFolder folder(options.folder, options.force);
  RunLog log(folder, reporter);
  if (file_exists(folder.replaced_run())) {
    reporter.say(std::format("The earlier run stays in {} until step 1.", folder.replaced_run().string()));
  }
  log.diagnose_all(remarks);
  try {
    run_job(config, experiment, job, folder, options.dry_run, log);
  } catch (const Error& error) {
    record_failure(error, log);
    throw;
  }
  if (options.dry_run) return std::nullopt;
  return Json::parse(Blob::read(folder.metrics()).view());
}

}  // namespace trainer
