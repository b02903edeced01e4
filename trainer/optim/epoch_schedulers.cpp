// The schedules that change the rate between epochs.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "trainer/optim/scheduler.h"

namespace trainer {
namespace {

/// Multiplies the rates by `gamma` before some epochs.
class StepwiseDecay final : public Scheduler {
 public:
  struct Options {
    std::string name;
    double gamma = 0.1;
    int64_t step_size = 1;
    std::vector<int64_t> milestones = {};

    void describe(Fields& field) {
      if (name == "step") field("step_size", step_size, "The epochs between reductions.").required().at_least(1);
      if (name == "multi_step") {
        field("milestones", milestones, "The epochs, from 0, that begin with a reduction.").required().at_least(0);
      }
      if (name != "constant") field("gamma", gamma, "Multiplies the rate.").at_least(0).fits_float32();
      field.unsupported("last_epoch", -1);
    }
  };

  StepwiseDecay(Options options, Optimizer& optimizer) : options_(std::move(options)), optimizer_(optimizer) {}

  void begin_epoch(int64_t epoch) override {
    for (Optimizer::Group& group : optimizer_.groups()) {
      group.rate = group.base_rate * std::pow(options_.gamma, reductions_before(epoch));
    }
  }

 private:
  [[nodiscard]] int64_t reductions_before(int64_t epoch) const {
    if (options_.name == "step" || options_.name == "exponential") return epoch / options_.step_size;
    return std::ranges::count_if(options_.milestones, [&](int64_t milestone) { return milestone <= epoch; });
  }

  Options options_;
  Optimizer& optimizer_;
};

class CosineWithRestarts final : public Scheduler {
 public:
  struct Options {
    int64_t t_initial = 0;
    double t_mul = 1;
    double eta_min = 0;
    double eta_mul = 1;

    void describe(Fields& field) {
      field("t_initial", t_initial, "The epochs of the first cycle.").required().at_least(1);
      field("t_mul", t_mul, "Multiplies a cycle's length at each restart.").above(0);
      field("eta_min", eta_min, "The rate that a cycle falls towards.").at_least(0).fits_float32();
      field("eta_mul", eta_mul, "Multiplies the highest rate at each restart.").at_least(0);
      field.unsupported("last_epoch", -1);
    }
  };

  CosineWithRestarts(const Options& options, Optimizer& optimizer, const TrainingLength& /*length*/)
      : options_(options), optimizer_(optimizer) {}

  void after_epoch(std::optional<double> /*score*/) override {
    if (++done_ >= cycle_length()) {
      ++restarts_;
      done_ = 0;
    }
    const double height = (std::cos(std::numbers::pi * done_ / cycle_length()) + 1) / 2;
    for (Optimizer::Group& group : optimizer_.groups()) {
      group.rate =
          options_.eta_min + (((group.base_rate * std::pow(options_.eta_mul, restarts_)) - options_.eta_min) * height);
    }
  }

 private:
  [[nodiscard]] double cycle_length() const {
    return std::max(1.0, std::trunc(static_cast<double>(options_.t_initial) * std::pow(options_.t_mul, restarts_)));
  }

  Options options_;
  Optimizer& optimizer_;
  double done_ = 0;  ///< Epochs of this cycle.
  double restarts_ = 0;
};

class ReduceOnPlateau final : public Scheduler {
 public:
  struct Options {
    Place place;
    std::string mode = "min";
    double factor = 0.1;
    int64_t patience = 10;
    std::string threshold_mode = "rel";
    double threshold = 1e-4;
    int64_t cooldown = 0;
    double min_lr = 0;
    double eps = 1e-8;

    void describe(Fields& field) {
      field("mode", mode, "Whether the signed score should fall or rise.").one_of({"min", "max"});
      field("factor", factor, "Multiplies the rate.").above(0).below(1);
      field("patience", patience, "The epochs without improvement before the rate is reduced.").at_least(0);
      field("threshold_mode", threshold_mode, "Whether `threshold` is relative or absolute.").one_of({"rel", "abs"});
      field("threshold", threshold, "The smallest change that counts as an improvement.").at_least(0);
      field("cooldown", cooldown, "The epochs after a reduction that do not count towards `patience`.").at_least(0);
      field("min_lr", min_lr, "A lower bound on the rate.").at_least(0).fits_float32();
      field("eps", eps, "A reduction of at most this much is skipped.").at_least(0);
      field.ignored("verbose", "reductions are not logged",
                    "`trainer.should_log_learning_rate` adds the rates to the metrics");
    }

    void check() const {
      if (mode != "min" || !(place / "mode").is_valid()) return;
      place.report((place / "mode")
                       .diagnose(Code::plateau_mode, "with `mode: 'min'`, the rate falls while the model improves",
                                 Severity::warning)
                       .with_note("as in AllenNLP, the scheduler sees the signed `validation_metric`, so `-loss` rises "
                                  "as the loss falls")
                       .with_help("write `mode: 'max'`"));
    }
  };

  ReduceOnPlateau(Options options, Optimizer& optimizer, const TrainingLength& /*length*/)
      : options_(std::move(options)), optimizer_(optimizer) {}

  void after_epoch(std::optional<double> score) override {
    if (!score) return;
    const bool improved = is_improvement(*score);
    if (improved) best_ = score;
    bad_epochs_ = improved || cooldown_left_ > 0 ? 0 : bad_epochs_ + 1;
    cooldown_left_ = std::max<int64_t>(cooldown_left_ - 1, 0);
    if (bad_epochs_ <= options_.patience) return;
    for (Optimizer::Group& group : optimizer_.groups()) {
      const double reduced = std::max(group.rate * options_.factor, options_.min_lr);
      if (group.rate - reduced > options_.eps) group.rate = reduced;
    }
    cooldown_left_ = options_.cooldown;
    bad_epochs_ = 0;
  }

  [[nodiscard]] bool needs_score() const override { return true; }

 private:
  [[nodiscard]] bool is_improvement(double score) const {
    if (!best_) return !std::isnan(score);
    const double margin = options_.threshold * (options_.threshold_mode == "rel" ? *best_ : 1);
    return options_.mode == "max" ? score > *best_ + margin : score < *best_ - margin;
  }

  Options options_;
  Optimizer& optimizer_;
  std::optional<double> best_;
  int64_t bad_epochs_ = 0;
  int64_t cooldown_left_ = 0;
};

}  // namespace

void register_epoch_schedulers(Registry& registry) {
  const auto make = [](const StepwiseDecay::Options& options, Optimizer& optimizer, const TrainingLength&) {
    return std::make_shared<StepwiseDecay>(options, optimizer);
  };
  for (const auto& [name, doc] : {std::pair("constant", "Keeps the rate."),
                                  {"exponential", "Lowers the rate after each epoch."},
                                  {"step", "Lowers the rate every few epochs."},
                                  {"multi_step", "Lowers the rate at some epochs."}}) {
    registry.add_made<Scheduler, StepwiseDecay::Options>(name, doc, make, {name});
  }
  registry.add<Scheduler, CosineWithRestarts>("cosine", "Cosine annealing by epoch, with restarts.");
  registry.add<Scheduler, ReduceOnPlateau>("reduce_on_plateau", "Lowers the rate when the validation score stalls.");
}

}  // namespace trainer
