#include <fmt/format.h>

#include <atomic>
#include <chrono>

#include "tests/support/http_server.h"
#include "tests/support/scratch.h"
#include "trainer/io/cache.h"
#include "trainer/io/pretrained.h"

namespace trainer::test {
namespace {

/// A hub with the model `org/model`. Like the real one, it redirects requests for the weights to another server.
struct MockHub {
  const std::string weights = std::string(60000, 'w') + "end";
  std::atomic<int> refusals = 0;
  std::atomic<int> cuts = 0;
  std::atomic<bool> resumes = true;
  HttpReply refusal{503};
  std::string linked_size = std::to_string(weights.size());

  HttpServer storage{[this](const HttpRequest& request) {
    HttpReply reply{200, weights};
    if (request.headers.contains("Range") && resumes) {
      const size_t from = std::stoul(request.headers.at("Range").substr(std::strlen("bytes=")));
      reply = {206,
               weights.substr(from),
               {{"Content-Range", fmt::format("bytes {}-{}/{}", from, weights.size() - 1, weights.size())}}};
    }
    if (cuts-- > 0) reply.cut_after = 1000;
    return reply;
  }};

  HttpServer hub{[this](const HttpRequest& request) -> HttpReply {
    if (refusals-- > 0) return refusal;
    if (request.target.find("/org/model/resolve/") == std::string::npos) return {401};
    if (request.target.find("/v9/") != std::string::npos) return {404, "", {{"X-Error-Code", "RevisionNotFound"}}};
    if (request.target.ends_with("/config.json")) {
      const bool is_tagged = request.target.find("/refs%2Fpr%2F1/") != std::string::npos;
      return {200, "{}", {{"X-Repo-Commit", is_tagged ? "decade" : "c0ffee"}, {"ETag", "W/\"e1\""}}};
    }
    if (!request.target.ends_with("/model.safetensors")) return {404, "", {{"X-Repo-Commit", "c0ffee"}}};
    return {302,
            "",
            {{"X-Repo-Commit", "c0ffee"},
             {"X-Linked-Etag", "\"e2\""},
             {"X-Linked-Size", linked_size},
             {"Location", storage.url() + "/blob"}}};
  }};

  Scratch home;
  ScopedVariable home_variable{"HF_HOME", home.path()};
  ScopedVariable cache_variable{"HF_HUB_CACHE", std::nullopt};
  ScopedVariable endpoint_variable{"HF_ENDPOINT", hub.url()};
  ScopedVariable token_variable{"HF_TOKEN", std::nullopt};
  ScopedVariable offline_variable{"HF_HUB_OFFLINE", std::nullopt};
  ScopedVariable old_offline_variable{"TRANSFORMERS_OFFLINE", std::nullopt};
  ScopedVariable proxy_variable{"no_proxy", "127.0.0.1"};
  RecordingReporter reporter;
  Path cached = home.path() / "hub/models--org--model";

