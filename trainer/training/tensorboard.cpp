#include <cmath>
#include <deque>
#include <numeric>

#include "trainer/distributed/tensor_views.h"
#include "trainer/experiment/callback.h"
#include "trainer/io/optional_output.h"
#include "trainer/report/event_file.h"

namespace trainer {
namespace {

Histogram histogram_of(const torch::Tensor& tensor) {
  constexpr int64_t kBuckets = 64;
  const torch::Tensor values = as_real(tensor.detach()).to(torch::kCPU, torch::kFloat64).nan_to_num(0, 0, 0);
  Histogram histogram{values.min().item<double>(),
                      values.max().item<double>(),
                      values.sum().item<double>(),
                      values.square().sum().item<double>(),
                      {}};
  const torch::Tensor counts = values.histc(histogram.least < histogram.most ? kBuckets : 1);
  histogram.counts.assign(counts.const_data_ptr<double>(), counts.const_data_ptr<double>() + counts.numel());
  return histogram;
}

/// The real and complex parameters that are neither pruned nor empty.
Parameters logged_parameters(const Model& model) {
  Parameters parameters = parameters_of(model);
  std::erase_if(parameters, [](const Parameter& parameter) {
    return is_pruned(parameter.tensor) || parameter.tensor.numel() == 0 ||
           !(parameter.tensor.is_floating_point() || parameter.tensor.is_complex());
  });
  return parameters;
}

/// The folders and the tags are AllenNLP's.
class TensorBoard final : public Callback {
 public:
  struct Options {
    int64_t summary_interval = 100;
    std::optional<int64_t> distribution_interval;
    std::optional<int64_t> batch_size_interval;
    bool should_log_parameter_statistics = false;
    bool should_log_learning_rate = false;

    void describe(Fields& field) {
      field("summary_interval", summary_interval, "The steps between two records of the loss.").at_least(1);
      field("distribution_interval", distribution_interval,
            "The steps between two records of each parameter's histogram and relative update size.")
          .at_least(1);
      field("batch_size_interval", batch_size_interval, "The steps between two records of the batch size.").at_least(1);
      field("should_log_parameter_statistics", should_log_parameter_statistics,
            "Also logs the mean and standard deviation of each parameter and its gradient, every `summary_interval`.");
      field("should_log_learning_rate", should_log_learning_rate, "Also logs each parameter's learning rate.");
    }
  };

  explicit TensorBoard(const Options& options) : options_(options) {}

  void on_start(const TrainingView& view) override {
    if (view.is_primary) {
      files_.emplace(EventFile(view.folder / "log/train"), EventFile(view.folder / "log/validation"));
    }
  }

  void before_update(const TrainingView& view, const Update& update) override {
    if (!files_) return;
    rows_ = update.rows;
    if (update.step % options_.summary_interval == 0) {
      if (options_.should_log_parameter_statistics) log_statistics(view.model, update, files_->training);
      if (options_.should_log_learning_rate) log_rates(view.model, update, files_->training);
    }
    if (!is_due(options_.distribution_interval, update.step) || !before_.empty()) return;
    for (const Parameter& parameter : logged_parameters(view.model)) {
      before_.emplace_back(parameter, parameter.tensor.detach().to(torch::kCPU, false, /*copy=*/true));
    }
  }

  void on_step(const TrainingView& view, double loss) override {
    if (!files_) return;
    EventFile& file = files_->training;
    if (view.step % options_.summary_interval == 0) log_loss(view, loss, file);
    for (const auto& [parameter, before] : std::exchange(before_, {})) {
      const torch::Tensor now = parameter.tensor.detach().cpu();
      file.add("parameter_histogram/" + parameter.name, view.step, histogram_of(now));
      file.add("gradient_update/" + parameter.name, view.step,
               (now - before).norm().item<double>() / (now.norm().item<double>() + 1e-7));
    }
    epoch_rows_ += rows_;
    if (++epoch_steps_; is_due(options_.batch_size_interval, epoch_steps_)) {
      file.add("train/batch_size", view.step, rows_);
      file.add("train/mean_batch_size", view.step, epoch_rows_ / static_cast<double>(epoch_steps_));
    }
    rows_ = 0;
    flush(view);
  }

