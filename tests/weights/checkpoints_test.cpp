#include <format>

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
    return load_as_it_is();
  }

  [[nodiscard]] NamedTensors load_as_it_is() const {
    RecordingReporter reporter;
    PretrainedStore store(reporter);
    const Vocabulary vocabulary;
    const auto embedder =
        build<TokenEmbedder>(std::format("{{type: 'pretrained_transformer', model_name: '{}'}}", path().string()),
                             BuildContext{vocabulary, store});
    return state_of(*embedder->children().front());
  }
};

std::string with_header(const std::string& header, size_t data_bytes) {
  return std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header +
         std::string(data_bytes, '\0');
}

}  // namespace

TEST_CASE("safetensors keep values, types and shapes") {
  const Scratch scratch;
  const NamedTensors tensors = {{"a", torch::tensor({true, false, true})},
                                {"b", torch::arange(6).view({2, 3}).t()},
                                {"c", torch::full({}, 0.5, torch::kBFloat16)},
                                {"d", torch::zeros({0, 2})}};
  write_safetensors(scratch / "file", tensors);
  const WeightsFile file(scratch / "file");
  CHECK(file.tensor_names() == Strings{"a", "b", "c", "d"});
  for (const auto& [name, tensor] : tensors) {
    CHECK(file.view(name).scalar_type() == tensor.scalar_type());
    CHECK(file.view(name).equal(tensor));
  }
}

TEST_CASE("damaged safetensors are refused") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"", "too short"},
      {"version https://git-lfs.github.com/spec/v1", "git lfs pull"},
      {"12345678{}", "longer than the file"},
      {with_header("[]", 0), "expected a JSON object"},
      {with_header(R"({"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}})", 4), "cut short"},
      {with_header(R"({"a": {"dtype": "F32", "shape": [3], "data_offsets": [0, 8]}})", 8), "needs 12"},
      {with_header(R"({"a": {"dtype": "F32", "shape": [4611686018427387904], "data_offsets": [0, 0]}})", 0),
       "impossible shape"},
      {with_header(R"({"a": {"dtype": "F4", "shape": [], "data_offsets": [0, 0]}})", 0), "F4"},
  }));
  const Diagnostic error = error_from([&] { const WeightsFile file("file", Blob(bytes)); });
  CHECK(error.code == Code::invalid_weights);
  CHECK_THAT(error.message, ContainsSubstring(cause));
}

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
  CHECK(largest_difference(load_as_it_is(), weights) == 0);

  for (const std::string shard : {"three.safetensors", "../one.safetensors"}) {
    index["weight_map"]["pooler.dense.bias"] = shard;
    write_json(path() / "model.safetensors.index.json", index);
    const Diagnostic error = error_from([&] { std::ignore = load_as_it_is(); });
    CHECK(error.code == Code::invalid_pretrained);
    CHECK_THAT(error.message, ContainsSubstring(shard));
  }
}

TEST_CASE("what torch.save wrote, in either format, keeps values, types and shapes") {
  const Scratch scratch;
  run_reference("torch_files.py", {scratch.path()});
  const WeightsFile expected(scratch / "expected");
  for (const char* format : {"zip", "legacy", "zip_protocol_4", "legacy_protocol_4"}) {
    const WeightsFile file(scratch / format);
    REQUIRE(file.tensor_names() == expected.tensor_names());
    for (const std::string& name : expected.tensor_names()) {
      CAPTURE(format, name);
      CHECK(file.view(name).scalar_type() == expected.view(name).scalar_type());
      CHECK(file.view(name).equal(expected.view(name)));
    }
  }
  for (const char* format : {"zip_call", "legacy_call"}) {
    const Diagnostic error = error_from([&] { const WeightsFile file(scratch / format); });
    CHECK(error.code == Code::invalid_weights);
    CHECK_THAT(error.message, ContainsSubstring("a call of `posix.mkdir`"));
  }
  CHECK_FALSE(std::filesystem::exists(scratch / "called"));
}

TEST_CASE_METHOD(TinyCheckpoint, "a tensor that is absent or misshapen is named") {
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

TEST_CASE_METHOD(TinyCheckpoint, "an architecture that we do not compute is refused by name") {
  const auto [key, value] = GENERATE(table<std::string, Json>({
      {"model_type", "gpt2"},
      {"model_type", "deberta-v2"},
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

}  // namespace trainer::test