  std::string fetch_weights(const std::string& model = "org/model") {
    return std::string(PretrainedStore(reporter).weights(model).at(0).content.view());
  }
};

}  // namespace

TEST_CASE_METHOD(MockHub, "a download lands in the standard cache, with progress, and happens once") {
  CHECK(fetch_weights() == weights);
  CHECK(text_of(cached / "refs/main") == "c0ffee");
  CHECK(std::filesystem::read_symlink(cached / "snapshots/c0ffee/model.safetensors") == "../../blobs/e2");
  CHECK(reporter.updates.back().done == std::ssize(weights));
  CHECK(reporter.updates.back().total == std::ssize(weights));

  CHECK(fetch_weights() == weights);
  CHECK(storage.requests().size() == 1);
  CHECK_FALSE(PretrainedStore(reporter).find("org/model", "absent.json"));
  CHECK(file_exists(cached / ".no_exist/c0ffee/absent.json"));
}

TEST_CASE_METHOD(MockHub, "a cache that cannot record a missing file still works") {
  write_file(cached / ".no_exist", "not a folder");
  CHECK_FALSE(PretrainedStore(reporter).find("org/model", "absent.json"));
}

TEST_CASE_METHOD(MockHub, "HF_HUB_CACHE wins over HF_HOME") {
  const ScopedVariable cache("HF_HUB_CACHE", home / "elsewhere");
  CHECK(fetch_weights() == weights);
  CHECK(file_exists(home / "elsewhere/models--org--model/blobs/e2"));
  CHECK_FALSE(file_exists(cached));
}

TEST_CASE_METHOD(MockHub, "the token goes to the hub, and to no other server") {
  const ScopedVariable token("HF_TOKEN", "secret");
  CHECK(fetch_weights() == weights);
  for (const HttpRequest& request : hub.requests()) CHECK(request.headers.at("Authorization") == "Bearer secret");
  CHECK_FALSE(storage.requests().at(0).headers.contains("Authorization"));
}

TEST_CASE_METHOD(MockHub, "a proxy from the environment is used") {
  const HttpServer unused([](const HttpRequest&) { return HttpReply{400}; });
  const ScopedVariable endpoint("HF_ENDPOINT", unused.url());
  const ScopedVariable lower_exceptions("no_proxy", std::nullopt);
  const ScopedVariable upper_exceptions("NO_PROXY", std::nullopt);
  const ScopedVariable no_other_proxy("http_proxy", std::nullopt);
  const ScopedVariable proxy(GENERATE("http_proxy", "HTTP_PROXY"), hub.url());
  CHECK(PretrainedStore(reporter).get("org/model", "config.json").content.view() == "{}");
  CHECK(hub.requests().at(0).target.starts_with(unused.url()));
  CHECK(unused.requests().empty());
}

TEST_CASE_METHOD(MockHub, "a busy server and a broken transfer are retried") {
  refusals = 2;
  cuts = 2;
  resumes = GENERATE(true, false);
  CHECK(fetch_weights() == weights);
  CHECK(storage.requests().at(1).headers.at("Range") == "bytes=1000-");
}

TEST_CASE_METHOD(MockHub, "a download that keeps failing leaves no file") {
  cuts = 100;
  const Path leftover = home.write("hub/models--org--model/blobs/e2.1.incomplete", "from a process that was killed");
  std::filesystem::last_write_time(leftover, std::filesystem::last_write_time(leftover) - std::chrono::hours(1));
  const Diagnostic error = error_from([&] { fetch_weights(); });
  CHECK(error.code == Code::download_failed);
  CHECK_THAT(error.message, ContainsSubstring("model.safetensors"));
  CHECK(std::filesystem::is_empty(cached / "blobs"));
}

TEST_CASE_METHOD(MockHub, "off-line, only the cache is used") {
  {
    const ScopedVariable offline("HF_HUB_OFFLINE", "1");
    CHECK_THAT(to_text(error_from([&] { fetch_weights(); })), ContainsSubstring("HF_HUB_OFFLINE"));
    CHECK(hub.requests().empty());
  }
  CHECK(fetch_weights() == weights);
  const size_t asked = hub.requests().size();
  const ScopedVariable offline("HF_HUB_OFFLINE", "true");
  CHECK(fetch_weights() == weights);
  CHECK(hub.requests().size() == asked);
}

TEST_CASE_METHOD(MockHub, "the cache is used while the hub is down") {
  CHECK(fetch_weights() == weights);
  refusals = 100;
  CHECK(fetch_weights() == weights);
  CHECK_THAT(reporter.lines.at(0), ContainsSubstring("cached"));
}

TEST_CASE_METHOD(MockHub, "an unknown model is neither a folder nor on the hub") {
  const std::string report = to_text(error_from([&] { fetch_weights("org/other"); }));
  CHECK_THAT(report, ContainsSubstring("no such folder") && ContainsSubstring("401") && ContainsSubstring("HF_TOKEN"));
  CHECK(error_from([&] { fetch_weights("./no/such/folder"); }).code == Code::invalid_pretrained);
}

TEST_CASE_METHOD(MockHub, "a data URL is fetched once") {
  const ScopedVariable cache("XDG_CACHE_HOME", home.path());
  const Path file = cached_path(storage.url() + "/train.csv?raw=1", reporter);
  CHECK(file.filename() == "train.csv");
  CHECK(text_of(file) == weights);
  CHECK(cached_path(storage.url() + "/train.csv?raw=1", reporter) == file);
  CHECK(storage.requests().size() == 1);
  CHECK_THAT(error_from([&] { std::ignore = cached_path(hub.url() + "/absent.csv", reporter); }).message,
             ContainsSubstring("401"));
}

TEST_CASE_METHOD(MockHub, "after a 429, the wait is as long as the hub asks, and is announced") {
  const auto [header, value] =
      GENERATE(table<std::string, std::string>({{"Retry-After", "2"}, {"RateLimit", R"("resolvers";r=0;t=1)"}}));
  refusal = {429, "", {{header, value}}};
  refusals = 1;
  const auto start = std::chrono::steady_clock::now();
  CHECK(fetch_weights() == weights);
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::seconds(2));
  CHECK_THAT(reporter.lines.at(0), ContainsSubstring("Waiting 2 s") && ContainsSubstring("429"));
}

