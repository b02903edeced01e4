#include <csignal>

#include "tests/support/runs.h"

namespace trainer::test {
namespace {

/// A finished run of `odd.jsonnet`, which `--force` is to replace.
struct OldRun : Workspace {
  Run old = train("odd");

  [[nodiscard]] Strings forcing(const std::string& overrides) const {
    return {"train", "odd.jsonnet", "-s", old.folder, "-f", "-o", "{" + overrides + "}"};
  }

  /// Each file below `folder` with its content, except those of a replacement.
  [[nodiscard]] static std::map<Path, std::string> files_in(const Path& folder) {
    std::map<Path, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      const Path name = entry.path().lexically_relative(folder);
      if (entry.is_regular_file() && *name.begin() != "replacing-run") files[name] = text_of(entry.path());
    }
    return files;
  }
};

}  // namespace

TEST_CASE_METHOD(OldRun, "force replaces only the files that a run wrote") {
  REQUIRE(run({"train", "words.jsonnet", "-s", old.folder / "finetune"}).status == 0);
  const auto nested = files_in(old.folder / "finetune");
  const Strings own = {"NOTES.txt", "metrics_old.json", "checkpoints/kept.safetensors", "vocabulary/ideas.txt",
                       "log/mine"};
  for (const std::string& name : own) write_file(old.folder / name, "mine");

  REQUIRE(run(forcing("'trainer.num_epochs': 1")).status == 0);
  CHECK(old.metrics()["epoch"] == 0);
  CHECK(files_in(old.folder / "finetune") == nested);
  for (const std::string& name : own) CHECK(text_of(old.folder / name) == "mine");
}

TEST_CASE_METHOD(OldRun, "after a force that fails or is a dry run, the old run is where it was") {
  const auto before = files_in(old.folder);
  Strings dry = forcing("");
  dry.emplace_back("--dry-run");
  CHECK(run(dry).status == 0);
  CHECK(files_in(old.folder) == before);

  add_rare_word(11);
  for (const auto& [overrides, status] :
       {std::pair("train_data_path: 'absent'", 2), std::pair("'model.oddity': 'nan'", 3)}) {
    const Outcome failed = run(forcing(overrides));
    CHECK(failed.status == status);
    CHECK_THAT(failed.err, ContainsSubstring("The earlier run stays in"));
    CHECK(files_in(old.folder) == before);
  }
}

TEST_CASE_METHOD(OldRun, "a replacement that is killed keeps the old run, until it is recovered to its end") {
  const std::string archive = text_of(old.archive());
  const std::string longer = "'trainer.num_epochs': 150, 'trainer.optimizer.lr': 0.01";
  Process job(command(forcing(longer)), path());
  wait_until([&] { return file_exists(old.folder / "metrics_epoch_8.json") || !is_running(job.pid()); });
  kill(job.pid(), SIGKILL);
  const Outcome killed = job.wait();
  INFO(killed.err);
  REQUIRE(killed.status == 128 + SIGKILL);
  CHECK(text_of(old.folder / "replaced-run/model.tar.gz") == archive);

  CHECK_THAT(recover("odd", old.folder, longer).err, ContainsSubstring("Resuming after step"));
  CHECK(old.metrics()["epoch"] == 149);
  CHECK_FALSE(file_exists(old.folder / "replaced-run"));
}

}  // namespace trainer::test