  void on_epoch(const TrainingView& view, const Json& metrics) override {
    epoch_rows_ = 0;
    epoch_steps_ = 0;
    if (!files_) return;
    for (const auto& [name, value] : metrics.items()) {
      if (!value.is_number() || name.ends_with("_memory_MB")) continue;
      const std::string own = name.substr(name.find('_') + 1);
      if (name.starts_with("training_")) files_->training.add("train/" + own, view.epoch + 1, value.get<double>());
      if (name.starts_with("validation_") && view.validated) {
        files_->validation.add("validation/" + own, view.epoch + 1, value.get<double>());
      }
    }
    flush(view);
  }

  [[nodiscard]] Json state() const override { return Json::array({losses_, epoch_rows_, epoch_steps_}); }

  void restore(const Json& state) override {
    state.at(0).get_to(losses_);
    epoch_rows_ = state.at(1);
    epoch_steps_ = state.at(2);
  }

 private:
  struct EventFiles {
    EventFile training;
    EventFile validation;
  };

  /// Nothing more is written after a failure, since TensorBoard stops at a record that was cut short.
  void flush(const TrainingView& view) {
    const auto write = [&] {
      files_.value().training.flush();
      files_.value().validation.flush();
    };
    if (!OptionalOutput().write(view.reporter, write)) files_.reset();
  }

  static bool is_due(std::optional<int64_t> interval, int64_t step) { return interval && step % *interval == 0; }

  static void log_statistics(const Model& model, const Update& update, EventFile& file) {
    for (const Parameter& parameter : logged_parameters(model)) {
      const auto log = [&](const std::string& kind, const torch::Tensor& values, double scale) {
        file.add(kind + "_mean/" + parameter.name, update.step, scale * values.mean().item<double>());
        if (values.numel() > 1) {
          file.add(kind + "_std/" + parameter.name, update.step, scale * values.std().item<double>());
        }
      };
      if (update.phase == 0) log("parameter", as_real(parameter.tensor.detach()), 1);
      if (parameter.tensor.grad().defined()) log("gradient", as_real(parameter.tensor.grad()), update.gradient_scale);
    }
    file.add(update.phase == 0 ? "gradient_norm" : "gradient_norm_" + std::to_string(update.phase), update.step,
             update.gradient_norm);
  }

  static void log_rates(const Model& model, const Update& update, EventFile& file) {
    std::map<const void*, double> rates;
    for (const Optimizer::Group& group : update.groups) {
      for (const torch::Tensor& member : group.parameters) rates[member.unsafeGetTensorImpl()] = group.rate;
    }
    for (const Parameter& parameter : logged_parameters(model)) {
      if (!parameter.tensor.grad().defined()) continue;
      file.add("learning_rate/" + parameter.name, update.step, rates[parameter.tensor.unsafeGetTensorImpl()]);
    }
  }

  void log_loss(const TrainingView& view, double loss, EventFile& file) {
    constexpr size_t kAveraged = 100;
    losses_.push_back(loss);
    if (losses_.size() > kAveraged) losses_.pop_front();
    file.add("train/batch_loss", view.step, loss);
    file.add("train/batch_loss_mov_avg", view.step,
             std::accumulate(losses_.begin(), losses_.end(), 0.0) / static_cast<double>(losses_.size()));
    for (const auto& [name, score] : view.model.scores()) file.add("train/batch_" + name, view.step, score);
  }

  Options options_;
  std::optional<EventFiles> files_;  ///< On the primary rank.
  std::vector<std::pair<Parameter, torch::Tensor>> before_;
  std::deque<double> losses_;
  double rows_ = 0;
  double epoch_rows_ = 0;
  int64_t epoch_steps_ = 0;
};

}  // namespace

void register_tensorboard(Registry& registry) {
  registry.add<Callback, TensorBoard>("tensorboard", "Writes TensorBoard's event files into the run's `log` folder.");
}

}  // namespace trainer
