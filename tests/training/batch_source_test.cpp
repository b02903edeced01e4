#include "tests/support/configs.h"
#include "tests/support/runs.h"
#include "trainer/training/training_loop.h"

namespace trainer::test {
namespace {

/// Makes its rows on demand, and is not a `Dataset`. Row i is its label's word, one to three times.
class GeneratedRows final : public BatchSource {
 public:
  explicit GeneratedRows(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  [[nodiscard]] size_t size() const override { return 30; }
  [[nodiscard]] Strings fields() const override { return {"tokens"}; }

  [[nodiscard]] std::vector<int32_t> lengths(const std::string& /*field*/) const override {
    std::vector<int32_t> all;
    for (const size_t row : all_rows(*this)) all.push_back(length_of(row));
    return all;
  }

  [[nodiscard]] Batch batch(Rows rows, c10::Device /*device*/) const override {
    std::vector<int64_t> words;
    std::vector<int64_t> counts;
    std::vector<int64_t> labels;
    for (const size_t row : rows) {
      labels.push_back(static_cast<int64_t>(row % 3));
      counts.push_back(length_of(row));
      words.insert(words.end(), static_cast<size_t>(counts.back()),
                   vocabulary_.id_of("tokens", vocabulary_.words("labels").at(row % 3)).value());
    }
    const std::map<std::string, Ids> features = {
        {"tokens/tokens/tokens", ids_of(words, counts, "tokens")},
        {"label", ids_of(labels, std::vector<int64_t>(labels.size(), 1), "labels")}};
    return {*this, std::move(rows), features};
  }

 private:
  static int32_t length_of(size_t row) { return 1 + static_cast<int32_t>(row / 10); }

  [[nodiscard]] Ids ids_of(const std::vector<int64_t>& values, const std::vector<int64_t>& counts,
                           const std::string& name_space) const {
    const torch::Tensor tensor = index_tensor(values, torch::kCPU);
    return {{tensor, std::make_shared<Layout>(counts, torch::kCPU)}, vocabulary_.size(name_space), tensor};
  }

  const Vocabulary& vocabulary_;
};

}  // namespace

TEST_CASE_METHOD(Workspace, "the loop sorts, trains and validates on a BatchSource that is not a Dataset") {
  const Json overrides = {{"train_data_path", *this / "train.jsonl"},
                          {"validation_data_path", *this / "validation.jsonl"},
                          {"data_loader", {{"batch_sampler", {{"type", "bucket"}, {"batch_size", 5}}}}}};
  const Config config(read_source(*this / "words.jsonnet"), {to_text(overrides)});
  RecordingReporter reporter;
  RunInputs inputs(config, builtin_registry(), reporter);
  inputs.load(reporter);
  const auto source = std::make_shared<GeneratedRows>(inputs.data.vocabulary);
  inputs.data.train = inputs.data.validation = source;

  for (const Rows& rows : inputs.experiment.training_plan(*source, 0)) {
    CHECK(std::ranges::max(rows) / 10 == std::ranges::min(rows) / 10);
  }
  CHECK(source->batch({0, 1, 2, 9}, torch::kCPU).origin() == "rows 1-3, 10");

  const RunFolder folder(path() / "run", RunFolder::Mode::fresh);
  Group alone(torch::kCPU);
  TrainState state(inputs, alone, reporter);
  CHECK(state.length().steps_per_epoch == 6);
  TrainingLoop(inputs, state, folder, alone, reporter).run(std::nullopt);
  CHECK(json_in(folder.metrics()).at("validation_accuracy") == 1);
}

}  // namespace trainer::test
