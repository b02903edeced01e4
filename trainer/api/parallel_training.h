#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "registry/regex.h"
#include "trainer/distributed/group.h"
#include "trainer/base/reporter.h"
#include "trainer/nn/module.h"

namespace trainer {

/// Runs `main` on a rank for each of `cuda_devices` (-1 is the CPU), or as `torchrun` or `srun` say. It prints their
/// lines and any failure, and returns the exit status. Call it before any tensor operation, since it forks.
[[nodiscard]] int launch(const std::vector<int64_t>& cuda_devices, const std::function<void(Group&, Reporter&)>& main);

/// Data parallelism and the diagnoses for any libtorch module. All ranks make the same calls, in the same order.
class ParallelTraining {
 public:
  struct Options {
    std::vector<Regex> no_grad = {};  ///< Parameters that must not learn.
    std::vector<Regex> allow = {};    ///< Those that may go without a gradient.
  };

  /// The loss of batch `index`.
  using LossOf = std::function<torch::Tensor(size_t index)>;

  /// Moves `model` to the rank's device, gives it rank 0's values, and probes a few of the `batches`. Unused
  /// parameters are frozen with a message; one that shapes the loss but cannot learn is thrown as an `Error`.
  ParallelTraining(torch::nn::Module& model, size_t batches, const LossOf& loss_of, Group& group, Reporter& reporter,
                   const Options& options);
  ParallelTraining(torch::nn::Module& model, size_t batches, const LossOf& loss_of, Group& group, Reporter& reporter)
      : ParallelTraining(model, batches, loss_of, group, reporter, Options()) {}
  ParallelTraining(const ParallelTraining&) = delete;
  ParallelTraining& operator=(const ParallelTraining&) = delete;
  ~ParallelTraining();

  /// Takes the place of `zero_grad()` and `loss.backward()`. Afterwards the gradients are the mean over the ranks,
  /// each by its `weight`, and undefined where no rank had one. A rank without a batch passes an undefined loss.
  /// Returns the mean loss. A NaN, or weights that differ between the ranks, are thrown as an `Error`.
  double backward(const torch::Tensor& loss, double weight = 1);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace trainer
