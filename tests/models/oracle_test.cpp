// The real program against results that were recorded from AllenNLP: the oracle's, those of
// `tests/reference/recorded`, and those that a live test records itself.

#include <fmt/format.h>

#include <set>

#include "tests/support/process.h"
#include "tests/support/recorded.h"
#include "trainer/io/tar.h"

namespace trainer::test {
namespace {

/// A folder `cases/NAME` under `root`, which is also the working directory.
class RecordedCase {
 public:
  RecordedCase(Path root, const std::string& name)
      : root_(std::move(root)),
        name_(name),
        folder_(Path("cases") / name),
        expected_(json_in(root_ / folder_ / "expected.json")) {}

  void check_all() const {
    CAPTURE(name_);
    if (expected_.contains("evaluate")) check_evaluation();
    if (expected_.contains("predict")) check_predictions();
    if (expected_.contains("continue")) check_training();
  }

  void check_evaluation(const Strings& flags = {}) const {
    Strings arguments = {"evaluate", folder_ / "start.tar.gz", expected_["evaluate"]["data"]};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    if (const auto out = run(arguments)) compare(parse_json(*out), expected_["evaluate"]["metrics"], "evaluate");
  }

 private:
  [[nodiscard]] std::optional<std::string> run(const Strings& arguments) const {
    const Outcome outcome = run_trainer(arguments, root_);
    INFO(arguments.front() << "\n" << outcome.err);
    CHECK(outcome.status == 0);
    return outcome.status == 0 ? std::optional(outcome.out) : std::nullopt;
  }

  /// `ours` may have more keys than `theirs`.
  void compare(const Json& ours, const Json& theirs, const std::string& path) const {
    // AllenNLP ranks all tags but the CRF's best the same, so this depends on the order of ties.
    if (path.ends_with("accuracy3") && name_.starts_with("crf")) return;
    if (theirs.is_object() && ours.is_object()) {
      for (const auto& [key, value] : theirs.items()) {
        compare(ours.value(key, Json()), value, fmt::format("{}.{}", path, key));
      }
    } else if (theirs.is_array() && ours.is_array() && ours.size() == theirs.size()) {
      for (size_t i = 0; i < theirs.size(); ++i) compare(ours[i], theirs[i], fmt::format("{}.{}", path, i));
    } else {
      compare_value(ours, theirs, path);
    }
  }

  static void compare_value(const Json& ours, const Json& theirs, const std::string& path) {
    CAPTURE(path);
    if (theirs.is_number_float() && ours.is_number()) {
      CHECK_THAT(ours.get<double>(), WithinRel(theirs.get<double>(), 1e-4));
    } else {
      CHECK(to_text(ours) == to_text(theirs));
    }
  }

  void check_predictions() const {
    const auto out = run({"predict", folder_ / "start.tar.gz", expected_["predict"]["input"]});
    if (out) compare(json_lines(*out), expected_["predict"]["outputs"], "predict");
  }

  void check_training() const {
    const Scratch scratch;
    const Path output = scratch / "run";
    if (!run({"train", folder_ / "continue.jsonnet", "-s", output})) return;
    Json epochs = Json::array();
    const auto next_epoch = [&] { return output / fmt::format("metrics_epoch_{}.json", epochs.size()); };
    while (file_exists(next_epoch())) epochs.push_back(json_in(next_epoch()));
    compare(epochs, expected_["continue"], "epoch");
    compare(json_in(output / "metrics.json"), expected_.value("final", Json::object()), "final");
    const Json vocabulary = expected_.value("vocabulary", Json::object());
    for (const auto& [file, words] : vocabulary.items()) {
      const Path ours = output / "vocabulary" / file;
      compare(file_exists(ours) ? text_of(ours) : "", words, file);
    }
    CHECK(unused_parameters_in(output) == expected_["unused_parameters"].get<std::set<std::string>>());
  }

  static std::set<std::string> unused_parameters_in(const Path& output) {
    std::set<std::string> names;
    for (const Json& line : json_lines(text_of(output / "diagnostics.jsonl"))) {
      const auto diagnostic = line.get<Diagnostic>();
      names.insert(diagnostic.parameters.begin(), diagnostic.parameters.end());
    }
    return names;
  }

  Path root_;
  std::string name_;
  Path folder_;
  Json expected_;
};

/// Returns the number of cases.
size_t check_recorded_cases(const Path& root) {
  const std::set<Path> folders{std::filesystem::directory_iterator(root / "cases"), {}};
  for (const Path& folder : folders) RecordedCase(root, folder.filename()).check_all();
  return folders.size();
}

/// Leaves out each `start.th`, which is also in the archive beside it.
void record_cases(const Path& root) {
  const Path target = "allennlp_cases";
  for (const char* name : {"data", "models"}) record_copy(target / name, root / name);
  for (const Path& folder : std::filesystem::directory_iterator(root / "cases")) {
    const Path copy = target / "cases" / folder.filename();
    record_copy(copy / "start.tar.gz", folder / "start.tar.gz");
    record(copy / "expected.json", json_in(folder / "expected.json"));
    if (file_exists(folder / "continue.jsonnet")) {
      record(copy / "continue.jsonnet", json_in(folder / "continue.jsonnet"), 1);
    }
  }
}

void unpack_recorded_cases(const Path& root) {
  std::filesystem::copy(recorded("allennlp_cases"), root, std::filesystem::copy_options::recursive);
  for (const Path& folder : std::filesystem::directory_iterator(root / "cases")) {
    write_file(folder / "start.th", read_tar(folder / "start.tar.gz").at("weights.th").view());
  }
}

}  // namespace

TEST_CASE("evaluate, predict and three further epochs equal each case of the oracle") {
  const size_t count = check_recorded_cases(test_data() / "oracle");
  CHECK(count >= 9);
}

TEST_CASE("the oracle's span F1 is the same on two and three ranks") {
  const RecordedCase tagger(test_data() / "oracle", "crf_chars_bioul");
  tagger.check_evaluation({"--cuda-devices=-1,-1"});
  tagger.check_evaluation({"--cuda-devices=-1,-1,-1"});
}

TEST_CASE("a few readers, encoders, CRFs, vocabularies and schedules give AllenNLP's recorded results") {
  const Scratch scratch;
  unpack_recorded_cases(scratch.path());
  for (const char* name :
       {"snli_roberta_collapsed", "swag", "windows", "windows_mismatched", "rnn_old_format", "compose", "positions",
        "crf_top_k", "crf_lannoy", "vocabulary_counts", "new_words_extend", "moving_average", "cosine", "unfreezing"}) {
    RecordedCase(scratch.path(), name).check_all();
  }
}

TEST_CASE("the options that the oracle lacks give AllenNLP's recorded results", "[slow]") {
  const Scratch scratch;
  unpack_recorded_cases(scratch.path());
  CHECK(check_recorded_cases(scratch.path()) >= 50);
}

TEST_CASE("the options that the oracle lacks give the results of the real AllenNLP, on toy transformers",
          "[live][records]") {
  const Scratch scratch;
  run_allennlp("allennlp_cases.py", {"toy", scratch.path()});
  CHECK(check_recorded_cases(scratch.path()) >= 50);
  record_cases(scratch.path());
}

TEST_CASE("the options that the oracle lacks give the results of the real AllenNLP", "[live]") {
  const Path models = test_data() / "oracle/models";
  const Scratch scratch;
  run_allennlp("allennlp_cases.py", {models, scratch.path()});
  CHECK(check_recorded_cases(scratch.path()) >= 50);
}

}  // namespace trainer::test
