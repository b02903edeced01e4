#include <fmt/format.h>

#include <atomic>

#include "tests/support/http_server.h"
#include "tests/support/scratch.h"
#include "trainer/io/cache.h"
#include "trainer/io/pretrained.h"

namespace trainer::test {
namespace {

/// A hub with the model `org/model`. Like the real one, it sends requests for the weights on to another server.
struct MockHub {
  const std::string weights = std::string(60000, 'w') + "end";
  std::atomic<int> refusals = 0;
  std::atomic<int> cuts = 0;
  std::atomic<bool> resumes = true;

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
    if (refusals-- > 0) return {503};
    if (request.target.find("/org/model/resolve/") == std::string::npos) return {401};
    if (request.target.ends_with("/config.json")) {
      return {200, "{}", {{"X-Repo-Commit", "c0ffee"}, {"ETag", "W/\"e1\""}}};
    }
    if (!request.target.ends_with("/model.safetensors")) return {404, "", {{"X-Repo-Commit", "c0ffee"}}};
    return {302, "", {{"X-Repo-Commit", "c0ffee"}, {"X-Linked-Etag", "\"e2\""}, {"Location", storage.url() + "/blob"}}};
  }};

  Scratch home;
  ScopedVariable home_variable{"HF_HOME", home.path()};
  ScopedVariable cache_variable{"HF_HUB_CACHE", std::nullopt};
  ScopedVariable endpoint_variable{"HF_ENDPOINT", hub.url()};
  ScopedVariable token_variable{"HF_TOKEN", std::nullopt};
  ScopedVariable offline_variable{"HF_HUB_OFFLINE", std::nullopt};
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

TEST_CASE_METHOD(MockHub, "a cache that cannot note an absent file still serves") {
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

TEST_CASE_METHOD(MockHub, "the cache serves while the hub is down") {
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

}  // namespace trainer::test
