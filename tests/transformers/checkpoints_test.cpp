
#include <fmt/format.h>

#include "tests/support/configs.h"
#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/parameters.h"

namespace trainer::test {
namespace {

struct TinyCheckpoint : Scratch {
  NamedTensors weights = write_tiny_bert(path());

  /// Stores `weights`, and loads the folder as an embedder.
  [[nodiscard]] NamedTensors load() const {
    write_safetensors(path() / "model.safetensors", weights);
    return load_from_disk();
  }

  [[nodiscard]] NamedTensors load_from_disk() const {
    RecordingReporter reporter;
    PretrainedStore store(reporter);
    const Vocabulary vocabulary;
    const auto embedder =
        build<TokenEmbedder>(fmt::format("{{type: 'pretrained_transformer', model_name: '{}'}}", path().string()),
                             BuildContext{vocabulary, store});
    return state_of(*embedder->children().front());
  }
};

}  // namespace

TEST_CASE_METHOD(TinyCheckpoint, "a checkpoint may have a head, old names, half precision and no pooler") {
  NamedTensors expected;
  for (const auto& [name, tensor] : std::exchange(weights, {{"cls.predictions.bias", torch::zeros({3})}})) {
    if (name.starts_with("pooler")) continue;
    expected[name] = tensor.to(torch::kHalf).to(torch::kFloat32);
    weights["bert." + (name == "embeddings.LayerNorm.weight" ? "embeddings.LayerNorm.gamma" : name)] =
        tensor.to(torch::kHalf);
  }
  CHECK(largest_difference(load(), expected) == 0);
}

TEST_CASE_METHOD(TinyCheckpoint, "a checkpoint may be in shards, which lie beside their index") {
  std::filesystem::remove(path() / "model.safetensors");
  std::map<std::string, NamedTensors> shards;
  Json index;
  for (const auto& [name, tensor] : weights) {
    const char* shard = name.starts_with("encoder") ? "one.safetensors" : "two.safetensors";
    shards[shard][name] = tensor;
    index["weight_map"][name] = shard;
  }
  for (const auto& [shard, tensors] : shards) write_safetensors(path() / shard, tensors);
  write_json(path() / "model.safetensors.index.json", index);
  CHECK(largest_difference(load_from_disk(), weights) == 0);

  for (const std::string shard : {"three.safetensors", "../one.safetensors"}) {
    index["weight_map"]["pooler.dense.bias"] = shard;
    write_json(path() / "model.safetensors.index.json", index);
    const Diagnostic error = error_from([&] { std::ignore = load_from_disk(); });
    CHECK(error.code == Code::invalid_pretrained);
    CHECK_THAT(error.message, ContainsSubstring(shard));
  }
}

TEST_CASE_METHOD(TinyCheckpoint, "a tensor that is missing or has the wrong shape is named") {
  const std::string name = "encoder.layer.1.output.dense.bias";
  weights[name] = torch::zeros({5});
  CHECK_THAT(error_from([&] { std::ignore = load(); }).message,
             ContainsSubstring(name + "` is [5]") && ContainsSubstring("[16]"));
  weights.erase(name);
  const Diagnostic error = error_from([&] { std::ignore = load(); });
  CHECK(error.code == Code::missing_tensor);
  CHECK(error.parameters == Strings{name});
  CHECK_THAT(error.message, ContainsSubstring(name) && ContainsSubstring("model.safetensors"));
}

TEST_CASE_METHOD(TinyCheckpoint, "an architecture that is not supported is refused by name") {
  const auto [key, value] = GENERATE(table<std::string, Json>({
      {"model_type", "gpt2"},
      {"model_type", "deberta"},
      {"sinusoidal_pos_embds", true},
      {"add_cross_attention", true},
      {"position_embedding_type", "relative_key"},
      {"is_decoder", true},
      {"hidden_act", "mish"},
      {"num_attention_heads", 5},
      {"hidden_size", "wide"},
  }));
  Json config = json_in(path() / "config.json");
  config[key] = value;
  write_json(path() / "config.json", config);
  const Diagnostic error = error_from([&] { std::ignore = load(); });
  CHECK(error.code == Code::invalid_pretrained);
  CHECK_THAT(error.message, ContainsSubstring(key + ": " + to_text(value)));
}

TEST_CASE_METHOD(TinyCheckpoint, "a setting of ModernBERT that would give a wrong result is refused") {
  const auto [key, value] = GENERATE(table<std::string, Json>({
      {"global_rope_theta", 0},
      {"rope_parameters", {{"full_attention", {{"rope_theta", -1}}}}},
      {"classifier_pooling", "max"},
  }));
  Json config = json_in(path() / "config.json");
  config.update({{"model_type", "modernbert"}, {key, value}});
  write_json(path() / "config.json", config);
  CHECK_THAT(error_from([&] { std::ignore = load(); }).message, ContainsSubstring(key + ": "));
}

}  // namespace trainer::test
