#include <fmt/format.h>

#include "tests/support/recorded.h"
#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/base/wording.h"

namespace trainer::test {
namespace {

struct LoraWorkspace : Workspace {
  static constexpr const char* kInOrder = "'data_loader.shuffle': false, 'trainer.num_epochs': 1,";

  /// Writes `lora.jsonnet` for a tiny model without dropout.
  void write_lora_config(const std::string& architecture, const std::string& lora) const {
    Json changes = architecture == "bert" ? Json::object() : tiny_architectures().at(architecture);
    changes.update({{"hidden_dropout_prob", 0}, {"attention_probs_dropout_prob", 0}});
    write_tiny_bert(path() / "bert", changes);
    write("lora.jsonnet", fmt::format(R"((import 'bert.jsonnet') {{
      model: {{type: 'pretrained_classifier', model_name: '{}', classifier_dropout: 0, lora: {}}},
      trainer: (import 'words.jsonnet').trainer,
    }})",
                                      *this / "bert", lora));
  }

  [[nodiscard]] Path adapter_of(const Run& trained) const {
    const Outcome exported = run({"export", trained.folder, trained.folder / "adapter", "--adapter"});
    INFO(exported.err);
    REQUIRE(exported.status == 0);
    return trained.folder / "adapter";
  }
};

NamedTensors adapter_weights(const Path& folder) {
  return read_safetensors(Blob::read(folder / "adapter_model.safetensors"));
}

std::map<std::string, std::string> lora_cases() {
  return {
      {"albert", "{target_modules: ['query', 'ffn'], bias: 'lora_only'}"},
      {"bert", "{}"},
      {"deberta_v3", "{r: 2, lora_alpha: 4, use_rslora: true}"},
      {"electra", "{target_modules: '.*\\\\.dense', layers_to_transform: [1], bias: 'all'}"},
      {"modernbert", "{target_modules: 'all-linear', r: 4}"},
  };
}

}  // namespace

TEST_CASE_METHOD(LoraWorkspace, "13 steps of LoRA give the adapter that was recorded from peft") {
  const Json expected = json_in(recorded("lora.json"));
  for (const auto& [architecture, lora] : lora_cases()) {
    CAPTURE(architecture);
    write_lora_config(architecture, lora);
    check_close(sketches_of(adapter_weights(adapter_of(train("lora", kInOrder)))), expected.at(architecture), 1e-4);
  }
}

TEST_CASE_METHOD(LoraWorkspace, "peft loads an exported adapter, and trains it as we do", "[live][records]") {
  Json results;
  for (const auto& [architecture, lora] : lora_cases()) {
    CAPTURE(architecture);
    write_lora_config(architecture, lora);
    const Path start = adapter_of(train("lora", std::string(kInOrder) + "'trainer.optimizer.lr': 0"));
    run_reference("lora_steps.py", {*this / "adapter_model.safetensors", start, *this / "train.jsonl"});
    const NamedTensors ours = adapter_weights(adapter_of(train("lora", kInOrder)));
    const NamedTensors theirs = adapter_weights(path());
    CHECK(largest_difference(ours, adapter_weights(start)) > 0.01);
    CHECK(largest_difference(ours, theirs) < 1e-4);
    results[architecture] = sketches_of(theirs);
  }
  record("lora.json", results);
}

TEST_CASE_METHOD(LoraWorkspace, "LoRA on two ranks equals one process, and only its archive has the frozen weights") {
  write_lora_config("bert", "{lora_dropout: 0.1}");
  const Run ranks = train("lora", on_ranks(2));
  check_same_result(ranks, train("lora", "'trainer.num_gradient_accumulation_steps': 2"));
  CHECK(codes_of(ranks.diagnostics()) == Strings{"unmatched-weights"});
  for (const std::string& name : keys_of(last_checkpoint(ranks))) {
    CHECK_THAT(name, ContainsSubstring(".lora_") || ContainsSubstring(".head."));
  }
  std::filesystem::remove_all(path() / "bert");
  const Json scores = Json::parse(run({"evaluate", ranks.archive(), "validation.jsonl"}).out);
  CHECK_THAT(scores.at("loss").get<double>(),
             WithinAbs(ranks.metrics().at("best_validation_loss").get<double>(), 1e-6));
}

TEST_CASE_METHOD(LoraWorkspace, "a run with LoRA does not resume on other frozen weights") {
  write_lora_config("bert", "{}");
  const Run first = train("lora");
  NamedTensors weights = read_safetensors(Blob::read(path() / "bert/model.safetensors"));
  weights.begin()->second = weights.begin()->second + 1;
  write_safetensors(path() / "bert/model.safetensors", weights);
  CHECK_THAT(recover("lora", first.folder, "'trainer.num_epochs': 3", 2).err,
             ContainsSubstring("is not the one that the run began with"));
}

TEST_CASE_METHOD(LoraWorkspace, "an unknown LoRA target is an error that lists the model's layers") {
  write_lora_config("bert", "{target_modules: ['q_proj']}");
  CHECK_THAT(train("lora", "", 2).err, ContainsSubstring("no linear layer `q_proj`") && ContainsSubstring("`query`"));
}

}  // namespace trainer::test
