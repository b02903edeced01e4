// The optimizers that scale each weight's step by its past gradients, apart from Adam. They follow PyTorch.

#include "trainer/optim/optimizer.h"

namespace trainer {
namespace {

struct RateSettings {
  double lr = 0;
  double eps = 0;
  double weight_decay = 0;

  void describe_rate(Fields& field) {
    field("lr", lr, "The learning rate.").at_least(0).fits_float32();
    field("eps", eps, "Added to the denominator.").at_least(0).fits_float32();
    field("weight_decay", weight_decay, "L2 penalty: adds this multiple of each weight to its gradient.")
        .at_least(0)
        .fits_float32();
  }

  [[nodiscard]] torch::Tensor gradient_of(const torch::Tensor& parameter) const {
    return weight_decay == 0 ? parameter.grad() : parameter.grad().add(parameter, weight_decay);
  }
};

struct AdagradSettings : RateSettings {
  double lr_decay = 0;
  double initial_accumulator_value = 0;

  AdagradSettings() : RateSettings{0.01, 1e-10} {}

  void describe(Fields& field) {
    describe_rate(field);
    field("lr_decay", lr_decay, "The rate is divided by 1 + `lr_decay` * the number of earlier steps.").at_least(0);
    field("initial_accumulator_value", initial_accumulator_value, "The initial sum of squared gradients.")
        .at_least(0)
        .fits_float32();
  }
};

class Adagrad final : public GroupedOptimizer<AdagradSettings> {
 public:
  using GroupedOptimizer::GroupedOptimizer;

  [[nodiscard]] bool is_elementwise() const override { return true; }

 protected:
  void update(const torch::Tensor& parameter, size_t group, State& state) override {
    const AdagradSettings& given = settings(group);
    const torch::Tensor gradient = given.gradient_of(parameter);
    const torch::Tensor& squares =
        state.slot("sum", parameter, given.initial_accumulator_value).addcmul_(gradient, gradient);
    const double rate = groups()[group].rate / (1 + (static_cast<double>(state.steps - 1) * given.lr_decay));
    parameter.addcdiv_(gradient, squares.sqrt().add_(given.eps), -rate);
  }
};

struct AdadeltaSettings : RateSettings {
  double rho = 0.9;

  AdadeltaSettings() : RateSettings{1, 1e-6} {}

  void describe(Fields& field) {
    describe_rate(field);
    field("rho", rho, "The decay of the running averages of squared gradients and updates.").at_least(0).at_most(1);
  }
};

class Adadelta final : public GroupedOptimizer<AdadeltaSettings> {
 public:
  using GroupedOptimizer::GroupedOptimizer;

  [[nodiscard]] bool is_elementwise() const override { return true; }

 protected:
  void update(const torch::Tensor& parameter, size_t group, State& state) override {
    const AdadeltaSettings& given = settings(group);
    const torch::Tensor gradient = given.gradient_of(parameter);
    const torch::Tensor& squares =
        state.slot("square", parameter).mul_(given.rho).addcmul_(gradient, gradient, 1 - given.rho);
    const torch::Tensor& squared_deltas = state.slot("delta", parameter);
    const torch::Tensor delta =
        squared_deltas.add(given.eps).sqrt_().div_(squares.add(given.eps).sqrt_()).mul_(gradient);
    squared_deltas.mul_(given.rho).addcmul_(delta, delta, 1 - given.rho);
    parameter.add_(delta, -groups()[group].rate);
  }
};

struct RmsPropSettings : RateSettings {
  double alpha = 0.99;
  double momentum = 0;
  bool centered = false;

  RmsPropSettings() : RateSettings{0.01, 1e-8} {}

  void describe(Fields& field) {
    describe_rate(field);
    field("alpha", alpha, "The decay of the mean square.").at_least(0).at_most(1).fits_float32();
    field("momentum", momentum, "The momentum factor.").at_least(0).fits_float32();
    field("centered", centered, "Divides by the gradient's standard deviation, not by its root mean square.");
  }
};

class RmsProp final : public GroupedOptimizer<RmsPropSettings> {
 public:
  using GroupedOptimizer::GroupedOptimizer;

  [[nodiscard]] bool is_elementwise() const override { return true; }

 protected:
  void update(const torch::Tensor& parameter, size_t group, State& state) override {
    const RmsPropSettings& given = settings(group);
    const torch::Tensor gradient = given.gradient_of(parameter);
    torch::Tensor variance =
        state.slot("square", parameter).mul_(given.alpha).addcmul_(gradient, gradient, 1 - given.alpha);
    if (given.centered) {
      const torch::Tensor& mean = state.slot("mean", parameter).lerp_(gradient, 1 - given.alpha);
      variance = variance.addcmul(mean, mean, -1);
    }
    torch::Tensor delta = gradient / variance.sqrt().add_(given.eps);
    if (given.momentum > 0) delta = state.slot("velocity", parameter).mul_(given.momentum).add_(delta);
    parameter.add_(delta, -groups()[group].rate);
  }
};

}  // namespace

void register_adaptive_optimizers(Registry& registry) {
  registry.add<Optimizer, Adagrad>("adagrad", "PyTorch's Adagrad.");
  registry.add<Optimizer, Adadelta>("adadelta", "PyTorch's Adadelta.");
  registry.add<Optimizer, RmsProp>("rmsprop", "PyTorch's RMSprop.");
}

}  // namespace trainer
