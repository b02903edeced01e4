#pragma once

#include <memory>
#include <vector>

#include "trainer/distributed/group.h"
#include "trainer/launch/options.h"

namespace trainer {

/// Averages gradients over the ranks during the backward pass, with PyTorch's own `c10d::Reducer`.
/// It does not matter which parameters a loss uses, or whether a rank has a loss at all.
class DataParallel {
 public:
  DataParallel(Group& group, std::vector<torch::Tensor> parameters, DistributedOptions options);
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;
  ~DataParallel();

  /// A step's last backward pass, once on every rank. `loss` may be undefined. Afterwards each parameter's gradient
  /// is the mean over the ranks of all that they accumulated: zeros, where none had any.
  void backward_and_average(const torch::Tensor& loss);

  /// Averages the gradients that `parameters` have now, and takes them in for the steps to come.
  void admit(const std::vector<torch::Tensor>& parameters);

 private:
  struct Engine;

  void restart();
  void backward_and_reduce(const torch::Tensor& loss);

  Group& group_;
  std::vector<torch::Tensor> parameters_;
  DistributedOptions options_;
  std::unique_ptr<Engine> engine_;
};

/// A backward pass that only accumulates. A loss that is undefined or constant adds nothing.
void accumulate_gradients(const torch::Tensor& loss);

}  // namespace trainer
