#include "trainer/inference/prediction_loop.h"

#include <torch/utils.h>

#include "trainer/io/text_stream.h"
#include "trainer/models/failures.h"

namespace trainer {

PredictionLoop::PredictionLoop(Model& model, int64_t batch_size, Group& group, Reporter& reporter, Sink sink,
                               FixedWeights::Cache* packed)
    : model_(model),
      batch_size_(batch_size),
      group_(group),
      reporter_(reporter),
      sink_(std::move(sink)),
      packed_(packed == nullptr ? own_packed_ : *packed) {
  model_.eval();
}

void PredictionLoop::predict_all(const BatchSource& source) {
  progress_.total = std::ssize(source);
  predict_rows(source, {});
}

void PredictionLoop::predict_stream(const DatasetReader& reader, TextStream& stream, const Vocabulary& vocabulary,
                                    InstanceSink columns) {
  vocabulary_ = &vocabulary;
  columns.on_row = [&](const Instance& instance, int line, InputRow input) {
    (pending_ ? *pending_ : pending_.emplace(stream.name())).add(instance, line);
    pending_inputs_.push_back(std::move(input));
    if (std::ssize(pending_inputs_) == batch_size_ * group_.size()) flush();
  };
  try {
    reader.stream_instances(stream, reporter_, vocabulary, columns);
  } catch (const Error&) {
    flush();
    throw;
  }
  flush();
  progress_.total = progress_.done;
  if (group_.is_primary() && progress_.done > 0) reporter_.progress(progress_);
}

void PredictionLoop::flush() {
  std::optional<Dataset> rows = std::exchange(pending_, std::nullopt);
  if (!rows) return;
  rows->index(*vocabulary_);
  predict_rows(*rows, std::exchange(pending_inputs_, {}));
}

void PredictionLoop::predict_rows(const BatchSource& source, const std::vector<InputRow>& inputs) {
  const torch::NoGradGuard no_grad;
  const FixedWeights fixed(packed_);
  const BatchPlan plan = cut_into_batches(all_rows(source), batch_size_, false);
  size_t row = 0;
  for (size_t first = 0; first < plan.size(); first += static_cast<size_t>(group_.size())) {
    Json own = Json::array();
    if (const size_t index = first + static_cast<size_t>(group_.rank()); index < plan.size()) {
      group_.announce("the prediction");
      const Batch batch = source.batch(plan[index], group_.device());
      own = explaining_failure(model_, batch, [&] { return model_.decode(batch, run_forward(model_, batch)); });
    }
    const std::vector<Json> batches = group_.gather(own);
    if (!group_.is_primary()) continue;
    for (const Json& predictions : batches) {
      for (const Json& prediction : predictions) sink_(row < inputs.size() ? inputs[row++] : InputRow(), prediction);
      progress_.done += std::ssize(predictions);
    }
    progress_.amount = static_cast<double>(progress_.done);
    reporter_.progress(progress_);
  }
}

}  // namespace trainer
