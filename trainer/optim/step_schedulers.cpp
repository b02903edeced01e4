// The schedules that change the rate at each step.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "trainer/optim/scheduler.h"

namespace trainer {
namespace {

struct LengthOptions {
  std::optional<int64_t> num_epochs;
  std::optional<int64_t> num_steps_per_epoch;

  void describe(Fields& field) {
    field("num_epochs", num_epochs, "By default, the trainer's.").at_least(1);
    field("num_steps_per_epoch", num_steps_per_epoch, "By default, the actual number of steps.").at_least(1);
    field.unsupported("last_epoch", -1);
  }

  [[nodiscard]] TrainingLength applied_to(const TrainingLength& length) const {
    if (!num_epochs && !num_steps_per_epoch) return length;
    return {num_epochs.value_or(length.epochs), num_steps_per_epoch.value_or(length.steps_per_epoch)};
  }
};

double planned_steps(const TrainingLength& length, int64_t per_epoch) {
  return std::min(static_cast<double>(length.epochs) * static_cast<double>(per_epoch),
                  static_cast<double>(length.max_steps));
}

template <bool kLinear>
class PolynomialDecay final : public Scheduler {
 public:
  struct Options {
    LengthOptions length;
    int64_t warmup_steps = kLinear ? 100 : 0;
    double power = 1;
    double end_learning_rate = 0;

    void describe(Fields& field) {
      field("warmup_steps", warmup_steps, "The updates over which the rate rises from zero.").at_least(0);
      length.describe(field);
      if (kLinear) return;
      field("power", power, "The exponent of the fraction of steps that remain.").at_least(0);
      field("end_learning_rate", end_learning_rate, "The rate from the last step on.").at_least(0).fits_float32();
    }
  };

  PolynomialDecay(const Options& options, Optimizer& optimizer, const TrainingLength& length)
      : options_(options), optimizer_(optimizer), length_(options.length.applied_to(length)) {}

  void before_update(int64_t step) override {
    for (Optimizer::Group& group : optimizer_.groups()) {
      group.rate = rate_at(static_cast<double>(step), group.base_rate);
    }
  }

 private:
  [[nodiscard]] double rate_at(double step, double base) const {
    const auto warmup = static_cast<double>(options_.warmup_steps);
    const double total = planned_steps(length_, length_.steps_per_epoch);
    if (step < warmup) return base * (step / warmup);
    const double fraction = step < total ? std::pow((total - step) / (total - warmup), options_.power) : 0;
    return (fraction * (base - options_.end_learning_rate)) + options_.end_learning_rate;
  }

  Options options_;
  Optimizer& optimizer_;
  TrainingLength length_;
};

class Noam final : public Scheduler {
 public:
  struct Options {
    int64_t model_size = 0;
    int64_t warmup_steps = 0;
    double factor = 1;

    void describe(Fields& field) {
      field("model_size", model_size, "The rate is divided by its square root.").required().at_least(1);
      field("warmup_steps", warmup_steps, "The step of the highest rate.").required().at_least(1);
      field("factor", factor, "Multiplies the rate.").at_least(0).fits_float32();
      field.unsupported("last_epoch", -1);
    }
  };

  Noam(const Options& options, Optimizer& optimizer, const TrainingLength& /*length*/)
      : options_(options), optimizer_(optimizer) {}

  void before_update(int64_t step) override {
    const double shape =
        std::min(1 / std::sqrt(step), static_cast<double>(step) * std::pow(options_.warmup_steps, -1.5));
    for (Optimizer::Group& group : optimizer_.groups()) {
      group.rate = options_.factor * shape / std::sqrt(options_.model_size);
    }
  }

 private:
  Options options_;
  Optimizer& optimizer_;
};

/// Howard and Ruder (2018). While groups are still frozen, each epoch has a triangle of its own.
class SlantedTriangular final : public Scheduler {
 public:
  struct Options {
    Place place;
    LengthOptions length;
    double cut_frac = 0.1;
    double ratio = 32;
    bool gradual_unfreezing = false;
    bool discriminative_fine_tuning = false;
    double decay_factor = 0.38;

    void describe(Fields& field) {
      length.describe(field);
      field("cut_frac", cut_frac, "The fraction of the steps in which the rate rises.").at_least(0).below(1);
      field("ratio", ratio, "The highest rate over the lowest.").at_least(1);
      field("gradual_unfreezing", gradual_unfreezing,
            "Trains the last of `parameter_groups` first, and one more each epoch.");
      field("discriminative_fine_tuning", discriminative_fine_tuning, "Gives each earlier group a lower rate.");
      field("decay_factor", decay_factor, "The factor from one group's rate to that of the one before.").above(0);
    }
  };

