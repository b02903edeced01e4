#include <fmt/format.h>

#include "tests/compatibility/released.h"
#include "tests/support/runs.h"
#include "trainer/io/tar.h"

namespace trainer::test {
namespace {

/// A run that a release left in the middle of its last epoch. Its record has two stages: "recovered" is the end of
/// that epoch, and "extended" is a second `--recover` from there, with more epochs.
class ReleasedRun : public ReleasedFixture {
 public:
  using ReleasedFixture::ReleasedFixture;

  /// `overrides` is a Jsonnet object without its braces.
  void check_resumes_to(const std::string& stage, const std::string& overrides = "") const {
    CAPTURE(stage);
    const Json record = expected(stage);
    const Contents finished_epochs = contents_of("run", "metrics_epoch_");
    const Run resumed{run(recovery(stage, overrides)), path() / "run"};
    INFO(resumed.err);
    // A run that started over would reach the same results, but would write these files again, with other durations.
    REQUIRE_FALSE(finished_epochs.empty());
    for (const auto& [file, content] : finished_epochs) CHECK(text_of(file) == content);
    check_matches_record(resumed.metrics(), record.at("metrics"));
    Strings codes = codes_of(resumed.diagnostics());
    std::erase(codes, "stateful-forward");  // The release had no note for BatchNorm.
    CHECK(codes == record.at("codes").get<Strings>());

    const Files archive = read_tar(resumed.archive());
    check_matches_record(parse_json(archive.at("meta.json").view()).at("parameters"), record.at("parameters"));
    CHECK(largest_difference(read_safetensors(archive.at("weights.safetensors")),
                             read_safetensors(Blob::read(path() / (stage + ".safetensors")))) < kRecordTolerance);
  }

  /// Checks that `--recover` refuses the run while `file` has the `changed` content, and keeps the checkpoints.
  void check_refuses(const std::string& file, const std::string& changed) const {
    CAPTURE(file);
    const std::string original = text_of(path() / file);
    REQUIRE(changed != original);
    const Contents checkpoints = contents_of("run/checkpoints");
    write(file, changed);
    CHECK_THAT(run(recovery("recovered", ""), 2).err, ContainsSubstring("error[run-changed]"));
    CHECK((contents_of("run/checkpoints") == checkpoints));
    write(file, original);
  }

  /// The same for each data file with its last two rows swapped, which changes neither their number nor the
  /// vocabulary.
  void check_refuses_swapped_rows() const {
    const Json config = json_in(path() / "run/config.json");
    for (const char* key : {"train_data_path", "validation_data_path"}) {
      if (!config.contains(key)) continue;
      const auto file = config.at(key).get<std::string>();
      std::string rows = text_of(path() / file);
      const size_t last = rows.rfind('\n', rows.size() - 2) + 1;
      const size_t second_last = rows.rfind('\n', last - 2) + 1;
      std::rotate(rows.data() + second_last, rows.data() + last, rows.data() + rows.size());
      check_refuses(file, rows);
    }
  }

 private:
  using Contents = std::map<Path, std::string>;

  [[nodiscard]] Strings recovery(const std::string& stage, const std::string& overrides) const {
    const int epochs = expected(stage).at("num_epochs");
    const std::string changes = fmt::format("{{'trainer.num_epochs': {}, {}}}", epochs, overrides);
    return {"train", "config.jsonnet", "-s", "run", "--recover", "-o", changes};
  }

  /// The files of `folder` whose names start with `prefix`.
  [[nodiscard]] Contents contents_of(const std::string& folder, const std::string& prefix = "") const {
    Contents files;
    for (const Path& file : std::filesystem::directory_iterator(path() / folder)) {
      if (file.filename().string().starts_with(prefix)) files[file] = text_of(file);
    }
    return files;
  }
};

auto released_runs() {
  return Catch::Generators::values<std::string>({"v1/runs/bert", "v1/runs/buffers", "v1/runs/late_unfreeze",
                                                 "v1/runs/patience", "v1/runs/phases", "v1/runs/tagger",
                                                 "v1/runs/thawed"});
}

}  // namespace

TEST_CASE("a released run resumes to its release's results, and again from the checkpoint that this program wrote") {
  const std::string name = GENERATE(released_runs());
  CAPTURE(name);
  const ReleasedRun stopped(name);
  stopped.check_resumes_to("recovered");
  stopped.check_resumes_to("extended");
}

TEST_CASE("a released run of two ranks resumes in one process with doubled accumulation") {
  const ReleasedRun stopped("v1/runs/bert");
  stopped.check_resumes_to(
      "recovered", "distributed: null, 'trainer.cuda_device': -1, 'trainer.num_gradient_accumulation_steps': 2");
}

TEST_CASE("a released run is refused if its data has changed") {
  const std::string name = GENERATE(released_runs());
  CAPTURE(name);
  ReleasedRun(name).check_refuses_swapped_rows();
}

TEST_CASE("a released run is refused if only a verbatim word has changed, before and after it is resumed") {
  const ReleasedRun stopped("v1/runs/tagger");
  std::string rows = text_of(stopped.path() / "train.txt");
  rows.replace(rows.rfind("Oslo"), 4, "OSLO");  // It is lowercased, so the ids do not change.
  if (GENERATE(false, true)) stopped.check_resumes_to("recovered");
  stopped.check_refuses("train.txt", rows);
}

}  // namespace trainer::test
