#include <algorithm>
#include <cmath>

#include "trainer/optim/scheduler.h"

namespace trainer {
namespace {

class LinearWithWarmup final : public Scheduler {
 public:
  struct Options {
    int64_t warmup_steps = 100;
    std::optional<int64_t> num_epochs;
    std::optional<int64_t> num_steps_per_epoch;

    void describe(Fields& field) {
      field("warmup_steps", warmup_steps, "The updates over which the rate rises from zero.").at_least(0);
      field("num_epochs", num_epochs, "By default, the trainer's.").at_least(1);
      field("num_steps_per_epoch", num_steps_per_epoch, "By default, the true number.").at_least(1);
    }
  };

  LinearWithWarmup(const Options& options, Optimizer& optimizer, const TrainingLength& length)
      : optimizer_(optimizer),
        warmup_(static_cast<double>(options.warmup_steps)),
        total_(static_cast<double>(options.num_epochs.value_or(length.epochs)) *
               static_cast<double>(options.num_steps_per_epoch.value_or(length.steps_per_epoch))) {}

  void before_update(int64_t step) override {
    const double factor = factor_at(static_cast<double>(step));
    for (Optimizer::Group& group : optimizer_.groups()) group.rate = group.base_rate * factor;
  }

 private:
  [[nodiscard]] double factor_at(double step) const {
    if (step < warmup_) return step / warmup_;
    return step < total_ ? (total_ - step) / (total_ - warmup_) : 0;
  }

  Optimizer& optimizer_;
  double warmup_;
  double total_;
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
      field("patience", patience, "The epochs without a gain that are let pass.").at_least(0);
      field("threshold_mode", threshold_mode, "Whether `threshold` is a share or an amount.").one_of({"rel", "abs"});
      field("threshold", threshold, "The least change that is a gain.").at_least(0);
      field("cooldown", cooldown, "The epochs after a reduction that do not count.").at_least(0);
      field("min_lr", min_lr, "The rate falls no further.").at_least(0);
      field("eps", eps, "A smaller reduction is not made.").at_least(0);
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

  void after_epoch(double score) override {
    const bool gained = is_gain(score);
    if (gained) best_ = score;
    bad_epochs_ = gained || cooling_ > 0 ? 0 : bad_epochs_ + 1;
    cooling_ = std::max<int64_t>(cooling_ - 1, 0);
    if (bad_epochs_ <= options_.patience) return;
    for (Optimizer::Group& group : optimizer_.groups()) {
      const double reduced = std::max(group.rate * options_.factor, options_.min_lr);
      if (group.rate - reduced > options_.eps) group.rate = reduced;
    }
    cooling_ = options_.cooldown;
    bad_epochs_ = 0;
  }

  [[nodiscard]] bool needs_score() const override { return true; }

 private:
  [[nodiscard]] bool is_gain(double score) const {
    if (!best_) return !std::isnan(score);
    const double margin = options_.threshold * (options_.threshold_mode == "rel" ? *best_ : 1);
    return options_.mode == "max" ? score > *best_ + margin : score < *best_ - margin;
  }

  Options options_;
  Optimizer& optimizer_;
  std::optional<double> best_;
  int64_t bad_epochs_ = 0;
  int64_t cooling_ = 0;
};

}  // namespace

void register_schedulers(Registry& registry) {
  registry.add<Scheduler, LinearWithWarmup>("linear_with_warmup", "Rises in a line, then falls in a line to zero.");
  registry.add<Scheduler, ReduceOnPlateau>("reduce_on_plateau", "Lowers the rate when the validation score stalls.");
}

}  // namespace trainer
