// Links only engine/, what is beneath it, and libtorch. Two processes on their own process group train a module with
// an unused layer by a plain `loss.backward()`. The exit status is 0 if each ends with the weights of one process.

#include <sys/wait.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/sgd.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <torch/csrc/distributed/c10d/FileStore.hpp>

#include "tests/engine/gloo_group.h"
#include "trainer/base/render.h"
#include "trainer/engine/gradient_engine.h"
#include "trainer/engine/gradients.h"

namespace {

constexpr int kRanks = 2;
constexpr int kSteps = 20;

struct Regression : torch::nn::Module {
  torch::nn::Linear hidden = register_module("hidden", torch::nn::Linear(1, 16));
  torch::nn::Linear unused = register_module("unused", torch::nn::Linear(16, 16));
  torch::nn::Linear output = register_module("output", torch::nn::Linear(16, 1));
  // Weight decay would move the unused layer, were it given zeros for a gradient.
  torch::optim::SGD optimizer{parameters(), torch::optim::SGDOptions(0.05).momentum(0.9).weight_decay(0.01)};

  torch::Tensor loss(int step, int rank) {
    const torch::Tensor x = (torch::arange(8.0) * 0.37 + ((step * kRanks) + rank)).sin().unsqueeze(1) * 2;
    return torch::mse_loss(output(hidden(x).tanh()), x.sin());
  }
};

struct Printer final : trainer::Reporter {
  void say(const std::string& line) override { std::cerr << line << '\n'; }
  void diagnose(const trainer::Diagnostic& diagnostic) override { say(trainer::render(diagnostic)); }
  void progress(const trainer::Progress& /*progress*/) override {}
};

void train_in_one_process(Regression& model) {
  for (int step = 0; step < kSteps; ++step) {
    model.optimizer.zero_grad();
    for (int rank = 0; rank < kRanks; ++rank) (model.loss(step, rank) / kRanks).backward();
    model.optimizer.step();
  }
}

void train_on_rank(Regression& model, trainer::Group& group) {
  Printer printer;
  trainer::GradientEngine engine(trainer::view_of(model), group, printer);
  const auto finish = [&] { trainer::scale_gradients(model.parameters(), engine.finish_step().gradient_scale); };
  for (int step = 0; step < kSteps; ++step) {
    model.optimizer.zero_grad();
    const torch::Tensor loss = model.loss(step, group.rank());
    engine.prepare_for_backward({.after_backward = finish});
    loss.backward();
    model.optimizer.step();
  }
}

bool run_rank(int rank, const std::string& store) {
  trainer::Group group =
      trainer::test::join_over_gloo(c10::make_intrusive<c10d::FileStore>(store, kRanks), rank, kRanks);
  torch::manual_seed(0);
  Regression expected;
  const auto first_loss = expected.loss(0, 0).item<double>();
  train_in_one_process(expected);
  torch::manual_seed(rank);  // The engine gives all ranks rank 0's values.
  Regression model;
  train_on_rank(model, group);

  bool same = model.loss(0, 0).item<double>() < first_loss / 2 && !model.unused->weight.grad().defined();
  for (const auto& parameter : model.named_parameters()) {
    same = same && parameter.value().allclose(expected.named_parameters()[parameter.key()], 0, 1e-6);
  }
  std::cout << "rank " << rank << (same ? " has" : " does not have") << " the weights of one process\n";
  group.sum(torch::zeros({1}));  // So that no rank closes its connections early.
  return same;
}

}  // namespace

int main() {
  const std::string store = std::filesystem::temp_directory_path() / ("trainer-engine-" + std::to_string(getpid()));
  const pid_t child = fork();
  const bool same = run_rank(child == 0 ? 1 : 0, store);
  int status = 0;
  if (child != 0) waitpid(child, &status, 0);
  return same && status == 0 ? 0 : 1;
}
