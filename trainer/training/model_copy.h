#pragma once

#include "trainer/base/muted_reporter.h"
#include "trainer/experiment/run_inputs.h"

namespace trainer {

/// A second instance of a run's model, built as for loading an archive. Running it does not affect the original,
/// not even the state that the model keeps outside tensors.
class ModelCopy {
 public:
  /// Calls `begin_epoch` for the first `epochs` epochs, and then copies the tensors of `original`.
  ModelCopy(const RunInputs& inputs, const Model& original, torch::Device device, int64_t epochs = 0);
  /// An instance on the CPU, with arbitrary weights.
  explicit ModelCopy(const RunInputs& inputs);
  ModelCopy(const ModelCopy&) = delete;
  ModelCopy& operator=(const ModelCopy&) = delete;

  [[nodiscard]] Model& model() const { return *model_; }
  /// Its own store, which neither reports nor adds to the run's archive.
  [[nodiscard]] PretrainedStore& pretrained() { return pretrained_; }
  /// Its parameters with the names of the original's `parameters`.
  [[nodiscard]] Parameters counterparts(const Parameters& parameters) const;

 private:
  void take_tensors(const Model& original) const;

  MutedReporter reporter_;
  PretrainedStore pretrained_;
  std::shared_ptr<Model> model_;
};

}  // namespace trainer
