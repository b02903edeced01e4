#include <fmt/format.h>

#include <csignal>

#include "tests/support/http_server.h"
#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "trainer/io/http.h"
#include "trainer/training/mlflow_client.h"

namespace trainer::test {
namespace {

/// An address on loopback at which nothing listens now.
std::string unused_address() {
  return HttpServer([](const HttpRequest&) { return HttpReply(); }).url();
}

std::string logging_to(const std::string& uri, const std::string& more = "") {
  return fmt::format("'trainer.callbacks': [{{type: 'mlflow', tracking_uri: '{}', summary_interval: 5, {}}}],", uri,
                     more);
}

class MlflowServer {
 public:
  MlflowServer() : process_(command(url_), folder_.path()) {
    wait_until([&] {
      try {
        return http_exchange({.url = url_ + "/health", .timeout = 5}, "").first == 200;
      } catch (const Error&) {
        return false;
      }
    });
  }
  MlflowServer(const MlflowServer&) = delete;
  MlflowServer& operator=(const MlflowServer&) = delete;
  ~MlflowServer() { kill(-process_.pid(), SIGKILL); }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  /// It has a process group of its own, so that its workers end with it.
  static Strings command(const std::string& url) {
    return {"MLFLOW_DISABLE_TELEMETRY=true",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false",
            "setsid",
            kMlflowPython,
            "-m",
            "mlflow",
            "server",
            "--host",
            "127.0.0.1",
            "--port",
            url.substr(url.rfind(':') + 1),
            "--workers",
            "1",
            "--backend-store-uri",
            "sqlite:///runs.db"};
  }

  Scratch folder_;
  std::string url_ = unused_address();
  Process process_;
};

}  // namespace

TEST_CASE_METHOD(Workspace, "a real MLflow server gets one run with the config and the metrics, across a recovery",
                 "[live]") {
  if (!file_exists(kMlflowPython)) SKIP("TRAINER_MLFLOW_PYTHON names no Python");
  const ScopedVariable quiet("MLFLOW_DISABLE_TELEMETRY", "true");
  const MlflowServer server;
  write("train.jsonl", text_of(path() / "train.jsonl") + R"({"text": "odd", "label": "../a<b>/é?"})");
  const std::string logging = logging_to(server.url(), "experiment_name: 'a & b', tags: {team: 'x'}");
  const std::string overrides = logging + on_ranks(2) + "'model.metrics': ['fbeta_verbose'],";
  const Run first = train("words", overrides + "'trainer.num_epochs': 1");
  const Run resumed = recover("words", first.folder, overrides);
  CHECK(resumed.diagnostics().empty());
  train("words", logging + "'trainer.optimizer.lr': 1e30", 3);

  run_mlflow("mlflow_runs.py", {server.url(), "a & b", *this / "runs"});
  const Json runs = json_in(path() / "runs");
  REQUIRE(runs.size() == 2);
  CHECK(runs.at("run2").at("status") == "FAILED");
  const Json& logged = runs.at("run1");
  CHECK(logged.at("status") == "FINISHED");
  CHECK(logged.at("tags").at("team") == "x");
  CHECK(logged.at("params").at("trainer.optimizer.lr") == "0.1");
  const Json& losses = logged.at("metrics").at("validation_loss");
  CHECK(losses == Json{{7, json_in(first.folder / "metrics_epoch_0.json").at("validation_loss")},
                       {14, resumed.metrics().at("validation_loss")}});
  CHECK(logged.at("metrics").at("batch_loss").size() == 2);
  CHECK(logged.at("metrics").at("best_validation_accuracy").back().at(1) ==
        resumed.metrics().at("best_validation_accuracy"));
}

TEST_CASE_METHOD(Workspace, "an MLflow server that is absent or wrong gives one warning, and changes no result") {
  const Run plain = train("words");
  const HttpServer other([](const HttpRequest&) { return HttpReply{.body = "<html>"}; });
  const std::string with_login = "http://me:secret@" + unused_address().substr(std::string_view("http://").size());
  for (const std::string& uri : {with_login, other.url(), std::string("./mlruns")}) {
    const Run logged = train("words", logging_to(uri));
    REQUIRE(codes_of(logged.diagnostics()) == Strings{"tracking-failed"});
    CHECK_THAT(logged.diagnostics().front().message, !ContainsSubstring("secret"));
    check_identical_result(plain, logged);
  }
}

TEST_CASE("a password is removed from a URL, whatever characters it has") {
  CHECK(without_credentials("http://me:a/b c@d@host:80/x") == "http://host:80/x");
  CHECK(without_credentials(R"(["https://token@host/a", "http://host:80/a@b"])") ==
        R"(["https://host/a", "http://host:80/a@b"])");
}

}  // namespace trainer::test