  SlantedTriangular(const Options& options, Optimizer& optimizer, const TrainingLength& length)
      : options_(options), groups_(optimizer.groups()), length_(options.length.applied_to(length)) {
    check_groups();
    double factor = 1;
    for (Optimizer::Group& group : groups_ | std::views::reverse) {
      if (!options.discriminative_fine_tuning || group.parameters.empty()) continue;
      group.base_rate *= std::exchange(factor, factor * options.decay_factor);
    }
  }

  void begin_epoch(int64_t epoch) override {
    epoch_starts_.push_back(step_);
    if (!options_.gradual_unfreezing) return;
    frozen_.resize(groups_.size());
    for (size_t group = 0; group < groups_.size(); ++group) {
      const int64_t first_epoch = frozen_epochs() - static_cast<int64_t>(group);
      // Parameters that were frozen from the start stay frozen.
      for (const torch::Tensor& parameter : groups_[group].parameters) {
        if (epoch == 0 && first_epoch > 0 && parameter.requires_grad()) frozen_[group].push_back(parameter);
      }
      for (const torch::Tensor& parameter : frozen_[group]) parameter.set_requires_grad(epoch >= first_epoch);
    }
  }

  void before_update(int64_t step) override {
    step_ = step;
    const int64_t epoch = std::max<int64_t>(std::ssize(epoch_starts_) - 1, 0);
    const int64_t per_epoch = epoch > 0 ? epoch_starts_.back() / epoch : std::max(length_.steps_per_epoch, step);
    const int64_t first_epoch = std::min(epoch, frozen_epochs());
    const int64_t start = first_epoch > 0 ? epoch_starts_[static_cast<size_t>(first_epoch)] : 0;
    const double planned = planned_steps(length_, per_epoch);
    const double steps =
        std::max(epoch < frozen_epochs() ? static_cast<double>(per_epoch) : planned - static_cast<double>(start), 1.0);
    const double done = std::min(static_cast<double>(step - start), steps);
    const double cut = std::trunc(steps * options_.cut_frac);
    const double height = done < cut ? done / cut : 1 - ((done - cut) / (steps - cut));
    for (Optimizer::Group& group : groups_) {
      group.rate = group.base_rate * (1 + (height * (options_.ratio - 1))) / options_.ratio;
    }
  }

 private:
  /// The number of epochs in which some group is still frozen. The last group holds the unlisted parameters.
  [[nodiscard]] int64_t frozen_epochs() const {
    return options_.gradual_unfreezing ? std::max<int64_t>(std::ssize(groups_) - 2, 0) : 0;
  }

  void check_groups() const {
    const Place key =
        options_.place / (options_.gradual_unfreezing ? "gradual_unfreezing" : "discriminative_fine_tuning");
    if ((options_.gradual_unfreezing || options_.discriminative_fine_tuning) && groups_.size() < 3) {
      key.report(key.diagnose(Code::conflicting_options, "this needs two `parameter_groups` or more in the optimizer"));
    } else if (options_.gradual_unfreezing &&
               std::ranges::any_of(groups_.back().parameters, &torch::Tensor::requires_grad)) {
      key.report(
          key.diagnose(Code::conflicting_options, "this needs each parameter to be in one of `parameter_groups`"));
    }
  }

  Options options_;
  std::vector<Optimizer::Group>& groups_;
  TrainingLength length_;
  std::vector<int64_t> epoch_starts_;  ///< The steps before each epoch.
  std::vector<std::vector<torch::Tensor>> frozen_;
  int64_t step_ = 0;
};

}  // namespace

void register_step_schedulers(Registry& registry) {
  registry.add<Scheduler, PolynomialDecay<true>>("linear_with_warmup", "Linear warmup, then linear decay to zero.");
  registry.add<Scheduler, PolynomialDecay<false>>("polynomial_decay", "Linear warmup, then polynomial decay.");
  registry.add<Scheduler, Noam>("noam", "Linear warmup, then inverse square root decay. It replaces `lr`.");
  registry.add<Scheduler, SlantedTriangular>("slanted_triangular",
                                             "A short warmup and a long decay, with gradual unfreezing.");
}

}  // namespace trainer
