#include <torch/utils.h>

#include "registry/schema.h"
#include "tests/support/configs.h"
#include "tests/support/process.h"
#include "tests/support/recorded.h"
#include "trainer/experiment/experiment.h"
#include "trainer/nn/activations.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/initializers.h"

namespace trainer::test {
namespace {

void check_same_values(const torch::Tensor& ours, const Json& theirs) {
  const torch::Tensor expected = torch::tensor(theirs.get<std::vector<float>>());
  CHECK((ours.flatten() - expected).abs().max().item<double>() < 1e-5);
}

void check_activations(const Json& cases) {
  REQUIRE(cases.size() >= 27);
  for (const Json& entry : cases) {
    const std::string block = to_text(entry.at("block"));
    CAPTURE(block);
    check_same_values(build<Activation>(block)->forward(torch::linspace(-7, 7, 57)), entry.at("values"));
  }
}

/// With one seed, both versions of PyTorch draw the same numbers.
void check_initializers(const Json& cases) {
  REQUIRE(cases.size() >= 23);
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  for (const Json& entry : cases) {
    Json block = entry.at("block");
    CAPTURE(to_text(block));
    const Parameter parameter{"p", torch::full(block["shape"].get<std::vector<int64_t>>(), 9.0), {}, ""};
    block.erase("shape");
    torch::manual_seed(0);
    build<Initializer>(to_text(block), store)->apply(parameter);
    check_same_values(parameter.tensor, entry.at("values"));
  }
}

/// The schema also lists the options that get `ignored-key` or `unsupported`.
void check_options_are_known(const Json& block, const Json& options) {
  const Json& known = (block.contains("anyOf") ? block["anyOf"][0] : block).at("properties");
  Strings unknown = options;
  std::erase_if(unknown, [&](const std::string& option) { return known.contains(option); });
  CAPTURE(unknown);
  CHECK(unknown.empty());
}

template <class Base>
void check_types_are_known(const Json& whole_schema, const Json& types) {
  const Json& cases = whole_schema.at("$defs").at(schema::key_of(Base::kKind.name)).at("else").at("allOf");
  for (const auto& [type, options] : types.items()) {
    CAPTURE(Base::kKind.name, type);
    const auto ours = std::ranges::find_if(
        cases, [&](const Json& entry) { return entry["if"]["properties"]["type"]["const"] == type; });
    if (ours != cases.end()) {
      check_options_are_known(ours->at("then"), options);
    } else {
      const Diagnostic error = error_from([&] { std::ignore = options_from<Spec<Base>>(to_text({{"type", type}})); });
      CHECK(name_of(error.code) == "unsupported");
    }
  }
}

void check_names_are_known(const Json& kinds, const Json& blocks) {
  const Json ours = parse_json(run_trainer({"schema"}, ".").out);
  check_types_are_known<Model>(ours, kinds.at("Model"));
  check_types_are_known<DatasetReader>(ours, kinds.at("DatasetReader"));
  check_types_are_known<Tokenizer>(ours, kinds.at("Tokenizer"));
  check_types_are_known<TokenIndexer>(ours, kinds.at("TokenIndexer"));
  check_types_are_known<VocabularySource>(ours, kinds.at("Vocabulary"));
  check_types_are_known<BatchSampler>(ours, kinds.at("BatchSampler"));
  check_types_are_known<TextFieldEmbedder>(ours, kinds.at("TextFieldEmbedder"));
  check_types_are_known<TokenEmbedder>(ours, kinds.at("TokenEmbedder"));
  check_types_are_known<Seq2SeqEncoder>(ours, kinds.at("Seq2SeqEncoder"));
  check_types_are_known<Seq2VecEncoder>(ours, kinds.at("Seq2VecEncoder"));
  check_types_are_known<Activation>(ours, kinds.at("Activation"));
  check_types_are_known<Initializer>(ours, kinds.at("Initializer"));
  check_types_are_known<Regularizer>(ours, kinds.at("Regularizer"));
  check_types_are_known<Optimizer>(ours, kinds.at("Optimizer"));
  check_types_are_known<Scheduler>(ours, kinds.at("LearningRateScheduler"));
  check_types_are_known<Callback>(ours, kinds.at("TrainerCallback"));

  const Json& top = ours.at("properties");
  check_options_are_known(ours, blocks.at("config"));
  for (const char* name : {"trainer", "data_loader"}) check_options_are_known(top.at(name), blocks.at(name));
  for (const char* name : {"checkpointer", "moving_average"}) {
    check_options_are_known(top.at("trainer").at("properties").at(name), blocks.at(name));
  }
}

/// `expected` is the output of `allennlp_parts.py`.
void check_allennlp_parts(const Json& expected) {
  check_activations(expected.at("activations"));
  check_initializers(expected.at("initializers"));
  check_names_are_known(expected.at("kinds"), expected.at("blocks"));
}

}  // namespace

TEST_CASE("each recorded type and option of AllenNLP is known, and activations and initializers give its values") {
  check_allennlp_parts(json_in(recorded("allennlp_parts.json")));
}

// One test, since AllenNLP is slow to import.
TEST_CASE("each type and option of AllenNLP is known, and activations and initializers give its values",
          "[live][records]") {
  const Scratch scratch;
  run_allennlp("allennlp_parts.py", {scratch / "expected"});
  const Json expected = json_in(scratch / "expected");
  check_allennlp_parts(expected);
  record("allennlp_parts.json", expected);
}

}  // namespace trainer::test
