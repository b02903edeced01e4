#include "trainer/inference/inference.h"

#include "trainer/experiment/datasets.h"
#include "trainer/inference/evaluation.h"
#include "trainer/inference/prediction_loop.h"
#include "trainer/inference/trained_model.h"
#include "trainer/io/location.h"
#include "trainer/kernels/autocast.h"
#include "trainer/launch/memory.h"
#include "trainer/launch/supervisor.h"

namespace trainer {
namespace {

/// The batches that the archive's loader makes, or sequential batches of the default size if it cannot.
BatchPlan validation_batches(const SavedModel& saved, const BatchSource& dataset, Reporter& reporter) {
  Diagnostic note(Code::ignored_key,
                  "the archive's `data_loader` is absent or not supported, so default batching is used",
                  Severity::note);
  note.with_note("the loss is a mean over batches, and may differ a little from that of validation");
  try {
    BatchPlan plan = saved.experiment().evaluation_plan(dataset);
    if (!saved.has_own_loader()) reporter.diagnose(note);
    return plan;
  } catch (const Error& error) {
    reporter.diagnose(note.with_note(error.what()));
    return cut_into_batches(all_rows(dataset), kDefaultInferenceBatchSize, false);
  }
}

/// One node's part in `evaluate` or `predict`.
class InferenceJob {
 public:
  InferenceJob(const InferenceOptions& options, Purpose purpose) : options_(options), purpose_(purpose) {}

  /// Loads what the ranks share.
  void prepare(const Placement& placement, Registry& registry, Reporter& reporter) {
    TrainedModel& trained = trained_.emplace(options_, placement.devices.front(), registry, reporter);
    if (purpose_ == Purpose::supervision || !trained.streams()) {
      const DataRequest request{options_.input, purpose_, trained.saved.experiment().random_seed, options_.predictor};
      source_ = trained.is_pretrained ? read_with_own_labels(*trained.reader, request, trained.vocabulary, reporter)
                                      : read_for_model(*trained.reader, request, trained.vocabulary, reporter);
    } else if (is_pipe(options_.input, reporter) && !placement.is_alone()) {
      piped_ = open_text(options_.input, reporter, trained.reader->file_encoding()).read_all();
    }
  }

  void run_rank(Group& group, Reporter& reporter, const std::function<void(const Json&)>& deliver) {
    TrainedModel& trained = trained_.value();
    const std::shared_ptr<Model> model = trained.build(options_.weights_file, group.device(), reporter);
    const Autocast autocast(group.device(), trained.numerics.amp_type(group));
    if (purpose_ == Purpose::prediction) {
      predict(*model, group, reporter, deliver);
      return;
    }
    const BatchPlan plan = options_.batch_size ? cut_into_batches(all_rows(*source_), *options_.batch_size, false)
                                               : validation_batches(trained.saved, *source_, reporter);
    const Scores scores = evaluate(*model, *source_, plan, {"evaluation"}, group, reporter);
    if (group.is_primary()) deliver(scores);
  }

 private:
  void predict(Model& model, Group& group, Reporter& reporter, const std::function<void(const Json&)>& deliver) const {
    const TrainedModel& trained = trained_.value();
    PredictionWriter writer(options_.format, model, trained.vocabulary, reporter, deliver);
    PredictionLoop loop(model, options_.batch_size.value_or(kDefaultInferenceBatchSize), group, reporter,
                        [&](const InputRow& input, const Json& prediction) { writer.write(input, prediction); });
    if (source_) {
      loop.predict_all(*source_);
      return;
    }
    TextStream stream =
        piped_ ? TextStream(*piped_)
               : open_text(options_.input, reporter, trained.reader->file_encoding(), [&] { loop.flush(); });
    loop.predict_stream(*trained.reader, stream, trained.vocabulary,
                        {.on_row = {},
                         .on_header = [&](const auto& names) { writer.set_header(names); },
                         .wants_input = options_.format.needs_input()});
    if (group.is_primary()) writer.finish();
  }

  const InferenceOptions& options_;
  Purpose purpose_;
  std::optional<TrainedModel> trained_;
  std::shared_ptr<const BatchSource> source_;  ///< Null where each rank reads the input as a stream.
  std::optional<TextFile> piped_;              ///< Several ranks cannot each read a pipe.
};

}  // namespace

bool run_inference(const InferenceOptions& options, Purpose purpose, Registry registry, Reporter& reporter,
                   const std::function<void(const Json&)>& sink) {
  DistributedOptions devices;
  devices.cuda_devices = options.cuda_devices;
  devices.backend = "gloo";  // The ranks exchange little but their results, which are on the host.
  devices.check();
  const Placement placement = place_ranks(devices);

  InferenceJob inference(options, purpose);
  if (placement.is_alone()) {
    tune_memory();
    inference.prepare(placement, registry, reporter);
    Group alone(placement.devices.front());
    inference.run_rank(alone, reporter, sink);
    return true;
  }
  const Job job{.timeout = devices.timeout,
                .prepare = [&](Reporter& node_reporter) { inference.prepare(placement, registry, node_reporter); },
                .on_result = sink};
  supervise(placement, job, reporter, [&](Group& group, Reporter& rank_reporter) {
    inference.run_rank(group, rank_reporter, [&](const Json& result) { group.deliver(result); });
  });
  return placement.node == 0;
}

}  // namespace trainer
