#include "trainer/training/mlflow_client.h"

#include <fmt/format.h>

#include <chrono>

#include "registry/regex.h"
#include "trainer/base/json_codec.h"
#include "trainer/io/http.h"
#include "trainer/run/comparison.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

int64_t milliseconds_now() {
  using std::chrono::milliseconds;
  return std::chrono::duration_cast<milliseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string first_code_points(const std::string& text, size_t characters) {
  return unicode::encode(unicode::decode(text).substr(0, characters));
}

/// Escapes the characters that MLflow rejects in a key, and those that could form a path.
std::string mlflow_key(std::string name) {
  static const Regex refused(R"([^\p{L}\p{N}_. -]|^\.)");
  for (auto found = refused.captures(name); !found.empty(); found = refused.captures(name)) {
    name.replace(name.find(found[0]), found[0].size(), fmt::format("_{:x}", uint32_t{unicode::decode(found[0])[0]}));
  }
  return first_code_points(name, 250);
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) encoded += fmt::format("%{:02X}", byte);
  return encoded;
}

}  // namespace

std::string without_credentials(std::string text) {
  // A user's name or token, or a name with a password, in which people leave slashes and spaces unescaped.
  static const Regex login(R"(://(?:[^/\s":@]+:(?!\d+/)[^"]*|[^/\s"]+)@)");
  for (auto found = login.captures(text); !found.empty(); found = login.captures(text)) {
    text.replace(text.find(found[0]), found[0].size(), "://");
  }
  return text;
}

Json MlflowClient::metric(const std::string& name, double value, int64_t step) {
  return {{"key", mlflow_key(name)}, {"value", value}, {"timestamp", milliseconds_now()}, {"step", step}};
}

Json MlflowClient::call(const std::string& endpoint, const Json& body) const {
  constexpr int kSeconds = 5;
  Request request{.url = fmt::format("{}{}api/2.0/mlflow/{}", uri_, uri_.ends_with('/') ? "" : "/", endpoint),
                  .timeout = kSeconds};
  if (const auto user = environment_variable("MLFLOW_TRACKING_USERNAME")) {
    request.login = *user + ":" + environment_variable("MLFLOW_TRACKING_PASSWORD").value_or("");
  } else {
    request.token = environment_variable("MLFLOW_TRACKING_TOKEN").value_or("");
  }
  const auto [status, text] = http_exchange(request, body.is_null() ? "" : to_text(body));
  Json answer = try_parse_json(text);
  if (status == 200 && answer.is_object()) return answer;
  if (status == 404 && answer.is_object() && body.is_null()) return {};
  const Json message = answer.is_object() ? answer.value("message", Json()) : Json();
  throw Error(Code::tracking_failed, fmt::format("the server answered {}{}", status,
                                                 message.is_string() ? ": " + first_code_points(message, 300)
                                                                     : ", which is not an MLflow response"));
}

std::string MlflowClient::create_run(const std::string& experiment, const std::string& name, const Json& tags) const {
  const Json found = call("experiments/get-by-name?experiment_name=" + percent_encoded(experiment));
  const Json id = (found.is_null() ? call("experiments/create", {{"name", experiment}}) : found.at("experiment"))
                      .at("experiment_id");
  Json run = {{"experiment_id", id}, {"run_name", name}, {"start_time", milliseconds_now()}, {"tags", Json::array()}};
  for (const auto& [key, value] : tags.items()) run["tags"].push_back({{"key", mlflow_key(key)}, {"value", value}});
  return call("runs/create", run).at("run").at("info").at("run_id");
}

void MlflowClient::log_parameters(const std::string& run, const Json& config) const {
  constexpr size_t kMaxPerRequest = 100;
  constexpr size_t kMaxValueLength = 500;  // The limit of older servers.
  const std::map<std::string, Json> leaves = flattened_config(config);
  Json batch = Json::array();
  for (size_t left = leaves.size(); const auto& [key, value] : leaves) {
    const std::string text = without_credentials(value.is_string() ? value.get<std::string>() : to_text(value));
    batch.push_back({{"key", mlflow_key(key)}, {"value", first_code_points(text, kMaxValueLength)}});
    if (--left > 0 && batch.size() < kMaxPerRequest) continue;
    call("runs/log-batch", {{"run_id", run}, {"params", std::exchange(batch, Json::array())}});
  }
}

void MlflowClient::log_metrics(const std::string& run, Json::array_t& metrics) const {
  constexpr ptrdiff_t kMaxPerRequest = 1000;
  while (!metrics.empty()) {
    const auto end = metrics.begin() + std::min(std::ssize(metrics), kMaxPerRequest);
    call("runs/log-batch", {{"run_id", run}, {"metrics", Json::array_t(metrics.begin(), end)}});
    metrics.erase(metrics.begin(), end);
  }
}

void MlflowClient::set_status(const std::string& run, const std::string& status) const {
  Json update = {{"run_id", run}, {"status", status}};
  if (status != "RUNNING") update["end_time"] = milliseconds_now();
  call("runs/update", update);
}

}  // namespace trainer
