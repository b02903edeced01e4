#include <cmath>

#include "trainer/kernels/adam.h"
#include "trainer/optim/optimizer.h"

namespace trainer {
namespace {

struct SgdSettings {
  Place place;
  double lr = 0;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;

  void describe(Fields& field) {
    field("lr", lr, "The learning rate.").required().at_least(0).fits_float32();
    field("momentum", momentum, "The momentum factor.").at_least(0).fits_float32();
    field("dampening", dampening, "The fraction of the gradient that momentum leaves out.").fits_float32();
    field("weight_decay", weight_decay, "L2 penalty: adds this multiple of each weight to its gradient.")
        .at_least(0)
        .fits_float32();
    field("nesterov", nesterov, "Uses Nesterov's momentum.");
  }

  void check() const {
    if (!nesterov || !place.is_valid() || (momentum > 0 && dampening == 0)) return;
    place.report(
        (place / "nesterov").diagnose(Code::conflicting_options, "`nesterov` needs `momentum` and no `dampening`"));
  }
};

class Sgd final : public GroupedOptimizer<SgdSettings> {
 public:
  using GroupedOptimizer::GroupedOptimizer;

  [[nodiscard]] bool is_elementwise() const override { return true; }

 protected:
  void update(const torch::Tensor& parameter, size_t group, Optimizer::State& state) override {
    const SgdSettings& sgd = settings(group);
    torch::Tensor direction =
        sgd.weight_decay == 0 ? parameter.grad() : parameter.grad().add(parameter, sgd.weight_decay);
    if (sgd.momentum != 0) {
      torch::Tensor& velocity = state.tensors["velocity"];
      velocity =
          velocity.defined() ? velocity.mul_(sgd.momentum).add_(direction, 1 - sgd.dampening) : direction.clone();
      direction = sgd.nesterov ? direction.add(velocity, sgd.momentum) : velocity;
    }
    parameter.add_(direction, -groups()[group].rate);
  }
};

enum class AdamKind { plain, decoupled, huggingface, allennlp };

template <AdamKind kVariant>
struct AdamSettings {
  double lr = kVariant == AdamKind::huggingface ? 1e-5 : 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = kVariant == AdamKind::decoupled ? 0.01 : 0;
  bool amsgrad = false;
  bool correct_bias = true;

  void describe(Fields& field) {
    field("lr", lr, "The learning rate.").at_least(0).fits_float32();
    field("betas", betas, "The decay of the two moments.").at_least(0).below(1);
    field("eps", eps, "Added to the denominator.").at_least(0).fits_float32();
    if (kVariant == AdamKind::allennlp) return;
    field("weight_decay", weight_decay, "Pulls the weights towards zero.").at_least(0).fits_float32();
    if (kVariant == AdamKind::huggingface) {
      field("correct_bias", correct_bias, "Applies Adam's bias correction.");
    } else {
      field("amsgrad", amsgrad, "Divides by the largest second moment so far.");
    }
  }
};

template <AdamKind kVariant>
class Adam final : public GroupedOptimizer<AdamSettings<kVariant>> {
 public:
  using GroupedOptimizer<AdamSettings<kVariant>>::GroupedOptimizer;

  [[nodiscard]] bool is_elementwise() const override { return true; }

 protected:
  void update(const torch::Tensor& parameter, size_t group, Optimizer::State& /*state*/) override {
    update_all({parameter}, group, 1);
  }

  void update_all(const std::vector<torch::Tensor>& parameters, size_t group, double gradient_scale) override {
    std::map<std::pair<int64_t, torch::ScalarType>, AdamTensors> by_step_and_dtype;
    for (const torch::Tensor& parameter : parameters) {
      Optimizer::State& state = this->state_of(parameter);
      AdamTensors& tensors = by_step_and_dtype[{state.steps, parameter.scalar_type()}];
      tensors.parameters.push_back(parameter);
      tensors.exp_avgs.push_back(state.slot("mean", parameter));
      tensors.exp_avg_sqs.push_back(state.slot("square", parameter));
      if (this->settings(group).amsgrad) tensors.max_exp_avg_sqs.push_back(state.slot("largest_square", parameter));
    }
    for (const auto& [key, tensors] : by_step_and_dtype) {
      take_adam_step(rule_for(group, key.first), tensors, gradient_scale);
    }
  }

 private:
  [[nodiscard]] AdamRule rule_for(size_t group, int64_t steps) {
    const AdamSettings<kVariant>& adam = this->settings(group);
    AdamRule rule{.steps = steps, .rate = this->groups()[group].rate, .betas = adam.betas, .epsilon = adam.eps};
    if constexpr (kVariant == AdamKind::huggingface || kVariant == AdamKind::allennlp) {
      // These add `eps` before the bias correction, and decay after the update. The kernel always applies the
      // correction, so `correct_bias: false` cancels it in the rate.
      rule.late_decay = rule.rate * adam.weight_decay;
      rule.epsilon /= rule.bias_correction2_sqrt();
      if (!adam.correct_bias) rule.rate *= rule.bias_correction1() / rule.bias_correction2_sqrt();
    } else {
      rule.weight_decay = adam.weight_decay;
      rule.decoupled = kVariant == AdamKind::decoupled;
    }
    return rule;
  }
};

}  // namespace

void register_optimizers(Registry& registry) {
  registry.add<Optimizer, Sgd>("sgd", "Stochastic gradient descent, as in PyTorch.");
  registry.add<Optimizer, Adam<AdamKind::plain>>("adam", "PyTorch's Adam.");
  registry.add<Optimizer, Adam<AdamKind::decoupled>>("adamw", "PyTorch's AdamW.");
  registry.add<Optimizer, Adam<AdamKind::huggingface>>("huggingface_adamw", "The AdamW of `transformers` 4.");
  registry.add<Optimizer, Adam<AdamKind::allennlp>>(
      "dense_sparse_adam", "AllenNLP's Adam, except that a `sparse` embedding gets a dense update.");
}

}  // namespace trainer
