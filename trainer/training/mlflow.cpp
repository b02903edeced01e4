// The callback `mlflow`.

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "trainer/experiment/callback.h"
#include "trainer/launch/signals.h"
#include "trainer/training/mlflow_client.h"

namespace trainer {
namespace {

class MlflowCallback final : public Callback {
 public:
  struct Options {
    std::optional<std::string> tracking_uri;
    std::optional<std::string> experiment_name;
    std::optional<std::string> run_name;
    std::map<std::string, std::string> tags;
    int64_t summary_interval = 100;

    void describe(Fields& field) {
      field("tracking_uri", tracking_uri, "The server's address. By default, `MLFLOW_TRACKING_URI`.");
      field("experiment_name", experiment_name,
            "Created if it does not exist. By default `MLFLOW_EXPERIMENT_NAME`, or 'Default'.");
      field("run_name", run_name, "By default, the name of the run's folder.");
      field("tags", tags, "The run's tags.");
      field("summary_interval", summary_interval, "The steps between two values of `batch_loss`.").at_least(1);
    }
  };

  explicit MlflowCallback(Options options)
      : options_(std::move(options)),
        uri_(options_.tracking_uri.value_or(environment_variable("MLFLOW_TRACKING_URI").value_or(""))),
        client_(uri_) {}
  MlflowCallback(const MlflowCallback&) = delete;
  MlflowCallback& operator=(const MlflowCallback&) = delete;

  /// A run that has not reached `on_end` has failed or been stopped.
  ~MlflowCallback() override {
    if (!is_running_) return;
    std::ignore = failure_of([this] {
      client_.log_metrics(run_, pending_);
      client_.set_status(run_, stop_requested() ? "KILLED" : "FAILED");
    });
  }

  void on_start(const TrainingView& view) override { send(view); }

  void on_step(const TrainingView& view, double loss) override {
    if (view.step % options_.summary_interval == 0) add(view, "batch_loss", loss);
    if (Clock::now() >= next_send_ && !pending_.empty()) send(view);
  }

  void on_epoch(const TrainingView& view, const Json& metrics) override {
    for (const auto& [name, value] : metrics.items()) {
      if (name == "epoch" || name.starts_with("training_") || (view.validated && name.starts_with("validation_"))) {
        add(view, name, value);
      }
    }
    if (!has_warned_ || Clock::now() >= next_send_) send(view);
  }

  void on_end(const TrainingView& view, const Json& metrics) override {
    for (const auto& [name, value] : metrics.items()) {
      if (name.starts_with("best_") || name.starts_with("test_")) add(view, name, value);
    }
    send(view, /*is_last=*/true);
    is_running_ = false;
  }

  [[nodiscard]] Json state() const override { return {{"run_id", run_}, {"has_parameters", has_parameters_}}; }
  void restore(const Json& state) override {
    run_ = state.at("run_id");
    has_parameters_ = state.at("has_parameters");
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::optional<std::string> failure_of(const std::function<void()>& action) {
    try {
      action();
      return std::nullopt;
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  void add(const TrainingView& view, const std::string& name, const Json& value) {
    if (!view.is_primary || !value.is_number() || !std::isfinite(value.get<double>())) return;
    pending_.push_back(MlflowClient::metric(name, value, view.step));
  }

  void open_run(const TrainingView& view) {
    if (!uri_.starts_with("http://") && !uri_.starts_with("https://")) {
      throw Error(Code::tracking_failed, "`tracking_uri` or `MLFLOW_TRACKING_URI` must be an http or https address");
    }
    if (run_.empty()) {
      const Path folder = (std::filesystem::absolute(view.folder) / "").lexically_normal().parent_path();
      const auto experiment =
          options_.experiment_name ? options_.experiment_name : environment_variable("MLFLOW_EXPERIMENT_NAME");
      run_ = client_.create_run(experiment.value_or("Default"), options_.run_name.value_or(folder.filename()),
                                options_.tags);
    }
    if (!has_parameters_) client_.log_parameters(run_, place().root().value());
    has_parameters_ = true;
    client_.set_status(run_, "RUNNING");
    is_running_ = true;
  }

  /// Metrics that cannot be sent stay pending. A failure delays the next attempt, since requests can be slow.
  void send(const TrainingView& view, bool is_last = false) {
    if (!view.is_primary) return;
    const auto failure = failure_of([&] {
      if (!is_running_) open_run(view);
      client_.log_metrics(run_, pending_);
      if (is_last) client_.set_status(run_, "FINISHED");
    });
    next_send_ = Clock::now() + (failure ? std::chrono::seconds(300) : std::chrono::seconds(10));
    if (!failure || std::exchange(has_warned_, true)) return;
    view.reporter.diagnose(
        place()
            .diagnose(Code::tracking_failed, fmt::format("cannot log to MLflow at `{}`", without_credentials(uri_)),
                      Severity::warning)
            .with_note(*failure)
            .with_note(is_last ? "the run's folder has all metrics"
                               : "training continues, and the metrics are sent if the server answers later"));
  }

  Options options_;
  std::string uri_;
  MlflowClient client_;
  std::string run_;
  bool has_parameters_ = false;
  bool is_running_ = false;
  bool has_warned_ = false;
  Json::array_t pending_;
  Clock::time_point next_send_;
};

}  // namespace

void register_mlflow(Registry& registry) {
  registry.add<Callback, MlflowCallback>("mlflow", "Logs the config and the metrics to an MLflow server.");
}

}  // namespace trainer
