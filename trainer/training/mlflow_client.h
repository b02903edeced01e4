#pragma once

#include <string>

#include "trainer/base/json.h"

namespace trainer {

/// MLflow's REST API, with the credentials of its environment variables. Each call takes a few seconds at most, and
/// throws an `Error` if it fails.
class MlflowClient {
 public:
  explicit MlflowClient(std::string uri) : uri_(std::move(uri)) {}

  /// Creates the experiment too, if there is none of that name. Returns the run's id.
  [[nodiscard]] std::string create_run(const std::string& experiment, const std::string& name, const Json& tags) const;
  /// Logs the leaves of `config`, under dotted keys.
  void log_parameters(const std::string& run, const Json& config) const;
  /// Each of `metrics` is from `metric`. Those that have been sent are removed.
  void log_metrics(const std::string& run, Json::array_t& metrics) const;
  /// `status` is RUNNING, FINISHED, FAILED or KILLED.
  void set_status(const std::string& run, const std::string& status) const;

  [[nodiscard]] static Json metric(const std::string& name, double value, int64_t step);

 private:
  /// Sends a GET if `body` is null, and else a POST. Returns null if MLflow answers a GET with 404.
  Json call(const std::string& endpoint, const Json& body = {}) const;  // NOLINT(modernize-use-nodiscard)

  std::string uri_;
};

/// `text` with the user and the password of each URL in it left out.
[[nodiscard]] std::string without_credentials(std::string text);

}  // namespace trainer