TEST_CASE_METHOD(MockHub, "a Retry-After of more than an hour is an error that gives the delay") {
  refusal = {429, "", {{"Retry-After", "4000"}}};
  refusals = 1;
  CHECK(error_from([&] { fetch_weights(); }).help == "the server asks to try again in 4000 s");
}

TEST_CASE_METHOD(MockHub, "a download whose size differs from the announced one is discarded") {
  linked_size = GENERATE("60002", "60004");
  CHECK(error_from([&] { fetch_weights(); }).code == Code::download_failed);
  CHECK(std::filesystem::is_empty(cached / "blobs"));
}

TEST_CASE_METHOD(MockHub, "a revision is resolved once, and its commit needs no hub") {
  const auto commit_at = [&](const std::string& revision) {
    PretrainedStore store(reporter);
    store.pin({{"org/model", revision}});
    std::ignore = store.weights("org/model");
    return store.commits().at("org/model");
  };
  CHECK(commit_at("refs/pr/1") == "decade");
  CHECK(text_of(cached / "refs/refs/pr/1") == "decade");
  CHECK(hub.requests().back().target == "/org/model/resolve/decade/model.safetensors");
  const size_t asked = hub.requests().size();
  CHECK(commit_at("decade") == "decade");
  CHECK(hub.requests().size() == asked);
  CHECK_THAT(error_from([&] { commit_at("v9"); }).help, ContainsSubstring("`revision`"));
  CHECK_THAT(to_text(error_from([&] { commit_at("../../up"); })), ContainsSubstring("is not a valid revision"));
}

TEST_CASE_METHOD(MockHub, "the variables of huggingface_hub are read as it reads them") {
  const auto with = [](const char* name, const std::string& value) {
    const ScopedVariable variable(name, value);
    return HubSettings::from_environment();
  };
  home.write("token", "stored\n");
  CHECK(HubSettings::from_environment().token == "stored");
  CHECK(with("HF_TOKEN_PATH", home.write("other", "elsewhere\r\n")).token == "elsewhere");
  CHECK(with("HUGGING_FACE_HUB_TOKEN", "older").token == "older");
  CHECK(with("HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes").token.empty());
  CHECK(with("HUGGINGFACE_HUB_CACHE", "${HF_HOME}/old").cache == home.path() / "old");
  CHECK(with("TRANSFORMERS_OFFLINE", "1").offline);
  CHECK_FALSE(with("TRANSFORMERS_OFFLINE", "0").offline);
  CHECK(with("HF_HUB_DOWNLOAD_TIMEOUT", "7").download_timeout == 7);
  CHECK_THAT(error_from([&] { with("HF_HUB_ETAG_TIMEOUT", "soon"); }).message,
             ContainsSubstring("HF_HUB_ETAG_TIMEOUT"));
}

TEST_CASE_METHOD(MockHub, "HF_HUB_ETAG_TIMEOUT limits the wait for an unresponsive hub") {
  CHECK(fetch_weights() == weights);
  std::atomic<bool> is_over = false;
  const HttpServer silent([&](const HttpRequest&) {
    is_over.wait(false);
    return HttpReply{500};
  });
  const ScopedVariable endpoint("HF_ENDPOINT", silent.url());
  const ScopedVariable timeout("HF_HUB_ETAG_TIMEOUT", "1");
  const auto start = std::chrono::steady_clock::now();
  CHECK(fetch_weights() == weights);
  CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(9));
  is_over = true;
  is_over.notify_all();
}

}  // namespace trainer::test
