#include "tests/support/runs.h"

#include <fmt/format.h>

#include "tests/support/paths.h"
#include "tests/support/tiny_bert.h"
#include "trainer/data/random.h"

namespace trainer::test {
namespace {

/// Texts of several lengths. Each holds its label, a colour, among other words.
std::string colour_rows(int count, int64_t seed) {
  const Strings colours = {"red", "green", "blue"};
  const Strings fillers = {"a", "the", "sky", "is", "very", "not", "so", "old", "box"};
  Random random{seed};
  std::string rows;
  for (int i = 0; i < count; ++i) {
    const std::string& colour = colours[random.next() % colours.size()];
    std::string text = colour;
    for (uint64_t words = random.next() % 6; words > 0; --words) text += " " + fillers[random.next() % fillers.size()];
    rows += to_text({{"text", text}, {"label", colour}}) + "\n";
  }
  return rows;
}

}  // namespace

std::vector<Diagnostic> Run::diagnostics() const { return Json(json_lines(text_of(folder / "diagnostics.jsonl"))); }

NamedTensors Run::weights() const { return read_safetensors(Blob::read(folder / "best.safetensors")); }

NamedTensors last_checkpoint(const Run& run) {
  const std::string name = fmt::format("e{}_b0.safetensors", run.metrics().at("epoch").get<int>() + 1);
  NamedTensors tensors = read_safetensors(Blob::read(run.folder / "checkpoints" / name));
  std::erase_if(tensors, [](const auto& entry) { return entry.first.find('/') == std::string::npos; });
  return tensors;
}

Workspace::Workspace() {
  for (const char* config : {"bert.jsonnet", "odd.jsonnet", "words.jsonnet"}) {
    write(config, text_of(Path(kSourceFolder) / "tests" / "fixtures" / config));
  }
  write("train.jsonl", colour_rows(49, 1));
  write("validation.jsonl", colour_rows(14, 2));
  write("one_row.jsonl", colour_rows(1, 3));
  write_tiny_bert(path() / "bert");
}

Strings Workspace::command(const Strings& arguments) {
  Strings words = {Path(kBinaryFolder) / "trainer_with_fixtures"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

Run Workspace::train(const std::string& config, const std::string& overrides, int status, const Strings& flags) {
  const std::string folder = fmt::format("run{}", ++runs_);
  Strings arguments = {"train", config + ".jsonnet", "-s", folder, "-o", "{" + overrides + "}"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  Run result{run(arguments), path() / folder};
  INFO(overrides << "\n" << result.err);
  REQUIRE(result.status == status);
  return result;
}

Run Workspace::recover(const std::string& config, const Path& folder, const std::string& overrides, int status) const {
  Run result{run({"train", config + ".jsonnet", "-s", folder, "--recover", "-o", "{" + overrides + "}"}), folder};
  INFO(overrides << "\n" << result.err);
  REQUIRE(result.status == status);
  return result;
}

void Workspace::add_rare_word(size_t line) const {
  std::vector<Json> rows = json_lines(text_of(path() / "train.jsonl"));
  rows.at(line - 1)["text"] = "rare " + rows.at(line - 1)["text"].get<std::string>();
  std::string text;
  for (const Json& row : rows) text += to_text(row) + "\n";
  write("train.jsonl", text);
}

std::string on_ranks(int count) { return fmt::format("'distributed.cuda_devices': std.repeat([-1], {}),", count); }

double largest_difference(const NamedTensors& a, const NamedTensors& b) {
  REQUIRE(a.size() == b.size());
  torch::Tensor largest = torch::zeros({}, torch::kFloat64);
  for (const auto& [name, tensor] : a) {
    const torch::Tensor difference = tensor.to(torch::kComplexDouble) - b.at(name).to(torch::kComplexDouble);
    if (tensor.numel() > 0) largest = largest.maximum(difference.abs().max());  // Keeps a NaN.
  }
  return largest.item<double>();
}

void check_identical_result(const Run& a, const Run& b) {
  CHECK(largest_difference(a.weights(), b.weights()) == 0);
  const auto stable_metrics = [](const Run& run) {
    Json::object_t metrics = run.metrics();
    std::erase_if(metrics,
                  [](const auto& entry) { return entry.first.ends_with("_MB") || entry.first.ends_with("duration"); });
    return to_text(metrics);
  };
  CHECK(stable_metrics(a) == stable_metrics(b));
}

void check_same_result(const Run& a, const Run& b) {
  CHECK(largest_difference(a.weights(), b.weights()) < 1e-5);
  const Json expected = a.metrics();
  const Json actual = b.metrics();
  for (const auto& [name, value] : expected.items()) {
    INFO(name);
    if (name.ends_with("loss") || name.ends_with("norm")) {
      CHECK_THAT(actual.at(name).get<double>(), WithinAbs(value.get<double>(), 1e-5));
    }
    if (name.ends_with("accuracy") || name.ends_with("recall") || name.ends_with("epoch")) {
      CHECK(actual.at(name) == value);
    }
  }
}

}  // namespace trainer::test
