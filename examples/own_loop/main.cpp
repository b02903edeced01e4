// A plain libtorch loop on two CPU ranks, which fits a curve. The model has a layer that it never uses: that is named
// and frozen. With `--detach`, another layer is cut off from the loss, and the job stops before step 1.

#include <torch/nn/modules/linear.h>
#include <torch/optim/sgd.h>
#include <trainer/own_loop.h>

#include <format>
#include <iostream>
#include <string_view>

namespace {

struct Curve : torch::nn::Module {
  torch::nn::Linear hidden = register_module("hidden", torch::nn::Linear(1, 16));
  torch::nn::Linear output = register_module("output", torch::nn::Linear(16, 1));
  torch::nn::Linear leftover = register_module("leftover", torch::nn::Linear(16, 16));

  torch::Tensor forward(const torch::Tensor& x, bool detach) {
    const torch::Tensor features = hidden(x).tanh();
    return output(detach ? features.detach() : features);
  }
};

void train(bool detach, trainer::Group& group, trainer::Reporter& reporter) {
  torch::manual_seed(0);  // All ranks make the same data.
  const std::vector<torch::Tensor> batches = ((torch::rand({144, 1}) * 4) - 2).to(group.device()).split(16);

  Curve model;
  const auto loss_of = [&](size_t i) { return torch::mse_loss(model.forward(batches[i], detach), batches[i].sin()); };
  trainer::ParallelTraining parallel(model, batches.size(), loss_of, group, reporter);
  torch::optim::SGD optimizer(model.parameters(), torch::optim::SGDOptions(0.05).momentum(0.9));

  for (int epoch = 1; epoch <= 20; ++epoch) {
    double loss = 0;
    for (size_t first = 0; first < batches.size(); first += group.size()) {
      // There are nine batches, so rank 1 has none in the last step.
      loss = parallel.backward_batch(first + group.rank());
      optimizer.step();
    }
    if (group.is_primary()) reporter.say(std::format("epoch {} on {} ranks: loss {:.5f}", epoch, group.size(), loss));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bool detach = argc == 2 && std::string_view(argv[1]) == "--detach";
  if (argc > 1 && !detach) {
    std::cerr << "usage: own_loop [--detach]\n";
    return 2;
  }
  // For GPUs, write their ids.
  return trainer::launch({-1, -1},
                         [&](trainer::Group& group, trainer::Reporter& reporter) { train(detach, group, reporter); });
}
