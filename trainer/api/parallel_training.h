#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "registry/regex.h"
#include "trainer/base/reporter.h"
#include "trainer/distributed/group.h"
#include "trainer/launch/interrupted.h"
#include "trainer/nn/module.h"

namespace trainer {

/// Runs `main` on a rank for each of `cuda_devices` (-1 is the CPU), or as placed by `torchrun` or `srun`. Prints the
/// ranks' output and any failure, and returns the exit status. Call it before any tensor operation: it forks.
[[nodiscard]] TRAINER_API int launch(const std::vector<int64_t>& cuda_devices,
                                     const std::function<void(Group&, Reporter&)>& main);

/// Data parallelism and the diagnoses for any libtorch module. All ranks make the same calls, in the same order,
/// except that each may accumulate its own number of batches.
class TRAINER_API ParallelTraining {
 public:
  /// The regexes match parameters' names. The last six options are those of a config's `distributed` block.
  struct Options {
    std::vector<Regex> no_grad = {};     ///< Parameters to freeze.
    std::vector<Regex> allow = {};       ///< Parameters that may receive no gradient.
    std::vector<Regex> pretrained = {};  ///< Parameters from a checkpoint. If unused, they only get a note.
    bool find_unused_parameters = true;
    bool broadcast_buffers = true;
    double bucket_cap_mb = 25;
    bool gradient_as_bucket_view = true;
    int64_t check_replicas_every = 100;
    bool average_buffers = false;
  };

  /// The loss of batch `index`.
  using LossOf = std::function<torch::Tensor(size_t index)>;

  /// One of several losses, and the parameters that it trains, as with a GAN's two.
  struct Phase {
    std::string name;
    std::vector<Regex> parameters;
    LossOf loss_of;
  };

  /// Moves `model` to the rank's device, broadcasts rank 0's state, and probes a few of an epoch's `batches`. Unused
  /// parameters are frozen with a message; one that affects the loss but receives no gradient is thrown as an `Error`.
  ParallelTraining(torch::nn::Module& model, size_t batches, const LossOf& loss_of, Group& group, Reporter& reporter,
                   const Options& options);
  ParallelTraining(torch::nn::Module& model, size_t batches, const LossOf& loss_of, Group& group, Reporter& reporter)
      : ParallelTraining(model, batches, loss_of, group, reporter, Options()) {}
  /// The same for several losses.
  ParallelTraining(torch::nn::Module& model, size_t batches, std::vector<Phase> phases, Group& group,
                   Reporter& reporter, const Options& options);
  ParallelTraining(const ParallelTraining&) = delete;
  ParallelTraining& operator=(const ParallelTraining&) = delete;
  ~ParallelTraining();

  /// Replaces `zero_grad()` and `loss.backward()`, for a step's last batch. Afterwards the gradients are the
  /// mean over the batches of all ranks, weighted by `weight`, and undefined where no batch gave one. A rank
  /// without a batch passes an undefined loss. Returns the mean loss.
  ///
  /// It throws an `Error` for a NaN, for weights that differ between the ranks, and for a layer that runs but has had
  /// no gradient in as many batches as an epoch has. After SIGINT or SIGTERM it throws `Interrupted` on all ranks,
  /// which you may catch to save the model.
  double backward(const torch::Tensor& loss, double weight = 1);
  /// For a step's earlier batches: adds to the gradients, without communication.
  void accumulate(const torch::Tensor& loss, double weight = 1);

  /// `backward` and `accumulate` for a batch that `loss_of` computes. The batch can be replayed, so a NaN or an
  /// overwritten tensor is traced to its operation. An `index` past the last batch stands for no batch. Only these two
  /// count the gradients of a `backward` inside the forward pass, and fall back to `PlainKernels` for a loss that the
  /// probe has not seen.
  double backward_batch(size_t index, double weight = 1);
  void accumulate_batch(size_t index, double weight = 1);

  /// Selects the phase for the following calls. Initially it is the first one.
  void select_phase(const std::string& name);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace trainer
