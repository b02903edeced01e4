#pragma once

#include <optional>
#include <vector>

#include "trainer/diagnosis/batch_info.h"
#include "trainer/diagnosis/state_writes.h"
#include "trainer/diagnosis/trace.h"
#include "trainer/diagnosis/unregistered.h"

namespace trainer {

/// One batch's forward pass under all watches, and in training its backward pass. Gradients stay as they were.
/// Each vector has an entry for each parameter.
struct ProbePass {
  std::optional<double> loss;
  std::vector<bool> read;
  std::vector<Trace::Influence> influences;  ///< On the loss, if there is one.
  std::vector<torch::Tensor> gradients;      ///< Empty without a loss.
  StateWrites writes;
  std::set<std::string> put_back;  ///< The parameters that the pass changed and then restored.
  std::set<std::string> read_buffers;
  std::vector<std::string> updated_in_backward;
  ForeignTensors foreign;
  std::vector<Diagnostic> diagnostics;
  bool runs_backward = false;

  /// Autograd is off for an evaluation. `earlier` are the writes of the pass that this one repeats.
  ProbePass(const ModelView& model, const BatchInfo& batch, torch::Device device, const StateWrites& earlier = {});

 private:
  [[nodiscard]] torch::Tensor run_forward(const ModelView& model, const BatchInfo& batch, torch::Device device,
                                          const StateWrites& earlier);
};

}  // namespace trainer
