#include <atomic>

#include "tests/support/http_server.h"
#include "tests/support/runs.h"
#include "trainer/base/wording.h"
#include "trainer/io/tar.h"

namespace trainer::test {
namespace {

/// A hub that serves the workspace's BERT as `bert`. The tag `v1` stays at the first commit when `main` moves on.
struct MovingHub : Workspace {
  std::atomic<bool> has_moved = false;
  HttpServer hub{[this](const HttpRequest& request) -> HttpReply {
    const Strings parts = split(request.target, '/');  // "", "bert", "resolve", the revision, the file.
    const std::string commit = parts.at(3) == "bbb" || (parts.at(3) == "main" && has_moved) ? "bbb" : "aaa";
    const Path file = path() / "served" / parts.at(4);
    if (!file_exists(file)) return {404, "", {{"X-Repo-Commit", commit}}};
    const std::string etag = std::to_string(std::hash<std::string>()(commit + parts.at(4)));
    return {200, text_of(file), {{"X-Repo-Commit", commit}, {"ETag", etag}}};
  }};
  ScopedVariable cache{"HF_HUB_CACHE", *this / "cache"};
  ScopedVariable endpoint{"HF_ENDPOINT", hub.url()};
  ScopedVariable online{"HF_HUB_OFFLINE", std::nullopt};
  ScopedVariable direct{"no_proxy", "127.0.0.1"};

  MovingHub() { std::filesystem::rename(path() / "bert", path() / "served"); }

  [[nodiscard]] static Json commits_of(const Run& run) {
    return parse_json(read_tar(run.archive()).at("meta.json").view()).at("commits");
  }
};

constexpr const char* kEmbedderRevision = "'model.text_field_embedder.token_embedders.tokens.revision': 'v1',";

}  // namespace

TEST_CASE_METHOD(MovingHub, "the archive records the commit of a revision, which holds for the whole config") {
  has_moved = true;
  CHECK(commits_of(train("bert", kEmbedderRevision)) == Json{{"bert", "aaa"}});
  CHECK_FALSE(file_exists(path() / "cache/models--bert/snapshots/bbb"));
  CHECK_THAT(train("bert", std::string(kEmbedderRevision) + "'dataset_reader.tokenizer.revision': 'main'", 2).err,
             ContainsSubstring("error[conflicting-options]"));
}

TEST_CASE_METHOD(MovingHub, "recovery stays on the commit that the run began with") {
  const Run first = train("bert", "'trainer.num_epochs': 1");
  has_moved = true;
  CHECK(commits_of(train("bert", "'trainer.num_epochs': 1")) == Json{{"bert", "bbb"}});
  CHECK(commits_of(recover("bert", first.folder, "'trainer.num_epochs': 2")) == Json{{"bert", "aaa"}});
}

}  // namespace trainer::test
