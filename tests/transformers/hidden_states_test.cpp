// The backbones' hidden states and gradients against those of `transformers`.

#include <fmt/format.h>

#include <span>

#include "tests/support/configs.h"
#include "tests/support/recorded.h"
#include "tests/support/tiny_bert.h"
#include "tests/transformers/reference_models.h"
#include "trainer/base/wording.h"
#include "trainer/data/reader.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/parameters.h"
#include "trainer/weights/safetensors.h"

namespace trainer::test {
namespace {

Strings tiny_models(const Scratch& scratch) {
  Strings folders;
  for (const auto& [name, changes] : tiny_architectures()) {
    write_tiny_bert(folders.emplace_back(scratch / name), changes);
  }
  return folders;
}

constexpr const char* kTextPairs = R"({"text": "Where is my card?", "pair": "It left on Monday."}
{"text": "Hi", "pair": "!"}
{"text": "A longer text, so that the others are padded: naïve café, 你好, [PAD], <pad>, xylophony.", "pair": "Yes."})";

/// The outputs and gradients that `hidden_states.py` describes, for its random `direction`.
NamedTensors our_states_and_gradients(const std::string& model, const std::string& pairs,
                                      const torch::Tensor& direction, bool with_pooler) {
  const Scratch scratch;
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const Vocabulary vocabulary;
  const BuildContext context{vocabulary, store};
  const std::string block = transformer_block(model);
  const auto reader = build<DatasetReader>(
      fmt::format(
          "{{type: 'text_classification_json', text_pair_key: 'pair', tokenizer: {0}, token_indexers: {{t: {0}}}}}",
          block),
      store);
  Dataset dataset = reader->read(TextFile::read(scratch.write("pairs", pairs)), Purpose::prediction, reporter);
  dataset.index(vocabulary);
  const auto embedder = build<TokenEmbedder>(block, context);
  embedder->eval();
  embedder->to(direction.scalar_type());

  const Packed states = embedder->forward(Batch(dataset, all_rows(dataset), torch::kCPU).text("tokens").at("t"));
  NamedTensors ours = {{"states", states.values}};
  NamedTensors parameters;
  if (with_pooler) {
    const auto pooler = build<Seq2VecEncoder>(fmt::format("{{type: 'bert_pooler', pretrained_model: '{}'}}", model),
                                              embedder->output_width(), context);
    pooler->to(direction.scalar_type());
    ours["pooled"] = pooler->forward(states);
    parameters = state_of(*pooler);
  }
  torch::Tensor loss = torch::zeros({});
  for (const auto& [name, output] : ours) loss = loss + output.matmul(direction).mean();
  loss.backward();

  parameters.merge(state_of(*embedder->children().front()));
  for (const std::string part : {"weight", "bias"}) {
    // ALBERT's pooler has a shorter name.
    if (parameters.contains("pooler." + part)) {
      parameters["pooler." + part] = parameters.extract("pooler.dense." + part).mapped();
    }
  }
  for (const auto& [name, parameter] : parameters) ours[name] = parameter.grad().slice(0, 0, 128);
  return ours;
}

std::string states_file_of(const std::string& model) {
  return fmt::format("hidden_states/{}.json", Path(model).filename().string());
}

/// Returns what to record, by its file.
std::map<std::string, Json> check_live_states(const Strings& models, const std::string& pairs,
                                              const std::string& type = "float32") {
  const Scratch scratch;
  run_for_models("hidden_states.py", scratch.write(type, pairs), scratch, models);
  std::map<std::string, Json> results;
  for (int index = 0; const std::string& model : models) {
    NamedTensors expected = read_safetensors(Blob::read(scratch / std::to_string(index++)));
    const torch::Tensor direction = expected.at("direction");
    expected.erase("direction");
    const NamedTensors ours = our_states_and_gradients(model, pairs, direction, expected.contains("pooled"));
    REQUIRE(keys_of(ours) == keys_of(expected));
    for (const auto& [name, tensor] : ours) {
      CAPTURE(model, name);
      CHECK((tensor - expected.at(name)).abs().max().item<double>() < 1e-4);
    }
    const torch::Tensor single = direction.to(torch::kFloat32);
    const std::span values(single.const_data_ptr<float>(), static_cast<size_t>(direction.numel()));
    results[states_file_of(model)] = {{"direction", std::vector(values.begin(), values.end())},
                                      {"sketches", sketches_of(expected)}};
  }
  return results;
}

void check_recorded_states(const std::string& model) {
  CAPTURE(model);
  const Json expected = json_in(recorded(states_file_of(model)));
  const Json& sketches = expected.at("sketches");
  const torch::Tensor direction = torch::tensor(expected.at("direction").get<std::vector<float>>());
  check_close(sketches_of(our_states_and_gradients(model, kTextPairs, direction, sketches.contains("pooled"))),
              sketches, 1e-4);
}

}  // namespace

TEST_CASE("MiniLM's hidden states and gradients equal those recorded from transformers", "[hub]") {
  check_recorded_states(kMiniLm);
}

TEST_CASE("each architecture's hidden states and gradients equal those recorded from transformers") {
  const Scratch scratch;
  for (const std::string& model : tiny_models(scratch)) check_recorded_states(model);
}

// It downloads over 2 GB of weights.
TEST_CASE("the base models' hidden states and gradients equal those recorded from transformers", "[slow]") {
  for (const std::string& model : base_models()) check_recorded_states(model);
}

TEST_CASE("hidden states and gradients equal those of transformers", "[live][records]") {
  const Scratch scratch;
  Strings models = tiny_models(scratch);
  std::ranges::copy(base_models(), std::back_inserter(models));
  models.emplace_back(kMiniLm);
  for (const auto& [file, results] : check_live_states(models, kTextPairs)) record(file, results);
  // In float32, one rounding of its embeddings moves a gradient in `transformers` itself by up to 7e-5.
  check_live_states({kXlmRoberta}, kTextPairs, "float64");
}

TEST_CASE("hidden states and gradients equal those of transformers beyond local windows and position buckets",
          "[live]") {
  const Scratch scratch;
  Strings models = saved_models(scratch);
  models.emplace_back(kMpNet);
  const std::string text = text_of(test_data() / "data/sst2/dev.tsv").substr(0, 1300);
  const std::string pairs = fmt::format("{}\n{}", kTextPairs, to_text({{"text", text}, {"pair", "Why?"}}));
  check_live_states(models, pairs);
  // Rounding in float32 exceeds the bound: it puts ModernBERT's two attention paths in `transformers` 4e-3 apart on
  // this text, and ALBERT's gradients are large.
  check_live_states({kModernBert, kAlbert}, pairs, "float64");
}

}  // namespace trainer::test
