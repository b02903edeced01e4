#pragma once

#include <functional>

#include "trainer/data/reader.h"
#include "trainer/distributed/group.h"
#include "trainer/kernels/fixed_weights.h"
#include "trainer/models/model.h"

namespace trainer {

/// Predicts a batch at a time, with the batches dealt round-robin to the ranks. All ranks make the same calls.
class PredictionLoop {
 public:
  /// Gets each row's prediction, in order, on the primary rank.
  using Sink = std::function<void(const InputRow& input, const Json& prediction)>;

  /// `packed`, if given, keeps the model's packed weights for a later loop.
  PredictionLoop(Model& model, int64_t batch_size, Group& group, Reporter& reporter, Sink sink,
                 FixedWeights::Cache* packed = nullptr);

  /// For rows that are in memory. The sink gets an empty `input` for each.
  void predict_all(const BatchSource& source);

  /// Holds only a batch for each rank, whatever the length of `stream`. The rows before a bad one get their
  /// predictions. `columns.on_row` is not used.
  void predict_stream(const DatasetReader& reader, TextStream& stream, const Vocabulary& vocabulary,
                      InstanceSink columns = {});
  /// During `predict_stream`: predicts the pending rows without waiting for a full batch.
  void flush();

 private:
  /// `inputs` is empty, or has an entry for each row.
  void predict_rows(const BatchSource& source, const std::vector<InputRow>& inputs);

  Model& model_;
  int64_t batch_size_;
  Group& group_;
  Reporter& reporter_;
  Sink sink_;
  FixedWeights::Cache own_packed_;
  FixedWeights::Cache& packed_;
  Progress progress_{.task = "prediction", .unit = "rows"};

  const Vocabulary* vocabulary_ = nullptr;
  std::optional<Dataset> pending_;
  std::vector<InputRow> pending_inputs_;
};

}  // namespace trainer
