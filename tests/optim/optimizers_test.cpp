#include "tests/support/configs.h"
#include "tests/support/process.h"
#include "trainer/optim/optimizer.h"

namespace trainer::test {
namespace {

Parameter parameter_named(const std::string& name, const torch::Tensor& values) {
  return {name, values.clone().set_requires_grad(true), {}, ""};
}

}  // namespace

TEST_CASE("the optimizers equal PyTorch's") {
  const Json blocks = Json::parse(R"([
    {"type": "sgd", "lr": 0.1},
    {"type": "sgd", "lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1},
    {"type": "sgd", "lr": 0.1, "momentum": 0.9, "nesterov": true},
    {"type": "adam"},
    {"type": "adam", "lr": 0.1, "betas": [0.5, 0.6], "eps": 0.01, "weight_decay": 0.1, "amsgrad": true},
    {"type": "adamw"},
    {"type": "adamw", "lr": 0.1, "weight_decay": 0.3, "amsgrad": true},
    {"type": "adagrad"},
    {"type": "adagrad", "lr": 0.1, "lr_decay": 0.2, "initial_accumulator_value": 0.5, "eps": 0.1, "weight_decay": 0.1},
    {"type": "adadelta"},
    {"type": "adadelta", "lr": 0.5, "rho": 0.6, "eps": 0.01, "weight_decay": 0.1},
    {"type": "rmsprop"},
    {"type": "rmsprop", "alpha": 0.8, "eps": 0.01, "weight_decay": 0.1, "momentum": 0.7},
    {"type": "rmsprop", "alpha": 0.8, "centered": true}])");
  const Scratch scratch;
  run_reference("optimizers.py", {to_text(blocks), scratch / "expected"});
  const WeightsFile expected(scratch / "expected");
  for (size_t i = 0; i < blocks.size(); ++i) {
    CAPTURE(to_text(blocks[i]));
    const Parameter parameter = parameter_named("p", expected.view("start"));
    const auto optimizer = build<Optimizer>(to_text(blocks[i]), Parameters{parameter});
    for (const torch::Tensor& gradient : expected.view("gradients").unbind()) {
      parameter.tensor.mutable_grad() = gradient.clone();
      optimizer->step();
    }
    CHECK((parameter.tensor - expected.view(std::to_string(i))).abs().max().item<double>() < 1e-6);
  }
}

TEST_CASE("huggingface_adamw adds eps before the bias correction, and decays last") {
  // One step from 0 at a rate of 1e-3 is 1e-3 g / (g + eps / sqrt(0.001)).
  const auto [options, start, gradient, end] = GENERATE(table<std::string, double, double, double>({
      {"lr: 1e-3", 0, 1e-6, -7.5975e-4},
      {"lr: 1e-3", 0, 1e-8, -3.0653e-5},
      {"lr: 1e-3, correct_bias: false", 0, 1, -3.1623e-3},
      {"lr: 0.5, weight_decay: 0.5", 1, 1, 0.375},
      {"", 0, 1, -1e-5},
  }));
  const Parameter parameter = parameter_named("p", torch::full({1}, start));
  parameter.tensor.mutable_grad() = torch::full({1}, gradient);
  build<Optimizer>("{type: 'huggingface_adamw', " + options + "}", Parameters{parameter})->step();
  CHECK_THAT(parameter.tensor.item<double>(), WithinRel(end, 1e-4));
}

TEST_CASE("parameter groups override what they name, and a parameter without a gradient stays") {
  Parameters parameters;
  for (const char* name : {"a.weight", "a.bias", "b.weight", "c.weight", "idle"}) {
    parameters.push_back(parameter_named(name, torch::ones({1})));
  }
  const auto optimizer = build<Optimizer>(R"({type: 'sgd', lr: 0.5, weight_decay: 0.5, parameter_groups: [
      [['bias$'], {weight_decay: 0}], [['^b\\.'], {lr: 0.25}], [['^c'], {requires_grad: false}]]})",
                                          parameters);
  for (size_t i = 0; i < 3; ++i) parameters[i].tensor.mutable_grad() = torch::ones({1});
  optimizer->step();
  CHECK(torch::cat(tensors_of(parameters)).equal(torch::tensor({0.25F, 0.5F, 0.625F, 1.F, 1.F})));
  CHECK_FALSE(parameters[3].tensor.requires_grad());
}

}  // namespace trainer::test
